import { StackFrame, type CodeLocation } from "../ir/annotations/stack-frame.js";
import { at } from "../ir/lists.js";
import { Cursor } from "../ir/text/cursor.js";
import { unescapeString } from "../ir/text/strings.js";

const LOCATION_KEYS = ["file_name_id", "function_name_id", "line", "end_line", "column", "end_column"];
const FRAME_KEYS = ["file_location_id", "parent_frame_id"];

type Row = ReadonlyMap<string, number>;

function readRows<T>(cursor: Cursor, readRow: () => T): T[] {
  const rows: T[] = [];
  while (cursor.take(/\d+/y)) rows.push(readRow());
  return rows;
}

/** Reads the tables that `stack_frame_id` points into. Their ids count from 1. */
export class StackFrameTables {
  #fileNames: readonly string[] = [];
  #functionNames: readonly string[] = [];
  #locations: readonly Row[] = [];
  #frames: readonly Row[] = [];

  read(cursor: Cursor, table: string): void {
    const names = (): string[] => readRows(cursor, () => unescapeString(cursor.string()));
    const records = (keys: readonly string[]): Row[] =>
      readRows(cursor, () => cursor.record(() => cursor.integer(), keys));
    if (table === "FileNames") this.#fileNames = names();
    else if (table === "FunctionNames") this.#functionNames = names();
    else if (table === "FileLocations") this.#locations = records(LOCATION_KEYS);
    else this.#frames = records(FRAME_KEYS);
  }

  /** The frame that each row stands for. */
  frames(): StackFrame[] {
    const locations = this.#locations.map((row) => this.#location(row));
    const nowhere = this.#location(new Map());
    const frames: (StackFrame | undefined)[] = this.#frames.map(() => undefined);
    const isSeen = new Uint8Array(frames.length);
    return this.#frames.map((_, innermost) => {
      const pending: number[] = [];
      let ancestor = innermost;
      // A row is marked at once, so that a cycle of parents ends.
      while (isSeen[ancestor] === 0) {
        isSeen[ancestor] = 1;
        pending.push(ancestor);
        // In text, a parent's id is one too high, and 1 means none.
        ancestor = (at(this.#frames, ancestor).get("parent_frame_id") ?? 1) - 2;
      }
      let parent = frames[ancestor];
      for (const index of pending.reverse()) {
        const location = locations[(at(this.#frames, index).get("file_location_id") ?? 0) - 1];
        parent = StackFrame.of(location ?? nowhere, parent);
        frames[index] = parent;
      }
      return frames[innermost]!;
    });
  }

  #location(row: Row): CodeLocation {
    const field = (key: string): number => row.get(key) ?? 0;
    return {
      file: this.#fileNames[field("file_name_id") - 1] ?? "",
      functionName: this.#functionNames[field("function_name_id") - 1] ?? "",
      line: field("line"),
      endLine: field("end_line"),
      column: field("column"),
      endColumn: field("end_column"),
    };
  }
}
