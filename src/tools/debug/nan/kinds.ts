// Telling NaNs and infinities from other values, and the instructions that cannot make one from those that can.
import { isControl } from "../../../interp/dispatch.js";
import { partsOf } from "../../../ir/element-type.js";
import type { Instruction } from "../../../ir/instruction.js";
import { arraysOf, holdsFloats, type ArrayLiteral, type Literal } from "../../../ir/literal.js";
import { entriesOf } from "../summary.js";

export type Kind = "nan" | "inf";

export function isAllFinite(array: ArrayLiteral): boolean {
  if (!holdsFloats(array)) return true;
  const entries = entriesOf(array);
  for (let i = 0; i < entries.length; i++) if (!Number.isFinite(entries[i])) return false;
  return true;
}

/** What a search for `kinds` must look into. An infinity may have turned into a NaN, so a NaN always counts. */
export const isSuspect = (value: Literal, kinds: readonly Kind[]): boolean =>
  arraysOf(value).some((array) => !isAllFinite(array) && (kinds.includes("inf") || entriesOf(array).includes(NaN)));

/** A byte for each element: 0 if it is finite, and else the code of its kind. */
export type Marks = Uint8Array;
export const CODES: Readonly<Record<Kind, number>> = { inf: 1, nan: 2 };

/** A complex number with a NaN in either part is a NaN. Other types than floats get no marks at all. */
export function marksOf(array: ArrayLiteral): Marks {
  if (!holdsFloats(array)) return new Uint8Array();
  const shift = partsOf(array.shape.type) - 1;
  const marks = new Uint8Array(array.data.length >> shift);
  const entries = entriesOf(array);
  for (let i = 0; i < entries.length; i++) {
    if (Number.isNaN(entries[i])) marks[i >> shift] = CODES.nan;
    else if (!Number.isFinite(entries[i])) marks[i >> shift] ||= CODES.inf;
  }
  return marks;
}

/** Whether a suspect element of `value` is finite, or of the other kind, in `other`. */
export function isSuspectBeyond(value: Literal, other: Literal, kinds: readonly Kind[]): boolean {
  const least = kinds.includes("inf") ? CODES.inf : CODES.nan;
  const known = arraysOf(other).map(marksOf);
  return arraysOf(value).some((array, i) =>
    marksOf(array).some((mark, element) => mark >= least && mark !== known[i]?.[element]),
  );
}

/** A bitcast is a view too, but may give other values: the same bits in another type or order. */
export const isPlainView = (instr: Instruction): boolean => instr.hasTrait("view") && !instr.hasTrait("reinterprets");

/** Whether it hands on whole arrays: from the text, the outside, an operand, or instructions in its callee. */
export const passesOn = (instr: Instruction): boolean =>
  isControl(instr) ||
  instr.hasTrait("resident") ||
  instr.hasTrait("reads-outside") ||
  isPlainView(instr) ||
  (instr.async !== undefined && instr.async.role !== "start");
