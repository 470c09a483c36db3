import { hasTargetTrait } from "../../custom-calls/index.js";
import { isControl } from "../../interp/dispatch.js";
import { evaluate, type Caller, type EvaluateOptions, type Observer } from "../../interp/index.js";
import { partsOf } from "../../ir/element-type.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { at, range } from "../../ir/lists.js";
import { arraysOf, holdsFloats, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { printElement } from "../../ir/print/literal.js";
import { coordinatesOf, printShape, stridesOf } from "../../ir/shape.js";
import { placedSiteOf, stackOf, type PlacedSite, type StackEntry } from "./call-stack.js";
import { entriesOf, leavesIn, summarize, type Summary } from "./summary.js";

/** What to look for, and how to run. */
export interface FindOptions extends EvaluateOptions {
  /** The default is NaN alone. */
  readonly kinds?: readonly ("nan" | "inf")[] | undefined;
}

/** The part of an operand that an element was computed from. */
export interface OperandPart {
  readonly name: string;
  readonly shape: string;
  /** A coordinate, or ":" for all, in each dimension. */
  readonly index: readonly (number | ":")[];
  /** As HLO text, where there are only a few. */
  readonly values: readonly string[] | undefined;
  readonly summary: Summary;
}

/** The first NaN or infinity that an instruction made. */
export interface Finding extends PlacedSite {
  readonly kind: "nan" | "inf";
  /** The tuple indices that lead to the array, and the element's coordinates in it. */
  readonly path: readonly number[];
  readonly index: readonly number[];
  readonly value: string;
  readonly operands: readonly OperandPart[];
  /** Innermost first. */
  readonly stack: readonly StackEntry[];
}

/** Either a finding, or the result of a run that had none. */
export type FindResult =
  | { readonly finding: Finding }
  | {
      readonly finding: undefined;
      readonly result: Literal;
      /** If the result holds a NaN all the same: where an argument's or a constant's NaN first came in. */
      readonly inherited: Finding | undefined;
    };

type Kind = Finding["kind"];
const MAX_VALUES_SHOWN = 8;
const TESTS: Readonly<Record<Kind, (value: number) => boolean>> = {
  nan: (value) => Number.isNaN(value),
  inf: (value) => value === Infinity || value === -Infinity,
};

const holds = (value: Literal, kind: Kind): boolean =>
  arraysOf(value).some((array) => holdsFloats(array) && entriesOf(array).some(TESTS[kind]));

function isAllFinite(array: ArrayLiteral): boolean {
  const entries = entriesOf(array);
  for (let i = 0; i < entries.length; i++) if (!Number.isFinite(entries[i])) return false;
  return true;
}

/** The first element of `result` that is of `kind`, where no operand is. An elementwise op is judged by element. */
function firstNew(
  instr: Instruction,
  operands: readonly Literal[],
  result: ArrayLiteral,
  kind: Kind,
): number | undefined {
  const [test, parts, entries] = [TESTS[kind], partsOf(result.shape.type), entriesOf(result)];
  const first = entries.findIndex(test);
  if (first < 0) return undefined;
  if (!instr.hasTrait("elementwise")) {
    return operands.some((operand) => holds(operand, kind)) ? undefined : Math.floor(first / parts);
  }
  const inputs = operands
    .flatMap(arraysOf)
    .filter(holdsFloats)
    .map((array) => {
      const [values, width] = [entriesOf(array), partsOf(array.shape.type)];
      const step = array.shape.dims.length === 0 ? 0 : width;
      return (element: number): boolean => test(values[element * step]!) || test(values[element * step + width - 1]!);
    });
  for (let entry = first; entry < entries.length; entry++) {
    const element = Math.floor(entry / parts);
    if (test(entries[entry]!) && !inputs.some((hasIt) => hasIt(element))) return element;
  }
  return undefined;
}

/** Which elements of an operand feed the result's element at `index`; all of them, where that is not worked out. */
function feedingIndex(instr: Instruction, operand: number, rank: number, index: readonly number[]): (number | ":")[] {
  const spread = (summed: readonly number[], batch: readonly number[], firstFree: number): (number | ":")[] => {
    let free = firstFree;
    return range(rank).map((d) =>
      summed.includes(d) ? ":" : at(index, batch.includes(d) ? batch.indexOf(d) : free++),
    );
  };
  if (instr.hasTrait("elementwise") && rank === index.length) return [...index];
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

/** One instruction's turn in a run. */
interface Execution {
  readonly instr: Instruction;
  readonly operands: readonly Literal[];
  readonly result: Literal;
  readonly callers: readonly Caller[];
}

function search(
  module: Module,
  { instr, operands, result, callers }: Execution,
  kinds: readonly Kind[],
  excuses: readonly Literal[],
): Finding | undefined {
  for (const { path, array } of leavesIn(result)) {
    if (!holdsFloats(array) || isAllFinite(array)) continue;
    for (const kind of kinds) {
      const element = firstNew(instr, excuses, array, kind);
      if (element === undefined) continue;
      const index = coordinatesOf(element, array.shape.dims);
      return {
        kind,
        ...placedSiteOf(module, instr),
        path,
        index,
        value: printElement(array, element),
        operands: operands.flatMap((operand, i) =>
          arraysOf(operand).map((each) =>
            describePart(at(operandsOf(instr), i).name, each, feedingIndex(instr, i, each.shape.dims.length, index)),
          ),
        ),
        stack: stackOf(module, callers),
      };
    }
  }
  return undefined;
}

/** A bitcast is a view too, but may give other values: the same bits in another type or order. */
export const isPlainView = (instr: Instruction): boolean => instr.hasTrait("view") && !instr.hasTrait("reinterprets");

/** Whether its values all come from elsewhere: the text, the outside, an operand, or instructions in its callee. */
const onlyPassesOn = (instr: Instruction): boolean =>
  isControl(instr) ||
  instr.hasTrait("data-movement") ||
  instr.hasTrait("async") ||
  instr.hasTrait("resident") ||
  isPlainView(instr) ||
  instr.hasTrait("reads-outside");

/** Whether a library has turned down operands that hold no NaN, as Cholesky's does an indefinite matrix. */
function isRefusal(module: Module, { instr, operands, result }: Execution): boolean {
  if (!hasTargetTrait(module, instr, "fails-to-nan")) return false;
  const status = arraysOf(result).at(-1);
  const hasFailed = status !== undefined && entriesOf(status).some((code) => code !== 0);
  return hasFailed && !operands.some((operand) => holds(operand, "nan"));
}

/** Ends the run from inside the observer. */
export class Found extends Error {
  constructor(readonly finding: Finding) {
    super("found");
  }
}

/** The search in one run, on any number of devices. */
export class NonFiniteSearch {
  #inherited: Finding | undefined;
  #nanConstant: Finding | undefined;
  #followsRefusal = false;

  constructor(
    readonly module: Module,
    readonly kinds: readonly Kind[],
  ) {}

  /** Throws `Found` at the first finding. */
  readonly observe: Observer = (instr, operands, result, callers) => {
    const { module, kinds } = this;
    const execution = { instr, operands, result, callers };
    const finding = onlyPassesOn(instr) ? undefined : search(module, execution, kinds, operands);
    if (finding) throw new Found(finding);
    if (!kinds.includes("nan")) return;
    this.#followsRefusal ||= isRefusal(module, execution);
    // The NaN that stands for a library's failure is a constant, but this run has made it.
    const failure = this.#followsRefusal && instr.opcode === "select" && search(module, execution, ["nan"], []);
    if (failure) throw new Found(failure);
    if (this.#inherited) return;
    // JAX holds NaN constants that it seldom selects, so a constant itself is the last to be suspected.
    if (instr.opcode === "constant") this.#nanConstant ??= search(module, execution, ["nan"], []);
    const isArgument = instr.opcode === "parameter" && callers.length === 0;
    const mayUseConstant = this.#nanConstant && (instr.opcode === "select" || !onlyPassesOn(instr));
    if (isArgument || mayUseConstant) this.#inherited = search(module, execution, ["nan"], []);
  };

  /** If a run without a finding gave a NaN all the same, where that came in. */
  inheritedBy(result: Literal): Finding | undefined {
    return holds(result, "nan") ? (this.#inherited ?? this.#nanConstant) : undefined;
  }
}

/** Runs a module until an instruction makes a NaN, or an infinity, from operands that had none. */
export function findNonFinite(module: Module, args: readonly Literal[], options: FindOptions = {}): FindResult {
  const searching = new NonFiniteSearch(module, options.kinds ?? ["nan"]);
  const observe: Observer = (...turn) => {
    options.observe?.(...turn);
    searching.observe(...turn);
  };
  try {
    const result = evaluate(module, args, { ...options, observe });
    return { finding: undefined, result, inherited: searching.inheritedBy(result) };
  } catch (error) {
    if (error instanceof Found) return { finding: error.finding };
    throw error;
  }
}
