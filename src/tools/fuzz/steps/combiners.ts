// The small computations that reductions and sorts apply.
import { isComplex, isFloat, type ElementType } from "../../../ir/element-type.js";
import type { Computation } from "../../../ir/computation.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at, range } from "../../../ir/lists.js";
import type { Attrs, Opcode } from "../../../ir/ops/index.js";
import { arrayShape } from "../../../ir/shape.js";
import type { Grower } from "../grower.js";
import { apply } from "./elementwise.js";

const orderFree = (type: ElementType): Opcode[] =>
  type === "pred" ? ["and", "or"] : isComplex(type) ? ["add"] : ["add", "add", "maximum", "minimum"];

export function combiner(g: Grower, type: ElementType, opcode = g.dice.oneOf(orderFree(type))): Computation {
  const isSwapped = g.dice.chance(0.1);
  return g.emit.computation(opcode, [arrayShape(type), arrayShape(type)], (b, ...pair) =>
    apply(b, opcode, isSwapped ? pair.toReversed() : pair),
  );
}

/** The opcode of a reducer. A few are ones that no rule should take for a sum. */
export const reducerOpcode = (g: Grower, type: ElementType): Opcode =>
  g.dice.oneOf(g.dice.chance(0.85) ? orderFree(type) : ["multiply", "subtract", "and", "or", "xor"]);

/** The next operand, which most often is the identity of `opcode`. */
export function initialValue(g: Grower, type: ElementType, opcode: Opcode): Instruction {
  const bound = opcode === "maximum" ? -Infinity : Infinity;
  const isExtremum = opcode === "maximum" || opcode === "minimum";
  const identity = opcode === "multiply" ? 1 : opcode === "and" ? -1 : isExtremum && isFloat(type) ? bound : 0;
  return g.operand(type, [], () => (g.dice.chance(0.7) ? g.emit.splat(arrayShape(type), identity) : g.like(type, [])));
}

type Direction = Attrs<"compare">["direction"];

/** Compares the first `keyCount` of `types`, one after the other, in an order that leaves no doubt about NaNs. */
export function comparator(g: Grower, types: readonly ElementType[], direction: Direction, keyCount = 1): Computation {
  const shapes = types.flatMap((type) => [arrayShape(type), arrayShape(type)]);
  return g.emit.computation("compare", shapes, (b, ...pairs) => {
    const compare = (key: number, how: Direction): Instruction => {
      const type = isFloat(at(types, key)) ? "TOTALORDER" : undefined;
      return b.emit("compare", [at(pairs, 2 * key), at(pairs, 2 * key + 1)], { direction: how, type });
    };
    return range(keyCount - 1).reduceRight(
      (later, key) => b.select(compare(key, "EQ"), later, compare(key, direction)),
      compare(keyCount - 1, direction),
    );
  });
}
