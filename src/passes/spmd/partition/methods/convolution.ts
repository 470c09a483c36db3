// A convolution is cut along its result's positions or, as for the gradient of a kernel, along its window's.
import { at, type ArrayFactors, type Factor, type Factors, type Instruction } from "../../../../toolkit/index.js";
import { sumOf } from "../device.js";
import { canSlide, withHalos, type Slide } from "./halo.js";
import { withoutPadding, type Method } from "./method.js";
import { canSum } from "./sums.js";
import { slidesOf, sliding } from "./windows.js";

type Convolution = Instruction<"convolution">;

export function convolutionMethods(instr: Convolution, factors: Factors): Method[] {
  const { window, dim_labels: labels } = instr.attrs;
  const slides = slidesOf(instr, factors, window, labels.inputSpatial, labels.outputSpatial);
  const turned = slides.map((slide, i) =>
    slide.window.size > slide.outputs && !at(window, i).reversed ? alongWindow(slide) : slide,
  );
  const usual = methodFor(instr, factors, slides);
  if (turned.every((slide, i) => slide === slides[i]) || !canSum(instr)) return [usual];

  const isTurned = (i: number): boolean => turned[i] !== slides[i];
  const restated = (array: ArrayFactors, spatial: readonly number[], factorFor: (i: number) => Factor): ArrayFactors =>
    array.map((own, d) =>
      spatial.includes(d) && isTurned(spatial.indexOf(d)) ? [factorFor(spatial.indexOf(d))] : own,
    );
  const operands = [labels.inputSpatial, labels.kernelSpatial].map((spatial, k) =>
    restated(at(factors.operands, k), spatial, (i) => at(turned, i).factor),
  );
  const result = restated(at(factors.results, 0), labels.outputSpatial, (i) => ({
    kind: "whole",
    size: at(slides, i).outputs,
  }));
  return [usual, methodFor(instr, { operands, results: [result] }, turned)];
}

/** The result's positions and the window's reach the input in the same way, so they can trade places. */
function alongWindow({ d, window, inputs, outputs }: Slide): Slide {
  const { size, stride, windowDilation } = window;
  const traded = { ...window, size: outputs, stride: windowDilation, windowDilation: stride };
  return { factor: { kind: "reduced", size }, d, window: traded, inputs, outputs: size };
}

function methodFor(instr: Convolution, factors: Factors, slides: readonly Slide[]): Method {
  const { window, dim_labels: labels, feature_group_count, batch_group_count } = instr.attrs;
  const isGrouped = feature_group_count * batch_group_count > 1;
  const groups = isGrouped ? at(at(factors.results, 0), labels.outputFeature)[0] : undefined;
  const isFeatures = (factor: Factor): boolean =>
    factor.kind === "reduced" && slides.every((slide) => slide.factor !== factor);
  return {
    ...sliding(instr, factors, slides),
    canSplit: (factor, parts) => (isFeatures(factor) ? canSum(instr) : canSlide(slides, factor, parts)),
    combiner: sumOf(instr.type),
    emit(task) {
      const { b, system } = task.device;
      const zero = (i: number) => (): Instruction => b.scalar(at(task.operands, i).type, 0);
      const operands = task.operands.map((_, i) => withoutPadding(task, instr, i, zero(i)));
      const { input, windows } = withHalos({ ...task, operands }, slides, zero(0));
      const parts = groups ? system.sizeOf(task.assignment.axesOf(groups)) : 1;
      const attrs = {
        window: windows.map(({ padLow, padHigh }, i) => {
          const size = at(at(operands, 1).dims, at(labels.kernelSpatial, i));
          return { ...at(window, i), size, padLow, padHigh };
        }),
        feature_group_count: Math.ceil(feature_group_count / parts),
        batch_group_count: Math.ceil(batch_group_count / parts),
      };
      return task.run({ operands: operands.with(0, input), attrs });
    },
  };
}
