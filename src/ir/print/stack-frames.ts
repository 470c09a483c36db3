import type { StackFrameTables } from "../module.js";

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
  readonly #newIds = new Map<number, number>();
  constructor(readonly tables: StackFrameTables | undefined) {}

  /** 0 for an id that the tables lack. */
  renumber(id: number): number {
    const unseen: [id: number, frame: ReadonlyMap<string, number>][] = [];
    let ancestor = id;
    for (let frame; !this.#newIds.has(ancestor) && (frame = this.tables?.stackFrames[ancestor - 1]);) {
      // Marked at once, so that a cycle of parents ends.
      this.#newIds.set(ancestor, 0);
      unseen.push([ancestor, frame]);
      // In text, a parent's id is one too high, and 1 means none.
      ancestor = (frame.get("parent_frame_id") ?? 1) - 1;
    }
    let parent = this.#newIds.get(ancestor) ?? 0;
    for (const [old, frame] of unseen.reverse()) {
      const location = this.#locationId(frame.get("file_location_id") ?? 0);
      parent = this.#frames.idOf(`{file_location_id=${location} parent_frame_id=${parent + 1}}`);
      this.#newIds.set(old, parent);
    }
    return parent;
  }

  print(): string {
    const tables = [this.#files, this.#functions, this.#locations, this.#frames];
    return this.#frames.rows.size === 0 ? "" : `${tables.map((table) => table.print()).join("")}\n`;
  }

  #locationId(id: number): number {
    const field = (key: string): number => this.tables?.fileLocations[id - 1]?.get(key) ?? 0;
    const file = this.#files.idOf(`"${this.tables?.fileNames[field("file_name_id") - 1] ?? ""}"`);
    const name = this.#functions.idOf(`"${this.tables?.functionNames[field("function_name_id") - 1] ?? ""}"`);
    const place = ["line", "end_line", "column", "end_column"].map((key) => `${key}=${field(key)}`).join(" ");
    return this.#locations.idOf(`{file_name_id=${file} function_name_id=${name} ${place}}`);
  }
}
