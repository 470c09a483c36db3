// The interpreter's rule for the NaN that arithmetic gives: positive if an operand is a positive NaN, else negative.
import { type V128, v128 } from "../wasm/index.js";
import { Reals } from "./reals.js";
import { type Operation, isWide } from "./vector.js";

/** `value`, with each NaN replaced by the one that `operands` call for. */
export function settled(r: Reals, value: V128, operands: readonly V128[]): V128 {
  const { block } = r.site;
  const result = block.let(value);
  const isNaN = r.floats.ne(result, result);
  block.if(v128.anyTrue(isNaN), (rare) => {
    const signs = operands.map((operand) => v128.or(operand, r.equal(operand, operand)));
    const sign = signs.reduce((all, one) => v128.and(all, one));
    // The bits of 1.5 include the one that makes infinity a quiet NaN.
    const quiet = v128.or(r.of(Infinity), r.of(1.5));
    rare.set(result, r.choose(isNaN, r.withSignOf(sign, quiet), result));
  });
  return result;
}

/** An operation on f32 or f64 that follows the rule. */
export function settlingNaNs(operation: Operation): Operation {
  return {
    name: `settled ${operation.name}`,
    type: operation.type,
    cost: operation.cost + 2,
    emit(site, args) {
      const r = new Reals(site, isWide(operation.type));
      const operandsOf = (i: number): V128[] => args.map(({ parts }) => parts[i]!);
      return operation.emit(site, args).map((part, i) => settled(r, part, operandsOf(i)));
    },
  };
}
