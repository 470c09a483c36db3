// The most memory that a module needs, if it runs in its order and shares buffers as XLA does.
import type { Computation } from "../../ir/computation.js";
import { runsCallees, type Instruction } from "../../ir/instruction.js";
import { at, sum } from "../../ir/lists.js";
import { allInstructions, calleesFirst, type Module } from "../../ir/module.js";
import { ShapeTree } from "../../ir/shape-tree.js";
import { deviceBytes } from "../../ir/shape.js";
import { Frame, type Lifetime } from "./frame.js";
import type { Buffer } from "./lifetimes.js";

/** The moment at which a run needs most memory. */
export interface Peak {
  readonly bytes: number;
  /** The part of those that is not for arguments, constants or results. */
  readonly temporaryBytes: number;
  /** The instruction that is running, inside whatever calls and loops. */
  readonly instr: Instruction;
  readonly buffers: readonly Buffer[];
  /** For the entry, and for each computation that is running inside it. */
  readonly profiles: readonly MemoryProfile[];
}

/** The bytes of a computation's temporaries at each step of its order, with those of its callees. */
export interface MemoryProfile {
  readonly graph: Computation;
  readonly order: readonly Instruction[];
  readonly before: ArrayLike<number>;
  readonly during: ArrayLike<number>;
  readonly peakBytes: number;
  lifetimeOf(instr: Instruction): Lifetime;
}

const buffersOf = (instr: Instruction): readonly Buffer[] =>
  ShapeTree.of(instr.shape, (shape, path) => ({ instr, path, shape, bytes: deviceBytes(shape) })).leaves;

/**
 * The most memory in use at one time. The entry's parameters and results and all constants are there throughout; any
 * other buffer lives from the instruction that writes it to the last that reads it.
 */
export function peakMemory(module: Module): Peak {
  const frames = new Map<Computation, Frame>();
  const reached = calleesFirst([module.entry]);
  for (const graph of reached) {
    if (graph === module.entry || graph.callers().some(runsCallees))
      frames.set(graph, new Frame(module, graph, frames));
  }
  const entry = frames.get(module.entry)!;
  const constants = allInstructions({ computations: reached }).filter(({ opcode }) => opcode === "constant");
  const buffers = [
    ...[...module.entry.parameters, ...constants].flatMap(buffersOf),
    ...[...entry.outputs, ...entry.temporariesAtPeak()].flatMap(({ buffer }) => buffer ?? []),
  ];
  const { stack } = entry;
  const { order, peakStep } = at(stack, stack.length - 1);
  return {
    bytes: sum(buffers.map(({ bytes }) => bytes)),
    temporaryBytes: entry.peakBytes,
    instr: at(order, peakStep),
    buffers,
    profiles: stack,
  };
}

/**
 * Gives a function that picks the first of a computation's orders to need least memory: at its peak, or else by
 * `measure`. Ask it about callees first.
 */
export function leanestOrder(
  module: Module,
  measure = (profile: MemoryProfile): number => profile.peakBytes,
): (graph: Computation, orders: readonly (readonly Instruction[])[]) => readonly Instruction[] {
  const frames = new Map<Computation, Frame>();
  return (graph, orders) => {
    let best = new Frame(module, graph, frames, orders[0]);
    for (const order of orders.slice(1)) {
      const frame = new Frame(module, graph, frames, order);
      if (measure(frame) < measure(best)) best = frame;
    }
    frames.set(graph, best);
    return best.order;
  };
}
