// What every pass does that turns one instruction into many.
import { Builder } from "../../builder/builder.js";
import type { Computation } from "../../ir/computation.js";
import { HloError } from "../../ir/error.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import { isCalledBy, type Module } from "../../ir/module.js";
import type { Opcode } from "../../ir/ops/index.js";
import { arraysIn, identicalShape, UNBOUNDED, type Shape } from "../../ir/shape.js";
import type { Pattern } from "../../rewrite/pattern.js";
import { outline } from "../control/outline.js";

/** Gives the instruction's value, or the arrays of its tuple. Each is then converted to the type that it must have. */
type Expand<K extends Opcode> = (b: Builder, instr: Instruction<K>) => Instruction | Instruction[];

interface ExpansionOptions {
  /** Set if the expansion holds what a fusion cannot, such as a loop. A fusion around it becomes a call. */
  readonly dissolvesFusions?: boolean;
}

/** Expands each instruction that matches, unless it has an unbounded dimension, to which nothing can be broadcast. */
export function expandEach<K extends Opcode>(
  module: Module,
  pattern: Pattern<K, {}>,
  expand: Expand<K>,
  { dissolvesFusions = false }: ExpansionOptions = {},
): void {
  const capturing = pattern.as("typed");
  const match = (instr: Instruction): Instruction<K> | undefined =>
    pattern.opcodes?.some((opcode) => opcode === instr.opcode) && isBounded(instr)
      ? capturing.capturesOf(instr)?.typed
      : undefined;
  for (const graph of module.computations) {
    const found = graph.instructions().filter(match);
    if (found.length === 0) continue;
    if (dissolvesFusions) dissolveFusionsAround(graph);
    const isWrapped = isCalledBy(graph, "async-start");
    for (const instr of found) {
      if (!graph.has(instr)) continue;
      try {
        const old = isWrapped ? outline(instr) : instr;
        const typed = match(old);
        if (typed) expandOne(old, (b) => expand(b, typed));
      } catch (error) {
        throw error instanceof HloError && error.line === undefined ? module.errorAt(instr, error.message) : error;
      }
    }
  }
}

const isBounded = (instr: Instruction): boolean =>
  [instr, ...operandsOf(instr)].every(({ shape }) => arraysIn(shape).every(({ dims }) => !dims.includes(UNBOUNDED)));

/** Swaps `old` for what `expand` builds, which takes over its control edges and its side effect. */
export function expandOne(old: Instruction, expand: (b: Builder) => Instruction | Instruction[]): void {
  const graph = old.parent;
  const [b, firstNewId] = [new Builder(graph), graph.idLimit];
  graph.replace(old, () => {
    const value = conform(b, expand(b), old.shape);
    const isPlain = !old.hasControlEdges && !old.annotations.sharding && identicalShape(old.shape, value.shape);
    // Only a new instruction can take over a layout, a sharding and control edges.
    const result = value.id >= firstNewId || isPlain ? value : b.emit("copy", [value]);
    // The result alone would hold back neither a side effect nor a transfer that comes before it.
    for (let added = old.next; old.hasControlEdges && added && added.id >= firstNewId; added = added.next) {
      const isOrdered = added.hasSideEffect || (added.hasTrait("collective") && added.operands.length > 0);
      if (isOrdered) for (const earlier of old.controlPredecessors) graph.order(earlier, added);
    }
    return { result, heir: result };
  });
}

function conform(b: Builder, value: Instruction | Instruction[], shape: Shape): Instruction {
  const types = arraysIn(shape).map(({ type }) => type);
  const arrays = [value].flat().map((array, i) => b.convert(array, at(types, i)));
  return shape.type === "tuple" ? b.tuple(arrays) : at(arrays, 0);
}

function dissolveFusionsAround(innermost: Computation): void {
  const pending = [innermost];
  for (let graph = pending.pop(); graph; graph = pending.pop()) {
    for (const site of graph.callers()) {
      if (site.opcode !== "fusion") continue;
      site.parent.replace(site, (emit) => {
        const call = emit("call", site.operands, { to_apply: site.attrs.calls }, site.shape);
        call.name = site.name;
        return { result: call, heir: call };
      });
      pending.push(site.parent);
    }
  }
}
