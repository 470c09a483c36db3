// Reads and writes at computed positions. A start is clamped so that its window fits, and every rule keeps that.
import {
  anyOp,
  at,
  Builder,
  elementCount,
  literalIn,
  op,
  operandsOf,
  pick,
  rule,
  sameList,
  scalarAt,
  uniformValue,
  type Instruction,
  type Rule,
} from "../../../toolkit/index.js";
import { sliceOf, span } from "./build.js";
import { combinersAt } from "./combiners.js";
import { complete } from "./dimensions.js";
import { isPlain, ofIntegers, ofRounded, usedOnce, type Topic } from "./match.js";
import { isConstant, isUniform, numberOf, resized, scalarIn } from "./uniform.js";

type Windowed = Instruction<"dynamic-slice" | "dynamic-update-slice">;

const firstStart = (instr: Windowed): number => (instr.opcode === "dynamic-slice" ? 1 : 2);
const startsOf = (instr: Windowed): Instruction[] => operandsOf(instr).slice(firstStart(instr));
const sizesOf = (instr: Windowed): readonly number[] =>
  (instr.opcode === "dynamic-slice" ? instr : instr.operands[1]).dims;
/** Old modules give all the starts in one vector. */
const hasScalarStarts = (instr: Windowed): boolean => startsOf(instr).every(({ dims }) => dims.length === 0);
const clamp = (start: number, room: number): number => Math.min(Math.max(start, 0), room);

/** Where the window starts in each dimension: a number if that is known. */
function cornerOf(instr: Windowed): (number | Instruction)[] {
  return startsOf(instr).map((start, d) => {
    const room = at(instr.operands[0].dims, d) - at(sizesOf(instr), d);
    if (room === 0) return 0;
    return uniformValue(start) === undefined ? start : clamp(numberOf(start), room);
  });
}
const knownCorner = (instr: Windowed): readonly number[] | undefined =>
  complete(cornerOf(instr).map((start) => (typeof start === "number" ? start : undefined)));
const sameWindow = (a: Windowed, b: Windowed): boolean =>
  sameList(sizesOf(a), sizesOf(b)) && sameList(cornerOf(a), cornerOf(b));

export const READ = anyOp("dynamic-slice").where(hasScalarStarts);
export const WRITE = anyOp("dynamic-update-slice").where(hasScalarStarts);
const isWrite = (instr: Instruction): instr is Instruction<"dynamic-update-slice"> =>
  instr.opcode === "dynamic-update-slice" && isPlain(instr) && hasScalarStarts(instr);

/** A gather with one constant index reads one window. */
function gatherIsSlice(
  { root, x, indices }: { root: Instruction<"gather">; x: Instruction; indices: Instruction },
  b: Builder,
): Instruction | undefined {
  const { start_index_map: map, slice_sizes: sizes, operand_batching_dims: batching } = root.attrs;
  if (elementCount(indices.shape) !== map.length || batching.length > 0 || sizes.includes(0)) return undefined;
  const table = literalIn(indices);
  const index = complete(map.map((_, i) => (table ? scalarAt(table, i) : uniformValue(indices))));
  if (!index || map.length === 0) return undefined;
  const slice = sizes.map((size, d) => span(clamp(Number(index[map.indexOf(d)] ?? 0), at(x.dims, d) - size), size));
  return b.reshape(sliceOf(b, x, slice), root.dims);
}

/** A scatter with an empty index, as JAX writes `x.at[:]`, combines two whole arrays. */
function scatterIsElementwise(
  { root, x, updates }: { root: Instruction<"scatter">; x: Instruction; updates: Instruction },
  b: Builder,
): Instruction | undefined {
  const { scatter_dims_to_operand_dims: map, update_window_dims: window, to_apply: combine } = root.attrs;
  const isOneWindow = map.length === 0 && window.length === x.dims.length && sameList(updates.dims, x.dims);
  if (!isOneWindow || combine.hasSideEffect || combine.root.type !== root.type) return undefined;
  if (combine.root === combine.parameters[1]) return updates;
  const combiner = combinersAt(root)?.[0];
  return combiner && b.emit(combiner, [x, updates]);
}

/** Adding an array that is zero outside a few places touches only those places. */
const sparseSums = (domain: string, holds: (instr: Instruction) => boolean): Rule[] => [
  rule(`${domain}-add-window`, op("add", "x", WRITE.where(usedOnce).as("write")).where(holds), ({ x, write }, b) => {
    const [zeros, update, ...starts] = write.operands;
    if (numberOf(zeros) !== 0 || !zeros.hasOneUse) return false;
    const window = b.emit("dynamic-slice", [x, ...starts], { dynamic_slice_sizes: update.dims });
    return b.emit("dynamic-update-slice", [x, b.add(window, update), ...starts]);
  }),
  rule(
    `${domain}-add-scatter`,
    op("add", "x", op("scatter", "zeros", "indices", "updates").where(usedOnce).as("scatter")).where(holds),
    ({ x, zeros, indices, updates, scatter }, b) =>
      numberOf(zeros) === 0 &&
      // Updates that cancel would absorb a float constant, such as an epsilon.
      !(ofRounded(x) && isConstant(x)) &&
      combinersAt(scatter)?.[0] === "add" &&
      b.emit("scatter", [x, indices, updates], scatter.attrs),
  ),
];

const exact = [
  rule(
    "read-all",
    anyOp("dynamic-slice"),
    ({ root }) => sameList(root.dims, root.operands[0].dims) && root.operands[0],
  ),
  rule(
    "read-uniform",
    anyOp("dynamic-slice", "gather"),
    ({ root }, b) => isUniform(root.operands[0]) && resized(b, root.operands[0], root.dims),
  ),
  rule("read-at-constant", READ, ({ root }, b) => {
    const slice = knownCorner(root)?.map((start, d) => span(start, at(root.dims, d)));
    return slice && sliceOf(b, root.operands[0], slice);
  }),
  rule("read-what-was-written", READ, ({ root }) => {
    const [write] = root.operands;
    return isWrite(write) && sameWindow(root, write) && write.operands[1];
  }),
  rule("read-of-broadcast", READ, ({ root }, b) => {
    const [spread, ...starts] = root.operands;
    if (spread.opcode !== "broadcast" || !isPlain(spread)) return false;
    const [x] = spread.operands;
    const { dimensions } = spread.attrs;
    const sizes = pick(root.dims, dimensions);
    if (sameList(sizes, x.dims)) return b.broadcastInDim(x, root.dims, dimensions);
    if (!spread.hasOneUse) return false;
    const window = b.emit("dynamic-slice", [x, ...pick(starts, dimensions)], { dynamic_slice_sizes: sizes });
    return b.broadcastInDim(window, root.dims, dimensions);
  }),
  // A window that spans a dimension starts at 0, whatever was computed for it.
  rule(
    "start-of-full-dimension",
    anyOp("dynamic-slice", "dynamic-update-slice").where(hasScalarStarts),
    ({ root }, b) => {
      const starts = startsOf(root);
      const corner = cornerOf(root);
      const isMoot = (start: Instruction, d: number): boolean =>
        corner[d] === 0 && uniformValue(start) === undefined && start.operands.length > 0 && start.hasOneUse;
      if (!starts.some(isMoot)) return false;
      const simpler = starts.map((start, d) => (isMoot(start, d) ? b.scalar(start.type, 0) : start));
      return root.parent.clone(root, { operands: [...operandsOf(root).slice(0, firstStart(root)), ...simpler] });
    },
  ),

  rule(
    "write-all",
    anyOp("dynamic-update-slice"),
    ({ root }) => sameList(root.dims, root.operands[1].dims) && root.operands[1],
  ),
  rule("write-what-was-read", WRITE, ({ root }) => {
    const [x, read] = root.operands;
    const isRead = read.opcode === "dynamic-slice" && read.operands[0] === x && isPlain(read) && hasScalarStarts(read);
    return isRead && sameWindow(root, read) && x;
  }),
  rule("overwrite", WRITE, ({ root }, b) => {
    const [earlier, ...rest] = root.operands;
    return (
      isWrite(earlier) && sameWindow(root, earlier) && b.emit("dynamic-update-slice", [earlier.operands[0], ...rest])
    );
  }),
  rule("write-is-pad", WRITE, ({ root }, b) => {
    const [fill, update] = root.operands;
    const corner = knownCorner(root);
    if (!corner || !isUniform(fill)) return false;
    const padding = corner.map((low, d) => ({ low, high: at(root.dims, d) - low - at(update.dims, d), interior: 0 }));
    return b.emit("pad", [update, scalarIn(b, fill)], { padding });
  }),

  rule(
    "gather-from-one",
    op("gather", "x", "indices"),
    ({ root, x }, b) => elementCount(x.shape) === 1 && b.broadcast(b.reshape(x, []), root.dims),
  ),
  rule("gather-is-slice", op("gather", "x", "indices"), gatherIsSlice),
  rule("scatter-is-elementwise", op("scatter", "x", "indices", "updates"), scatterIsElementwise),
  ...sparseSums("integer", ofIntegers),
];

export const indexing: Topic = { exact, inexact: sparseSums("float", ofRounded) };
