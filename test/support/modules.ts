import { readFileSync } from "node:fs";
import { allInstructions } from "../../src/ir/module.js";

/** The text of a module in examples/. */
export const example = (name) => readFileSync(`examples/${name}.hlo`, "utf8");

export const opcodesOf = (module) => allInstructions(module).map(({ opcode }) => opcode);
