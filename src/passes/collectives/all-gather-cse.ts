import {
  definePass,
  editComputations,
  hidesLayout,
  isSharded,
  mixesPrecision,
  printShape,
  type Computation,
  type Instruction,
} from "../../toolkit/index.js";
import { discard, isMovable, kindOf } from "./kinds.js";

export const allGatherCse = definePass({
  name: "all-gather-cse",
  summary: "Gather each value once, even where channels differ or tuples, barriers and converts stand between.",
  run(module) {
    editComputations(module, (graph) => {
      if (graph.instructions().some(({ opcode }) => opcode === "all-gather")) mergeGathers(graph);
    });
  },
});

function mergeGathers(graph: Computation): void {
  const values = new ValueNumbers();
  const firsts = new Map<string, Instruction>();
  for (const instr of graph.schedule()) {
    values.add(instr);
    if (instr.opcode !== "all-gather" || !graph.has(instr) || !isMovable(instr) || instr.hasControlEdges) continue;
    const key = `${values.of(instr.operands[0])} ${kindOf(instr)}`;
    const first = firsts.get(key);
    if (!first || !graph.has(first)) firsts.set(key, instr);
    else if (!hidesLayout(first, instr)) {
      graph.replaceUses(instr, first);
      discard(instr);
    }
  }
}

/** Gives one number to instructions that hold the same value. They are added operands first. */
class ValueNumbers {
  readonly #numbers = new Map<Instruction, number>();
  readonly #derived = new Map<string, number>();
  readonly #elements = new Map<number, readonly number[]>();

  readonly of = (instr: Instruction): number => this.#numbers.get(instr) ?? instr.id;

  add(instr: Instruction): void {
    if (!isSharded(instr) && !mixesPrecision(instr)) this.#numbers.set(instr, this.#numberFor(instr));
  }

  #numberFor(instr: Instruction): number {
    switch (instr.opcode) {
      case "tuple":
        this.#elements.set(instr.id, instr.operands.map(this.of));
        return instr.id;
      case "opt-barrier":
        return this.of(instr.operands[0]);
      case "get-tuple-element": {
        const { index } = instr.attrs;
        const tuple = this.of(instr.operands[0]);
        return this.#elements.get(tuple)?.[index] ?? this.#firstWith(`${tuple}.${index}`, instr);
      }
      case "convert":
        return this.#firstWith(`${this.of(instr.operands[0])} as ${printShape(instr.shape)}`, instr);
      default:
        return instr.id;
    }
  }

  #firstWith(key: string, instr: Instruction): number {
    const number = this.#derived.get(key) ?? instr.id;
    this.#derived.set(key, number);
    return number;
  }
}
