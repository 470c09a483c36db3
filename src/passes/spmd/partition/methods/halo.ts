// A window that slides along a split dimension needs the edges of its neighbours' shards.
import {
  at,
  byteSize,
  range,
  sum,
  type Factor,
  type Instruction,
  type Shape,
  type WindowDimension,
} from "../../../../toolkit/index.js";
import type { Assignment } from "../assignment.js";
import type { Task } from "./method.js";

export type Window = Pick<
  WindowDimension,
  "size" | "stride" | "padLow" | "padHigh" | "baseDilation" | "windowDilation"
>;

/** One dimension of an op's first operand, and how its result's dimension comes of it. */
export interface Slide {
  readonly factor: Factor;
  readonly d: number;
  readonly window: Window;
  readonly inputs: number;
  readonly outputs: number;
}

/** Device `k` reads `length` inputs from `start + k * step`, and pads them as `padding` says. */
interface Reach {
  readonly start: number;
  readonly step: number;
  readonly length: number;
  readonly padding: Pick<Window, "padLow" | "padHigh">;
  /** The most that any device needs from before its shard, and from after it. */
  readonly before: number;
  readonly after: number;
}

function reachOf({ window, inputs, outputs }: Slide, parts: number): Reach {
  const { size, stride, padLow, baseDilation, windowDilation } = window;
  const share = Math.ceil(outputs / parts);
  const span = (share - 1) * stride + (size - 1) * windowDilation + 1;
  const start = Math.ceil(-padLow / baseDilation);
  const low = start * baseDilation + padLow;
  const length = Math.floor((span - 1 - low) / baseDilation) + 1;
  const step = (share * stride) / baseDilation;
  const shard = Math.ceil(inputs / parts);
  const leads = [start, start + (parts - 1) * (step - shard)];
  const padding = { padLow: low, padHigh: span - low - (length - 1) * baseDilation - 1 };
  const [before, after] = [Math.max(0, -Math.min(...leads)), Math.max(0, Math.max(...leads) + length - shard)];
  return { start, step, length, padding, before, after };
}

/** Whether all devices can pad alike, and none needs more than there is. */
export function canSlide(slides: readonly Slide[], factor: Factor, parts: number): boolean {
  const slide = slides.find((each) => each.factor === factor);
  if (!slide || slide.outputs < parts) return false;
  const { step, length, before, after } = reachOf(slide, parts);
  return (
    Number.isInteger(step) && length > 0 && Math.max(before, after) <= (parts - 1) * Math.ceil(slide.inputs / parts)
  );
}

export function haloBytes(slides: readonly Slide[], input: Shape, assignment: Assignment, shards: number): number {
  const shares = slides.map((slide) => {
    const parts = assignment.system.sizeOf(assignment.axesOf(slide.factor));
    const { before, after } = reachOf(slide, parts);
    return parts === 1 ? 0 : ((before + after) * parts) / slide.inputs;
  });
  return (sum(shares) * byteSize(input)) / shards;
}

/** The first operand's shard with its halos, and each slide's window on that. Outside the array is `fill`, if that matters. */
export function withHalos(
  { device, assignment, operands }: Task,
  slides: readonly Slide[],
  fill?: () => Instruction,
): { input: Instruction; windows: Window[] } {
  const { b, system } = device;
  let input = at(operands, 0);
  const windows = slides.map((slide) => {
    const { d, window, inputs } = slide;
    const axes = assignment.axesOf(slide.factor);
    if (axes.length === 0) return window;
    const parts = system.sizeOf(axes);
    const { start, step, length, padding, before, after } = reachOf(slide, parts);
    const own = input;
    const shard = at(own.dims, d);
    const fromSide = (side: 1 | -1, size: number): Instruction[] =>
      range(Math.ceil(size / shard)).map((hop) => {
        const count = Math.min(shard, size - hop * shard);
        const edge = side < 0 ? b.sliceInDim(own, shard - count, shard, d) : b.sliceInDim(own, 0, count, d);
        return device.pass(edge, axes, `from ${side * (hop + 1)}`, (place) => place - side * (hop + 1));
      });
    const joined = b.concatenate([...fromSide(-1, before).reverse(), own, ...fromSide(1, after)], d);
    if (step === shard) input = b.sliceInDim(joined, before + start, before + start + length, d);
    else {
      const lead = b.add(device.offsetAlong(axes, step - shard), before + start);
      input = b.dynamicSlice(
        joined,
        joined.dims.map((_, each) => (each === d ? lead : 0)),
        joined.dims.with(d, length),
      );
    }
    const readsOutside = start < 0 || start + (parts - 1) * step + length > inputs;
    if (fill && readsOutside)
      input = device.masked(input, d, b.add(device.offsetAlong(axes, step), start), inputs, fill());
    return { ...window, ...padding };
  });
  return { input, windows };
}
