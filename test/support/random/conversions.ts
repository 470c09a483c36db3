// Steps that put converts where a pass may move or fold them.
import { integerType, isFloat, typeInfo } from "../../../src/ir/element-type.js";
import { arrayShape } from "../../../src/ir/shape.js";
import { binary, clamp, select, unary } from "./elementwise.js";
import * as movement from "./movement.js";
import { dot } from "./reductions.js";

const MOVES = ["reshape", "transpose", "slice", "reverse", "broadcast", "pad", "concatenate", "dynamicSlice", "gather"];
const WIDENINGS = [
  ["bf16", "f32"],
  ["f16", "f32"],
  ["f32", "f64"],
  ["s8", "s32"],
  ["u8", "f32"],
  ["s32", "f64"],
  ["pred", "s32"],
];

const move = (g, x) => movement[g.dice.oneOf(MOVES)](g, x) || x;

function widened(g, x) {
  const [narrow, wide] = g.dice.oneOf(WIDENINGS);
  return g.emit.convert(g.emit.convert(x, narrow), wide);
}

export const movedAfterWidening = (g, x) => !g.isTouchy(x) && move(g, widened(g, x));

export const narrowedAfterMove = (g, x) => !g.isTouchy(x) && g.emit.convert(move(g, x), g.type());

export const dotOfWidened = (g, x) => !g.isTouchy(x) && dot(g, move(g, widened(g, x)));

export function narrowingDot(g, x) {
  const narrow = { f64: "f32", s64: "s32", s32: "s8", u32: "u8" }[x.type];
  return narrow && dot(g, x, narrow);
}

/** An op on f32 between converts from and to bf16. */
export function betweenBf16(g, x) {
  if (!g.options.types.includes("bf16")) return;
  const step = g.dice.oneOf([unary, binary, select, clamp, move, dot]);
  return g.emit.convert(step(g, g.emit.convert(g.emit.convert(x, "bf16"), "f32")), "bf16");
}

export function stochasticConvert(g, x) {
  if (g.options.smooth || !isFloat(x.type)) return;
  const random = g.like(integerType("unsigned", typeInfo[x.type].bits), x.dims);
  return g.emit("stochastic-convert", [x, random], {}, arrayShape(g.type(), x.dims));
}
