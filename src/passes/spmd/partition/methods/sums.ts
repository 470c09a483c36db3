// Ops that combine along a split dimension: each device combines its own part first.
import {
  at,
  combinerOf,
  elementsOf,
  identityOf,
  isIdempotent,
  isIdentityOf,
  scalarLiteral,
  type Factors,
  type Instruction,
} from "../../../../toolkit/index.js";
import { isAllReducible, sumOf } from "../device.js";
import { plainMethod, withoutPadding, type Method } from "./method.js";

export const canSum = ({ type }: Instruction): boolean => isAllReducible(sumOf(type), type);

export const dotMethod = (instr: Instruction<"dot">, factors: Factors): Method => ({
  factors,
  canSplit: () => canSum(instr),
  combiner: sumOf(instr.type),
  emit: (task) =>
    task.run({
      operands: task.operands.map(({ type }, i) => withoutPadding(task, instr, i, () => task.device.b.scalar(type, 0))),
    }),
});

export function reduceMethod(instr: Instruction<"reduce">, factors: Factors): Method {
  if (instr.shape.type === "tuple") return variadicMethod(instr, factors);
  const combiner = combinerOf(instr.attrs.to_apply);
  if (!combiner) return plainMethod(factors);
  const countsOnce = isIdempotent(combiner) || isIdentityOf(combiner, at(instr.operands, 1));
  return {
    factors,
    canSplit: () => isAllReducible(combiner, instr.type),
    combiner,
    emit(task) {
      const { device, operands, partial } = task;
      const { type } = at(operands, 0);
      const input = withoutPadding(task, instr, 0, () =>
        device.b.constant(scalarLiteral(type, identityOf(combiner, type))),
      );
      return task.run({
        operands: [input, countsOnce ? at(operands, 1) : device.once(partial, at(operands, 1), combiner)],
      });
    },
  };
}

/** As an argmax: the devices gather each other's results and reduce again. A reduce may use its initial values any number of times. */
function variadicMethod(instr: Instruction<"reduce">, factors: Factors): Method {
  const count = elementsOf(instr.shape).length;
  return {
    factors,
    canSplit: () => true,
    emit(task) {
      const { device, operands, partial } = task;
      const { b } = device;
      const inits = operands.slice(count);
      const inputs = inits.map((init, i) =>
        withoutPadding(task, instr, i, () => b.convert(init, at(operands, i).type)),
      );
      const own = task.run({ operands: [...inputs, ...inits] });
      if (partial.length === 0) return own;
      const all = b.leavesOf(own).leaves.map((x) => device.allGather(b.reshape(x, [1, ...x.dims]), 0, partial));
      return b.emit("reduce", [at(all, 0), ...all.slice(1), ...inits], {
        dimensions: [0],
        to_apply: instr.attrs.to_apply,
      });
    },
  };
}
