import type { Topology } from "../analysis/topology.js";
import { ensure, suggestion } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import type { Module } from "../ir/module.js";
import type { Opcode } from "../ir/ops/index.js";
import type { Option } from "./options.js";
import type { Rule } from "./rule.js";

/** The options of a pass, by name. */
export type Options = Readonly<Record<string, Option<unknown>>>;
/** The value of each option. */
export type Settings<O extends Options> = { readonly [N in keyof O]: O[N]["fallback"] };

/** What a pipeline gives each pass. */
export interface PassContext {
  /** Which devices share a host, if the caller said. */
  readonly topology: Topology | undefined;
  /** The passes that a written pipeline could name, those of plugins last. */
  readonly available: readonly AnyPassFactory[];
  /** Runs other passes as steps of the pipeline, so that each is timed, verified and checked by itself. */
  run(passes: readonly Pass[]): void;
  /** Tells the user of something that is no error. */
  warn(message: string): void;
}

/** A pass with its options set, ready for `runPasses`. */
export interface Pass {
  readonly name: string;
  /** Whether it promises to change no result at all, NaN payloads aside. */
  readonly isExact: boolean;
  /** @internal Whether side effects keep the order that control edges give them. */
  readonly keepsOrder: boolean;
  /** @internal Whether each loop holds on every trip what it held before. */
  readonly keepsTrips: boolean;
  /** @internal Whether it only runs other passes. */
  readonly isComposite: boolean;
  /** @internal As it was written, options included, if it is a step of a written pipeline. */
  readonly spelling?: string;
  /** @internal */
  run(module: Module, context: PassContext): void;
}

// As a method's type, so that a definition with options is still a definition of any.
type Exactness<O extends Options> = { test(settings: Settings<O>): boolean }["test"];

/** How a pass rids a module of an op. `legalize` plans with it. */
export interface Lowering<O extends Options = Options> {
  /** A pattern whose root has named opcodes, such as `anyOp("call")`. */
  readonly removes: {
    capturesOf(instr: Instruction): object | undefined;
    readonly opcodes: readonly Opcode[] | undefined;
  };
  /**
   * The opcodes that it may add, other than those that it copies from a callee, parameters, constants, tuples and their
   * elements, converts, copies, and the ops on dynamic sizes and on the parts of complex numbers.
   */
  readonly emits: readonly Opcode[];
  /** The options with which it does so. */
  readonly settings?: Partial<Settings<O>>;
}

/** What `definePass` takes. */
export interface PassDefinition<O extends Options = Options> {
  readonly name: string;
  /** One sentence, for `--help-passes`. */
  readonly summary: string;
  readonly options?: O;
  /** Whether results stay the same bit for bit, as they must unless this says otherwise. */
  readonly exact?: boolean | Exactness<O>;
  /** Set to false if its job is to drop control edges, those between side effects too. */
  readonly keepsOrder?: boolean;
  /** Set to false if it changes what a loop holds on some trip, as unrolling does. Only a whole run can then fail it. */
  readonly keepsTrips?: boolean;
  /** The rules it applies; the snapshot kit fails a suite in which one never fires. */
  readonly rules?: readonly Rule[];
  /** Lets `legalize` use it. */
  readonly lowers?: Lowering<O> | undefined;
  /** Set if all it does is `context.run` other passes. */
  readonly composite?: boolean;
  /** Edits the module in place. Whether it changed is observed. */
  run(module: Module, settings: Settings<O>, context: PassContext): void;
}

/** Call it, with any options, to get a pass. */
export interface PassFactory<O extends Options = Options> {
  (settings?: Partial<Settings<O>>): Pass;
  readonly definition: PassDefinition<O>;
}

/** A factory of any options, as a registry holds it. */
export interface AnyPassFactory {
  (settings?: never): Pass;
  readonly definition: PassDefinition;
}

/** JavaScript has no type checker to say so, and a slip would otherwise show only when the pass runs. */
function ensureWellFormed(definition: PassDefinition): void {
  ensure(typeof definition?.name === "string" && definition.name !== "", () => "a pass needs a name");
  const { name, options = {}, exact = true } = definition;
  ensure(typeof definition.run === "function", () => `pass ${name} needs a run function`);
  ensure(
    typeof exact === "boolean" || typeof exact === "function",
    () => `exact of pass ${name} must be true, false or a function of its options`,
  );
  for (const [key, option] of Object.entries(options)) {
    ensure(
      typeof option?.parse === "function",
      () => `option ${key} of pass ${name} must be an option, such as option.flag("help")`,
    );
  }
}

/** Declares a pass. */
export function definePass<O extends Options = {}>(definition: PassDefinition<O>): PassFactory<O> {
  ensureWellFormed(definition as PassDefinition);
  return Object.assign((given: Partial<Settings<O>> = {}) => configure(definition as PassDefinition, given), {
    definition,
  });
}

export function configure(definition: PassDefinition, given: Readonly<Record<string, unknown>>): Pass {
  const { name, options = {}, exact = true } = definition;
  for (const key of Object.keys(given)) {
    ensure(Object.hasOwn(options, key), () => `${name} has no option "${key}"${suggestion(key, Object.keys(options))}`);
  }
  const settings = Object.fromEntries(
    Object.entries(options).map(([key, { fallback }]) => [key, given[key] ?? fallback]),
  );
  return {
    name,
    isExact: typeof exact === "function" ? exact(settings) : exact,
    keepsOrder: definition.keepsOrder ?? true,
    keepsTrips: definition.keepsTrips ?? true,
    isComposite: definition.composite ?? false,
    run: (module, context) => definition.run(module, settings, context),
  };
}
