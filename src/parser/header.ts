import type { Header, InputOutputAlias, StackFrameTables } from "../ir/module.js";
import type { Signature } from "../ir/shape.js";
import { readBool } from "./attributes.js";
import type { Cursor } from "./cursor.js";
import type { ShapeReader } from "./shapes.js";

type Writable<T> = { -readonly [K in keyof T]: T[K] };

/** Collects the fields of the `HloModule` line and the stack-frame tables. */
export class HeaderReader {
  readonly #otherFields = new Map<string, string>();
  readonly header: Partial<Writable<Header>> = { otherFields: this.#otherFields };
  constructor(readonly shapes: ShapeReader) {}

  readField(name: string): void {
    const { header, shapes } = this;
    const { cursor } = shapes;
    if (name === "is_scheduled") header.isScheduled = readBool(cursor);
    else if (name === "replica_count") header.replicaCount = cursor.integer();
    else if (name === "num_partitions") header.partitionCount = cursor.integer();
    else if (name === "entry_computation_layout") header.entryLayout = readEntryLayout(shapes);
    else if (name === "input_output_alias") header.aliases = cursor.list("{", "}", () => readAlias(cursor));
    else this.#otherFields.set(name, cursor.sees("{") ? cursor.balanced() : cursor.name("a value"));
  }

  readTable(name: string): void {
    const { cursor } = this.shapes;
    const empty: StackFrameTables = { fileNames: [], functionNames: [], fileLocations: [], stackFrames: [] };
    const tables: Writable<StackFrameTables> = (this.header.stackFrames ??= empty);
    if (name === "FileNames") tables.fileNames = readRows(cursor, () => cursor.quoted());
    else if (name === "FunctionNames") tables.functionNames = readRows(cursor, () => cursor.quoted());
    else if (name === "FileLocations") tables.fileLocations = readRows(cursor, () => readRecord(cursor));
    else tables.stackFrames = readRows(cursor, () => readRecord(cursor));
  }
}

function readEntryLayout(shapes: ShapeReader): Signature {
  const { cursor } = shapes;
  cursor.expect("{");
  const parameters = cursor.list("(", ")", () => shapes.read());
  cursor.expect("->");
  const result = shapes.read();
  cursor.expect("}");
  return { parameters, result };
}

function readAlias(cursor: Cursor): InputOutputAlias {
  const outputIndex = cursor.integers();
  cursor.expect(":");
  cursor.expect("(");
  const parameter = cursor.integer();
  cursor.expect(",");
  const parameterIndex = cursor.integers();
  const kind = cursor.eat(",") && !cursor.eat("may-alias") ? "must-alias" : "may-alias";
  if (kind === "must-alias") cursor.expect(kind);
  cursor.expect(")");
  return { outputIndex, parameter, parameterIndex, kind };
}

function readRows<T>(cursor: Cursor, readRow: () => T): T[] {
  const rows: T[] = [];
  while (cursor.match(/\d+/y)) rows.push(readRow());
  return rows;
}

function readRecord(cursor: Cursor): Map<string, number> {
  const record = new Map<string, number>();
  cursor.expect("{");
  while (!cursor.eat("}")) {
    const key = cursor.name();
    cursor.expect("=");
    record.set(key, cursor.integer());
  }
  return record;
}
