// What the header of a module says about its entry: aliases, donors, layouts and memory spaces.
import { at } from "../../../ir/lists.js";
import type { InputOutputAlias, Module } from "../../../ir/module.js";
import { ShapeTree } from "../../../ir/shape-tree.js";
import { arraysIn, isArray, leavesOf, minorToMajor, type ArrayShape, type Shape } from "../../../ir/shape.js";
import { ENTRY_PREFIX, HOST_MEMORY_SPACE } from "../names.js";
import { dictionary, i32, i64, i64Array, indexVector, list, quote, type Attributes } from "./syntax.js";

const memoryKind = (shape: Shape): Attributes => ({
  "mhlo.memory_kind": isArray(shape) && shape.layout?.details?.memorySpace === HOST_MEMORY_SPACE && '"pinned_host"',
});

/** Finds the place of an array among the function's results. */
function resultNumbers({ header }: Module): (alias: InputOutputAlias) => number {
  let count = 0;
  const numbers = ShapeTree.of(header.entryLayout.result, () => count++);
  return ({ outputIndex }) => at(numbers.at(...outputIndex).leaves, 0);
}

/** JAX's spelling, on the arguments, has no way to say more. */
const hasPlainAliases = ({ header }: Module): boolean =>
  header.aliases.every(({ kind, parameterIndex }) => kind === "may-alias" && parameterIndex.length === 0);

export function entryArgumentAttributes(module: Module): Attributes[] {
  const { aliases, donors, entryLayout } = module.header;
  const numberOf = resultNumbers(module);
  const aliased = new Map(
    hasPlainAliases(module) ? aliases.map((alias) => [alias.parameter, i32(numberOf(alias))]) : [],
  );
  const donated = new Set(donors.filter((donor) => donor.parameterIndex.length === 0).map((donor) => donor.parameter));
  return entryLayout.parameters.map((shape, i) => ({
    ...memoryKind(shape),
    "tf.aliasing_output": aliased.get(i),
    "jax.buffer_donor": donated.has(i) && "true",
  }));
}

export const entryResultAttributes = ({ header }: Module): Attributes[] =>
  leavesOf(header.entryLayout.result).map(memoryKind);

/** Tells by its number whether the partitioner may choose a result's sharding. */
export function isLeftToPropagation({ header }: Module): (result: number) => boolean {
  const flags = header.otherFields.get("allow_spmd_sharding_propagation_to_output")?.slice(1, -1).split(",") ?? [];
  return (result) => flags[flags.length === 1 ? 0 : result] === "true";
}

function aliasList(module: Module): string {
  const numberOf = resultNumbers(module);
  const hasOneResult = leavesOf(module.header.entryLayout.result).length === 1;
  const entries = module.header.aliases.map((alias) =>
    dictionary({
      alias: dictionary({
        kind: quote(alias.kind.replace("-", "_")),
        parameter_index: i64Array(alias.parameterIndex),
        parameter_number: i64(alias.parameter),
      }),
      output_index: i64Array(hasOneResult ? [] : [numberOf(alias)]),
    }),
  );
  return list(entries);
}

const isReordered = (shape: ArrayShape): boolean => minorToMajor(shape).some((d, i) => d !== shape.dims.length - 1 - i);

/** Whether all its arrays are row-major. */
export const isRowMajor = (shape: Shape): boolean => !arraysIn(shape).some(isReordered);

export function layoutOf(shape: Shape): string {
  if (shape.type === "tuple") return list(shape.elements.map(layoutOf));
  if (shape.type === "buffer") return layoutOf(shape.array);
  return indexVector(isArray(shape) ? minorToMajor(shape) : []);
}

function tilesOf(shape: Shape): string {
  if (shape.type === "tuple") return list(shape.elements.map(tilesOf));
  const tiles = (isArray(shape) && shape.layout?.details?.tiles) || [];
  // XLA refuses a module that has a tile with a `*`.
  return list(tiles.flat().every((size) => typeof size === "number") ? tiles.map(indexVector) : []);
}

const isTiled = (shape: Shape): boolean => arraysIn(shape).some(({ layout }) => layout?.details?.tiles?.length);

/** The attributes of the `module` op. */
export function entryAttributes(module: Module): Attributes {
  const { parameters, result } = module.header.entryLayout;
  const results = leavesOf(result);
  return {
    "mhlo.input_output_alias": !hasPlainAliases(module) && aliasList(module),
    [`${ENTRY_PREFIX}_parameter_layouts`]: !parameters.every(isRowMajor) && list(parameters.map(layoutOf)),
    [`${ENTRY_PREFIX}_parameter_tiles`]: parameters.some(isTiled) && list(parameters.map(tilesOf)),
    [`${ENTRY_PREFIX}_result_layout`]: !results.every(isRowMajor) && list(results.map(layoutOf)),
    [`${ENTRY_PREFIX}_result_tiles`]: results.some(isTiled) && list(results.map(tilesOf)),
  };
}
