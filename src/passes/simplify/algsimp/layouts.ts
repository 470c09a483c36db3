// Copies and bitcasts. These rules are for modules that have no schedule yet: after that, a copy is there for a reason.
import { reshapeTo } from "../../../ir/emit.js";
import type { Instruction } from "../../../ir/instruction.js";
import { invert, pick, sameList } from "../../../ir/lists.js";
import {
  arraysIn,
  asArray,
  elementCount,
  identicalShape,
  isArray,
  minorToMajor,
  sameShape,
  type Shape,
} from "../../../ir/shape.js";
import { rule, type Rule } from "../../../rewrite/rule.js";
import { transposeOf } from "./build.js";
import { keepsOrder } from "./dimensions.js";
import { op } from "./match.js";

const memorySpaces = (shape: Shape): string[] =>
  arraysIn(shape).map(({ layout }) => /S\(\d+\)/.exec(layout?.details ?? "")?.[0] ?? "");
const isUntiled = ({ shape }: Instruction): boolean => isArray(shape) && !shape.layout?.details;
const majorToMinor = ({ shape }: Instruction): number[] => minorToMajor(asArray(shape)).toReversed();

export const layoutRules: readonly Rule[] = [
  rule(
    "drop-copy",
    op("copy", "x"),
    ({ root, x }) => sameShape(x.shape, root.shape) && sameList(memorySpaces(x.shape), memorySpaces(root.shape)) && x,
  ),
  rule("bitcast-to-same", op("bitcast", "x"), ({ root, x }) => identicalShape(x.shape, root.shape) && x),
  rule(
    "merge-bitcasts",
    op("bitcast", op("bitcast", "x").as("inner")),
    ({ root, inner, x }, emit) =>
      x.shape.type === inner.shape.type && isArray(x.shape) && emit("bitcast", [x], {}, root.shape),
  ),
  // A bitcast transposes into memory order, reshapes, and transposes back. Written so, it needs no copy before it.
  rule("bitcast-is-rearrangement", op("bitcast", "x"), ({ root, x }, emit) => {
    if (!isUntiled(x) || !isUntiled(root) || x.type !== root.type) return false;
    if (elementCount(x.shape) !== elementCount(root.shape)) return false;
    const from = majorToMinor(x);
    const to = majorToMinor(root);
    if (sameList(pick(x.dims, from), pick(root.dims, to))) return transposeOf(emit, x, pick(from, invert(to)));
    const transposes = Number(!keepsOrder(x.dims, from)) + Number(!keepsOrder(root.dims, to));
    if (transposes > Number(x.opcode === "copy" && x.hasOneUse)) return false;
    return transposeOf(emit, reshapeTo(emit, transposeOf(emit, x, from), pick(root.dims, to)), invert(to));
  }),
];
