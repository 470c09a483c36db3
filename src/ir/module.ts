import { callGraphVersion, tick, type Computation } from "./computation.js";
import { HloError, type Location } from "./error.js";
import type { Instruction } from "./instruction.js";
import { NameScope } from "./names.js";
import type { Opcode } from "./ops/index.js";
import type { Signature } from "./shape.js";
import type { Source } from "./source.js";

/** An entry of `input_output_alias`. */
export interface InputOutputAlias {
  readonly outputIndex: readonly number[];
  readonly parameter: number;
  readonly parameterIndex: readonly number[];
  readonly kind: "may-alias" | "must-alias";
}

/** What the `HloModule` line, and the tables under it, say. */
export interface Header {
  /** If set, each computation's order of definition is its schedule. */
  readonly isScheduled: boolean;
  /** `entry_computation_layout`: the signature that callers see, which no pass changes. */
  readonly entryLayout: Signature;
  readonly replicaCount: number;
  readonly partitionCount: number;
  readonly aliases: readonly InputOutputAlias[];
  /** The fields that no pass reads, by name, as text in XLA's spelling. */
  readonly otherFields: ReadonlyMap<string, string>;
  /** @internal */
  readonly stackFrames: StackFrameTables | undefined;
}

/** The tables that `stack_frame_id` in metadata points into. Ids count from 1. */
export interface StackFrameTables {
  /** Each as it stands between its quotes. */
  readonly fileNames: readonly string[];
  readonly functionNames: readonly string[];
  /** `file_name_id`, `function_name_id`, `line`, `end_line`, `column` and `end_column`. */
  readonly fileLocations: readonly ReadonlyMap<string, number>[];
  /** `file_location_id` and `parent_frame_id`. */
  readonly stackFrames: readonly ReadonlyMap<string, number>[];
}

const calledBy = (graph: Computation): Computation[] => graph.callSites().flatMap((site) => site.callees);

/** `starts` and all that they call, each once, callees first. */
export function calleesFirst(starts: Iterable<Computation>, calleesOf = calledBy): Computation[] {
  const order: Computation[] = [];
  const finished = new Map<Computation, boolean>();
  const stack = [...starts].reverse();
  for (let top = stack.pop(); top; top = stack.pop()) {
    const state = finished.get(top);
    if (state === false) order.push(top);
    finished.set(top, state !== undefined);
    if (state !== undefined) continue;
    stack.push(top);
    for (const callee of calleesOf(top).toReversed()) if (!finished.has(callee)) stack.push(callee);
  }
  return order;
}

/** A snapshot of the instructions of all its computations, callees first. */
export const allInstructions = ({ computations }: Pick<Module, "computations">): Instruction[] =>
  computations.flatMap((graph) => graph.instructions());

export const isCalledBy = (graph: Computation, opcode: Opcode): boolean =>
  graph.callers().some((site) => site.opcode === opcode);

/** A program: an entry computation, what it calls, and any computations that nothing calls. */
export class Module {
  /** @internal */ source: Source | undefined = undefined;
  #header: Header;
  #computations: readonly Computation[];
  #version = tick();
  #orderedAt = -1;
  readonly #computationNames = new NameScope();
  readonly #instructionNames = new NameScope();

  /** What the entry calls belongs to the module without being listed; `computations` sets an order, or adds more. */
  constructor(
    public name: string,
    readonly entry: Computation,
    header: Partial<Header> = {},
    computations: readonly Computation[] = [],
  ) {
    this.#computations = [...computations, entry];
    this.#header = {
      isScheduled: false,
      replicaCount: 1,
      partitionCount: 1,
      aliases: [],
      otherFields: new Map(),
      stackFrames: undefined,
      ...header,
      entryLayout: header.entryLayout ?? entry.signature,
    };
  }

  get header(): Header {
    return this.#header;
  }

  setHeader(changes: Partial<Header>): void {
    const current = new Map<string, unknown>(Object.entries(this.#header));
    if (Object.entries(changes).every(([name, value]) => current.get(name) === value)) return;
    this.#header = { ...this.#header, ...changes };
    this.#version = tick();
  }

  /** A snapshot, callees first. A new computation joins the module once something in it calls it. */
  get computations(): readonly Computation[] {
    if (this.#orderedAt !== callGraphVersion()) this.#computations = calleesFirst(this.#computations);
    this.#orderedAt = callGraphVersion();
    return this.#computations;
  }

  /** Rises with every edit to the module or to a computation in it. */
  get version(): number {
    return this.#computations.reduce((latest, { version }) => Math.max(latest, version), this.#version);
  }

  get instructionCount(): number {
    return this.computations.reduce((count, { size }) => count + size, 0);
  }

  /** Drops the computations that the entry does not reach. */
  removeUnreachable(): void {
    const reached = new Set(calleesFirst([this.entry]));
    const all = this.computations;
    if (all.length === reached.size) return;
    for (const computation of all) if (!reached.has(computation)) computation.dispose();
    this.#computations = all.filter((computation) => reached.has(computation));
    this.#version = tick();
  }

  /** The order in which a computation prints and runs. XLA schedules no fused computation. */
  executionOrder(computation: Computation): Instruction[] {
    const isScheduled = this.#header.isScheduled && !isCalledBy(computation, "fusion");
    return isScheduled ? computation.schedule() : computation.postOrder();
  }

  /** @internal Makes new names unique in the module, and keeps those that already are. */
  settleNames(order = this.computations): void {
    for (const computation of order) {
      if (computation.namedBelow === computation.idLimit) continue;
      if (computation.namedBelow < 0) computation.name = this.#computationNames.claim(computation.name);
      computation.namedBelow = computation.idLimit;
      for (const instr of computation.instructions()) {
        if (!instr.hasUniqueName) instr.name = this.#instructionNames.claim(instr.name);
        instr.hasUniqueName = true;
      }
    }
  }

  /** Where something, or what it replaced, stood in the text that the module was parsed from. */
  locate(item: Instruction | Computation): Location | undefined {
    return item.offset < 0 ? undefined : this.source?.locate(item.offset);
  }

  /** An error that names an instruction and points at its line. */
  errorAt(instr: Instruction, message: string): HloError {
    return new HloError(`${instr.opcode} %${instr.name}: ${message}`, this.locate(instr));
  }
}
