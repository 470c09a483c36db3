// The search that stops at the first NaN or infinity, whatever becomes of it.
import { hasTargetTrait } from "../../../custom-calls/index.js";
import type { Caller, Observer } from "../../../interp/index.js";
import { partsOf } from "../../../ir/element-type.js";
import type { Instruction } from "../../../ir/instruction.js";
import { arraysOf, holdsFloats, type ArrayLiteral, type Literal } from "../../../ir/literal.js";
import type { Module } from "../../../ir/module.js";
import { entriesOf, leavesIn } from "../summary.js";
import { describer, operandArrays, type Finding } from "./finding.js";
import { holds, isAllFinite, passesOn, TESTS, type Kind } from "./kinds.js";
import type { Verdict } from "./verdict.js";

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

/** One instruction's turn in a run. */
interface Execution {
  readonly instr: Instruction;
  readonly operands: readonly Literal[];
  readonly result: Literal;
  readonly callers: readonly Caller[];
  readonly device: number;
}

function search(
  module: Module,
  { instr, operands, result, callers, device }: Execution,
  kinds: readonly Kind[],
  excuses: readonly Literal[],
): Finding | undefined {
  for (const { path, array } of leavesIn(result)) {
    if (isAllFinite(array)) continue;
    for (const kind of kinds) {
      const element = firstNew(instr, excuses, array, kind);
      if (element === undefined) continue;
      const scene = { instr, callers, device, inputs: operandArrays(operands), path, array };
      return describer(module, scene, kind)(element);
    }
  }
  return undefined;
}

const onlyPassesOn = (instr: Instruction): boolean =>
  passesOn(instr) || instr.hasTrait("data-movement") || instr.hasTrait("async");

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
export class FirstSearch {
  #inherited: Finding | undefined;
  #nanConstant: Finding | undefined;
  #followsRefusal = false;

  constructor(
    readonly module: Module,
    readonly kinds: readonly Kind[],
  ) {}

  /** Throws `Found` at the first finding. */
  readonly observe: Observer = (instr, operands, result, callers, device) => {
    const { module, kinds } = this;
    const execution = { instr, operands, result, callers, device };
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

  /** For a run that `observe` did not stop. */
  verdict(results: readonly Literal[]): Verdict {
    const inherited = results.some((result) => holds(result, "nan"))
      ? (this.#inherited ?? this.#nanConstant)
      : undefined;
    return { finding: undefined, inherited, others: [], masked: [] };
  }
}
