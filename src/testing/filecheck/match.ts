// Holds a text to a list of checks.
import { ensure, HloError, plural } from "../../ir/error.js";
import { clip } from "../../ir/units.js";
import { locatedAt } from "../faults.js";
import { canonical, isOrdered, type Check, type FileCheckOptions } from "./checks.js";
import { search, type Span } from "./search.js";

/** The checks are sound, and the text fails one. */
export class Mismatch extends HloError {}

const SHOWN_LINES = 8;
const SHOWN_WIDTH = 200;

class Matcher {
  readonly #variables = new Map<string, string>();

  constructor(readonly text: string) {}

  /** Labels are found first, and the other checks see only the text between theirs. */
  run(checks: readonly Check[], hasScopes: boolean): void {
    let start = 0;
    let block: Check[] = [];
    for (const check of checks) {
      block.push(check);
      if (check.kind !== "LABEL") continue;
      const { end } = this.#require(check, { start, end: this.text.length });
      this.#runBlock(block, { start, end });
      for (const name of this.#variables.keys()) if (hasScopes && !name.startsWith("$")) this.#variables.delete(name);
      start = end;
      block = [];
    }
    this.#runBlock(block, { start, end: this.text.length });
  }

  #runBlock(checks: readonly Check[], { start, end }: Span): void {
    let position = start;
    let nots: Check[] = [];
    let unordered: Span[] = [];
    for (const [i, check] of checks.entries()) {
      if (check.kind === "NOT") {
        nots.push(check);
        continue;
      }
      const region = { start: position, end };
      let matched: Span;
      if (isOrdered(check)) matched = this.#matchInOrder(check, region);
      else {
        unordered = this.#matchApart(check, region, unordered);
        if (checks[i + 1]?.kind === "DAG") continue;
        matched = { start: unordered[0]?.start ?? position, end: unordered.at(-1)?.end ?? position };
        unordered = [];
      }
      this.#forbid(nots, { start: position, end: matched.start });
      nots = [];
      position = matched.end;
    }
    this.#forbid(nots, { start: position, end });
  }

  #matchInOrder(check: Check, region: Span): Span {
    const first = this.#require(check, region);
    let last = first;
    for (let count = 1; count < check.count && last.end > last.start; count++) {
      last = this.#require(check, { start: last.end, end: region.end }, `only ${count} of ${check.count} found`);
    }
    // The pattern of an empty line starts with the end of the line before it.
    const start = check.kind === "EMPTY" ? first.end : first.start;
    if (check.kind === "NEXT" || check.kind === "SAME" || check.kind === "EMPTY") {
      const distance = this.text.slice(region.start, start).split("\n").length - 1;
      const found = distance === 0 ? "on the same line as" : `${plural(distance, "line")} after`;
      if (distance !== (check.kind === "SAME" ? 0 : 1))
        this.#fail(check, `found ${found} the last match`, region, start);
    }
    return { start, end: last.end };
  }

  /** Adds a match that overlaps none of `taken`, which are in order. */
  #matchApart(check: Check, region: Span, taken: readonly Span[]): Span[] {
    let match = this.#require(check, region);
    for (const [i, other] of taken.entries()) {
      if (match.start >= other.end) continue;
      if (match.end <= other.start) return taken.toSpliced(i, 0, match);
      match = this.#require(check, { start: other.end, end: region.end }, "not found apart from the other DAG lines");
    }
    return [...taken, match];
  }

  #forbid(nots: readonly Check[], region: Span): void {
    for (const check of nots) {
      const match = this.#find(check, region);
      if (match) this.#fail(check, "found where it must not be", region, match.start);
    }
  }

  #require(check: Check, region: Span, fault = "not found"): Span {
    return this.#find(check, region) ?? this.#fail(check, fault, region);
  }

  #find({ pattern, location, written }: Check, { start, end }: Span): Span | undefined {
    const match = locatedAt(location, `${written}: `, () =>
      search(pattern, this.text.slice(start, end), this.#variables),
    );
    if (!match) return undefined;
    for (const [name, value] of match.captures) this.#variables.set(name, value);
    return { start: start + match.start, end: start + match.end };
  }

  #fail(check: Check, fault: string, region: Span, foundAt?: number): never {
    const lineAt = (position: number): number => this.text.slice(0, position).split("\n").length;
    const lines = this.text.split("\n");
    const first = lineAt(region.start);
    const found = foundAt === undefined ? undefined : lineAt(foundAt);
    const last = found ?? lineAt(region.start + this.text.slice(region.start, region.end).trimEnd().length);
    const shown = (line: number): string => {
      const mark = line === found ? ">" : " ";
      return `${mark}${String(line).padStart(5)} | ${clip(lines[line - 1] ?? "", SHOWN_WIDTH)}`.trimEnd();
    };
    const excerpt: string[] = [];
    for (let line = first; line < Math.min(last, first + SHOWN_LINES); line++) excerpt.push(shown(line));
    if (last > first + SHOWN_LINES) excerpt.push("       …");
    const names = new Set(check.pattern.flatMap((part) => (part.kind === "use" ? part.name : [])));
    const values = [...this.#variables].filter(([name]) => names.has(name));
    const message = [
      `${fault}: ${clip(check.written, SHOWN_WIDTH)}`,
      ...values.map(([name, value]) => `  with [[${name}]] as "${clip(value, SHOWN_WIDTH)}"`),
      `  the search began in line ${first} of the output${this.#after(region.start)}:`,
      ...excerpt,
      shown(last),
    ];
    throw new Mismatch(message.join("\n"), { span: check.location });
  }

  #after(position: number): string {
    const before = this.text.slice(0, position);
    const lead = before
      .slice(before.lastIndexOf("\n") + 1)
      .slice(-40)
      .trimStart();
    return lead && `, after "${lead}"`;
  }
}

/** Throws a `Mismatch` at the first check that `input` fails. */
export function matchChecks(checks: readonly Check[], input: string, options: FileCheckOptions): void {
  ensure(input !== "" || options.allowEmpty === true, () => "FileCheck's input is empty; --allow-empty accepts that");
  new Matcher(canonical(input.replaceAll("\r\n", "\n"), options)).run(checks, options.varScope ?? true);
}
