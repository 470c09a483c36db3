// Which buffers hold memory at once, if a module runs in its order with a buffer for each result.
import type { Computation } from "../ir/computation.js";
import { operandsOf, runsCallees, type Instruction } from "../ir/instruction.js";
import { at, sameList } from "../ir/lists.js";
import { allInstructions, calleesFirst, type Module } from "../ir/module.js";
import type { AsyncRole } from "../ir/ops/define.js";
import { ShapeTree } from "../ir/shape-tree.js";
import { deviceBytes, type Shape } from "../ir/shape.js";

/** An array in memory: an instruction's result, or the element of it at `path`. */
export interface Buffer {
  readonly instr: Instruction;
  readonly path: readonly number[];
  readonly shape: Shape;
  readonly bytes: number;
}

/** The moment at which a run needs most memory. */
export interface Peak {
  readonly bytes: number;
  /** The instruction that is running, inside whatever calls and loops. */
  readonly instr: Instruction;
  readonly buffers: readonly Buffer[];
}

/** A buffer, or a tuple that points to others. */
interface Value {
  readonly buffer: Buffer | undefined;
  readonly elements: readonly Value[];
  readonly firstStep: number;
  lastStep: number;
}

const NONE: readonly never[] = [];

/**
 * The most memory in use at one time. The entry's parameters and all constants are there throughout; any other
 * buffer lives from the instruction that writes it to the last that reads it.
 */
export function peakMemory(module: Module): Peak {
  const frames = new Map<Computation, Frame>();
  const reached = calleesFirst([module.entry]);
  for (const graph of reached) {
    if (graph === module.entry || graph.callers().some(runsCallees))
      frames.set(graph, new Frame(module, graph, frames));
  }
  const resident = [
    ...module.entry.parameters,
    ...allInstructions({ computations: reached }).filter(({ opcode }) => opcode === "constant"),
  ];
  const buffers = resident.flatMap(buffersOf);
  let instr = module.entry.root;
  for (let frame = frames.get(module.entry); frame; frame = frame.inner) {
    for (const buffer of frame.buffersAtPeak) buffers.push(buffer);
    instr = frame.instrAtPeak;
  }
  return { bytes: buffers.reduce((total, { bytes }) => total + bytes, 0), instr, buffers };
}

/** Gives a function that picks the first of a computation's orders to need least memory. Ask it about callees first. */
export function leanestOrder(
  module: Module,
): (graph: Computation, orders: readonly (readonly Instruction[])[]) => readonly Instruction[] {
  const frames = new Map<Computation, Frame>();
  return (graph, orders) => {
    let best = new Frame(module, graph, frames, orders[0]);
    for (const order of orders.slice(1)) {
      const frame = new Frame(module, graph, frames, order);
      if (frame.peakBytes < best.peakBytes) best = frame;
    }
    frames.set(graph, best);
    return best.order;
  };
}

const buffersOf = (instr: Instruction): readonly Buffer[] =>
  ShapeTree.of(instr.shape, (shape, path) => ({ instr, path, shape, bytes: deviceBytes(shape) })).leaves;

const follow = (value: Value | undefined, path: readonly number[]): Value | undefined =>
  path.reduce((outer, index) => outer?.elements[index], value);

/** One run of a computation. Its parameters and constants are not its own, and so do not count. */
class Frame {
  readonly peakBytes: number;
  readonly instrAtPeak: Instruction;
  readonly buffersAtPeak: readonly Buffer[];
  /** The callee that is running at the peak. */
  readonly inner: Frame | undefined;
  readonly result: Value;
  /** The parameters' buffers that are part of the result only after being written to. */
  readonly #overwritten = new Set<Value>();
  /** Each after its elements. */
  readonly #values: Value[] = [];
  readonly #valueOf: Value[];
  /** By id, the step of an instruction's last user. */
  readonly #lastUser: Int32Array;
  readonly #isEntry: boolean;
  #step = 0;

  constructor(
    module: Module,
    graph: Computation,
    readonly frames: ReadonlyMap<Computation, Frame>,
    readonly order: readonly Instruction[] = module.executionOrder(graph),
  ) {
    this.#isEntry = graph === module.entry;
    this.#valueOf = Array.from<Value>({ length: graph.idLimit });
    this.#lastUser = new Int32Array(graph.idLimit);
    order.forEach((instr, step) => operandsOf(instr).forEach(({ id }) => (this.#lastUser[id] = step)));
    this.#lastUser[graph.root.id] = order.length;
    for (const instr of order) {
      this.#valueOf[instr.id] = this.#define(instr);
      this.#step++;
    }
    this.result = at(this.#valueOf, graph.root.id);
    this.result.lastStep = order.length - 1;
    for (const { elements, lastStep } of this.#values.toReversed()) {
      for (const element of elements) element.lastStep = Math.max(element.lastStep, lastStep);
    }

    // An output that is aliased to a parameter is written in that parameter's memory.
    const aliases = this.#isEntry ? module.header.aliases : NONE;
    const donated = new Set(aliases.map(({ outputIndex }) => follow(this.result, outputIndex)));
    const owned = this.#values.filter((value) => value.buffer && !isResident(value) && !donated.has(value));
    const peak = this.#findPeak(order, owned);
    [this.peakBytes, this.instrAtPeak, this.inner] = [peak.bytes, at(order, peak.step), peak.inner];
    const lastBirth = peak.inner ? peak.step - 1 : peak.step;
    this.buffersAtPeak = owned
      .filter(({ firstStep, lastStep }) => firstStep <= lastBirth && lastStep >= peak.step)
      .flatMap(({ buffer }) => buffer ?? NONE);
  }

  #findPeak(order: readonly Instruction[], owned: readonly Value[]): { bytes: number; step: number; inner?: Frame } {
    const [born, freed] = [new Float64Array(order.length), new Float64Array(order.length)];
    for (const { buffer, firstStep, lastStep } of owned) {
      born[firstStep] = at(born, firstStep) + (buffer?.bytes ?? 0);
      freed[lastStep] = at(freed, lastStep) + (buffer?.bytes ?? 0);
    }
    let peak: { bytes: number; step: number; inner?: Frame } = { bytes: 0, step: order.length - 1 };
    let live = 0;
    order.forEach((instr, step) => {
      if (live + at(born, step) > peak.bytes) peak = { bytes: live + at(born, step), step };
      // A callee's peak includes its results. Nothing inside a fusion reaches memory.
      for (const callee of runsCallees(instr) && instr.opcode !== "fusion" ? instr.callees : NONE) {
        const inner = this.frames.get(callee);
        if (inner && live + inner.peakBytes > peak.bytes) peak = { bytes: live + inner.peakBytes, step, inner };
      }
      live += at(born, step) - at(freed, step);
    });
    return peak;
  }

  #define(instr: Instruction): Value {
    const inputs = operandsOf(instr).map(({ id }) => at(this.#valueOf, id));
    const fresh = (): Value => this.#allocate(instr, instr.shape, NONE);
    if (instr.opcode === "tuple") return this.#add(undefined, inputs);
    if (instr.opcode === "get-tuple-element") return at(inputs, 0).elements[instr.attrs.index] ?? fresh();
    for (const input of inputs) input.lastStep = this.#step;
    if (instr.hasTrait("view")) return at(inputs, 0);
    if (instr.async) return this.#defineAsync(instr, instr.async, inputs) ?? fresh();
    if (instr.hasTrait("updates-part")) {
      return this.#overwrite(at(operandsOf(instr), 0), at(inputs, 0), instr.shape) ?? fresh();
    }
    if (instr.opcode === "while") return this.#resultOfCall(instr, instr.attrs.body, inputs);
    const isPlainCall = instr.opcode === "call" || instr.opcode === "fusion";
    return isPlainCall ? this.#resultOfCall(instr, at(instr.callees, 0), inputs) : fresh();
  }

  /** A start holds on to its operands and makes room for the result, which its done hands on. */
  #defineAsync(instr: Instruction, { role, family }: AsyncRole, inputs: readonly Value[]): Value | undefined {
    const { operandsAt, resultAt, link } = family;
    // A transfer may end in another computation, where its start is not in sight.
    if (link === "direct-or-tuple") return undefined;
    if (role === "update")
      return inputs.length === 1 ? inputs[0] : this.#add(undefined, [...at(inputs, 0).elements, ...inputs]);
    if (role === "done") return follow(inputs[0], resultAt ?? NONE);
    return this.#allocate(instr, instr.shape, NONE, (path) =>
      operandsAt && sameList(path, operandsAt) ? this.#add(undefined, inputs) : undefined,
    );
  }

  /** `value`, which is `operand`'s or a part of it, if it can be updated in place. */
  #overwrite(operand: Instruction, value: Value, shape: Shape): Value | undefined {
    const owner = value.buffer?.instr.opcode;
    const isReadOnly = owner === "constant" || (owner === "parameter" && this.#isEntry);
    if (!owner || isReadOnly || shape.type === "tuple" || this.#lastUser[operand.id] !== this.#step) return undefined;
    this.#overwritten.add(value);
    return value;
  }

  /** What the callee hands on from its arguments stays where it is; the rest is new. */
  #resultOfCall(instr: Instruction, callee: Computation, inputs: readonly Value[]): Value {
    const frame = this.frames.get(callee);
    return this.#allocate(instr, instr.shape, NONE, (path) => {
      const returned = follow(frame?.result, path);
      const source = returned?.buffer;
      if (!frame || !returned || source?.instr.opcode !== "parameter") return undefined;
      const { number } = source.instr.attrs;
      const argument = follow(inputs[number], source.path);
      if (!argument || !frame.#overwritten.has(returned)) return argument;
      return this.#overwrite(at(operandsOf(instr), number), argument, source.shape);
    });
  }

  #allocate(
    instr: Instruction,
    shape: Shape,
    path: readonly number[],
    existing?: (path: readonly number[]) => Value | undefined,
  ): Value {
    const found = existing?.(path);
    if (found) return found;
    if (shape.type !== "tuple") return this.#add({ instr, path, shape, bytes: deviceBytes(shape) }, NONE);
    return this.#add(
      undefined,
      shape.elements.map((element, i) => this.#allocate(instr, element, [...path, i], existing)),
    );
  }

  #add(buffer: Buffer | undefined, elements: readonly Value[]): Value {
    const value = { buffer, elements, firstStep: this.#step, lastStep: this.#step };
    this.#values.push(value);
    return value;
  }
}

const isResident = ({ buffer }: Value): boolean => buffer?.instr.hasTrait("resident") ?? false;
