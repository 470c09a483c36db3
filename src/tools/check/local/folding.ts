// The values of scalar terms that are a few steps from constants, which decide branches and loops.
import { createContext, evaluateInstruction } from "../../../interp/index.js";
import { numberIn } from "../../../interp/kernels/kernel.js";
import { converted } from "../../../interp/map-elements.js";
import { isInteger } from "../../../ir/element-type.js";
import { HloError, resultOrFault } from "../../../ir/error.js";
import { at } from "../../../ir/lists.js";
import { literalOf, scalarAt, type ArrayLiteral } from "../../../ir/literal.js";
import type { Module } from "../../../ir/module.js";
import { isArray, isScalar } from "../../../ir/shape.js";
import type { Loop } from "./loops.js";
import type { Term } from "./terms.js";

const MOST_STEPS = 32;
const MOST_TRIPS = 20_000;

type Known = ReadonlyMap<Term, ArrayLiteral | undefined>;

/** `known` holds the values of some terms that are no constants. */
export function scalarOf(module: Module, term: Term, known: Known = new Map()): ArrayLiteral | undefined {
  let steps = 0;
  function valueOf(each: Term): ArrayLiteral | undefined {
    const { form, shape } = each;
    if (known.has(each)) return known.get(each);
    if (++steps > MOST_STEPS || !isArray(shape) || shape.dims.length > 0) return undefined;
    const operands: ArrayLiteral[] = [];
    for (const operand of each.operands) {
      const value = valueOf(operand);
      if (!value) return undefined;
      operands.push(value);
    }
    if (form.kind === "convert") return operands[0] && converted(operands[0], shape.type);
    if (form.kind !== "op" || !(form.instr.opcode === "constant" || form.instr.hasTrait("elementwise")))
      return undefined;
    const value = resultOrFault(() => evaluateInstruction(form.instr, operands, createContext(module)));
    return value instanceof HloError || value.kind !== "array" ? undefined : value;
  }
  return valueOf(term);
}

export const isCounter = ({ shape }: Term): boolean => isScalar(shape) && isInteger(shape.type);

/** The scalars of a loop's state on each trip, as far as constants decide them, and for up to `most` trips. */
export function simulate(
  module: Module,
  loop: Loop,
  most: number,
): { readonly trips: Known[]; readonly hasEnded: boolean } {
  const { first, state, tested, next, condition } = loop;
  const scalars = [...state.keys()].filter((i) => isScalar(at(state, i).shape));
  const trips: Known[] = [];
  for (;;) {
    const earlier = trips.at(-1);
    const known = new Map<Term, ArrayLiteral | undefined>();
    for (const i of scalars) {
      const value = scalarOf(module, at(earlier ? next : first, i), earlier);
      known.set(at(state, i), value).set(at(tested, i), value);
    }
    const goesOn = scalarOf(module, condition, known);
    if (!goesOn || !numberIn(goesOn) || trips.length === most)
      return { trips, hasEnded: goesOn !== undefined && !numberIn(goesOn) };
    trips.push(known);
  }
}

/** All the values that a loop's counter takes in its body, if they are known. */
export function valuesOfCounter(module: Module, loop: Loop, counter: Term): ArrayLiteral | undefined {
  const { trips, hasEnded } = simulate(module, loop, MOST_TRIPS);
  const values = trips.flatMap((known) => known.get(counter) ?? []);
  const [first] = values;
  if (!hasEnded || !first || values.length < trips.length) return undefined;
  return literalOf(
    first.shape.type,
    [values.length],
    values.map((value) => scalarAt(value, 0)),
  );
}
