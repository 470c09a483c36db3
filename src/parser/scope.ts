import { ComputationAssembler } from "../assembler/computation.js";
import { ModuleAssembler } from "../assembler/module.js";
import type { Instruction } from "../ir/instruction.js";
import { opOf } from "../ir/ops/index.js";
import type { ShapeIndex } from "../ir/shape-tree.js";
import { printShape, sameShape, type Shape } from "../ir/shape.js";

/** A computation's assembler, with the ways in which HLO text writes an operand. */
export class Scope extends ComputationAssembler {
  #implied = 0;

  constructor(
    module: ModuleAssembler,
    name: string,
    offset: number,
    /** Among loose instructions, an operand that has a shape but no definition becomes a parameter. */
    readonly kind: "computation" | "loose" = "computation",
  ) {
    super(module, name, offset);
  }

  /** An operand that is only a shape. XLA skips it inside a computation. */
  unnamedOperand(shape: Shape, offset: number): Instruction | undefined {
    return this.kind === "loose" ? this.operand(`_${this.#implied}`, offset, shape, undefined) : undefined;
  }

  /** An operand, perhaps with its shape stated, perhaps an element of a tuple as in `%t#1#0`. */
  operand(name: string, offset: number, stated: Shape | undefined, path: ShapeIndex | undefined): Instruction {
    if (stated && this.kind === "loose" && !this.has(name)) {
      const attrs = { number: this.#implied++ };
      this.define(name, this.add({ op: opOf("parameter"), operands: [], attrs, shape: stated, offset }), "plain");
    }
    let value = this.find(name, offset);
    if (path) for (const index of path) value = this.element(value, index, offset);
    if (stated && !sameShape(stated, value.shape)) {
      this.module.fail(`${name} is ${printShape(value.shape)}, not ${printShape(stated)}`, offset);
    }
    return value;
  }
}
