// Gives values to the constants that a dump elided as `{...}`, so that a pass can be checked on it.
import { elidedIn, streamOfElided } from "../../interp/elided.js";
import { randomLiteral } from "../../interp/random-literal.js";
import { cloneModule } from "../../ir/copy.js";
import type { Instruction } from "../../ir/instruction.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { printShape } from "../../ir/shape.js";

/** The values that a run with `fillElided` has, drawn once for all the trials. */
export class ElidedValues {
  readonly #values = new Map<string, Literal>();

  constructor(readonly seed: number) {}

  /** The module, or if it has elided constants a copy in which each has its value, after `change`. */
  fill(module: Module, change: (value: Literal) => Literal): Module {
    if (elidedIn(module).length === 0) return module;
    const copy = cloneModule(module);
    for (const constant of elidedIn(copy)) {
      constant.parent.rebuild(constant, { attrs: { literal: change(this.#valueOf(copy, constant)) } });
    }
    return copy;
  }

  #valueOf(module: Module, constant: Instruction): Literal {
    const stream = streamOfElided(module, constant);
    const key = `${stream} ${printShape(constant.shape)}`;
    const value = this.#values.get(key) ?? randomLiteral(constant.shape, this.seed, stream);
    this.#values.set(key, value);
    return value;
  }
}
