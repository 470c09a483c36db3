// Copies and bitcasts. These rules are for modules that have no schedule yet: after that, a copy is there for a reason.
import {
  arraysIn,
  asArray,
  elementCount,
  identicalShape,
  invert,
  isArray,
  minorToMajor,
  op,
  pick,
  rule,
  sameList,
  sameShape,
  type Instruction,
  type Rule,
  type Shape,
} from "../../../toolkit/index.js";
import { transposeOf } from "./build.js";
import { keepsOrder } from "./dimensions.js";
import { isUntiled } from "./match.js";

const memorySpaces = (shape: Shape): number[] => arraysIn(shape).map(({ layout }) => layout?.details?.memorySpace ?? 0);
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
    ({ root, inner, x }, b) =>
      x.shape.type === inner.shape.type && isArray(x.shape) && b.emit("bitcast", [x], {}, root.shape),
  ),
  // A bitcast transposes into memory order, reshapes, and transposes back. Written so, it needs no copy before it.
  rule("bitcast-is-rearrangement", op("bitcast", "x"), ({ root, x }, b) => {
    if (!isUntiled(x) || !isUntiled(root) || x.type !== root.type) return false;
    if (elementCount(x.shape) !== elementCount(root.shape)) return false;
    const from = majorToMinor(x);
    const to = majorToMinor(root);
    if (sameList(pick(x.dims, from), pick(root.dims, to))) return transposeOf(b, x, pick(from, invert(to)));
    const transposes = Number(!keepsOrder(x.dims, from)) + Number(!keepsOrder(root.dims, to));
    if (transposes > Number(x.opcode === "copy" && x.hasOneUse)) return false;
    return transposeOf(b, b.reshape(transposeOf(b, x, from), pick(root.dims, to)), invert(to));
  }),
];
