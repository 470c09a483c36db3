// Ops that slide along their first operand. A slice and a pad are windows of one element.
import {
  at,
  combinerOf,
  isIdempotent,
  isIdentityOf,
  operandsOf,
  type Factor,
  type Factors,
  type Instruction,
} from "../../../../toolkit/index.js";
import { canSlide, haloBytes, withHalos, type Slide, type Window } from "./halo.js";
import { plainMethod, type Method } from "./method.js";

const ONE_ELEMENT: Window = { size: 1, stride: 1, padLow: 0, padHigh: 0, baseDilation: 1, windowDilation: 1 };

/** `from` and `to` give the dimension of the operand and of the result that each window is for. */
export function slidesOf(
  instr: Instruction,
  factors: Factors,
  windows: readonly Window[],
  from?: readonly number[],
  to?: readonly number[],
): Slide[] {
  return windows.map((window, i) => {
    const d = from?.[i] ?? i;
    const factor = at(at(at(factors.operands, 0), d), 0);
    return { factor, d, window, inputs: at(at(operandsOf(instr), 0).dims, d), outputs: at(instr.dims, to?.[i] ?? i) };
  });
}

export function sliding(instr: Instruction, factors: Factors, slides: readonly Slide[]): Omit<Method, "emit"> {
  const { shape } = at(operandsOf(instr), 0);
  return {
    factors,
    canSplit: (factor, parts) => canSlide(slides, factor, parts),
    bytesSent: (assignment) =>
      haloBytes(
        slides,
        shape,
        assignment,
        assignment.system.sizeOf(assignment.splitOf(at(factors.operands, 0)).flat()),
      ),
  };
}

export function sliceMethod(instr: Instruction<"slice">, factors: Factors): Method {
  const { slice } = instr.attrs;
  const slides = slidesOf(
    instr,
    factors,
    slice.map(({ start, stride }) => ({ ...ONE_ELEMENT, stride, padLow: -start })),
  );
  return {
    ...sliding(instr, factors, slides),
    emit(task) {
      const { input } = withHalos(task, slides);
      const ranges = slice.map((range, d) =>
        at(at(task.splits, 0), d).length > 0 ? { ...range, start: 0, limit: at(input.dims, d) } : range,
      );
      return task.run({ operands: [input], attrs: { slice: ranges } });
    },
  };
}

export function padMethod(instr: Instruction<"pad">, factors: Factors): Method {
  const given = instr.attrs.padding.map(({ low, high, interior }) => ({
    ...ONE_ELEMENT,
    padLow: low,
    padHigh: high,
    baseDilation: interior + 1,
  }));
  const slides = slidesOf(instr, factors, given);
  return {
    ...sliding(instr, factors, slides),
    emit(task) {
      const value = at(task.operands, 1);
      const { input, windows } = withHalos(task, slides, () => task.device.b.convert(value, at(task.operands, 0).type));
      const padding = windows.map(({ padLow, padHigh, baseDilation }) => ({
        low: padLow,
        high: padHigh,
        interior: baseDilation - 1,
      }));
      return task.run({ operands: [input, value], attrs: { padding } });
    },
  };
}

export function reduceWindowMethod(instr: Instruction<"reduce-window">, factors: Factors): Method {
  const { window, to_apply } = instr.attrs;
  const combiner = combinerOf(to_apply);
  // The initial value stands in for what lies outside, so it must count for nothing the second time.
  if (!combiner || !(isIdempotent(combiner) || isIdentityOf(combiner, at(instr.operands, 1))))
    return plainMethod(factors);
  const slides = slidesOf(instr, factors, window);
  return {
    ...sliding(instr, factors, slides),
    emit(task) {
      const init = at(task.operands, 1);
      const { input, windows } = withHalos(task, slides, () => task.device.b.convert(init, at(task.operands, 0).type));
      return task.run({
        operands: [input, init],
        attrs: { window: window.map((each, d) => ({ ...each, ...at(windows, d) })) },
      });
    },
  };
}

/** Where windows neither overlap nor straddle shards, as in the gradient of most pooling. */
export function selectAndScatterMethod(instr: Instruction<"select-and-scatter">, factors: Factors): Method {
  function canSplit(factor: Factor, parts: number): boolean {
    const d = at(factors.results, 0).findIndex((own) => own.includes(factor));
    const { size, stride, padLow, padHigh } = at(instr.attrs.window, d);
    const windows = at(instr.operands[1].dims, d);
    return size <= stride && padLow === 0 && padHigh === 0 && windows % parts === 0 && windows * stride === factor.size;
  }
  return { ...plainMethod(factors), canSplit };
}

/** Where the shards are even, each is reversed and goes to the opposite device. */
export function reverseMethod(instr: Instruction<"reverse">, factors: Factors): Method {
  const { dimensions } = instr.attrs;
  return {
    factors,
    canSplit: ({ size }, parts) => size % parts === 0,
    emit({ device, splits, run }) {
      const axes = dimensions.flatMap((d) => at(at(splits, 0), d));
      const last = device.system.sizeOf(axes) - 1;
      return last === 0 ? run() : device.pass(run(), axes, "opposite", (place) => last - place);
    },
  };
}
