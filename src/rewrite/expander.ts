// Passes that turn one instruction into many.
import { Builder } from "../builder/builder.js";
import { Computation } from "../ir/computation.js";
import { operandsOf, type Instruction } from "../ir/instruction.js";
import { Module } from "../ir/module.js";
import type { Opcode } from "../ir/ops/index.js";
import { arraysIn, UNBOUNDED } from "../ir/shape.js";
import { fusionToCall, outline } from "./call-graph.js";
import { editMatches } from "./driver.js";
import { canLookThrough, isAsyncWrapper } from "./guards.js";
import { definePass, type Options, type PassDefinition, type PassFactory, type Settings } from "./pass.js";
import { Pattern } from "./pattern.js";
import { splice } from "./splice.js";

/** What an expansion gives: the instruction's value, or the elements of its tuple. Each is converted to its type. */
export type Expansion = Instruction | readonly Instruction[];

/** What `expandMatches` takes. */
export interface ExpandOptions {
  /** Set if the expansion holds what a fusion cannot, such as a loop. A fusion around it becomes a call. */
  readonly dissolvesFusions?: boolean | undefined;
}

/**
 * Splices in what `expand` builds for each match, in every computation; an async op then wraps a call. It leaves an
 * instruction with an unbounded dimension, to which nothing can be broadcast.
 */
export function expandMatches<K extends Opcode, C extends object>(
  module: Module,
  pattern: Pattern<K, C>,
  expand: (captures: C & { readonly root: Instruction<K> }, b: Builder) => Expansion,
  { dissolvesFusions = false }: ExpandOptions = {},
): void {
  const rooted = pattern.as("root");
  const edit = ({ root }: { readonly root: Instruction }): void => {
    if (!isBounded(root)) return;
    if (dissolvesFusions) dissolveFusionsAround(root.parent);
    const old = isAsyncWrapper(root.parent) ? outline(root) : root;
    const captures = rooted.capturesOf(old, canLookThrough);
    if (captures) splice(old, (b) => expand(captures, b));
  };
  editMatches<Opcode, {}>(module, pattern as never, edit, { reach: "all" });
}

/** What `defineExpander` takes. */
export interface ExpanderDefinition<K extends Opcode, C extends object, O extends Options>
  extends Pick<PassDefinition<O>, "name" | "summary" | "options" | "exact">, ExpandOptions {
  /** What it removes. */
  readonly pattern: Pattern<K, C>;
  /** What it adds, as a `Lowering` says it. With this, `legalize` may use the pass. */
  readonly emits?: readonly Opcode[];
  expand(captures: C & { readonly root: Instruction<K> }, b: Builder, settings: Settings<O>): Expansion;
}

/** Declares a pass that leaves no match of `pattern`, as `expandMatches` does. */
export function defineExpander<K extends Opcode, C extends object, O extends Options = {}>(
  definition: ExpanderDefinition<K, C, O>,
): PassFactory<O> {
  const { pattern, emits } = definition;
  return definePass({
    ...definition,
    lowers: emits && { removes: pattern, emits },
    run: (module, settings) =>
      expandMatches(module, pattern, (captures, b) => definition.expand(captures, b, settings), definition),
  });
}

const isBounded = (instr: Instruction): boolean =>
  [instr, ...operandsOf(instr)].every(({ shape }) => arraysIn(shape).every(({ dims }) => !dims.includes(UNBOUNDED)));

function dissolveFusionsAround(innermost: Computation): void {
  const pending = [innermost];
  for (let graph = pending.pop(); graph; graph = pending.pop()) {
    // A fusion is its computation's only caller.
    const [site] = graph.callerCount === 1 ? graph.callers() : [];
    if (site?.opcode !== "fusion") continue;
    fusionToCall(site);
    pending.push(site.parent);
  }
}
