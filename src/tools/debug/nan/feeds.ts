// Which elements of the operands feed each element of the result, for the ops whose declaration settles that.
import { factorsOf } from "../../../analysis/factors.js";
import { withShape } from "../../../interp/kernels/kernel.js";
import { clampedCorner } from "../../../interp/kernels/movement.js";
import { offsetsOf } from "../../../interp/strided.js";
import { componentType, isFloat } from "../../../ir/element-type.js";
import { operandsOf, runsCallees, type Instruction } from "../../../ir/instruction.js";
import { at, product, sameList, sum } from "../../../ir/lists.js";
import { arrayLiteral, holdsFloats, type ArrayLiteral } from "../../../ir/literal.js";
import type { ArrayFactors, Factor } from "../../../ir/ops/factors.js";
import { combinerOf } from "../../../ir/reducers.js";
import { elementCount, isArray, mapArrays, stridesOf, withType, type Shape } from "../../../ir/shape.js";
import { isPlainView, type Kind } from "./kinds.js";
import { Labels } from "./labels.js";
import type { Feeds, Input, Turn } from "./turn.js";

const isUntiled = (shape: Shape): boolean => isArray(shape) && shape.layout?.details === undefined;

/** Whether each element of the result is a copy of one in an operand, or else zero. */
export function onlyMoves(instr: Instruction): boolean {
  if (instr.opcode !== "bitcast") {
    return instr.hasTrait("data-movement") || (instr.hasTrait("collective") && instr.callees.length === 0);
  }
  const [input] = instr.operands;
  return isUntiled(input.shape) && isUntiled(instr.shape) && input.type === instr.type;
}

/** Moves the elements' numbers as the op moved their values. */
export function feedsByMoving({ instr, inputs, outputs, rerun }: Turn, counting: (count: number) => Int32Array): Feeds {
  const movesPredicates = instr.shape.type === "pred";
  const isMoved = (array: ArrayLiteral): boolean =>
    movesPredicates ? array.shape.type === "pred" : holdsFloats(array);
  const counts = inputs.map(({ array, labels }) => (labels && isMoved(array) ? labels.length : 0));
  // The numbers start at 1, since 0 stands for an element without a label.
  const numbers = counting(sum(counts) + 1);
  const sources: { readonly start: number; readonly labels: Labels }[] = [];
  let next = 1;
  const numbered = inputs.map(({ array, labels }) => {
    if (!isMoved(array)) return array;
    const shape = withType(array.shape, "s32");
    if (!labels) return arrayLiteral(shape);
    sources.push({ start: next, labels });
    return arrayLiteral(shape, numbers.subarray(next, (next += labels.length)));
  });
  const shape = mapArrays(instr.shape, (array) => withType(array, "s32"));
  return rerun(numbered, withShape(instr, shape)).map(({ data }, output) => {
    if (!isMoved(at(outputs, output).array)) return undefined;
    let fed: Labels | undefined;
    let place = 0;
    for (let i = 0; i < data.length; i++) {
      const number = Number(data[i]);
      if (number === 0) continue;
      while (number < sources[place]!.start) place--;
      while (number >= (sources[place + 1]?.start ?? Infinity)) place++;
      const { start, labels } = sources[place]!;
      const trail = labels.trails[number - start];
      if (trail) (fed ??= Labels.none(data.length)).set(i, trail, labels.elements[number - start]!);
    }
    return fed;
  });
}

/** The labels after a dynamic-update-slice. In place it takes as long as the update, so filling a buffer is linear. */
export function updatedLabels(inputs: readonly Input[], result: ArrayLiteral): Labels | undefined {
  const base = at(inputs, 0);
  const update = at(inputs, 1);
  if (!base.labels && !update.labels) return undefined;
  const kept = result.data === base.array.data ? base.labels : base.labels?.copy();
  const labels = kept ?? Labels.none(elementCount(result.shape));
  const { dims } = update.array.shape;
  const strides = stridesOf(result.shape.dims);
  const starts = inputs.slice(2).map(({ array }) => array);
  const corner = sum(clampedCorner(base.array, dims, starts).map((start, d) => start * at(strides, d)));
  offsetsOf(dims, strides).forEach((offset, i) =>
    labels.set(corner + offset, update.labels?.trails[i], update.labels?.elements[i] ?? 0),
  );
  return labels;
}

/** An array that is smaller than its instruction declares has other factors, too. */
const hasDeclaredSizes = ({ instr, inputs }: Turn): boolean =>
  inputs.every(({ operand, array }) => sameList(array.shape.dims, at(operandsOf(instr), operand).dims));

/** Whether a NaN spoils every element of the result that shares its parallel factors, and no other. */
export function spreadsAlongFactors(turn: Turn): boolean {
  const { instr } = turn;
  if (!hasDeclaredSizes(turn)) return false;
  if (instr.hasTrait("elementwise")) return true;
  if (instr.opcode === "reduce") return combinerOf(instr.attrs.to_apply) !== undefined;
  const factors = instr.hasTrait("contraction") ? factorsOf(instr)?.operands.flat(2) : undefined;
  return factors?.every(({ kind }) => kind === "parallel" || kind === "reduced") ?? false;
}

/** For each element of an array, a number for its position along `shared`. */
function positionsAlong(shared: readonly Factor[], array: ArrayFactors): Int32Array {
  const strides = stridesOf(shared.map(({ size }) => size));
  const factors = array.flat();
  return offsetsOf(
    factors.map(({ size }) => size),
    factors.map((factor) => strides[shared.indexOf(factor)] ?? 0),
  );
}

/** For an op that `spreadsAlongFactors`. Without a `kind`, labels of both kinds count. */
export function feedsByFactors({ instr, inputs, outputs }: Turn, kind?: Kind): Feeds {
  const length = elementCount(at(outputs, 0).array.shape);
  const factors = instr.hasTrait("elementwise") ? undefined : factorsOf(instr);
  let fed: Labels | undefined;
  for (const { operand, labels } of inputs) {
    if (!labels) continue;
    let folded = labels;
    let positions: Int32Array | undefined;
    if (factors) {
      const own = at(factors.operands, operand);
      const result = at(factors.results, 0);
      const shared = own.flat().filter((factor) => result.flat().includes(factor));
      folded = Labels.none(product(shared.map(({ size }) => size)));
      const targets = positionsAlong(shared, own);
      for (let i = 0; i < targets.length; i++) {
        const trail = labels.trails[i];
        if (trail && (!kind || trail.kind === kind)) folded.merge(targets[i]!, trail, labels.elements[i]!);
      }
      positions = positionsAlong(shared, result);
    }
    const isScalar = folded.length === 1;
    for (let i = 0; i < length; i++) {
      const source = isScalar ? 0 : (positions?.[i] ?? i);
      const trail = folded.trails[source];
      if (trail && (!kind || trail.kind === kind))
        (fed ??= Labels.none(length)).merge(i, trail, folded.elements[source]!);
    }
  }
  return [fed];
}

/** Whether it can depend on values which NaNs of the operands get through: on a predicate, an index or a comparison. */
export function isChoice(instr: Instruction): boolean {
  if (runsCallees(instr)) return instr.callees.length > 1 || instr.opcode === "conditional";
  if (onlyMoves(instr))
    return operandsOf(instr).some(({ shape }) => isArray(shape) && !isFloat(componentType(shape.type)));
  if (instr.opcode === "reduce" || instr.opcode === "reduce-window") return !combinerOf(instr.attrs.to_apply);
  // A NaN to the power of 0 is 1.
  return (
    instr.opcode === "power" ||
    !(
      instr.hasTrait("elementwise") ||
      instr.hasTrait("contraction") ||
      isPlainView(instr) ||
      instr.hasTrait("resident")
    )
  );
}
