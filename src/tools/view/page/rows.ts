// The rows of the text pane: the module's lines, and among them what the last pass removed.

export interface Row {
  readonly text: string;
  /** The instruction that the line defines. */
  readonly name: string | undefined;
  readonly mark: "same" | "added" | "removed" | "gap";
  /** The other form of a line that changed. */
  readonly counterpart?: string | undefined;
}

const INSTRUCTION = /^ +(?:ROOT )?%([\w.-]+) = /;
const COMPUTATION = /^(?:ENTRY )?%([\w.-]+) \(/;
const CONTEXT_ROWS = 2;

const startsComputation = ({ text }: Row): boolean => COMPUTATION.test(text);
export const isDefinition = ({ name, mark }: Row): boolean => name !== undefined && mark !== "removed";
export const isChange = ({ mark }: Row): boolean => mark === "added" || mark === "removed";

/** Each line under a key that it keeps from pass to pass. The stack-frame tables are left out. */
function keyedRows(lines: readonly string[]): Map<string, Row> {
  const rows = new Map<string, Row>();
  let computation: string | undefined;
  let key = "";
  for (const [i, text] of lines.entries()) {
    const name = INSTRUCTION.exec(text)?.[1];
    const opened = COMPUTATION.exec(text)?.[1];
    computation = opened ?? computation;
    if (computation === undefined && i > 1) continue;
    const closes = text.startsWith("}") && !rows.has(`}${computation}`);
    // A blank line, or one more line of a backend config, is known by the line above it.
    key = name ? `${computation} ${name}` : opened ? `{${opened}` : closes ? `}${computation}` : `${key}+`;
    rows.set(key, { text, name, mark: "same" });
  }
  return rows;
}

/** Names outlive passes, so lines are compared by name. That is linear, where a diff of lines is not. */
export function buildRows(lines: readonly string[], previous?: readonly string[]): Row[] {
  const current = keyedRows(lines);
  if (!previous) return [...current.values()];
  const old = keyedRows(previous);
  const removedBefore = new Map<string, Row[]>();
  let removed: Row[] = [];
  for (const [key, row] of old) {
    if (!current.has(key)) removed.push({ ...row, mark: "removed" });
    else if (removed.length > 0) {
      removedBefore.set(key, removed);
      removed = [];
    }
  }
  const rows: Row[] = [];
  let added: Row[] = [];
  for (const [key, row] of current) {
    const was = old.get(key);
    if (!was) {
      added.push({ ...row, mark: "added" });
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

/** The changes, the cursor and a little context. Each run of other rows becomes one gap. */
export function foldUnchanged(rows: readonly Row[], cursor: Row | undefined): Row[] {
  const isShown = new Uint8Array(rows.length);
  let heading = 0;
  rows.forEach((row, i) => {
    if (startsComputation(row)) heading = i;
    if (!isChange(row) && row !== cursor) return;
    isShown.fill(1, Math.max(i - CONTEXT_ROWS, 0), i + CONTEXT_ROWS + 1);
    isShown[heading] = 1;
  });
  const gap: Row = { text: "⋯", name: undefined, mark: "gap" };
  return rows.flatMap((row, i) => (isShown[i] ? [row] : isShown[i - 1] === 0 ? [] : [gap]));
}
