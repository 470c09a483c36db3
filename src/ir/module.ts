import { FrontendAttributes } from "./annotations/frontend-attributes.js";
import { callGraphVersion } from "./call-links.js";
import { tick, type Computation } from "./computation.js";
import type { CustomCallTarget } from "./custom-call.js";
import { HloError, restated, type Span } from "./error.js";
import type { Instruction } from "./instruction.js";
import { dependenciesFirst } from "./lists.js";
import type { Literal } from "./literal.js";
import { NameScope } from "./names.js";
import type { Signature } from "./shape.js";
import { Source } from "./text/source.js";

/** An entry of `input_output_alias`. */
export interface InputOutputAlias {
  readonly outputIndex: readonly number[];
  readonly parameter: number;
  readonly parameterIndex: readonly number[];
  readonly kind: "may-alias" | "must-alias";
}

/** What the `HloModule` line says. */
export interface Header {
  /** If set, each computation's order of definition is its schedule. */
  readonly isScheduled: boolean;
  /** `entry_computation_layout`: the signature that callers see, which only `changeSignature` changes. */
  readonly entryLayout: Signature;
  readonly replicaCount: number;
  readonly partitionCount: number;
  readonly aliases: readonly InputOutputAlias[];
  /** `buffer_donor`: the arrays of the arguments whose memory may be reused. */
  readonly donors: readonly Pick<InputOutputAlias, "parameter" | "parameterIndex">[];
  readonly frontendAttributes: FrontendAttributes | undefined;
  /** The fields that no pass reads, by name, as text in XLA's spelling. */
  readonly otherFields: ReadonlyMap<string, string>;
}

/** The header's frontend attribute in which a partitioned module keeps the signature that it had on whole arrays. */
export const WHOLE_SIGNATURE = "hlo_opt.whole_signature";

/** How to call an entry whose signature has changed, so that it can still be compared with what it was. */
export interface SignatureChange {
  /** Its arguments, from those of the old entry. The same by default. */
  readonly arguments?: (old: readonly Literal[]) => readonly Literal[];
  /** Its result, from that of the old entry. The same by default. */
  readonly result?: (old: Literal) => Literal;
}

function calledBy(graph: Computation): Computation[] {
  const callees = [];
  for (const site of graph.callSites()) for (const callee of site.callees) callees.push(callee);
  return callees;
}

/** `starts` and all that they call, each once, callees first. */
export const calleesFirst = (starts: Iterable<Computation>, calleesOf = calledBy): Computation[] =>
  dependenciesFirst(starts, calleesOf);

/** A snapshot of the instructions of all its computations, callees first. */
export const allInstructions = ({ computations }: Pick<Module, "computations">): Instruction[] =>
  computations.flatMap((graph) => graph.instructions());

/** A program: an entry computation, what it calls, and any computations that nothing calls. */
export class Module {
  /** @internal */ source: Source | undefined = undefined;
  /** Each change of the entry's signature, oldest first. */
  signatureChanges: readonly SignatureChange[] = [];
  /** The custom-call targets that it knows besides the built-in ones. */
  targets: ReadonlyMap<string, CustomCallTarget> = new Map();
  #header: Header;
  #computations: readonly Computation[];
  #version = tick();
  #orderedAt = -1;
  #prunedAt = -1;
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
      donors: [],
      frontendAttributes: undefined,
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

  /** Makes the entry's present signature the one that callers see. What the header said of the old one goes. */
  changeSignature(change: SignatureChange): void {
    const otherFields = new Map(this.#header.otherFields);
    if (change.arguments) otherFields.delete("allow_spmd_sharding_propagation_to_parameters");
    if (change.result) otherFields.delete("allow_spmd_sharding_propagation_to_output");
    this.setHeader({ entryLayout: this.entry.signature, aliases: [], donors: [], otherFields });
    this.signatureChanges = [...this.signatureChanges, change];
  }

  /** Makes custom-call targets known to the verifier, the cost model, the passes and both engines. */
  declare(...declarations: readonly CustomCallTarget[]): void {
    const named = declarations.flatMap((target) => target.names.map((name) => [name, target] as const));
    this.targets = new Map([...this.targets, ...named]);
  }

  /** A snapshot, callees first. A new computation joins the module once something in it calls it. */
  get computations(): readonly Computation[] {
    if (this.#orderedAt === callGraphVersion()) return this.#computations;
    this.#orderedAt = callGraphVersion();
    this.#computations = calleesFirst(
      this.#computations.filter((graph) => graph === this.entry || !graph.links.isDisposed),
    );
    return this.#computations;
  }

  /** Rises with every edit to the module or to a computation in it. */
  get version(): number {
    return this.#computations.reduce((latest, { version }) => Math.max(latest, version), this.#version);
  }

  get instructionCount(): number {
    return this.computations.reduce((count, { size }) => count + size, 0);
  }

  /** A module around another entry, with what does not describe this one's parameters and results. */
  withEntry(entry: Computation): Module {
    const { isScheduled, replicaCount, partitionCount, frontendAttributes } = this.#header;
    const module = new Module(this.name, entry, { isScheduled, replicaCount, partitionCount, frontendAttributes });
    module.source = this.source;
    module.targets = this.targets;
    return module;
  }

  /** Drops the computations that the entry does not reach. */
  removeUnreachable(): void {
    if (this.#prunedAt === callGraphVersion()) return;
    // An iterator over a Set also visits what is added meanwhile.
    const reached = new Set([this.entry]);
    for (const { links } of reached) {
      if (links.sites) for (const site of links.sites) for (const callee of site.callees) reached.add(callee);
    }
    const all = this.computations;
    this.#prunedAt = callGraphVersion();
    if (all.length === reached.size) return;
    for (const computation of all) if (!reached.has(computation)) computation.dispose();
    this.#computations = all.filter((computation) => reached.has(computation));
    this.#orderedAt = this.#prunedAt = callGraphVersion();
    this.#version = tick();
  }

  /** The order in which a computation prints and runs. XLA schedules no fused computation. */
  executionOrder(computation: Computation): Instruction[] {
    const isScheduled = this.#header.isScheduled && !computation.isCalledBy("fusion");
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
  locate(item: Instruction | Computation): Span | undefined {
    return item.offset < 0 ? undefined : this.source?.locate(item.offset);
  }

  /** An error that names an instruction and points at it. One that is made from another keeps its kind and notes. */
  errorAt(instr: Instruction, fault: string | HloError): HloError {
    return restated(typeof fault === "string" ? new HloError(fault) : fault, {
      reword: (message) => `${instr.opcode} %${instr.name}: ${message}`,
      span: this.locate(instr),
    });
  }
}
