// Finds a pattern as POSIX does: the leftmost match, the longest there, and in that each part in turn as long as it can be.
import { fail } from "../../ir/error.js";
import type { Part, Pattern } from "./pattern.js";
import { endsOfMatches, type Visited } from "./regex.js";

export interface Span {
  readonly start: number;
  readonly end: number;
}

export interface Match extends Span {
  readonly captures: ReadonlyMap<string, string>;
}

/** Puts in the values of variables, but for those that the pattern itself defines first. */
function withValues(pattern: Pattern, variables: ReadonlyMap<string, string>): Pattern {
  const own = new Set<string | undefined>();
  return pattern.map((part): Part => {
    if (part.kind === "regex") own.add(part.defines);
    if (part.kind !== "use" || own.has(part.name)) return part;
    const hint = part.name.startsWith("$") ? "" : "; only a name that starts with $ outlives a LABEL";
    return { kind: "text", text: variables.get(part.name) ?? fail(`[[${part.name}]] is not defined here${hint}`) };
  });
}

/** `bounds` holds where each part starts, and then where the last ends. */
function capturesOf(parts: Pattern, text: string, bounds: readonly number[]): Map<string, string> {
  const captures = new Map<string, string>();
  for (const [i, part] of parts.slice(0, bounds.length - 1).entries()) {
    if (part.kind === "regex" && part.defines) captures.set(part.defines, text.slice(bounds[i], bounds[i + 1]));
  }
  return captures;
}

export function search(pattern: Pattern, text: string, variables: ReadonlyMap<string, string>): Match | undefined {
  const parts = withValues(pattern, variables);
  // As in FileCheck, variables that are all empty match nowhere.
  if (parts.every((part) => part.kind === "text" && part.text === "")) return undefined;
  // What follows from a state is the same however it was reached, unless a later part repeats a capture.
  const lastUse = parts.findLastIndex(({ kind }) => kind === "use");
  const visited: Visited = new Map();
  const bounds: number[] = [];
  let best: Match | undefined;

  function endsOf(part: Part, index: number, position: number): number[] {
    if (part.kind === "regex") return endsOfMatches(part.first, text, position, index > lastUse ? visited : new Map());
    const wanted = part.kind === "text" ? part.text : (capturesOf(parts, text, bounds).get(part.name) ?? "");
    return text.startsWith(wanted, position) ? [position + wanted.length] : [];
  }
  function explore(index: number, position: number): void {
    bounds.push(position);
    const part = parts[index];
    if (part) for (const end of endsOf(part, index, position)) explore(index + 1, end);
    else if (!best || position > best.end) {
      best = { start: bounds[0] ?? 0, end: position, captures: capturesOf(parts, text, bounds) };
    }
    bounds.pop();
  }

  const lead = parts[0]?.kind === "text" ? parts[0].text : "";
  let lineEnd = 0;
  for (let start = text.indexOf(lead); start >= 0; start = text.indexOf(lead, start + 1)) {
    // Forgetting at each line keeps the memory small.
    if (start > lineEnd) {
      visited.clear();
      lineEnd = text.indexOf("\n", start);
      if (lineEnd < 0) lineEnd = text.length;
    }
    explore(0, start);
    if (best || start === text.length) break;
  }
  return best;
}
