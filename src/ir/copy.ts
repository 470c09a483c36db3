import { Computation } from "./computation.js";
import { operandsOf, type Instruction } from "./instruction.js";
import { calleesFirst, Module } from "./module.js";

/** What differs in copies of instructions. */
export interface CopyOptions {
  /** An instruction of the target to use in place of a copy; an inliner gives arguments for parameters. */
  readonly substitute?: (original: Instruction) => Instruction | undefined;
  /** The computation to call in place of each callee. */
  readonly callee?: (original: Computation) => Computation;
}

/** Copies `originals`, which come in dependency order, with their control edges. Returns what stands for each. */
export function copyInstructions(
  originals: readonly Instruction[],
  target: Computation,
  { substitute, callee }: CopyOptions = {},
): (original: Instruction) => Instruction {
  const copies = new Map<Instruction, Instruction>();
  const copyOf = (original: Instruction): Instruction => copies.get(original) ?? substitute?.(original) ?? original;
  for (const original of originals) {
    const copy =
      substitute?.(original) ?? target.clone(original, { operands: operandsOf(original).map(copyOf), callee });
    copies.set(original, copy);
    if (!original.hasControlEdges) continue;
    for (const earlier of original.controlPredecessors) {
      if (copies.has(earlier)) target.order(copyOf(earlier), copy);
    }
  }
  return copyOf;
}

/** A copy that calls the same computations, unless `options` say otherwise. */
export function copyComputation(original: Computation, options: Pick<CopyOptions, "callee"> = {}): Computation {
  const copy = new Computation(original.name);
  copy.executionThread = original.executionThread;
  copy.offset = original.offset;
  copy.setRoot(copyInstructions(original.schedule(), copy, options)(original.root));
  return copy;
}

/** Copies all that `instructions` call, and returns what stands for each callee. Their thread becomes the main one. */
export function copyCallees(instructions: readonly Instruction[]): (original: Computation) => Computation {
  const copies = new Map<Computation, Computation>();
  const callee = (original: Computation): Computation => copies.get(original) ?? original;
  for (const original of calleesFirst(instructions.flatMap((instr) => instr.callees))) {
    const copy = copyComputation(original, { callee });
    if (copy.executionThread === instructions[0]?.parent.executionThread) copy.executionThread = "main";
    copies.set(original, copy);
  }
  return callee;
}

/** A copy that shares no computation with the original, and prints the same. */
export function cloneModule(module: Module): Module {
  module.settleNames();
  const copies = new Map<Computation, Computation>();
  const callee = (original: Computation): Computation => copies.get(original) ?? original;
  for (const original of module.computations) copies.set(original, copyComputation(original, { callee }));
  const clone = new Module(module.name, callee(module.entry), module.header, [...copies.values()]);
  clone.source = module.source;
  clone.targets = module.targets;
  clone.signatureChanges = module.signatureChanges;
  clone.settleNames();
  return clone;
}
