// The values of scalar terms that are a few steps from constants, which decide branches and loops.
import { createContext, evaluateInstruction } from "../../../interp/index.js";
import { converted } from "../../../interp/map-elements.js";
import { HloError, resultOrFault } from "../../../ir/error.js";
import type { ArrayLiteral } from "../../../ir/literal.js";
import type { Module } from "../../../ir/module.js";
import { isArray } from "../../../ir/shape.js";
import type { Term } from "./terms.js";

const MOST_STEPS = 32;

/** `known` holds the values of some terms that are no constants. */
export function scalarOf(module: Module, term: Term, known: ReadonlyMap<Term, ArrayLiteral | undefined> = new Map()): ArrayLiteral | undefined {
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
    if (form.kind !== "op" || !(form.instr.opcode === "constant" || form.instr.hasTrait("elementwise"))) return undefined;
    const value = resultOrFault(() => evaluateInstruction(form.instr, operands, createContext(module)));
    return value instanceof HloError || value.kind !== "array" ? undefined : value;
  }
  return valueOf(term);
}
