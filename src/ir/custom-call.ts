import { Computation } from "./computation.js";
import type { Instruction } from "./instruction.js";
import type { Literal } from "./literal.js";

/** Computes a custom call. It must not change its operands, and must give a value of the instruction's shape. */
export type CustomCall = (operands: readonly Literal[], instr: Instruction<"custom-call">) => Literal;

/** A fact about a custom-call target that generic code asks for, in place of keeping a list of targets. */
export type CustomCallTrait =
  /** Only tells a partitioner something, so a module that runs on one device can do without it. */
  | "sharding-marker"
  /** Still tells the partitioner about its operand when nothing uses its result. */
  | "constrains-operand"
  /** Gives each device its shard of the operands, at the start of a `shard_map`. */
  | "enters-manual-region"
  /** Joins the devices' shards, at the end of a `shard_map`. */
  | "leaves-manual-region"
  /** Computes something else if its shapes get other layouts, even where it does not constrain them. */
  | "reads-layouts"
  /** Has several right results, as an eigenvector has either sign, and libraries pick different ones. */
  | "not-unique"
  /** Ends its results with a status. Where that is not 0, its caller selects NaNs in place of the others. */
  | "fails-to-nan"
  /** Only hands its operands to the program that launched the run, as `jax.debug.print` does. */
  | "callback";

/** What is known about custom calls of some names. `defineCustomCall` makes one. */
export interface CustomCallTarget {
  readonly names: readonly string[];
  readonly traits: readonly CustomCallTrait[];
  /** Whether it has an expansion or a kernel. */
  readonly isRunnable: boolean;
  /** Throws an `HloError` if the call's config or shapes are wrong. */
  check(instr: Instruction<"custom-call">): void;
  flops(instr: Instruction<"custom-call">): number | undefined;
  /** A computation that does the same with the call's operands, if it is one in disguise. */
  expansion(instr: Instruction<"custom-call">): Computation | undefined;
  readonly kernel: CustomCall | undefined;
}
