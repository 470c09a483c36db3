// The usual forms of a rule for a SIMD instruction.
import { type Expression, type V128, v128ArgsOf } from "../wasm/index.js";
import { vector } from "./forms.js";
import type { Constant, Form } from "./machine.js";
import type { Rule, Selector, Source } from "./selector.js";

export type Entry = [op: object, rule: Rule];

export const inEveryGroup = (s: Selector, bytes: readonly number[]): Constant =>
  s.constant(s.groups === 2 ? bytes.concat(bytes) : bytes.concat(bytes, bytes, bytes));

export function unary(form: Form, ...immediate: number[]): Rule {
  return (s, { args: [a] }) => s.compute(form, [s.value(a!), ...immediate]);
}

export function binary(form: Form, ...immediate: number[]): Rule {
  return (s, { args: [a, b] }) => s.compute(form, [s.value(a!), s.value(b!), ...immediate]);
}

export function swapped(form: Form, ...immediate: number[]): Rule {
  return (s, { args: [a, b] }) => s.compute(form, [s.value(b!), s.value(a!), ...immediate]);
}

/** An instruction that is written in terms of others. */
export function rewritten(rewrite: (a: V128, b: V128, c: V128) => V128): Rule {
  return (s, node) => {
    const [a, b, c] = v128ArgsOf(node);
    return s.value(rewrite(a!, b!, c!));
  };
}

/** Picks bytes within each group, and gives zero for this. */
export const NO_BYTE = 0x80;
export const pickBytes = (s: Selector, a: Expression, bytes: readonly number[]): Source =>
  s.compute(vector.shuffle8, [s.value(a), inEveryGroup(s, bytes)]);
