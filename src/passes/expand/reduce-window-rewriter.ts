import {
  anyOp,
  at,
  combinerOf,
  definePass,
  ensure,
  expandMatches,
  isIdempotent,
  isIdentityOf,
  mixesPrecision,
  omit,
  option,
  range,
  type Builder,
  type Combiner,
  type Computation,
  type Instruction,
  type Module,
  type WindowDimension,
} from "../../toolkit/index.js";
import { canReform } from "./forms.js";

type ReduceWindow = Instruction<"reduce-window">;

const BASE_LENGTH = 16;

export const reduceWindowRewriter = definePass({
  name: "reduce-window-rewriter",
  summary:
    "Compute each long cumulative sum, product or extreme block by block, with linear work in place of quadratic.",
  options: { base_length: option.count("the length of a block", BASE_LENGTH) },
  exact: false,
  run(module, { base_length: base }) {
    ensure(base >= 2, () => "the base_length of reduce-window-rewriter must be 2 or more");
    rewriteScans(module, base);
  },
});

export function rewriteScans(module: Module, base = BASE_LENGTH): void {
  const pattern = anyOp("reduce-window").where((instr) => scanOf(instr, base) !== undefined);
  expandMatches(module, pattern, ({ root }, b) => rewrite(b, at(root.operands, 0), scanOf(root, base)!));
}

interface Scan {
  readonly axis: number;
  readonly isReverse: boolean;
  readonly init: Instruction;
  readonly reducer: Computation;
  readonly combiner: Combiner;
  readonly base: number;
}

const isDense = ({ stride, baseDilation, windowDilation }: WindowDimension): boolean =>
  stride === 1 && baseDilation === 1 && windowDilation === 1;

/** The scan that it is, if that is longer than a block. Each block starts from `init`, which must do no harm. */
function scanOf(instr: ReduceWindow, base: number): Scan | undefined {
  const { window, to_apply: reducer } = instr.attrs;
  const combiner = combinerOf(reducer);
  const [axis, ...others] = range(window.length).filter((d) => at(window, d).size > 1);
  if (!combiner || axis === undefined || others.length > 0 || !window.every(isDense)) return undefined;
  if (!canReform(instr) || mixesPrecision(instr)) return undefined;
  if (omit(window, [axis]).some(({ padLow, padHigh }) => padLow !== 0 || padHigh !== 0)) return undefined;
  const { size, padLow, padHigh } = at(window, axis);
  const init = at(instr.operands, 1);
  const isScan =
    size === at(instr.operands, 0).dims[axis] && padLow + padHigh === size - 1 && (padLow === 0 || padHigh === 0);
  if (!isScan || size <= base || !(isIdempotent(combiner) || isIdentityOf(combiner, init))) return undefined;
  return { axis, isReverse: padLow === 0, init, reducer, combiner, base };
}

function rewrite(b: Builder, x: Instruction, scan: Scan): Instruction {
  const oriented = (y: Instruction): Instruction => (scan.isReverse ? b.reverse(y, [scan.axis]) : y);
  return oriented(prefixes(b, oriented(x), scan));
}

/** Scans within each block, scans the blocks' totals, and combines each block with the total of those before it. */
function prefixes(b: Builder, x: Instruction, scan: Scan): Instruction {
  const { axis, init, reducer, combiner, base } = scan;
  const along = <T>({ dims }: Instruction, d: number, what: T): (T | {})[] => dims.map((_, k) => (k === d ? what : {}));
  const scanned = (y: Instruction, d: number): Instruction =>
    b.reduceWindow(y, init, along(y, d, { size: at(y.dims, d), padLow: at(y.dims, d) - 1 }), reducer);
  const length = at(x.dims, axis);
  if (length <= base) return scanned(x, axis);

  const count = Math.ceil(length / base);
  const padded = length % base === 0 ? x : b.pad(x, init, along(x, axis, { high: count * base - length }));
  const blocks = scanned(b.reshape(padded, x.dims.toSpliced(axis, 1, count, base)), axis + 1);
  const totals = b.reshape(b.sliceInDim(blocks, base - 1, base, axis + 1), x.dims.with(axis, count));
  const before = b.pad(prefixes(b, b.sliceInDim(totals, 0, count - 1, axis), scan), init, along(x, axis, { low: 1 }));
  const spread = b.broadcastInDim(before, blocks.dims, omit(range(blocks.dims.length), [axis + 1]));
  return b.sliceInDim(b.reshape(b.emit(combiner, [spread, blocks]), padded.dims), 0, length, axis);
}
