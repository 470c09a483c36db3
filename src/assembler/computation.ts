import type { AnnotationDraft } from "../ir/annotations/index.js";
import { Computation } from "../ir/computation.js";
import { suggestion } from "../ir/error.js";
import { isElided, shapeOf, type Instruction } from "../ir/instruction.js";
import { AnyOp, type AnyAttrs } from "../ir/ops/index.js";
import { printShape, sameShape, type Shape } from "../ir/shape.js";
import { spreadSharding } from "../ir/sharding/sharding.js";
import { ModuleAssembler } from "./module.js";

/** An instruction as a reader has understood it. */
export interface InstructionParts {
  readonly op: AnyOp;
  readonly operands: readonly Instruction[];
  /** Those that are left out take their defaults, and those that the op lacks are dropped. */
  readonly attrs: AnyAttrs | undefined;
  /** Inferred if it is left out. */
  readonly shape: Shape | undefined;
  readonly annotations?: AnnotationDraft | undefined;
  readonly predecessors?: readonly Instruction[] | undefined;
  /** Where it stands in the source; -1 if there is none. */
  readonly offset: number;
}

/** A computation while it is read, and the names defined in it so far. */
export class ComputationAssembler {
  readonly graph: Computation;
  readonly #names = new Map<string, Instruction>();
  #root: Instruction | undefined;
  #last: Instruction | undefined;

  constructor(
    readonly module: ModuleAssembler,
    name: string,
    offset: number,
  ) {
    this.graph = new Computation(name);
    this.graph.offset = offset;
  }

  /** Adds an instruction, which has no name until `define`. Its shape is left to the verifier. */
  add({ op, operands, attrs: given, shape, annotations, predecessors, offset }: InstructionParts): Instruction {
    const { graph, module } = this;
    const attrs = module.completeAttributes(op, given);
    const result = shape ?? op.resultShape(operands.map(shapeOf), attrs, undefined);
    const instr = graph.add(op, result, operands, attrs);
    instr.offset = offset;
    if (annotations?.sharding) annotations.sharding = spreadSharding(annotations.sharding, result);
    if (annotations) instr.notes = annotations;
    if (predecessors) for (const earlier of predecessors) graph.order(earlier, instr);
    if (isElided(instr)) module.elided.push(instr);
    if (op.async) module.linkAsync(instr);
    return instr;
  }

  define(name: string, instr: Instruction, role: "root" | "plain"): void {
    const { graph, module } = this;
    // The map's size tells whether the name was there, which saves a lookup.
    const { size } = this.#names;
    this.#names.set(name, instr);
    if (this.#names.size === size) {
      const first = graph.instructions().find((other) => other.name === name);
      module.failAsSecond(`${name} is defined twice`, instr.offset, first);
    }
    if (role === "root" && this.#root) module.failAsSecond(`${graph.name} has a second ROOT`, instr.offset, this.#root);
    if (role === "root") this.#root = instr;
    instr.name = name;
    this.#last = instr;
  }

  has(name: string): boolean {
    return this.#names.has(name);
  }

  /** The instruction that a name at `offset` refers to. */
  find(name: string, offset: number): Instruction {
    return (
      this.#names.get(name) ??
      this.module.fail(`${name} is not defined before this use${suggestion(name, this.#names.keys())}`, offset)
    );
  }

  /** One instruction for each element that is read without having a name. */
  element(tuple: Instruction, index: number, offset: number): Instruction {
    const key = `${tuple.id}#${index}`;
    const known = this.#names.get(key);
    if (known) return known;
    if (tuple.shape.type !== "tuple" || !tuple.shape.elements[index]) {
      this.module.fail(`${printShape(tuple.shape)} has no element ${index}`, offset);
    }
    const value = this.graph.emit("get-tuple-element", [tuple], { index });
    value.offset = offset;
    this.#names.set(key, value);
    return value;
  }

  /** Without a root, the last instruction to be defined is one. */
  finish(stated?: Shape): Computation {
    const { graph, module } = this;
    graph.setRoot(this.#root ?? this.#last ?? module.fail(`${graph.name} has no instructions`, graph.offset));
    graph.parameters.forEach(({ attrs: { number }, offset }, expected) => {
      if (number !== expected) module.fail(`expected parameter(${expected}), found parameter(${number})`, offset);
    });
    if (stated && !sameShape(stated, graph.root.shape)) {
      const promised = printShape(stated);
      const actual = printShape(graph.root.shape);
      module.fail(`${graph.name} is declared to return ${promised}, but its root is ${actual}`, graph.root.offset);
    }
    return graph;
  }
}
