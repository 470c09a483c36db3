// The translation of i32 instructions.
import { type Expression, call, i32, i32ArgsOf, select, v128 } from "../wasm/index.js";
import { type Condition, general, moveIf, vector } from "./forms.js";
import {
  type Form,
  type Register,
  RAX,
  RDX,
  RSP,
  UNTRANSLATED,
  constant64,
  isRegister,
  label,
  memory,
} from "./machine.js";
import type { Rule, Selector, Source } from "./selector.js";

export const OPPOSITE = { b: "ae", ae: "b", e: "ne", ne: "e", be: "a", a: "be" } as const;

const COMPARISONS = new Map<object, Condition>([
  [i32.eq, "e"],
  [i32.ne, "ne"],
  [i32.ltU, "b"],
  [i32.gtU, "a"],
]);

/** Returns the condition of the flags under which `value` is not zero. */
export function setFlags(s: Selector, value: Expression): Condition {
  const [a, b] = value.args;
  if (value.op === i32.eqz) return OPPOSITE[setFlags(s, a!)];
  if (value.op === v128.anyTrue) {
    const mask = s.inRegister(a!);
    s.emit(vector.test, [mask, mask]);
    return "ne";
  }
  const condition = COMPARISONS.get(value.op);
  const left = s.inRegister(condition ? a! : value);
  const right = condition ? s.value(b!) : 0;
  s.emit(typeof right === "number" ? general.compareNumber : general.compare, [left, right]);
  return condition ?? "ne";
}

function choose(s: Selector, condition: Expression, ifTrue: Source, ifFalse: Source): Register {
  const taken = s.held(ifTrue);
  return s.modify(moveIf(setFlags(s, condition)), ifFalse, [taken]);
}

/** A sum of multiples of registers. */
interface Sum {
  readonly terms: [Register, factor: number][];
  constant: number;
}

function addTo(sum: Sum, s: Selector, node: Expression, factor: number): void {
  const [a, b] = node.args;
  if (node.op === i32.add) {
    for (const arg of node.args) addTo(sum, s, arg, factor);
  } else if (node.op === i32.mul && b!.op === i32.const) {
    addTo(sum, s, a!, Math.imul(factor, b!.immediates[0]!));
  } else {
    const source = node.op === i32.mul ? s.modify(general.multiply, s.value(a!), [s.inRegister(b!)]) : s.value(node);
    if (isRegister(source)) sum.terms.push([source, factor]);
    if (typeof source === "number") sum.constant = (sum.constant + Math.imul(source, factor)) | 0;
  }
}

const SCALES = [1, 2, 4, 8];

/** One `lea` adds a scaled register and a constant to another. */
const linear: Rule = (s, node) => {
  const sum: Sum = { terms: [], constant: 0 };
  addTo(sum, s, node, 1);
  const needsScale = ([, factor]: [Register, number]): number => Number(factor > 1 && SCALES.includes(factor));
  const [first, ...others] = sum.terms.toSorted((a, b) => needsScale(a) - needsScale(b));
  if (!first) return sum.constant;
  const scaled = (term: Register, factor: number): Register =>
    factor === 1 ? term : s.compute(general.multiplyNumber, [term, factor]);
  let total = scaled(...first);
  let { constant } = sum;
  for (const [term, factor] of others) {
    const address = SCALES.includes(factor)
      ? memory(total, constant, term, factor)
      : memory(total, constant, scaled(term, factor));
    total = s.compute(general.lea, [address]);
    constant = 0;
  }
  return constant === 0 ? total : s.compute(general.lea, [memory(total, constant)]);
};

/** By a constant. The high half of the product with 2⁶⁴ / divisor, rounded up, is exact for 32 bits. */
const quotient: Rule = (s, { args: [a, b] }) => {
  const dividend = s.value(a!);
  const divisor = s.value(b!);
  if (typeof divisor !== "number" || divisor <= 0) throw UNTRANSLATED;
  if (divisor === 1) return dividend;
  s.move(RAX, dividend);
  s.emit(general.multiplyLong64, [constant64((2n ** 64n - 1n) / BigInt(divisor) + 1n)]);
  return s.compute(general.move, [RDX]);
};

const remainder: Rule = (s, node) => {
  const [a, b] = i32ArgsOf(node);
  return s.value(i32.sub(a!, i32.mul(i32.divU(a!, b!), b!)));
};

const binary =
  (form: Form): Rule =>
  (s, { args: [a, b] }) =>
    s.modify(form, s.value(a!), [s.inRegister(b!)]);

const truthValue: Rule = (s, node) => choose(s, node, 1, 0);

const callNative: Rule = (s, { args, immediates: [offset], type }) => {
  if (offset === undefined) throw UNTRANSLATED;
  s.outgoing = Math.max(s.outgoing, args.length);
  const held = args.map((arg) => s.inRegister(arg));
  held.forEach((arg, i) => s.emit(general.store, [memory(RSP, 4 * i), arg]));
  s.emit(general.move64, [RDX, RSP]);
  s.emit(general.call, [label(offset)]);
  return type && s.compute(general.move, [RAX]);
};

export const SCALAR_RULES = new Map<object, Rule>([
  [i32.const, (_, { immediates }) => immediates[0]!],
  [i32.add, linear],
  [i32.mul, linear],
  [i32.sub, binary(general.sub)],
  [i32.and, binary(general.and)],
  [i32.or, binary(general.or)],
  [i32.divU, quotient],
  [i32.remU, remainder],
  [select, (s, { args: [ifTrue, ifFalse, condition] }) => choose(s, condition!, s.value(ifTrue!), s.value(ifFalse!))],
  [call, callNative],
  ...[i32.eqz, v128.anyTrue, ...COMPARISONS.keys()].map((op): [object, Rule] => [op, truthValue]),
]);
