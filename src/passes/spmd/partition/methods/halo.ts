// A window that slides along a split dimension needs the edges of its neighbours' shards.
import {
  at,
  byteSize,
  sum,
  type Factor,
  type Instruction,
  type Shape,
  type WindowDimension,
} from "../../../../toolkit/index.js";
import type { Assignment } from "../assignment.js";
import { canFetch, fetched, positionsSent, type Reach } from "../fetch.js";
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

/** What each device reads, and how it pads that. */
function reachOf(
  { window, inputs, outputs }: Slide,
  parts: number,
): Reach & { readonly padding: Pick<Window, "padLow" | "padHigh"> } {
  const { size, stride, padLow, baseDilation, windowDilation } = window;
  const share = Math.ceil(outputs / parts);
  const span = (share - 1) * stride + (size - 1) * windowDilation + 1;
  const start = Math.ceil(-padLow / baseDilation);
  const low = start * baseDilation + padLow;
  const length = Math.floor((span - 1 - low) / baseDilation) + 1;
  const step = (share * stride) / baseDilation;
  const padding = { padLow: low, padHigh: span - low - (length - 1) * baseDilation - 1 };
  return { start, step, length, from: 0, to: inputs, parts, shard: Math.ceil(inputs / parts), padding };
}

/** Whether all devices can pad alike, and need only a few others. */
export function canSlide(slides: readonly Slide[], factor: Factor, parts: number): boolean {
  const slide = slides.find((each) => each.factor === factor);
  if (!slide || slide.outputs < parts) return false;
  const reach = reachOf(slide, parts);
  return Number.isInteger(reach.step) && reach.length > 0 && canFetch([reach]);
}

export function haloBytes(slides: readonly Slide[], input: Shape, assignment: Assignment, shards: number): number {
  const shares = slides.map((slide) => {
    const parts = assignment.system.sizeOf(assignment.axesOf(slide.factor));
    return parts === 1 || slide.factor.kind === "parallel" ? 0 : positionsSent(reachOf(slide, parts)) / slide.inputs;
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
    if (axes.length === 0 || slide.factor.kind === "parallel") return window;
    const parts = system.sizeOf(axes);
    const reach = reachOf(slide, parts);
    const { start, step, length, padding } = reach;
    input = fetched(device, input, d, axes, reach);
    const readsOutside = start < 0 || start + (parts - 1) * step + length > inputs;
    if (fill && readsOutside)
      input = device.masked(input, d, b.add(device.offsetAlong(axes, step), start), inputs, fill());
    return { ...window, ...padding };
  });
  return { input, windows };
}
