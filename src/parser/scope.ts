import { Computation } from "../ir/computation.js";
import { element } from "../ir/emit.js";
import { suggestion } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import { printShape, sameShape, type Shape, type Signature } from "../ir/shape.js";
import type { Cursor } from "./cursor.js";

/** A computation while its text is read, and the names defined in it so far. */
export class Scope {
  readonly graph: Computation;
  readonly #names = new Map<string, Instruction>();
  #root: Instruction | undefined;
  #last: Instruction | undefined;
  #implied = 0;

  constructor(
    readonly cursor: Cursor,
    name: string,
    offset: number,
    /** Among loose instructions, an operand that has a shape but no definition becomes a parameter. */
    readonly kind: "computation" | "loose" = "computation",
  ) {
    this.graph = new Computation(name);
    this.graph.offset = offset;
  }

  define(name: string, instr: Instruction, role: "root" | "plain"): void {
    const { size } = this.#names;
    if (this.#names.set(name, instr).size === size) this.cursor.fail(`${name} is defined twice`, instr.offset);
    if (role === "root" && this.#root) this.cursor.fail(`${this.graph.name} has a second ROOT`, instr.offset);
    if (role === "root") this.#root = instr;
    instr.name = name;
    this.#last = instr;
  }

  find(name: string, offset: number): Instruction {
    return (
      this.#names.get(name) ??
      this.cursor.fail(`${name} is not defined before this use${suggestion(name, this.#names.keys())}`, offset)
    );
  }

  readReference(): Instruction {
    const offset = this.cursor.position();
    return this.find(this.cursor.name("an instruction's name"), offset);
  }

  /** An operand that is only a shape. XLA skips it inside a computation. */
  unnamedOperand(shape: Shape, offset: number): Instruction | undefined {
    return this.kind === "loose" ? this.operand(`_${this.#implied}`, offset, shape, undefined) : undefined;
  }

  /** An operand, perhaps with its shape stated, perhaps an element of a tuple as in `%t#1#0`. */
  operand(name: string, offset: number, stated: Shape | undefined, path: readonly number[] | undefined): Instruction {
    if (stated && this.kind === "loose" && !this.#names.has(name)) {
      const parameter = this.graph.emit("parameter", [], { number: this.#implied++ }, stated);
      parameter.offset = offset;
      this.define(name, parameter, "plain");
    }
    let value = this.find(name, offset);
    if (path) for (const index of path) value = this.#element(value, index, offset);
    if (stated && !sameShape(stated, value.shape)) {
      this.cursor.fail(`${name} is ${printShape(value.shape)}, not ${printShape(stated)}`, offset);
    }
    return value;
  }

  finish(stated: Signature | undefined): Computation {
    const { graph, cursor } = this;
    graph.setRoot(this.#root ?? this.#last ?? cursor.fail(`${graph.name} has no instructions`, graph.offset));
    graph.parameters.forEach(({ attrs: { number }, offset }, expected) => {
      if (number !== expected) cursor.fail(`expected parameter(${expected}), found parameter(${number})`, offset);
    });
    if (stated && !sameShape(stated.result, graph.root.shape)) {
      const promised = printShape(stated.result);
      const actual = printShape(graph.root.shape);
      cursor.fail(`${graph.name} is declared to return ${promised}, but its root is ${actual}`, graph.root.offset);
    }
    return graph;
  }

  #element(tuple: Instruction, index: number, offset: number): Instruction {
    const key = `${tuple.id}#${index}`;
    const known = this.#names.get(key);
    if (known) return known;
    if (tuple.shape.type !== "tuple" || !tuple.shape.elements[index]) {
      this.cursor.fail(`${printShape(tuple.shape)} has no element ${index}`, offset);
    }
    const value = element(this.graph.emit, tuple, index);
    value.offset = offset;
    this.#names.set(key, value);
    return value;
  }
}
