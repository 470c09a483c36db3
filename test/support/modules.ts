import { readFileSync } from "node:fs";
import { Builder, builderOf } from "../../src/builder/builder.js";
import { allInstructions } from "../../src/ir/module.js";

/** The text of a module in examples/. */
export const example = (name) => readFileSync(`examples/${name}.hlo`, "utf8");

export const opcodesOf = (module) => allInstructions(module).map(({ opcode }) => opcode);

/** A computation whose root is what `body` makes of its parameters. */
export const buildComputation = (name, shapes, body) =>
  new Builder().computation(name, shapes, ({ graph }, ...parameters) => body(builderOf(graph), parameters));
