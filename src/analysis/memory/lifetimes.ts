// From when to when each array of a computation needs memory, if that runs in a given order.
import type { Computation } from "../../ir/computation.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { at, sameList } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";
import type { AsyncRole } from "../../ir/ops/define.js";
import { deviceBytes, type Shape } from "../../ir/shape.js";
import { overwritableOperands } from "./in-place.js";

/** An array in memory: an instruction's result, or the element of it at `path`. */
export interface Buffer {
  readonly instr: Instruction;
  readonly path: readonly number[];
  readonly shape: Shape;
  readonly bytes: number;
}

/** A buffer, or a tuple that points to others. */
export interface Value {
  readonly buffer: Buffer | undefined;
  readonly elements: readonly Value[];
  readonly firstStep: number;
  lastStep: number;
  /** The operands that it can be written over, if nothing needs them later. */
  donors: readonly Value[];
  /** For the result of a call, the same buffer as each callee knows it. */
  readonly origins?: readonly Value[];
}

const NONE: readonly never[] = [];

export const follow = (value: Value | undefined, path: readonly number[]): Value | undefined =>
  path.reduce((outer, index) => outer?.elements[index], value);

export const leavesOfValue = (value: Value): Value[] =>
  value.buffer ? [value] : value.elements.flatMap(leavesOfValue);

export const bytesOf = ({ buffer }: Value): number => buffer?.bytes ?? 0;

/** Parameters and constants are not a computation's own. */
export const isOwned = ({ buffer }: Value): boolean => buffer !== undefined && !buffer.instr.hasTrait("resident");

export class Lifetimes {
  readonly result: Value;
  /** Each after its elements. */
  readonly values: Value[] = [];
  /** The parameters' buffers that are part of the result only after being written to. */
  readonly #overwritten = new Set<Value>();
  readonly #valueOf: Value[];
  /** By id, the step of an instruction's last user. */
  readonly #lastUser: Int32Array;
  #step = 0;

  constructor(
    readonly module: Module,
    readonly graph: Computation,
    readonly order: readonly Instruction[],
    readonly ofCallee: (callee: Computation) => Lifetimes | undefined,
  ) {
    this.#valueOf = Array.from<Value>({ length: graph.idLimit });
    this.#lastUser = new Int32Array(graph.idLimit);
    order.forEach((instr, step) => operandsOf(instr).forEach(({ id }) => (this.#lastUser[id] = step)));
    this.#lastUser[graph.root.id] = order.length;
    for (const instr of order) {
      this.#valueOf[instr.id] = this.#define(instr);
      this.#step++;
    }
    this.result = this.of(graph.root);
    this.result.lastStep = order.length - 1;
    for (const { elements, lastStep } of this.values.toReversed()) {
      for (const element of elements) element.lastStep = Math.max(element.lastStep, lastStep);
    }
    for (const { donors, firstStep } of this.values) {
      const donor = donors.find((each) => each.lastStep === firstStep && isOwned(each));
      if (donor) donor.lastStep--;
    }
  }

  of({ id }: Instruction): Value {
    return at(this.#valueOf, id);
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
    if (instr.opcode === "while") return this.#resultOfLoop(instr, at(inputs, 0));
    if (instr.opcode === "conditional") return this.#resultOfBranches(instr);
    const isPlainCall = instr.opcode === "call" || instr.opcode === "fusion";
    const value = isPlainCall ? this.#resultOfCall(instr, at(instr.callees, 0), inputs) : fresh();
    if (instr.opcode === "sort") leavesOfValue(value).forEach((sorted, i) => (sorted.donors = [at(inputs, i)]));
    else if (value.firstStep === this.#step) value.donors = this.#donorsOf(instr, inputs);
    return value;
  }

  #donorsOf(instr: Instruction, inputs: readonly Value[]): Value[] {
    if (instr.shape.type === "tuple") return [];
    const isOverwritable = overwritableOperands(this.module, instr);
    const kept = new Set(inputs.filter((_, i) => !isOverwritable[i]));
    return inputs.filter((input) => !kept.has(input));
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
    const isReadOnly = owner === "constant" || (owner === "parameter" && operand.parent === this.module.entry);
    if (!owner || isReadOnly || shape.type === "tuple" || this.#lastUser[operand.id] !== this.#step) return undefined;
    this.#overwritten.add(value);
    return value;
  }

  /** What the callee hands on from its arguments stays where it is; the rest is new. */
  #resultOfCall(instr: Instruction, callee: Computation, inputs: readonly Value[]): Value {
    const inner = this.ofCallee(callee);
    const handedOn = (returned: Value): Value | undefined => {
      const source = returned.buffer;
      if (source?.instr.opcode !== "parameter") return undefined;
      const { number } = source.instr.attrs;
      const argument = follow(inputs[number], source.path);
      if (!argument || !inner || !inner.#overwritten.has(returned)) return argument;
      return this.#overwrite(at(operandsOf(instr), number), argument, source.shape);
    };
    return this.#allocate(instr, instr.shape, NONE, (path, shape) => {
      const returned = follow(inner?.result, path);
      if (!returned || shape.type === "tuple") return undefined;
      return handedOn(returned) ?? Object.assign(this.#allocate(instr, shape, path), { origins: [returned] });
    });
  }

  #resultOfBranches(instr: Instruction): Value {
    return this.#allocate(instr, instr.shape, NONE, (path, shape) => {
      if (shape.type === "tuple") return undefined;
      const origins = instr.callees.flatMap((branch) => follow(this.ofCallee(branch)?.result, path) ?? []);
      return Object.assign(this.#allocate(instr, shape, path), { origins });
    });
  }

  /** Each array of the state has one place throughout: that of its first value, if nothing else needs that. */
  #resultOfLoop(instr: Instruction<"while">, initial: Value): Value {
    const body = this.ofCallee(instr.attrs.body);
    const state = body?.of(at(body.graph.parameters, 0));
    return this.#allocate(instr, instr.shape, NONE, (path, shape) => {
      const first = follow(initial, path);
      if (!body || !first || shape.type === "tuple") return undefined;
      const returned = follow(body.result, path);
      const staysPut = returned !== undefined && returned === follow(state, path);
      if (staysPut && !body.#overwritten.has(returned)) return first;
      const updated = staysPut && !isOwned(first) ? this.#overwrite(at(operandsOf(instr), 0), first, shape) : undefined;
      return updated ?? Object.assign(this.#allocate(instr, shape, path), { donors: [first] });
    });
  }

  #allocate(
    instr: Instruction,
    shape: Shape,
    path: readonly number[],
    existing?: (path: readonly number[], shape: Shape) => Value | undefined,
  ): Value {
    const found = existing?.(path, shape);
    if (found) return found;
    if (shape.type !== "tuple") return this.#add({ instr, path, shape, bytes: deviceBytes(shape) }, NONE);
    return this.#add(
      undefined,
      shape.elements.map((element, i) => this.#allocate(instr, element, [...path, i], existing)),
    );
  }

  #add(buffer: Buffer | undefined, elements: readonly Value[]): Value {
    const value = { buffer, elements, firstStep: this.#step, lastStep: this.#step, donors: NONE };
    this.values.push(value);
    return value;
  }
}
