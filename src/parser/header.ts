import type { HeaderDraft } from "../assembler/module.js";
import { FrontendAttributes } from "../ir/annotations/frontend-attributes.js";
import { suggestion } from "../ir/error.js";
import type { Header, InputOutputAlias } from "../ir/module.js";
import type { Signature } from "../ir/shape.js";
import { Cursor } from "../ir/text/cursor.js";
import { readText } from "../ir/text/embedded.js";
import { readBool } from "./attributes.js";
import type { ShapeReader } from "./shapes.js";

const MODELLED_FIELDS = [
  "is_scheduled",
  "replica_count",
  "num_partitions",
  "entry_computation_layout",
  "input_output_alias",
  "buffer_donor",
  "frontend_attributes",
];
/** Each gives the text that XLA would print, or `undefined` for the default. */
const TEXT_FIELDS = new Map<string, (cursor: Cursor) => string | undefined>([
  ["alias_passthrough_params", (cursor) => (readBool(cursor) ? "true" : undefined)],
  ["allow_spmd_sharding_propagation_to_parameters", readPermissions],
  ["allow_spmd_sharding_propagation_to_output", readPermissions],
  ["origin_recovery_table", (cursor) => cursor.balanced()],
  ["debug_attributes", (cursor) => cursor.balanced()],
  ["backend_config", readText],
]);

/** Collects the fields of the `HloModule` line. */
export class HeaderReader {
  readonly #otherFields = new Map<string, string>();
  readonly #seen = new Set<string>();
  constructor(
    readonly header: HeaderDraft,
    readonly shapes: ShapeReader,
    readonly allowUnknown: boolean,
  ) {
    header.otherFields = this.#otherFields;
  }

  readField(name: string, offset: number): void {
    const { header, shapes } = this;
    const { cursor } = shapes;
    if (this.#seen.has(name)) cursor.fail(`${name} is given twice`, offset);
    this.#seen.add(name);
    if (name === "is_scheduled") header.isScheduled = readBool(cursor);
    else if (name === "replica_count") header.replicaCount = readCount(cursor);
    else if (name === "num_partitions") header.partitionCount = readCount(cursor);
    else if (name === "entry_computation_layout") header.entryLayout = readEntryLayout(shapes);
    else if (name === "input_output_alias") header.aliases = readAliases(cursor);
    else if (name === "buffer_donor") header.donors = readDonors(cursor);
    else if (name === "frontend_attributes") header.frontendAttributes = FrontendAttributes.read(cursor);
    else {
      const read = TEXT_FIELDS.get(name);
      if (!read && !this.allowUnknown) {
        const hint = suggestion(name, [...MODELLED_FIELDS, ...TEXT_FIELDS.keys()]);
        cursor.fail(`a module has no attribute "${name}"${hint}`, offset, "unknown-op");
      }
      const text = read ? read(cursor) : cursor.opaqueValue();
      if (text !== undefined) this.#otherFields.set(name, text);
    }
  }
}

function readCount(cursor: Cursor): number {
  return cursor.looksAt(/0*[1-9]/y) ? cursor.integer() : cursor.expected("a count of at least 1");
}

function readPermissions(cursor: Cursor): string | undefined {
  const flags = cursor.sees("{") ? cursor.list("{", "}", () => readBool(cursor)).join() : String(readBool(cursor));
  return flags === "" || flags === "false" ? undefined : `{${flags}}`;
}

function comparePaths(a: readonly number[], b: readonly number[]): number {
  const split = a.findIndex((index, i) => index !== b[i]);
  return split < 0 ? a.length - b.length : (a[split] ?? 0) - (b[split] ?? -Infinity);
}

/** `(0, {1}` as [0, 1]. */
function readParameterPath(cursor: Cursor): [parameter: number, ...index: number[]] {
  cursor.expect("(");
  const parameter = cursor.integer();
  cursor.expect(",");
  return [parameter, ...cursor.integers()];
}

function readDonors(cursor: Cursor): Header["donors"] {
  const paths = cursor.list("{", "}", () => {
    const path = readParameterPath(cursor);
    cursor.expect(")");
    return path;
  });
  const distinct = new Map(paths.sort(comparePaths).map((path) => [path.join(), path]));
  return [...distinct.values()].map(([parameter, ...parameterIndex]) => ({ parameter, parameterIndex }));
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

function readAliases(cursor: Cursor): InputOutputAlias[] {
  const aliases = cursor.list("{", "}", (): InputOutputAlias => {
    const outputIndex = cursor.integers();
    cursor.expect(":");
    const [parameter, ...parameterIndex] = readParameterPath(cursor);
    const kind = cursor.eat(",") ? cursor.word(["may-alias", "must-alias"]) : "may-alias";
    cursor.expect(")");
    return { outputIndex, parameter, parameterIndex, kind };
  });
  return aliases.sort((a, b) => comparePaths(a.outputIndex, b.outputIndex));
}
