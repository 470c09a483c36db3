import { StackFrame, type CodeLocation } from "../ir/annotations/stack-frame.js";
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
    return StackFrame.ofTable(
      this.#frames.map((row) => ({
        location: locations[(row.get("file_location_id") ?? 0) - 1] ?? nowhere,
        // In text, a parent's id is one too high, and 1 means none.
        parent: (row.get("parent_frame_id") ?? 1) - 2,
      })),
    );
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
