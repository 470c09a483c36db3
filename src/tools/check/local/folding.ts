// The values of scalar terms that are a few steps from constants, which decide branches and loops.
import { createContext, evaluateInstruction } from "../../../interp/index.js";
import { numberIn } from "../../../interp/kernels/kernel.js";
import { converted } from "../../../interp/map-elements.js";
import { isInteger } from "../../../ir/element-type.js";
import { HloError, resultOrFault } from "../../../ir/error.js";
import { at } from "../../../ir/lists.js";
import { literalOf, scalarAt, type ArrayLiteral, type Scalar } from "../../../ir/literal.js";
import type { Module } from "../../../ir/module.js";
import { asArray, isArray, isScalar } from "../../../ir/shape.js";
import type { Loop } from "./loops.js";
import type { Term } from "./terms.js";

const MOST_STEPS = 32;
const MOST_TRIPS = 2 ** 16;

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

/** The places of the scalars in a loop's state that `wanted` comes from, on this trip or an earlier one. */
function scalarsBehind({ state, tested, next }: Loop, wanted: readonly Term[]): number[] {
  const places = new Map(state.flatMap((term, i) => [[term, i] as const, [at(tested, i), i] as const]));
  const found = new Set<number>();
  const seen = new Set(wanted);
  for (const term of seen) {
    if (!isScalar(term.shape)) continue;
    const place = places.get(term);
    if (place !== undefined) found.add(place);
    for (const source of place === undefined ? term.operands : [at(next, place)]) seen.add(source);
  }
  return [...found];
}

/** Whether a condition is false, whatever those of its parts are that constants do not decide. */
function isFalse(module: Module, condition: Term, known: Known): boolean {
  const parts = [condition];
  for (const part of parts) {
    const value = scalarOf(module, part, known);
    if (value && !numberIn(value)) return true;
    const isBoth = part.form.kind === "op" && part.form.instr.opcode === "and";
    if (isBoth && parts.length < MOST_STEPS) parts.push(...part.operands);
  }
  return false;
}

/** The scalars that the condition and `wanted` need, each time that the condition is tested, for as long as it may hold. */
function* testsOf(module: Module, loop: Loop, wanted: readonly Term[]): Generator<Known> {
  const { first, state, tested, next, condition } = loop;
  const places = scalarsBehind(loop, [condition, ...wanted]);
  let earlier: Known | undefined;
  do {
    const known = new Map<Term, ArrayLiteral | undefined>();
    for (const i of places) {
      const value = scalarOf(module, at(earlier ? next : first, i), earlier);
      known.set(at(state, i), value).set(at(tested, i), value);
    }
    yield (earlier = known);
  } while (!isFalse(module, condition, earlier));
}

/** 0 or 1, if the loop is known to make that many trips. */
export function fewTrips(module: Module, loop: Loop): number | undefined {
  const [first, second, third] = testsOf(module, loop, []);
  if (!second) return 0;
  return !third && scalarOf(module, loop.condition, first) ? 1 : undefined;
}

/** What a loop's counter is on each trip that the loop may make. */
export interface Counter {
  readonly values: ArrayLiteral;
  /** Whether these are all, and not just the first. */
  readonly isComplete: boolean;
  /** The same for counters that are seen at the same time. */
  readonly clock: Term;
}

/** `term` is of the loop's state, as its body sees that or as its condition does. */
export function counterOf(module: Module, loop: Loop, term: Term): Counter | undefined {
  const seen: Scalar[] = [];
  for (const known of testsOf(module, loop, [term])) {
    const value = known.get(term);
    if (!value) return undefined;
    if (seen.push(scalarAt(value, 0)) > MOST_TRIPS) break;
  }
  const isInBody = term.operands[0] === loop.trip;
  const values = isInBody ? seen.slice(0, -1) : seen;
  if (values.length === 0) return undefined;
  return {
    values: literalOf(asArray(term.shape).type, [values.length], values),
    isComplete: seen.length <= MOST_TRIPS,
    clock: isInBody ? loop.trip : loop.condition,
  };
}
