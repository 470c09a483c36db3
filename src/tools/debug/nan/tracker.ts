// Follows every NaN and infinity of a run, on any number of devices, by keeping labels beside the arrays that hold one.
import type { Exchange } from "../../../devices/cluster.js";
import type { Follower } from "../../../interp/context.js";
import { createContext, evaluateInstruction } from "../../../interp/index.js";
import type { Caller, Context, EvaluateOptions, Observer } from "../../../interp/index.js";
import { copyOf } from "../../../interp/strided.js";
import type { Storage } from "../../../ir/element-type.js";
import { operandsOf, type Instruction } from "../../../ir/instruction.js";
import { at } from "../../../ir/lists.js";
import { arraysOf, holdsFloats, type ArrayLiteral, type Literal } from "../../../ir/literal.js";
import type { Module } from "../../../ir/module.js";
import { leavesIn } from "../summary.js";
import { isChoice } from "./feeds.js";
import { operandArrays, type Finding } from "./finding.js";
import { passesOn, type Kind } from "./kinds.js";
import { Labeller } from "./labelling.js";
import type { Labels } from "./labels.js";
import { Origins } from "./origins.js";
import { refiller, type Feeds, type Input, type Output, type Turn } from "./turn.js";
import { Arrivals, type Padding, type Verdict } from "./verdict.js";

/** Where a run stands. */
export interface Place {
  readonly instr: Instruction;
  readonly callers: readonly Caller[];
  readonly device: number;
}

export interface TrackerOptions extends EvaluateOptions {
  /** Throws `Found` at the first that an instruction makes. */
  readonly first?: boolean | undefined;
  /** Tests lower it. See `Origins`. */
  readonly mostBytesKept?: number | undefined;
}

/** Ends the run from inside the observer. */
export class Found extends Error {
  constructor(readonly finding: Finding) {
    super("found");
  }
}

const outputsIn = (value: Literal, device: number): Output[] => leavesIn(value).map((leaf) => ({ ...leaf, device }));

/** On a TPU, a callback gets its arguments by a send to the host too. */
const feedsOut = (instr: Instruction): boolean =>
  instr.opcode === "outfeed" ||
  (instr.opcode === "send" &&
    instr.attrs.is_host_transfer &&
    !instr.frontendAttributes?.has("_xla_host_transfer_handler_name"));

export class Tracker implements Follower {
  readonly origins: Origins;
  /** Told of each instruction that is given a labelled float, and that may pass on other elements another time. */
  onChoice: ((instr: Instruction) => void) | undefined;
  /** Null for an array that is known to be clean. */
  readonly #labels = new WeakMap<Storage, Labels | null>();
  readonly #labeller: Labeller;
  readonly #arrivals: Arrivals;
  /** For running an instruction again, without its effects. */
  readonly #context: Context;
  readonly #stopsAtFirst: boolean;
  #unrounded: Literal | undefined;
  #exchanges: Exchange[] = [];
  #rerunOfNext: Turn["rerun"] | undefined;

  constructor(
    readonly module: Module,
    readonly kinds: readonly Kind[],
    { seed, customCalls, fillElided, fillUnknown, first = false, mostBytesKept }: TrackerOptions,
  ) {
    this.origins = new Origins(module, kinds, mostBytesKept);
    this.#stopsAtFirst = first;
    this.#labeller = new Labeller(this.origins);
    this.#arrivals = new Arrivals(this.origins);
    this.#context = createContext(module, { seed, customCalls, fillElided, fillUnknown });
  }

  readonly observe: Observer = (instr, operands, result, callers, device) => {
    const place = { instr, callers, device };
    const unrounded = this.#unrounded;
    this.#unrounded = undefined;
    if (
      this.onChoice &&
      isChoice(instr) &&
      operands.flatMap(arraysOf).some((array) => holdsFloats(array) && this.labelsOf(array))
    )
      this.onChoice(instr);
    if (this.#exchanges.length > 0) this.#afterExchanges(place);
    if (feedsOut(instr)) this.#arrive(at(operands, 0), place, instr.name);
    if (!passesOn(instr)) this.#afterKernel(place, operands, unrounded ?? result);
    else if (operands.length === 0 || instr.hasTrait("side-effect")) this.#letIn(unrounded ?? result, place);
    if (unrounded) this.#afterRounding(place, unrounded, result);
  };

  readonly onExchange = (exchange: Exchange): void => void this.#exchanges.push(exchange);

  prepare(instr: Instruction, unrounded: Literal, result: Literal): Literal {
    if (unrounded !== result) this.#unrounded = unrounded;
    // A select by a scalar gives an operand itself, but what it chooses gets labels of its own.
    else if (instr.opcode === "select" && result.kind === "array" && this.labelsOf(result)) return copyOf(result);
    return result;
  }

  mayOverwrite(instr: Instruction, operand: ArrayLiteral): boolean {
    return (
      instr.opcode === "dynamic-update-slice" &&
      instr.operands.slice(0, 2).every(({ type }) => type === instr.type) &&
      !this.origins.isKept(operand.data)
    );
  }

  /** The kernel that is observed next ran compiled, and can run again that way. */
  expectCompiled(rerun: Turn["rerun"]): void {
    this.#rerunOfNext = rerun;
  }

  labelsOf({ data }: ArrayLiteral): Labels | undefined {
    return this.#labels.get(data) ?? undefined;
  }

  /** Takes on arrays from compiled code. False, and nothing changes, if they hold what only the interpreter can place. */
  adopt(
    place: Place,
    operands: readonly Literal[],
    result: Literal,
    stretch: Pick<Turn, "compiled" | "rerun">,
  ): boolean {
    const turn = {
      ...place,
      ...stretch,
      inputs: this.#inputs(operands, place),
      outputs: outputsIn(result, place.device),
    };
    const feeds = this.#labeller.labelCompiled(turn);
    if (feeds) this.#store(turn.outputs, feeds);
    return feeds !== undefined;
  }

  /** Once the run has ended, with a result for each device. */
  verdict(results: readonly Literal[], padding?: Padding): Verdict {
    const instr = this.module.entry.root;
    results.forEach((result, device) => this.#arrive(result, { instr, callers: [], device }, undefined, padding));
    return this.#arrivals.verdict();
  }

  #arrive(value: Literal, place: Place, outfeed: string | undefined, padding?: Padding): void {
    this.#letIn(value, place);
    for (const [i, output] of outputsIn(value, place.device).entries()) {
      const labels = holdsFloats(output.array) ? this.labelsOf(output.array) : undefined;
      if (labels) this.#arrivals.add(output, labels, outfeed, padding?.bind(undefined, place.device, i));
    }
  }

  /** Labels the arrays that have not been seen yet: arguments, constants, feeds, and what a checkpoint held. */
  #letIn(value: Literal, place: Place): void {
    const isUnseen = (array: ArrayLiteral): boolean => holdsFloats(array) && !this.#labels.has(array.data);
    if (!arraysOf(value).some(isUnseen)) return;
    const outputs = outputsIn(value, place.device).filter(({ array }) => isUnseen(array));
    const turn = { ...place, inputs: [], outputs, rerun: () => [] };
    const manner = place.instr.opcode === "constant" ? "constant" : "given";
    this.#store(
      outputs,
      outputs.map((output) => this.#labeller.letIn(turn, output, manner)),
    );
  }

  #inputs(operands: readonly Literal[], place: Place, device?: number): Input[] {
    return operandArrays(operands, device).map(({ operand, array }) => {
      if (!this.#labels.has(array.data)) this.#letIn(array, { ...place, instr: at(operandsOf(place.instr), operand) });
      return { operand, array, device, labels: this.labelsOf(array) };
    });
  }

  #store(outputs: readonly Output[], feeds: Feeds): void {
    outputs.forEach(({ array }, i) => {
      if (feeds[i] || holdsFloats(array)) this.#labels.set(array.data, feeds[i] ?? null);
    });
    if (this.#stopsAtFirst && this.origins.makers.length > 0) this.#stopAtMade(outputs, feeds);
  }

  #stopAtMade(outputs: readonly Output[], feeds: Feeds): void {
    const here = new Arrivals(this.origins);
    feeds.forEach((labels, i) => labels && here.add(at(outputs, i), labels, undefined));
    const { finding } = here.verdict();
    if (finding) throw new Found({ ...finding, reaches: undefined, route: undefined });
  }

  /** An array that shares its storage with one that is known has its labels already. */
  #label(turn: Turn): void {
    const feeds = this.#labeller.label(turn);
    turn.outputs.forEach((output, i) => {
      const isUpdated = turn.instr.opcode === "dynamic-update-slice";
      if (isUpdated || !this.#labels.has(output.array.data)) this.#store([output], [feeds[i]]);
    });
  }

  #afterKernel(place: Place, operands: readonly Literal[], result: Literal): void {
    const compiled = this.#rerunOfNext;
    this.#rerunOfNext = undefined;
    const { instr, callers, device } = place;
    const outputs = outputsIn(result, device);
    const isKnown = ({ array }: Output): boolean =>
      this.#labels.has(array.data) || (!holdsFloats(array) && instr.hasTrait("collective"));
    if (instr.opcode !== "dynamic-update-slice" && outputs.every(isKnown)) return;
    const inputs = this.#inputs(operands, place);
    // A send, for one, only wraps its operand, and must not run again.
    if (instr.async && outputs.every(isKnown)) return;
    this.#label({ instr, callers, inputs, outputs, rerun: compiled ?? interpreting(operands, this.#context) });
  }

  #afterExchanges(place: Place): void {
    for (const { instr, devices, operands, results, rerun } of this.#exchanges.splice(0)) {
      this.#label({
        instr,
        callers: place.callers,
        inputs: operands.flatMap((own, i) =>
          this.#inputs(own, { ...place, instr, device: at(devices, i) }, devices[i]),
        ),
        outputs: results.flatMap((result, i) => outputsIn(result, at(devices, i))),
        rerun(arrays, version) {
          const refill = refiller(arrays);
          return rerun(
            version,
            operands.map((own) => own.map(refill)),
          ).flatMap(arraysOf);
        },
      });
    }
  }

  #afterRounding(place: Place, unrounded: Literal, result: Literal): void {
    this.#letIn(unrounded, place);
    const before = arraysOf(unrounded);
    outputsIn(result, place.device).forEach((output, i) => {
      if (this.#labels.has(output.array.data) || !holdsFloats(output.array)) return;
      const labels = this.labelsOf(at(before, i));
      const turn = { ...place, inputs: [], outputs: [output], rerun: () => [] };
      this.#store([output], this.#labeller.labelRounded(turn, labels));
    });
  }
}

const interpreting =
  (operands: readonly Literal[], context: Context): Turn["rerun"] =>
  (arrays, instr) =>
    arraysOf(evaluateInstruction(instr, operands.map(refiller(arrays)), context));
