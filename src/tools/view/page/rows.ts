// The rows of the text pane: the module's lines, and among them what the last pass removed.
import { at } from "../../../ir/lists.js";

export interface Row {
  readonly text: string;
  /** The instruction that the line defines. */
  readonly name: string | undefined;
  /** The instruction that pointing at the line selects: for a computation's first and last lines, its root. */
  readonly subject: string;
  readonly mark: "same" | "added" | "removed" | "gap";
  /** The other form of a line that changed or moved. */
  readonly counterpart?: string | undefined;
}

const INSTRUCTION = /^ +(ROOT )?%([\w.-]+) = /;
const COMPUTATION = /^(ENTRY )?%([\w.-]+) \(/;
const CONTEXT_ROWS = 2;

export const computationOpenedBy = (text: string): string | undefined => COMPUTATION.exec(text)?.[2];
export const defines = (line: string, name: string): boolean =>
  (INSTRUCTION.exec(line)?.[2] ?? computationOpenedBy(line)) === name;

export const isChange = ({ mark }: Row): boolean => mark === "added" || mark === "removed";
/** The same line is also there as it is now. */
export const isOldForm = ({ mark, counterpart }: Row): boolean => mark === "removed" && counterpart !== undefined;
export const isMoved = ({ text, counterpart }: Row): boolean => counterpart === text;
export const isInstruction = (row: Row): boolean => row.name !== undefined && !isOldForm(row);

/** By computation. The entry's is also under "", for the module's header. */
function rootsOf(lines: readonly string[]): Map<string, string> {
  const roots = new Map<string, string>();
  let heading: RegExpExecArray | null = null;
  for (const line of lines) {
    heading = COMPUTATION.exec(line) ?? heading;
    if (!line.startsWith("  ROOT ")) continue;
    const root = INSTRUCTION.exec(line)?.[2] ?? "";
    roots.set(heading?.[2] ?? "", root);
    if (heading?.[1]) roots.set("", root);
  }
  return roots;
}

/** Each line under a key that it keeps from pass to pass. The stack-frame tables are left out. */
function keyedRows(lines: readonly string[]): Map<string, Row> {
  const rows = new Map<string, Row>();
  const roots = rootsOf(lines);
  let computation = "";
  let key = "";
  let subject = roots.get("") ?? "";
  for (const [i, text] of lines.entries()) {
    const name = INSTRUCTION.exec(text)?.[2];
    const opened = computationOpenedBy(text);
    computation = opened ?? computation;
    if (computation === "" && i > 1) continue;
    const closes = text.startsWith("}") && !rows.has(`}${computation}`);
    // A blank line, or one more line of a backend config, is known by the line above it.
    key = name ? `${computation} ${name}` : opened ? `{${opened}` : closes ? `}${computation}` : `${key}+`;
    subject = name ?? (opened || closes ? roots.get(computation) : undefined) ?? subject;
    rows.set(key, { text, name, subject, mark: "same" });
  }
  return rows;
}

/** As many keys as can be that are in the same order in both: a longest rising run of their old positions. */
function unmovedKeys(old: Iterable<string>, current: Iterable<string>): Set<string> {
  interface Run {
    readonly key: string;
    readonly position: number;
    readonly before: Run | undefined;
  }
  const positions = new Map(Array.from(old, (key, position) => [key, position]));
  /** For each length, the run that ends earliest. */
  const runs: Run[] = [];
  for (const key of current) {
    const position = positions.get(key);
    if (position === undefined) continue;
    let low = 0;
    let high = runs.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (at(runs, middle).position < position) low = middle + 1;
      else high = middle;
    }
    runs[low] = { key, position, before: runs[low - 1] };
  }
  const keys = new Set<string>();
  for (let run = runs.at(-1); run; run = run.before) keys.add(run.key);
  return keys;
}

/** Names outlive passes, so lines are compared by name. A diff of lines would take time in the square of the changes. */
export function buildRows(lines: readonly string[], previous?: readonly string[]): Row[] {
  const current = keyedRows(lines);
  if (!previous) return [...current.values()];
  const old = keyedRows(previous);
  const unmoved = unmovedKeys(old.keys(), current.keys());
  const removedBefore = new Map<string, Row[]>();
  let removed: Row[] = [];
  for (const [key, row] of old) {
    if (!unmoved.has(key)) removed.push({ ...row, mark: "removed", counterpart: current.get(key)?.text });
    else if (removed.length > 0) {
      removedBefore.set(key, removed);
      removed = [];
    }
  }
  const rows: Row[] = [];
  let added: Row[] = [];
  for (const [key, row] of current) {
    const was = old.get(key);
    if (!was || !unmoved.has(key)) {
      added.push({ ...row, mark: "added", counterpart: was?.text });
      continue;
    }
    for (const each of [...(removedBefore.get(key) ?? []), ...added]) rows.push(each);
    added = [];
    if (was.text === row.text) rows.push(row);
    else
      rows.push({ ...was, mark: "removed", counterpart: row.text }, { ...row, mark: "added", counterpart: was.text });
  }
  return [...rows, ...removed, ...added];
}

/** Where "next change" stops: in each run of changed rows, at its first instruction, or else at its first row. */
export function changeStops(rows: readonly Row[]): Set<Row> {
  // An edit moves other lines about in an unscheduled module, so moves count only where they are all that happened.
  const hasEdits = rows.some((row) => isChange(row) && !isMoved(row));
  const counts = (row: Row): boolean => !isOldForm(row) && !(hasEdits && isMoved(row));
  const stops = new Set<Row>();
  let stop: Row | undefined;
  for (const [i, row] of rows.entries()) {
    if (!isChange(row)) continue;
    if (counts(row) && (!stop || (!isInstruction(stop) && isInstruction(row)))) stop = row;
    const next = rows[i + 1];
    if (!stop || (next && isChange(next))) continue;
    stops.add(stop);
    stop = undefined;
  }
  return stops;
}

/** The line of the instruction, or else the one that it had before this step. */
export const rowOf = (rows: readonly Row[], name: string): Row | undefined =>
  rows.find((row) => row.name === name && row.mark !== "removed") ?? rows.find((row) => row.name === name);

/** The changes, the cursor and a little context. Each run of other rows becomes one gap. */
export function foldUnchanged(rows: readonly Row[], cursor: Row | undefined): Row[] {
  const isShown = new Uint8Array(rows.length);
  let heading = 0;
  rows.forEach((row, i) => {
    if (computationOpenedBy(row.text)) heading = i;
    if (!isChange(row) && row !== cursor) return;
    isShown.fill(1, Math.max(i - CONTEXT_ROWS, 0), i + CONTEXT_ROWS + 1);
    isShown[heading] = 1;
  });
  const gap: Row = { text: "⋯", name: undefined, subject: "", mark: "gap" };
  return rows.flatMap((row, i) => (isShown[i] ? [row] : isShown[i - 1] === 0 ? [] : [gap]));
}
