// What is reported of the place where a NaN or an infinity was made.
import type { Caller } from "../../../interp/index.js";
import { partsOf } from "../../../ir/element-type.js";
import { operandsOf, type Instruction } from "../../../ir/instruction.js";
import { at, range } from "../../../ir/lists.js";
import { arraysOf, type ArrayLiteral, type Literal } from "../../../ir/literal.js";
import type { Module } from "../../../ir/module.js";
import { printElement } from "../../../ir/print/literal.js";
import { remembered } from "../../../ir/remembered.js";
import { coordinatesOf, printShape, stridesOf } from "../../../ir/shape.js";
import { placedSiteOf, stackOf, type PlacedSite, type Site, type StackEntry } from "../call-stack.js";
import { entriesOf, summarize, type Leaf, type Summary } from "../summary.js";
import type { Kind } from "./kinds.js";

/** The part of an operand that an element was computed from. */
export interface OperandPart {
  readonly name: string;
  /** For a collective, the device that gave it. */
  readonly device?: number | undefined;
  readonly shape: string;
  /** A coordinate, or ":" for all, in each dimension. */
  readonly index: readonly (number | ":")[];
  /** As HLO text, where there are only a few. */
  readonly values: readonly string[] | undefined;
  readonly summary: Summary;
}

/** An instruction that a NaN or an infinity passed. */
export interface Passage extends Site {
  readonly device: number;
  /** Of the loops around it, outermost first, counted from 0. */
  readonly iterations: readonly number[];
  /** If it passed this instruction and no other in further iterations of the innermost loop: the last of them. */
  readonly until?: number | undefined;
  /** How many instructions it passed just before this one, which are not listed. */
  readonly omitted: number;
  /** For a loop: the first and the last of some iterations that show no instructions, as they ran compiled. */
  readonly compiled?: readonly [number, number] | undefined;
}

/** An element of the entry's result, or of an outfeed. */
export interface Destination {
  /** The instruction that gave it to the host, unless it is in the result. */
  readonly outfeed: string | undefined;
  readonly device: number;
  readonly path: readonly number[];
  readonly index: readonly number[];
  readonly value: string;
}

/** A NaN or an infinity, at the instruction that made it or let it in. */
export interface Finding extends PlacedSite {
  readonly kind: "nan" | "inf";
  readonly device: number;
  /** The tuple indices that lead to the array, and the element's coordinates in it. */
  readonly path: readonly number[];
  readonly index: readonly number[];
  readonly value: string;
  readonly operands: readonly OperandPart[];
  /** Innermost first. */
  readonly stack: readonly StackEntry[];
  /** Where it ends, and by way of what. Absent if the search stopped at the first. */
  readonly reaches?: Destination | undefined;
  readonly route?: readonly Passage[] | undefined;
  /** Set if the way back grew too long to keep. The element is then one that set out beside the one that arrived. */
  readonly isApproximate?: boolean | undefined;
  /** For a NaN that an infinity gave: where that came from, unless it came out of compiled code. */
  readonly infinity?: (Finding & { readonly isMade: boolean }) | undefined;
  /** Whether an infinity gave this NaN. */
  readonly isFromInfinity?: boolean | undefined;
}

/** One array of an instruction's operands. */
export interface OperandArray {
  /** The number of the operand. */
  readonly operand: number;
  readonly array: ArrayLiteral;
  readonly device?: number | undefined;
}

/** An instruction's turn, as far as one of the arrays that it gave. */
export interface Scene extends Leaf {
  readonly instr: Instruction;
  readonly callers: readonly Caller[];
  readonly device: number;
  readonly inputs: readonly OperandArray[];
}

const MAX_VALUES_SHOWN = 8;

/** Which elements of an operand feed the result's element at `index`; all of them, where that is not worked out. */
function feedingIndex(instr: Instruction, operand: number, rank: number, index: readonly number[]): (number | ":")[] {
  const spread = (summed: readonly number[], batch: readonly number[], firstFree: number): (number | ":")[] => {
    let free = firstFree;
    return range(rank).map((d) =>
      summed.includes(d) ? ":" : at(index, batch.includes(d) ? batch.indexOf(d) : free++),
    );
  };
  const isByElement = instr.hasTrait("elementwise") || (instr.opcode === "all-reduce" && instr.operands.length === 1);
  if (isByElement && rank === index.length) return [...index];
  if (instr.opcode === "reduce") return spread(instr.attrs.dimensions, [], 0);
  if (instr.opcode !== "dot") return range(rank).map(() => ":");
  const { lhs_batch_dims, lhs_contracting_dims, rhs_batch_dims, rhs_contracting_dims } = instr.attrs;
  return operand === 0
    ? spread(lhs_contracting_dims, lhs_batch_dims, lhs_batch_dims.length)
    : spread(rhs_contracting_dims, rhs_batch_dims, instr.operands[0].dims.length - lhs_contracting_dims.length);
}

function describePart(name: string, array: ArrayLiteral, index: readonly (number | ":")[]): OperandPart {
  const { type, dims } = array.shape;
  const part = { name, shape: printShape(array.shape), index };
  const [entries, strides, parts] = [entriesOf(array), stridesOf(dims), partsOf(type)];
  if (index.every((each) => each === ":") && entries.length > MAX_VALUES_SHOWN * parts) {
    return { ...part, values: undefined, summary: summarize(entries) };
  }
  const elements = index.reduce<number[]>(
    (starts, each, d) =>
      starts.flatMap((start) => (each === ":" ? range(at(dims, d)) : [each]).map((i) => start + i * at(strides, d))),
    [0],
  );
  return {
    ...part,
    values: elements.length <= MAX_VALUES_SHOWN ? elements.map((element) => printElement(array, element)) : undefined,
    summary: summarize(elements.flatMap((element) => range(parts).map((i) => entries[element * parts + i]!))),
  };
}

/** Describes any element of a scene's array. What many elements share is worked out once. */
export function describer(module: Module, scene: Scene, kind: Kind): (element: number) => Finding {
  const { instr, callers, device, inputs, path, array } = scene;
  const parts = new Map<string, OperandPart>();
  let site: (PlacedSite & Pick<Finding, "stack">) | undefined;
  return (element) => {
    site ??= { ...placedSiteOf(module, instr), stack: stackOf(module, callers) };
    const index = coordinatesOf(element, array.shape.dims);
    const operands = inputs.map((input, i) => {
      const feeding = feedingIndex(instr, input.operand, input.array.shape.dims.length, index);
      return remembered(parts, `${i}:${feeding.join()}`, () => ({
        ...describePart(at(operandsOf(instr), input.operand).name, input.array, feeding),
        device: input.device,
      }));
    });
    return { kind, ...site, device, path, index, value: printElement(array, element), operands };
  };
}

export const operandArrays = (operands: readonly Literal[], device?: number): OperandArray[] =>
  operands.flatMap((value, operand) => arraysOf(value).map((array) => ({ operand, array, device })));
