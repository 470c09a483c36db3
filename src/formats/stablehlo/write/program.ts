import type { Metadata } from "../../../ir/annotations/metadata.js";
import type { Computation } from "../../../ir/computation.js";
import { HloError } from "../../../ir/error.js";
import type { Instruction } from "../../../ir/instruction.js";
import { allInstructions, type Module } from "../../../ir/module.js";
import { NameScope } from "../../../ir/names.js";
import type { PrintOptions } from "../../../ir/print/instruction.js";
import type { Shape } from "../../../ir/shape.js";
import { Placements } from "./annotations.js";
import { Locations } from "./locations.js";
import { symbol, typeOf } from "./syntax.js";

/**
 * Who calls a function. The entry and the callee of a custom call are called from outside, and so keep a parameter
 * that is a tuple. XLA takes a call of a function with the name of a manual body for a `shard_map` of its own, so the
 * one that a region calls is named anew.
 */
export type Caller = "outside" | "call" | "region";

/** A computation that is written as a function. */
export interface Callable {
  readonly graph: Computation;
  readonly symbol: string;
  readonly caller: Caller;
}

export interface StablehloOptions extends PrintOptions {
  /** Writes `loc(unknown)` where there is no metadata. MLIR's parser would put the line of the text there. */
  readonly marksUnknownLocations?: boolean;
}

/** What the functions of one text share. */
export class Program {
  /** The entry, and then each function as it is first called. */
  readonly functions: Callable[];
  readonly locations = new Locations();
  readonly placements: Placements;
  /** The computations whose instructions have been written somewhere. */
  readonly written = new Set<Computation>();
  readonly #symbols = new Map<Computation, Map<Caller, string>>();
  readonly #names = new NameScope();
  readonly #types = new Map<Shape, string>();
  #fault: HloError | undefined;
  #receivers: ReadonlyMap<number | undefined, Instruction> | undefined;

  constructor(
    readonly module: Module,
    readonly options: StablehloOptions,
  ) {
    this.placements = new Placements(module);
    this.functions = [{ graph: module.entry, symbol: symbol(this.#names.claim("main")), caller: "outside" }];
  }

  /** The function for a computation, which is written later if it has not been asked for before. */
  symbolOf(graph: Computation, caller: Caller): string {
    const symbols = this.#symbols.get(graph) ?? new Map<Caller, string>();
    const known = symbols.get(caller);
    if (known) return known;
    const wish = caller === "region" ? graph.name.replace(/(xla\.sdy\.)?manual_computation_/, "") : graph.name;
    const fresh = symbol(this.#names.claim(wish));
    this.#symbols.set(graph, symbols.set(caller, fresh));
    this.functions.push({ graph, symbol: fresh, caller });
    return fresh;
  }

  /** A recv on this channel, anywhere in the module. */
  receiverOn(channel: number | undefined): Instruction | undefined {
    this.#receivers ??= new Map(
      allInstructions(this.module).flatMap((instr) =>
        instr.opcode === "recv" ? [[instr.attrs.channel_id, instr]] : [],
      ),
    );
    return this.#receivers.get(channel);
  }

  /** Points a fault at the innermost instruction that met it. Those of an expansion are in no module, and pass it on. */
  blame(instr: Instruction, error: unknown): unknown {
    if (!(error instanceof HloError) || error.span || error === this.#fault || instr.parent.links.isDisposed)
      return error;
    this.#fault = this.module.errorAt(instr, error);
    return this.#fault;
  }

  typeOf(shape: Shape): string {
    let type = this.#types.get(shape);
    if (type === undefined) {
      type = typeOf(shape);
      this.#types.set(shape, type);
    }
    return type;
  }

  /** ` loc(…)`, or nothing. */
  locationOf(metadata: Metadata | undefined): string {
    const known = metadata && this.options.metadata !== false ? this.locations.suffix(metadata) : "";
    return known || (this.options.marksUnknownLocations ? " loc(unknown)" : "");
  }
}
