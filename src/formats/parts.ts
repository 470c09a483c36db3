// From a file's bytes to the modules in it, each with its format, and none of them read yet.
import { ensure, fail, HloError, plural, suggestion, type Note } from "../ir/error.js";
import { at } from "../ir/lists.js";
import { decodeText, withLineFeeds } from "../ir/text/encoding.js";
import { followsModule, hloStarts, mlirStarts, type ModuleStart } from "../parser/boundaries.js";
import { describeBytecode, isFlatbuffer } from "../parser/foreign.js";
import { HEAD_LENGTH, isBinaryProto, languageIn, openingLanguage, type Language } from "../parser/languages.js";
import { blankPrefixes } from "../parser/noise.js";
import { ensureFormat, type ReadOptions } from "./format.js";

/** One module of a file. */
export type Part = {
  /** Its name, and the line that it starts on after any noise, if the file has several. */
  readonly name?: string | undefined;
  readonly line?: number;
  readonly firstLine: number;
} & (
  | { readonly format: "pb" | "saved-call"; readonly bytes: Uint8Array }
  | { readonly format: Language; readonly text: string }
);

const MAX_CHOICES_SHOWN = 20;

/** A serialized jax.export describes each argument before its module. */
const EXPORT_HEAD_LENGTH = 2 ** 24;

const headOf = (data: Uint8Array, length = HEAD_LENGTH): string => new TextDecoder().decode(data.subarray(0, length));

/** A zip archive names its first member from this byte on. */
const FIRST_NAME_OFFSET = 30;

/** Whether `hlo_opt.save` wrote it. */
export const isSavedCall = (data: Uint8Array): boolean =>
  headOf(data.subarray(FIRST_NAME_OFFSET), 32).startsWith("hlo_opt_version.npy");

/** Whether the bytes are to be read as they are, and not as text. */
export const isBinary = (data: Uint8Array, { format }: Pick<ReadOptions, "format"> = {}): boolean =>
  format ? format === "pb" : isSavedCall(data) || isBinaryProto(headOf(data));

/** A text with no sign of any is HLO, which may be as little as one instruction. */
export const languageOf = (text: string): Language => openingLanguage(text) ?? languageIn(blankPrefixes(text)) ?? "hlo";

function allStarts(text: string, language: Language): ModuleStart[] {
  if (language === "pbtxt") return [];
  return (language === "hlo" ? hloStarts : mlirStarts)(blankPrefixes(text));
}

/** This quick search spares nearly every text the thorough one. */
function mayHoldSeveral(text: string, language: Language): boolean {
  if (language === "hlo") return text.includes("HloModule", text.indexOf("HloModule") + 1);
  return language === "stablehlo" && (text.match(/module(?![\w>/.-])/g)?.length ?? 0) > 1;
}

/** How much of the text before a module goes with it: the rest of its line, and a fence right above. */
function leadLength(before: string): number {
  const lineStart = before.lastIndexOf("\n") + 1;
  if (lineStart === 0 || followsModule(before.slice(lineStart))) return 0;
  const previous = before.lastIndexOf("\n", lineStart - 2) + 1;
  const isFenced = /^(?:```\w|## BEGIN_GRAPH)/.test(before.slice(previous));
  return before.length - (isFenced ? previous : lineStart);
}

function countLines(text: string): number {
  let count = 0;
  for (let end = text.indexOf("\n"); end >= 0; end = text.indexOf("\n", end + 1)) count++;
  return count;
}

function cutAt(starts: readonly ModuleStart[], text: string, language: Language, firstLine: number): Part[] {
  if (starts.length === 0) return [{ format: language, text, firstLine }];
  const cuts = starts.map(({ offset }, i) =>
    i === 0 ? 0 : offset - leadLength(text.slice(at(starts, i - 1).offset, offset)),
  );
  let nextLine = firstLine;
  return starts.map(({ name, offset }, i) => {
    const line = nextLine + countLines(text.slice(cuts[i], offset));
    const part = { format: language, name, line, firstLine: nextLine, text: text.slice(cuts[i], cuts[i + 1]) };
    nextLine += countLines(part.text);
    return part;
  });
}

/** At least one. Together they hold the whole text. */
export const partsOfText = (text: string, language = languageOf(text), firstLine = 1): Part[] =>
  cutAt(mayHoldSeveral(text, language) ? allStarts(text, language) : [], text, language, firstLine);

/** Cuts a text into pieces before its modules are looked for. */
export type Splitter = (text: string) => readonly { readonly text: string; readonly firstLine: number }[];

/** At least one. */
export function partsOf(data: Uint8Array, options: ReadOptions, split?: Splitter): Part[] {
  const { format, sourceName, firstLine = 1 } = options;
  ensureFormat(format);
  ensure(ArrayBuffer.isView(data), () => "expected a file's bytes, as a Uint8Array; TextEncoder makes one of a string");
  if (!format && isSavedCall(data)) return [{ format: "saved-call", bytes: data, firstLine }];
  const head = headOf(data);
  const bytecode = describeBytecode(isFlatbuffer(head) ? headOf(data, EXPORT_HEAD_LENGTH) : head);
  if (bytecode) fail(bytecode, { kind: "syntax", sourceName });
  if (format === "pb" || isBinary(data, options)) return [{ format: "pb", bytes: data, firstLine }];
  const whole = withLineFeeds(decodeText(data, sourceName ?? "the input"));
  if (!split) return partsOfText(whole, format, firstLine);
  return split(whole).flatMap((piece) => {
    const language = format ?? languageOf(piece.text);
    return cutAt(allStarts(piece.text, language), piece.text, language, piece.firstLine);
  });
}

/** `module 2 (jit_f)`. */
export const describePart = ({ name }: Part, index: number): string => `module ${index + 1}${name ? ` (${name})` : ""}`;

function listing(parts: readonly Part[], indices: readonly number[], sourceName: string | undefined): Note[] {
  const notes = indices.slice(0, MAX_CHOICES_SHOWN).map((index): Note => {
    const part = at(parts, index);
    const span = { sourceName, line: part.line ?? part.firstLine, column: 1, length: 0, sourceLine: "" };
    return { message: describePart(part, index), span };
  });
  return notes.length < indices.length ? [...notes, { message: `and ${indices.length - notes.length} more` }] : notes;
}

/** The index of the part that `module` asks for. The name of a lone module is left for its reader to check. */
export function choosePart(parts: readonly Part[], { module: wanted, sourceName }: ReadOptions): number {
  const all = [...parts.keys()];
  if (parts.length === 1 && typeof wanted !== "number") return 0;
  const matches = all.filter((i) => wanted === undefined || wanted === i + 1 || wanted === at(parts, i).name);
  if (matches.length === 1) return at(matches, 0);
  if (matches.length > 1) {
    const message = `there are ${matches.length} modules${wanted === undefined ? "" : ` called ${wanted}`}`;
    throw new HloError(message, { kind: "several-modules", sourceName, notes: listing(parts, matches, sourceName) });
  }
  const names = parts.flatMap(({ name }) => name ?? []);
  const hint = typeof wanted === "string" ? suggestion(wanted, names) : "";
  const message = `there is no module ${wanted}${hint || `: the file has ${plural(parts.length, "module")}, counted from 1`}`;
  throw new HloError(message, { sourceName, notes: parts.length > 1 ? listing(parts, all, sourceName) : [] });
}

/** For a command: running another function than the one that was named would be worse than running none. */
export function ensureEntryApplies(parts: readonly Part[], entry: string | undefined): void {
  if (entry === undefined || parts.some(({ format }) => format === "stablehlo")) return;
  fail("only StableHLO has a choice of entry; in other formats, extract makes a module of a computation");
}
