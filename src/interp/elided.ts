// Values for the constants that a dump elided as `{...}`.
import { hashText } from "../ir/hash.js";
import { isElided, type Instruction } from "../ir/instruction.js";
import { allInstructions, type Module } from "../ir/module.js";

/** Above the random streams of the arguments. */
const FIRST_STREAM = 2 ** 30;

export const elidedIn = (module: Module): Instruction[] => allInstructions(module).filter(isElided);

/** The random stream of a constant: its own, and the same in each copy of it and in each version of its module. */
export function streamOfElided({ source }: Module, { offset, name }: Instruction): number {
  return FIRST_STREAM + (hashText(source?.elidedNames.get(offset) ?? name) >>> 2);
}
