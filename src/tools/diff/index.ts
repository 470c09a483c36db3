import { describeSource } from "../../ir/annotations/metadata.js";
import { Computation } from "../../ir/computation.js";
import type { Instruction } from "../../ir/instruction.js";
import { type Module } from "../../ir/module.js";
import { printInstruction } from "../../ir/print/instruction.js";
import { changesShape, compareEdge, compareSchedules, compareVertices, type Finding } from "./compare.js";
import { compareEntryLayouts, compareFields, headerFields, metadataFields, type Change } from "./fields.js";
import { outlineModule, type Label, type Outline, type Vertex } from "./outline.js";
import { pairComputations } from "./pairing.js";

/** What else counts as a difference. */
export interface DiffOptions {
  /** Compare `op_name` and the source file and line. */
  readonly metadata?: boolean | undefined;
  /** Compare the order of instructions, if both modules are scheduled. */
  readonly schedule?: boolean | undefined;
}

/** Something in one of the two modules. */
export interface Place {
  readonly name: string;
  /** Its line in the text that the module was parsed from. */
  readonly line?: number | undefined;
  /** This and the rest are set for an instruction. */
  readonly opcode?: string;
  readonly computation?: string;
  /** Without metadata or a long constant. */
  readonly text?: string;
  /** `file:line` in the program that the module was compiled from. */
  readonly source?: string | undefined;
}

/** One thing that was added, removed or changed. */
export interface Difference {
  readonly kind: "added" | "removed" | "changed";
  readonly subject: "module" | "computation" | "instruction";
  readonly before: Place | undefined;
  readonly after: Place | undefined;
  readonly changes: readonly Change[];
  /** Whether another difference explains it, as a new shape of an operand explains that of the result. */
  readonly follows: boolean;
}

/**
 * How `after` differs from `before` in structure: names and the order of lines play no part. Causes come first, the
 * earliest to run at the top, and then what follows from them. Empty if the modules are equal.
 */
export function diffModules(before: Module, after: Module, options: DiffOptions = {}): Difference[] {
  const all = new Comparison(before, after, options).differences();
  return [...all.filter(({ follows }) => !follows), ...all.filter(({ follows }) => follows)];
}

function placeOf(module: Module, item: Instruction | Computation): Place {
  const [name, line] = [item.name, module.locate(item)?.line];
  if (item instanceof Computation) return { name, line };
  const text = printInstruction(item, { largeConstants: false, metadata: false });
  return { name, line, opcode: item.opcode, computation: item.parent.name, text, source: describeSource(item) };
}

const withoutVerdict = ({ field, before, after }: Finding): Change => ({ field, before, after });

/** A difference, or a callee whose differences belong at this point. */
type Event = Difference | Computation;

class Comparison {
  readonly #old: Map<Computation, Outline>;
  readonly #new: Map<Computation, Outline>;
  readonly #entryArgumentsChanged: boolean;

  constructor(
    readonly before: Module,
    readonly after: Module,
    readonly options: DiffOptions,
  ) {
    const labels = new Map<string, Label>();
    for (const module of [before, after]) module.settleNames();
    [this.#old, this.#new] = [outlineModule(before, labels), outlineModule(after, labels)];
    const entry = this.#new.get(after.entry);
    pairComputations(this.#old, this.#new, [this.#old.get(before.entry), entry]);
    this.#entryArgumentsChanged = entry !== undefined && argumentsChanged(entry);
  }

  differences(): Difference[] {
    const { before, after } = this;
    const found: Difference[] = [];
    const changes = [
      ...compareFields(headerFields(before), headerFields(after)),
      ...compareEntryLayouts(before, after),
    ];
    if (changes.length > 0) {
      const places = { before: { name: before.name }, after: { name: after.name } };
      const follows = before.entry.parameters.length !== after.entry.parameters.length;
      found.push({ kind: "changed", subject: "module", ...places, changes, follows });
    }
    const visited = new Set<Computation>();
    const pending: Event[] = [...after.computations, ...before.computations, after.entry];
    for (let event = pending.pop(); event; event = pending.pop()) {
      if (!(event instanceof Computation)) found.push(event);
      else if (!visited.has(event)) {
        visited.add(event);
        for (const next of this.#eventsIn(event).reverse()) pending.push(next);
      }
    }
    return found;
  }

  #eventsIn(graph: Computation): Event[] {
    const b = this.#new.get(graph);
    if (!b) return this.#old.get(graph)?.partner ? [] : [this.#only("removed", graph)];
    const a = b.partner;
    if (!a) return [this.#only("added", graph)];

    const context = {
      partnerOf: (callee: Computation) => this.#old.get(callee)?.partner?.graph,
      argumentsChanged: this.#entryArgumentsChanged || argumentsChanged(b),
      isEntry: graph === this.after.entry,
    };
    const removals = placeRemovals(a);
    const events: Event[] = [];
    const addRemovals = (anchor: Vertex | undefined): void =>
      removals.get(anchor)?.forEach(({ instr }) => events.push(this.#only("removed", instr)));
    addRemovals(undefined);
    for (const vertex of b.vertices) {
      const { instr, partner } = vertex;
      for (const callee of instr.callees) events.push(callee);
      if (!partner) events.push(this.#only("added", instr));
      else {
        const findings = [...compareVertices(partner, vertex, context), ...this.#compareMetadata(partner.instr, instr)];
        events.push(...this.#changed(partner.instr, instr, findings));
        addRemovals(partner);
      }
    }
    events.push(...this.#changed(a.graph, graph, this.#compareComputations(a, b)));
    return events;
  }

  #compareMetadata(a: Instruction, b: Instruction): Finding[] {
    if (!this.options.metadata) return [];
    const changes = compareFields(metadataFields(a), metadataFields(b));
    return changes.map((change) => ({ ...change, follows: false }));
  }

  #compareComputations(a: Outline, b: Outline): Finding[] {
    const [before, after] = [a.graph.executionThread, b.graph.executionThread];
    const hasSchedule = this.options.schedule && this.before.header.isScheduled && this.after.header.isScheduled;
    const isFused = b.graph.isCalledBy("fusion");
    return [
      ...compareEdge("root", a.root, b.root),
      ...(before === after ? [] : [{ field: "execution_thread", before, after, follows: false }]),
      ...(hasSchedule && !isFused ? compareSchedules(a, b) : []),
    ];
  }

  #changed<T extends Instruction | Computation>(a: T, b: T, findings: readonly Finding[]): Difference[] {
    if (findings.length === 0) return [];
    const subject = a instanceof Computation ? "computation" : "instruction";
    const [before, after] = [placeOf(this.before, a), placeOf(this.after, b)];
    const follows = findings.every((finding) => finding.follows);
    return [{ kind: "changed", subject, before, after, changes: findings.map(withoutVerdict), follows }];
  }

  #only(kind: "added" | "removed", item: Instruction | Computation): Difference {
    const isComputation = item instanceof Computation;
    return {
      kind,
      subject: isComputation ? "computation" : "instruction",
      before: kind === "removed" ? placeOf(this.before, item) : undefined,
      after: kind === "added" ? placeOf(this.after, item) : undefined,
      changes: [],
      follows: isComputation && item.callerCount > 0,
    };
  }
}

const argumentsChanged = ({ graph, vertices }: Outline): boolean =>
  vertices.slice(0, graph.parameters.length).some((vertex) => vertex.partner && changesShape(vertex));

/** The removed vertices, under the last one before them that is still there. */
function placeRemovals({ vertices }: Outline): Map<Vertex | undefined, Vertex[]> {
  const removals = new Map<Vertex | undefined, Vertex[]>();
  let anchor: Vertex | undefined;
  for (const vertex of vertices) {
    if (vertex.partner) anchor = vertex;
    else if (!removals.get(anchor)?.push(vertex)) removals.set(anchor, [vertex]);
  }
  return removals;
}
