// What a run hands to callbacks such as `jax.debug.print`, under names that do not depend on its schedule.
import { numbersOf } from "../../interp/lanes.js";
import { operandShapes, type Instruction } from "../../ir/instruction.js";
import { at, groupBy } from "../../ir/lists.js";
import { arraysOf, tupleLiteral, type Literal } from "../../ir/literal.js";
import { leavesOf, printShape, tupleShape } from "../../ir/shape.js";

export interface Print {
  readonly instr: Instruction;
  readonly values: readonly Literal[];
}

const takesToken = ({ instr }: Print): boolean =>
  leavesOf(tupleShape(operandShapes(instr))).some(({ type }) => type === "token");

/** The config tells which function is called. */
const receiverOf = ({ instr, values }: Print): string =>
  [instr.backendConfig?.key ?? [], printShape(tupleLiteral(values).shape)].flat().join(" ");

/** By the first number that differs, with -0 before 0 and NaN last. */
function compareNumbers(xs: readonly number[], ys: readonly number[]): number {
  const i = xs.findIndex((x, place) => !Object.is(x, ys[place]));
  if (i < 0) return 0;
  const x = at(xs, i);
  const y = at(ys, i);
  return Number(Number.isNaN(x)) - Number(Number.isNaN(y)) || x - y || Math.sign(1 / x);
}

/** Prints that take no token may come in any order. */
function inFixedOrder(prints: readonly Print[]): readonly Print[] {
  if (prints.length === 1 || prints.some(takesToken)) return prints;
  return prints
    .map((print) => ({ print, numbers: print.values.flatMap(arraysOf).flatMap((array) => [...numbersOf(array)]) }))
    .sort((a, b) => compareNumbers(a.numbers, b.numbers))
    .map(({ print }) => print);
}

export function* namedPrints(prints: readonly Print[]): Generator<[string, Literal]> {
  // A send to the host shows as an outfeed.
  const calls = prints.filter(({ instr }) => instr.opcode === "custom-call");
  for (const [receiver, group] of groupBy(calls, receiverOf)) {
    for (const [i, { values }] of inFixedOrder(group).entries())
      yield [`call ${i} of the callback ${receiver}`, tupleLiteral(values)];
  }
}
