// Calling later versions of a module as it was once called, through what its passes told `changeSignature`.
import { recordsWholes } from "../analysis/partitioned.js";
import { checkArguments, mismatch } from "../interp/arguments.js";
import { Computation } from "../ir/computation.js";
import { ensure, HloError, restated } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import type { Literal } from "../ir/literal.js";
import type { Module, SignatureChange } from "../ir/module.js";
import { printSignature } from "../ir/ops/constraints.js";
import { sameShape, tupleShape, type Signature } from "../ir/shape.js";

/** Runs a pass's own code, and what tests its outcome. */
function mapping<T>(name: keyof SignatureChange, action: () => T): T {
  const lead = `the \`${name}\` mapping of changeSignature`;
  try {
    return action();
  } catch (error) {
    if (error instanceof HloError) throw restated(error, { reword: (message) => `${lead} is wrong: ${message}` });
    throw new HloError(`${lead} crashed: ${String(error)}`, { kind: "crash" });
  }
}

/** How a module is called at one moment. A version is that module, or a copy of it, at any later one. */
export class Convention {
  readonly signature: Signature;
  /** Whether it took shards, by the work of `spmd-partitioning`. */
  readonly takesShards: boolean;
  readonly #module: Module;
  readonly #parameters: readonly Instruction<"parameter">[];
  readonly #changeCount: number;
  #stub: Module | undefined;

  constructor(module: Module) {
    this.signature = module.entry.signature;
    this.takesShards = recordsWholes(module);
    this.#module = module;
    this.#parameters = module.entry.parameters;
    this.#changeCount = module.signatureChanges.length;
  }

  /** A module with nothing but the parameters of that moment, to draw, name and check arguments by. */
  get stub(): Module {
    if (this.#stub) return this.#stub;
    const { name, offset } = this.#module.entry;
    const entry = new Computation(name);
    entry.offset = offset;
    for (const parameter of this.#parameters) entry.clone(parameter, { operands: [] });
    entry.setRoot(entry.emit("tuple", []));
    return (this.#stub = this.#module.withEntry(entry));
  }

  changesIn(version: Module): readonly SignatureChange[] {
    return version.signatureChanges.slice(this.#changeCount);
  }

  /** What to call a version with, in place of `args`. */
  argumentsFor(version: Module, args: readonly Literal[]): readonly Literal[] {
    const changes = this.changesIn(version);
    if (changes.length === 0) return args;
    return mapping("arguments", () => {
      // The copy is for a mapping that edits its list.
      const mapped = changes.reduce((old, change) => (change.arguments ? change.arguments([...old]) : old), args);
      ensure(Array.isArray(mapped), () => "it must give a list of literals");
      checkArguments(version, mapped);
      return mapped;
    });
  }

  /** What a version must give, in place of `result`. */
  resultFor(version: Module, result: Literal): Literal {
    return this.changesIn(version).reduce((old, change) => {
      if (!change.result) return old;
      return mapping("result", () => {
        const mapped = change.result?.(old);
        ensure(mapped?.shape !== undefined && !mismatch(mapped, mapped.shape), () => "it must give a literal");
        return mapped;
      });
    }, result);
  }

  /** If a version is called in another way and nothing says how, the rest of a sentence about the pass that made it. */
  undeclaredChangeIn(version: Module): string | undefined {
    const old = this.signature;
    const now = version.entry.signature;
    const isSame =
      sameShape(old.result, now.result) && sameShape(tupleShape(old.parameters), tupleShape(now.parameters));
    if (isSame || this.changesIn(version).length > 0) return undefined;
    const change = `changed the entry's signature from ${printSignature(old)} to ${printSignature(now)}`;
    return `${change}; if that is meant, it must call module.changeSignature`;
  }
}
