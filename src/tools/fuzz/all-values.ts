// A module on scalars of 8 bits or fewer, run on every combination of their values.
import { Builder } from "../../builder/builder.js";
import { cloneModule } from "../../ir/copy.js";
import { ELEMENT_TYPES, isFloat, typeInfo, type ElementType } from "../../ir/element-type.js";
import type { Instruction } from "../../ir/instruction.js";
import { at, product, range } from "../../ir/lists.js";
import { arrayLiteral, setScalar, type ArrayLiteral } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { arrayShape, isScalar, stridesOf } from "../../ir/shape.js";
import { elementsAt } from "./values.js";

const FIRST: readonly ElementType[] = ["s8", "f8e5m2", "pred", "u8", "f8e4m3fn", "s4", "f4e2m1fn"];

/** The most telling come first, as time may run out. */
export const NARROW_TYPES = [...new Set([...FIRST, ...ELEMENT_TYPES.filter((type) => typeInfo[type].bits <= 8)])];

/** Two bytes and a predicate. */
const MOST_COMBINATIONS = 2 ** 17;

const valueCount = (type: ElementType): number => (type === "pred" ? 2 : 2 ** typeInfo[type].bits);

function allValuesOf(type: ElementType): ArrayLiteral {
  const all = arrayLiteral(arrayShape(type, [valueCount(type)]));
  for (const code of range(valueCount(type))) {
    if (isFloat(type)) all.data[code] = code;
    else setScalar(all, code, code);
  }
  return all;
}

const isNarrowScalar = (instr: Instruction): boolean => isScalar(instr.shape) && NARROW_TYPES.includes(instr.type);

const countsFor = ({ entry }: Module): number[] =>
  entry.parameters.map(({ type, isUsed }) => (isUsed ? valueCount(type) : 1));

export function hasFewInputs(module: Module): boolean {
  const { parameters, root, hasSideEffect } = module.entry;
  if (!parameters.every(isNarrowScalar) || !isScalar(root.shape) || hasSideEffect) return false;
  return product(countsFor(module)) <= MOST_COMBINATIONS;
}

/** For each parameter of such a module, a column of a table whose rows are all the combinations. */
export function combinationsFor(module: Module): ArrayLiteral[] {
  const counts = countsFor(module);
  const strides = stridesOf(counts);
  return module.entry.parameters.map(({ type }, k) => {
    const stride = at(strides, k);
    const count = at(counts, k);
    return elementsAt(allValuesOf(type), [product(counts)], (row) => Math.floor(row / stride) % count);
  });
}

/** A map of the entry over such columns. Rules still see scalars, and one run computes every row. */
export function mappedOver(module: Module, columns: readonly ArrayLiteral[]): Module {
  const b = new Builder("rows");
  const inputs = columns.map(({ shape }) => b.parameterOf(shape));
  // The outer copy settles the names of the two modules together.
  return inputs.length === 0 ? module : cloneModule(b.build(b.map(inputs, cloneModule(module).entry)));
}

/** Copies in which one of the narrow scalar constants has each of its values in turn. */
export function* withEachConstant(module: Module): Generator<Module> {
  const constantsIn = ({ entry }: Module): Instruction[] =>
    entry.schedule().filter((instr) => instr.opcode === "constant" && isNarrowScalar(instr));
  for (const [index, { type }] of constantsIn(module).entries()) {
    const all = allValuesOf(type);
    for (const code of range(valueCount(type))) {
      const copy = cloneModule(module);
      const literal = elementsAt(all, [], () => code);
      copy.entry.rebuild(at(constantsIn(copy), index), { attrs: { literal } });
      yield copy;
    }
  }
}
