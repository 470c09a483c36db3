// A fault as a compiler prints it: its place, its message, the line with the span underlined, and its notes.
import type { HloError, Span } from "../ir/error.js";

/** How a program dresses its diagnostics. */
export interface DiagnosticStyle {
  readonly paint?: (color: "bold" | "red" | "green", text: string) => string;
  readonly messageOf?: (error: HloError) => string;
}

const EXCERPT_WIDTH = 160;

/** Text from a file may hold what a terminal would obey. */
export const printable = (text: string): string => text.replace(/[^\P{Cc}\n]/gu, " ");

/** `file:line:column`, or as much of it as is known. */
export const placeOf = ({
  sourceName,
  line,
  column,
}: Partial<Pick<HloError, "sourceName" | "line" | "column">>): string =>
  line === undefined ? (sourceName ?? "") : `${sourceName ?? "input"}:${line}:${column}`;

/** The line, and the marks under it. Lines of dumps run to megabytes. */
function excerpt({ sourceLine, column, length }: Span): {
  readonly text: string;
  readonly indent: string;
  readonly marks: string;
} {
  const start = column > EXCERPT_WIDTH - 20 ? column - EXCERPT_WIDTH / 2 : 0;
  const end = start + EXCERPT_WIDTH;
  const lead = start > 0 ? "…" : "";
  const tail = end < sourceLine.length ? "…" : "";
  return {
    text: lead + printable(sourceLine.slice(start, end)) + tail,
    indent: " ".repeat(lead.length + column - 1 - start),
    marks: "^".padEnd(Math.min(length, end - column + 1), "~"),
  };
}

/** The fault and its `others`, each with its notes. */
export function describeFault(fault: HloError, style: DiagnosticStyle = {}): string {
  const { paint = (_, text) => text, messageOf = ({ message }) => message } = style;
  function describe(place: string, label: string, message: string, span: Span | undefined): string {
    const head = `${place && paint("bold", `${printable(place)}: `)}${label} ${printable(message)}`;
    if (!span?.sourceLine) return head;
    const { text, indent, marks } = excerpt(span);
    return `${head}\n${text}\n${indent}${paint("green", marks)}`;
  }
  return [fault, ...fault.others]
    .flatMap((error) => [
      describe(placeOf(error), paint("red", "error:"), messageOf(error), error.span),
      ...error.notes.map(({ message, span }) => describe(placeOf(span ?? {}), paint("bold", "note:"), message, span)),
    ])
    .join("\n");
}
