// A linear-algebra library sees memory, which it reads as column-major matrices one after another. With the layouts that
// JAX asks for, those are the arrays themselves; with any others, they are what XLA would hand it.
import { spellBitcast } from "../builder/bitcasts.js";
import type { Builder } from "../builder/builder.js";
import { partsOf, type ElementType } from "../ir/element-type.js";
import { ensure, plural } from "../ir/error.js";
import { operandShapes, type Instruction } from "../ir/instruction.js";
import { at, range } from "../ir/lists.js";
import { arrayLiteral, type ArrayLiteral } from "../ir/literal.js";
import {
  arrayShape,
  asArray,
  elementCount,
  elementsOf,
  isDynamic,
  minorToMajor,
  printShape,
  sameShape,
  stridesOf,
  tupleShape,
  type ArrayShape,
  type Shape,
} from "../ir/shape.js";
import { refuse, type Call } from "./library-calls.js";

export function columnMajor(type: ElementType, dims: readonly number[]): ArrayShape {
  const rank = dims.length;
  return arrayShape(type, dims, { minorToMajor: [rank - 2, rank - 1, ...range(rank - 2).reverse()] });
}

/** Refuses dynamic dimensions, of which the libraries know nothing. */
export function ensureStatic(instr: Call): void {
  if ([instr.shape, ...operandShapes(instr)].some(isDynamic)) refuse("its arrays have dynamic dimensions");
}

/** The operands' shapes, with the layouts in which the library gets them. */
export function storedOperands(instr: Call): ArrayShape[] {
  ensureStatic(instr);
  const constraints =
    instr.attrs.operand_layout_constraints ??
    refuse("without operand_layout_constraints, nothing says in which order it reads");
  return constraints.map(asArray);
}

export function ensureShapes(what: "operands" | "results", given: readonly Shape[], wanted: readonly Shape[]): void {
  const list = (shapes: readonly Shape[]): string => printShape(tupleShape(shapes));
  ensure(
    sameShape(tupleShape(given), tupleShape(wanted)),
    () => `its ${what} must be ${list(wanted)}, not ${list(given)}`,
  );
}

/** For each entry of the memory that holds an array, its place in a literal. */
function placesOf(shape: ArrayShape): Uint32Array {
  const width = partsOf(shape.type);
  const strides = stridesOf(shape.dims);
  const places = new Uint32Array(elementCount(shape) * width);
  if (places.length === 0) return places;
  places.set(range(width));
  let known = width;
  for (const d of minorToMajor(shape)) {
    const step = at(strides, d) * width;
    const end = known * at(shape.dims, d);
    for (let i = known; i < end; i++) places[i] = places[i - known]! + step;
    known = end;
  }
  return places;
}

/** The numbers of a literal, as they lie in memory under the layout of `stored`. */
export function toMemory({ data }: ArrayLiteral, stored: ArrayShape): Float64Array {
  const places = placesOf(stored);
  const memory = new Float64Array(places.length);
  for (let i = 0; i < places.length; i++) memory[i] = Number(data[places[i]!]);
  return memory;
}

export function fromMemory(memory: Float64Array, stored: ArrayShape): ArrayLiteral {
  const places = placesOf(stored);
  const literal = arrayLiteral(stored);
  for (let i = 0; i < places.length; i++) literal.data[places[i]!] = memory[i]!;
  return literal;
}

/** A result of an expansion; nothing where the library leaves scratch data. */
export type Output = Instruction | undefined;

/**
 * Runs `expand` on the arrays that the library sees, and gives its results as the call lays them out. The arrays of
 * the highest rank among the operands are matrices, which are column-major unless `order` says otherwise.
 */
export function throughMemory(
  b: Builder,
  instr: Call,
  operands: readonly Instruction[],
  expand: (seen: readonly Instruction[]) => readonly Output[],
  order: typeof columnMajor = columnMajor,
): Instruction[] {
  const stored = storedOperands(instr);
  const rank = stored.reduce((most, { dims }) => Math.max(most, dims.length), 2);
  const asSeen = ({ type, dims }: ArrayShape): ArrayShape => (dims.length === rank ? order : arrayShape)(type, dims);
  const results = expand(stored.map((shape, i) => spellBitcast(b, at(operands, i), shape, asSeen(shape))));
  const declared = elementsOf(instr.shape);
  ensure(
    declared.length === results.length,
    () => `it must have ${plural(results.length, "result")}, not ${declared.length}`,
  );
  const filled = results.map((result, i) => result ?? b.zeros(at(declared, i)));
  ensureShapes(
    "results",
    declared,
    filled.map(({ shape }) => shape),
  );
  return declared.map(asArray).map((shape, i) => spellBitcast(b, at(filled, i), asSeen(shape), shape));
}
