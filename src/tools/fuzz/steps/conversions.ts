// Idioms that put converts where a pass may move or fold them.
import type { ElementType } from "../../../ir/element-type.js";
import type { Instruction } from "../../../ir/instruction.js";
import type { Grower, Step } from "../grower.js";
import { contractionSteps, dotWith } from "./contractions.js";
import { binary, specialElementwiseSteps, unary } from "./elementwise.js";
import { indexingSteps } from "./indexing.js";
import { movementSteps } from "./movement.js";

const { reshape, transpose, slice, reverse, broadcast, pad, concatenate } = movementSteps;
const READS = [indexingSteps["dynamic-slice"], indexingSteps.gather];
const MOVES: readonly Step[] = [reshape, transpose, slice, reverse, broadcast, pad, concatenate, ...READS];

type Pair = readonly [narrow: ElementType, wide: ElementType];
const WIDENINGS: readonly Pair[] = [
  ["bf16", "f32"],
  ["f16", "f32"],
  ["f32", "f64"],
  ["s8", "s32"],
  ["s32", "s64"],
  ["u8", "u32"],
  ["u8", "f32"],
  ["s32", "f64"],
  ["pred", "s32"],
];

const moved = (g: Grower, x: Instruction): Instruction => g.attempt(() => g.dice.oneOf(MOVES)(g, x)) ?? x;

const widened = (g: Grower, x: Instruction, [narrow, wide] = g.dice.oneOf(WIDENINGS)): Instruction =>
  g.emit.convert(g.emit.convert(x, narrow), wide);

export const conversionIdioms = {
  movedAfterWidening: (g, x) => moved(g, widened(g, x)),
  narrowedAfterMove: (g, x) => g.emit.convert(moved(g, x), g.type()),
  dotOfWidened: (g, x) => contractionSteps.dot(g, moved(g, widened(g, x))),
  narrowingDot: (g, x) => {
    const [narrow] = WIDENINGS.find(([, wide]) => wide === x.type) ?? [];
    const isFit = narrow && (!g.climate.smooth || g.climate.types.includes(narrow));
    return isFit && dotWith(g, x, (dims) => g.like(x.type, dims), narrow);
  },
  /** An op on f32 between converts from and to bf16. */
  betweenBf16: (g, x) => {
    const { select, clamp } = specialElementwiseSteps;
    const step = g.dice.oneOf<Step>([unary, binary, select, clamp, moved, contractionSteps.dot]);
    const result = g.climate.types.includes("bf16") && step(g, widened(g, x, ["bf16", "f32"]));
    return result && g.emit.convert(result, "bf16");
  },
} satisfies Record<string, Step>;
