// Gives values to the constants that a dump elided as `{...}`, so that a pass can be checked on it.
import { randomLiteral } from "../../interp/random-literal.js";
import { cloneModule } from "../../ir/copy.js";
import { isElided, type Instruction } from "../../ir/instruction.js";
import type { Literal } from "../../ir/literal.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { printShape } from "../../ir/shape.js";

/** Above the random streams of the arguments. */
const FIRST_STREAM = 2 ** 30;

export const elidedIn = (module: Module): Instruction[] => allInstructions(module).filter(isElided);

/** Seeded values that differ from constant to constant, and are the same in every version of a module. */
export class ElidedValues {
  readonly #values = new Map<string, Literal>();

  constructor(readonly seed: number) {}

  /** The module, or if it has elided constants a copy in which each has its value, after `change`. */
  fill(module: Module, change: (value: Literal) => Literal): Module {
    if (elidedIn(module).length === 0) return module;
    const copy = cloneModule(module);
    for (const constant of elidedIn(copy)) {
      constant.parent.rebuild(constant, { attrs: { literal: change(this.#valueOf(constant)) } });
    }
    return copy;
  }

  #valueOf({ offset, name, shape }: Instruction): Literal {
    // A pass may move, copy and rename a constant, but each copy keeps its place in the text.
    const key = `${offset >= 0 ? offset : name} ${printShape(shape)}`;
    const value = this.#values.get(key) ?? randomLiteral(shape, this.seed, FIRST_STREAM + this.#values.size);
    this.#values.set(key, value);
    return value;
  }
}
