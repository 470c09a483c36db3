// Values in NumPy's files, in .safetensors, in XLA's snapshots, in JSON, or as the text of a literal.
import type { Snapshot } from "../../formats/format.js";
import { readJSONValue } from "../../formats/json.js";
import { readNpy } from "../../formats/npy.js";
import { readMember, unpackNpz } from "../../formats/npz.js";
import { isBinary, isSavedCall, languageOf } from "../../formats/parts.js";
import { readSnapshot } from "../../formats/read.js";
import { readSafetensors } from "../../formats/safetensors.js";
import { ensure, fail, inSource, plural } from "../../ir/error.js";
import { at } from "../../ir/lists.js";
import { arraysOf, TOKEN_LITERAL, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import { literalOfTree, ShapeTree } from "../../ir/shape-tree.js";
import type { ElementType } from "../../ir/element-type.js";
import { arraysIn, isArray, printShape, type Shape } from "../../ir/shape.js";
import { parseLiteral } from "../../parser/index.js";
import { displayName, fileSizeLimit, readBytes, textOf, type InputOptions } from "../io/input.js";

/** The format that a file's name asks for, if it is not text. A `.gz` after it only packs the file. */
export const formatOf = (path: string): "npy" | "npz" | "json" | undefined =>
  (["npy", "npz", "json"] as const).find((format) => path.toLowerCase().replace(/\.gz$/, "").endsWith(`.${format}`));

/** `arrays` as the leaves of a value shaped like `shape`. */
export function assemble(shape: Shape, arrays: readonly ArrayLiteral[]): Literal {
  let next = 0;
  return literalOfTree(ShapeTree.of<Literal>(shape, (leaf) => (isArray(leaf) ? at(arrays, next++) : TOKEN_LITERAL)));
}

/** A file of arrays with names. */
export interface Archive {
  /** `arr_0`, `arr_1` and so on go by number, and any other names in the order saved, or else sorted. */
  readonly keys: readonly string[];
  /** Whether the file keeps the order in which its arrays were given. */
  readonly keepsOrder: boolean;
  read(key: string, wanted: ElementType | undefined): ArrayLiteral;
}

function byNumber(keys: readonly string[]): readonly string[] {
  const given = new Set(keys);
  const numbered = keys.map((_, i) => `arr_${i}`);
  return numbered.every((key) => given.has(key)) ? numbered : keys;
}

const isZip = (bytes: Buffer): boolean => bytes.toString("latin1", 0, 2) === "PK";
/** Its JSON follows a length of eight bytes. */
const isSafetensors = (bytes: Buffer, path: string): boolean =>
  /\.safetensors(\.gz)?$/i.test(path) || bytes.toString("latin1", 4, 10) === '\0\0\0\0{"';

export function archiveOf(bytes: Buffer, path: string, options: InputOptions): Archive {
  const file = displayName(path);
  if (isSafetensors(bytes, path)) {
    const arrays = inSource(file, () => readSafetensors(bytes));
    return { keys: byNumber([...arrays.keys()].sort()), keepsOrder: false, read: (key) => arrays.get(key)! };
  }
  const members = inSource(file, () => unpackNpz(bytes, fileSizeLimit(options)));
  return {
    keys: byNumber([...members.keys()]),
    keepsOrder: true,
    read: (key, wanted) => inSource(file, () => readMember(members, key, wanted)),
  };
}

export function valueFromArchive(archive: Archive, keys: readonly string[], shape: Shape): Literal {
  const wanted = arraysIn(shape);
  const arrays = keys.map((key, i) => archive.read(key, wanted[i]?.type));
  return assemble(shape, arrays);
}

/** Nothing if the file is no protobuf and no saved call. Only its values count, so its module may hold what we do not know. */
export async function snapshotOf(bytes: Buffer, path: string): Promise<Snapshot | undefined> {
  if ((isZip(bytes) && !isSavedCall(bytes)) || isSafetensors(bytes, path)) return undefined;
  const holdsModule = isBinary(bytes) || languageOf(bytes.toString("utf8", 0, 2 ** 16)) === "pbtxt";
  return holdsModule ? readSnapshot(bytes, { sourceName: displayName(path), allowUnknown: true }) : undefined;
}

const ensureCount = (count: number, shape: Shape, what: string, path: string): void =>
  ensure(
    count === arraysIn(shape).length,
    () => `${what} is ${printShape(shape)}, but ${path} holds ${plural(count, "array")}`,
  );

/** A runtime stores a result's arrays one by one, however the module nests them. */
export function recordedResult(result: Literal, shape: Shape, what: string, path: string): Literal {
  const arrays = arraysOf(result);
  ensureCount(arrays.length, shape, what, path);
  return assemble(shape, arrays);
}

function valueOf(bytes: Buffer, path: string, shape: Shape, what: string, options: InputOptions): Literal {
  const sourceName = displayName(path);
  if (formatOf(path) === "npz" || isSafetensors(bytes, path)) {
    const archive = archiveOf(bytes, path, options);
    ensureCount(archive.keys.length, shape, what, path);
    return valueFromArchive(archive, archive.keys, shape);
  }
  if (formatOf(path) === "npy") {
    ensureCount(1, shape, what, path);
    return assemble(shape, [inSource(`${sourceName}, for ${what}`, () => readNpy(bytes, arraysIn(shape)[0]?.type))]);
  }
  ensure(!isBinary(bytes), () => `${sourceName} is a protobuf; --args takes all the arguments from a snapshot`);
  const text = textOf(bytes, path);
  if (formatOf(path) === "json") return inSource(sourceName, () => readJSONValue(text));
  return parseLiteral(text, shape, { sourceName });
}

/** A value for `shape` from a file of arrays, of JSON or of an HLO literal. `what` names its role. */
export const readValueFile = async (
  path: string,
  shape: Shape,
  what: string,
  options: InputOptions,
): Promise<Literal> => valueOf(await readBytes(path, options), path, shape, what, options);

/** As `readValueFile`, or the result that a snapshot holds. */
export async function readResultFile(
  path: string,
  shape: Shape,
  what: string,
  options: InputOptions,
): Promise<Literal> {
  const bytes = await readBytes(path, options);
  const snapshot = formatOf(path) && !isSavedCall(bytes) ? undefined : await snapshotOf(bytes, path);
  if (!snapshot) return valueOf(bytes, path, shape, what, options);
  const result = snapshot.result ?? fail(`${displayName(path)} holds no result; only an HloSnapshot does`);
  return recordedResult(result, shape, what, path);
}
