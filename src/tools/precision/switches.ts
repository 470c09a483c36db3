// Compiling takes far longer than running, so one module holds every choice of precision: each instruction in question
// is there twice, to be given two types, and a switch that is read at run time picks one.
import { builderOf } from "../../builder/builder.js";
import type { CustomCall } from "../../ir/custom-call.js";
import { ensure } from "../../ir/error.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { groupBy } from "../../ir/lists.js";
import { arrayLiteral } from "../../ir/literal.js";
import { arrayShape } from "../../ir/shape.js";
import { splice } from "../../rewrite/splice.js";
import type { Unit } from "./units.js";

/** The two copies of an instruction. Giving them their types is the caller's job. */
interface Copies {
  readonly narrow: Instruction;
  readonly wide: Instruction;
}

const MOST_TIMES_LONGER = 30;

export class Switches {
  readonly copies: Copies[] = [];
  /** What hands each computation its switches. */
  readonly kernels: Record<string, CustomCall> = {};
  #narrow = new Set<number>();
  #reads = 0;
  #readsWhenWide = 1;

  /** Doubles `instructions` in their module. */
  constructor(instructions: readonly Instruction[]) {
    for (const [graph, members] of groupBy(instructions.entries(), ([, instr]) => instr.parent)) {
      const b = builderOf(graph);
      const shape = arrayShape("pred", [members.length]);
      const target = `hlo-opt.switches.${Object.keys(this.kernels).length}`;
      const indices = members.map(([index]) => index);
      this.kernels[target] = () => arrayLiteral(shape, this.#read(indices));
      const all = b.emit("custom-call", [], { custom_call_target: target }, shape);
      members.forEach(([, instr], i) => {
        if (instr.isUsed || instr.isRoot) this.#double(instr, b.reshape(b.sliceInDim(all, i, i + 1), []));
      });
    }
  }

  /** Calls `run` with the switches of these units on narrow. The first time, none should be. */
  during<T>(narrow: readonly Pick<Unit, "index">[], run: () => T): T {
    this.#narrow = new Set(narrow.map(({ index }) => index));
    this.#reads = 0;
    const result = run();
    if (narrow.length === 0) this.#readsWhenWide = Math.max(this.#readsWhenWide, this.#reads);
    return result;
  }

  /** A loop reads its switches on each trip. One that waits for convergence may never end when it is narrow. */
  #read(indices: readonly number[]): Uint8Array {
    this.#reads++;
    const isEndless = this.#narrow.size > 0 && this.#reads > MOST_TIMES_LONGER * this.#readsWhenWide;
    ensure(!isEndless, () => "a loop does not end in narrow types", "timeout");
    return Uint8Array.from(indices, (index) => Number(this.#narrow.has(index)));
  }

  #double(instr: Instruction, isNarrow: Instruction): void {
    splice(instr, (b) => {
      if (instr.hasTrait("elementwise") || (instr.opcode === "copy" && instr.shape.type !== "tuple")) {
        const narrow = b.graph.clone(instr);
        const wide = b.graph.clone(instr);
        this.copies.push({ narrow, wide });
        return b.emit("select", [isNarrow, narrow, wide]);
      }
      const operands = b.tuple(operandsOf(instr));
      const branch = (): Instruction =>
        b.computation("branch", [operands.shape], (inner, tuple) =>
          inner.graph.clone(instr, { operands: operandsOf(instr).map((_, i) => inner.getTupleElement(tuple, i)) }),
        ).root;
      const narrow = branch();
      const wide = branch();
      this.copies.push({ narrow, wide });
      return b.conditional(isNarrow, [
        [operands, narrow.parent],
        [operands, wide.parent],
      ]);
    });
  }
}
