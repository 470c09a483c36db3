// Values in NumPy's files, in JSON, or as the text of a literal.
import { readJSONValue } from "../../formats/json.js";
import { readNpy } from "../../formats/npy.js";
import { readMember, unpackNpz } from "../../formats/npz.js";
import { ensure, inSource, plural } from "../../ir/error.js";
import { at } from "../../ir/lists.js";
import { TOKEN_LITERAL, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import { literalOfTree, ShapeTree } from "../../ir/shape-tree.js";
import { arraysIn, isArray, printShape, type Shape } from "../../ir/shape.js";
import { parseLiteral } from "../../parser/index.js";
import { displayName, fileSizeLimit, readBytes, readText, type InputOptions } from "../io/input.js";

/** The format that a file's name asks for, if it is not text. A `.gz` after it only packs the file. */
export const formatOf = (path: string): "npy" | "npz" | "json" | undefined =>
  (["npy", "npz", "json"] as const).find((format) => path.toLowerCase().replace(/\.gz$/, "").endsWith(`.${format}`));

/** `arrays` as the leaves of a value shaped like `shape`. */
function assemble(shape: Shape, arrays: readonly ArrayLiteral[]): Literal {
  let next = 0;
  return literalOfTree(ShapeTree.of<Literal>(shape, (leaf) => (isArray(leaf) ? at(arrays, next++) : TOKEN_LITERAL)));
}

export type Archive = ReadonlyMap<string, Uint8Array>;

export async function readArchive(path: string, options: InputOptions): Promise<Archive> {
  const bytes = await readBytes(path, options);
  return inSource(displayName(path), () => unpackNpz(bytes, fileSizeLimit(options)));
}

/** `arr_0`, `arr_1` and so on go by number, and any other names in the order saved. */
export function positionalOrder(archive: Archive): string[] {
  const numbered = Array.from(archive, (_, i) => `arr_${i}`);
  return numbered.every((name) => archive.has(name)) ? numbered : [...archive.keys()];
}

export function valueFromArchive(path: string, archive: Archive, names: readonly string[], shape: Shape): Literal {
  const wanted = arraysIn(shape);
  const arrays = names.map((name, i) => inSource(displayName(path), () => readMember(archive, name, wanted[i]?.type)));
  return assemble(shape, arrays);
}

/** A value for `shape` from a .npy, .npz or .json file, or from one that holds an HLO literal. `what` names its role. */
export async function readValueFile(path: string, shape: Shape, what: string, options: InputOptions): Promise<Literal> {
  const wanted = arraysIn(shape);
  const ensureCount = (count: number): void =>
    ensure(
      count === wanted.length,
      () => `${what} is ${printShape(shape)}, but ${path} holds ${plural(count, "array")}`,
    );
  if (formatOf(path) === "npz") {
    const archive = await readArchive(path, options);
    ensureCount(archive.size);
    return valueFromArchive(path, archive, positionalOrder(archive), shape);
  }
  if (formatOf(path) === "npy") {
    const source = `${displayName(path)}, for ${what}`;
    const bytes = await readBytes(path, options);
    ensureCount(1);
    return assemble(shape, [inSource(source, () => readNpy(bytes, wanted[0]?.type))]);
  }
  const text = await readText(path, options);
  const sourceName = displayName(path);
  if (formatOf(path) === "json") return inSource(sourceName, () => readJSONValue(text));
  return parseLiteral(text, shape, { sourceName });
}
