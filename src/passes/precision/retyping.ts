// A change of element types, as the passes of this folder and the precision tools describe one.
import {
  arraysIn,
  componentType,
  ELEMENT_TYPES,
  ensure,
  isArray,
  isAsyncWrapper,
  isFloat,
  mapArrays,
  operandsOf,
  runsCallees,
  typeInfo,
  withType,
  type ElementType,
  type Instruction,
  type Shape,
} from "../../toolkit/index.js";

export const FLOAT_TYPES = ELEMENT_TYPES.filter(isFloat);

export interface Retyping {
  /** What a converted op has in place of this type; most types stand for themselves. */
  typeOf(type: ElementType): ElementType;
  /** Whether the new types are the narrower ones. */
  readonly narrows: boolean;
  /** Whether sums stay in the old, wide types: a dot gives its result in them, and an op with a reducer is left. */
  readonly accumulates: boolean;
}

export function retypingOf(
  from: ElementType | readonly ElementType[],
  to: ElementType,
  { accumulates = false } = {},
): Retyping {
  const old = new Set([from].flat());
  const isLowered = (type: ElementType): boolean => typeInfo[to].bits <= typeInfo[type].bits;
  const narrows = [...old].some(isLowered);
  ensure(
    [...old].every((type) => isLowered(type) === narrows),
    () => `${to} is wider than only some of ${[...old].join(", ")}`,
  );
  return {
    typeOf: (type) => (old.has(type) ? to : type),
    narrows,
    accumulates: narrows && accumulates,
  };
}

/** Whether, once converted, it takes the new types but still gives the old. */
export const keepsResult = (retyping: Retyping, instr: Instruction): boolean =>
  retyping.accumulates && instr.hasTrait("contraction");

export const changes = (retyping: Retyping, shape: Shape): boolean =>
  isArray(shape) ? retyping.typeOf(shape.type) !== shape.type : arraysIn(shape).some((each) => changes(retyping, each));

export const retypedShape = (retyping: Retyping, shape: Shape): Shape =>
  mapArrays(shape, (array) => (changes(retyping, array) ? withType(array, retyping.typeOf(array.type)) : array));

/** Its reducer must stay one op, and so is converted with it. */
export const reducesAcrossDevices = (instr: Instruction): boolean =>
  instr.callees.length > 0 && instr.hasTrait("collective");

/** Whether it works on its operands' elements itself, perhaps with a reducer or a comparator. */
export const handlesElements = (instr: Instruction): boolean =>
  reducesAcrossDevices(instr) || (!instr.hasTrait("type-agnostic") && !runsCallees(instr));

/** Those of its result, its operands and a collective's reducer. */
export const shapesAround = (instr: Instruction): Shape[] =>
  [instr, ...operandsOf(instr), ...(reducesAcrossDevices(instr) ? instr.callees.map(({ root }) => root) : [])].map(
    ({ shape }) => shape,
  );

/** Whether it has a type that changes. The parts of a complex number can change only with the number. */
export function isAffected(retyping: Retyping, instr: Instruction): boolean {
  const shapes = shapesAround(instr);
  const isBound = (shape: Shape): boolean =>
    isArray(shape) && !changes(retyping, shape) && changes(retyping, withType(shape, componentType(shape.type)));
  return shapes.some((shape) => changes(retyping, shape)) && !shapes.some(isBound);
}

/** Whether it needs converts right around it: an async op, whose parts stay linked, or `rng`, which has a range to keep. */
export const standsApart = (instr: Instruction): boolean =>
  instr.hasTrait("async") || isAsyncWrapper(instr.parent) || instr.opcode === "rng";

/** Whether it rounds to a type that changes, and can be converted with its neighbours. */
export const isConvertible = (retyping: Retyping, instr: Instruction): boolean =>
  (instr.opcode === "convert" ? !retyping.narrows : handlesElements(instr)) &&
  !(retyping.accumulates && instr.callees.length > 0) &&
  !standsApart(instr) &&
  isAffected(retyping, instr);
