import type { Computation } from "../../ir/computation.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { arraysIn, elementsOf, type Shape } from "../../ir/shape.js";
import { remembered } from "../../ir/remembered.js";
import type { ArrayNode } from "./nodes.js";

/** The arrays of a value, in order, with its tuples opened. */
export type Arrays<T = ArrayNode> = readonly T[];

/** Follows values through the instructions that only group them and pass them on. */
export class Plumbing {
  private readonly offsets = new Map<Shape, number[]>();

  follow<T>(instr: Instruction, args: readonly Arrays<T>[]): Arrays<T> | undefined {
    if (instr.opcode === "tuple") return args.flat();
    if (instr.opcode === "after-all") return [];
    if (instr.hasTrait("identity")) return args[0];
    if (instr.opcode !== "get-tuple-element") return undefined;
    const offsets = this.offsetsIn(instr.operands[0].shape);
    return args[0]!.slice(offsets[instr.attrs.index], offsets[instr.attrs.index + 1]);
  }

  /** For each array of a loop's state, whether the body hands it back untouched. */
  invariants(body: Computation): boolean[] {
    const origins = new Map<Instruction, Arrays<number>>();
    for (const instr of body.postOrder()) {
      const args = operandsOf(instr).map((operand) => origins.get(operand)!);
      const passed = this.follow(instr, args);
      origins.set(instr, passed ?? arraysIn(instr.shape).map((_, i) => (instr.opcode === "parameter" ? i : -1)));
    }
    return origins.get(body.root)!.map((origin, i) => origin === i);
  }

  private offsetsIn(shape: Shape): number[] {
    return remembered(this.offsets, shape, () => {
      const offsets = [0];
      for (const element of elementsOf(shape)) offsets.push(offsets.at(-1)! + arraysIn(element).length);
      return offsets;
    });
  }
}
