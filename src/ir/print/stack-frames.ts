import { StackFrame, type CodeLocation } from "../annotations/stack-frame.js";
import { escapeString } from "../text/strings.js";

/** Rows as text, each once, numbered from 1 in the order that they come. */
class Table {
  readonly rows = new Map<string, number>();
  constructor(readonly title: string) {}

  idOf(row: string): number {
    if (!this.rows.has(row)) this.rows.set(row, this.rows.size + 1);
    return this.rows.get(row) ?? 0;
  }

  print(): string {
    return `${this.title}\n${[...this.rows].map(([row, id]) => `${id} ${row}\n`).join("")}\n`;
  }
}

/** The tables as XLA prints them: only the frames that instructions use, numbered in the order of use. */
export class UsedStackFrames {
  readonly #files = new Table("FileNames");
  readonly #functions = new Table("FunctionNames");
  readonly #locations = new Table("FileLocations");
  readonly #frames = new Table("StackFrames");
  readonly #frameIds = new Map<StackFrame | undefined, number>([[undefined, 0]]);
  readonly #locationIds = new Map<CodeLocation, number>();

  /** 0 for no frame. */
  idOf(innermost: StackFrame | undefined): number {
    const known = innermost ? this.#frameIds.get(innermost) : 0;
    if (known !== undefined) return known;
    const unseen: StackFrame[] = [];
    let ancestor = innermost;
    for (; ancestor && !this.#frameIds.has(ancestor); ancestor = ancestor.parent) unseen.push(ancestor);
    let id = this.#frameIds.get(ancestor) ?? 0;
    for (const frame of unseen.reverse()) {
      // In text, a parent's id is one too high, and 1 means none.
      id = this.#frames.idOf(`{file_location_id=${this.#locationId(frame.location)} parent_frame_id=${id + 1}}`);
      this.#frameIds.set(frame, id);
    }
    return id;
  }

  print(): string {
    const tables = [this.#files, this.#functions, this.#locations, this.#frames];
    return this.#frames.rows.size === 0 ? "" : `${tables.map((table) => table.print()).join("")}\n`;
  }

  #locationId(location: CodeLocation): number {
    const known = this.#locationIds.get(location);
    if (known) return known;
    const { line, endLine, column, endColumn } = location;
    const file = this.#files.idOf(`"${escapeString(location.file)}"`);
    const name = this.#functions.idOf(`"${escapeString(location.functionName)}"`);
    const place = `line=${line} end_line=${endLine} column=${column} end_column=${endColumn}`;
    const id = this.#locations.idOf(`{file_name_id=${file} function_name_id=${name} ${place}}`);
    this.#locationIds.set(location, id);
    return id;
  }
}
