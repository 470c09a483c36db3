// What the calls of the vendors' libraries have in common.
import type { Builder } from "../builder/builder.js";
import { ensure, fail, plural } from "../ir/error.js";
import { operandShapes, type Instruction } from "../ir/instruction.js";
import { sameList } from "../ir/lists.js";
import { asArray, elementsOf, printShape, subshape, type ArrayShape, type Shape } from "../ir/shape.js";

export type Call = Instruction<"custom-call">;

/** For a call that is valid, but that we cannot compute. */
export function refuse(reason: string): never {
  fail(reason, { kind: "unknown-target" });
}

export const mustBe = (key: string, what: string): never => fail(`"${key}" in its backend config must be ${what}`);

export function ensureArrayOperands(instr: Call, count: number): void {
  const shapes = operandShapes(instr);
  ensure(shapes.length === count, () => `it needs ${plural(count, "operand")}, not ${shapes.length}`);
  shapes.forEach(asArray);
}

export function ensureDims({ shape }: Instruction, dims: readonly number[], what: string): void {
  ensure(
    sameList(shape.dims, dims),
    () => `${what} must have the dimensions [${dims.join()}], not ${printShape(shape)}`,
  );
}

/** A lone result may or may not be in a tuple. */
export const resultOf = ({ shape }: Call, index = 0): ArrayShape =>
  asArray(index === 0 && shape.type !== "tuple" ? shape : subshape(shape, [index]));

export const isScratch = ({ type, dims }: Shape): boolean => (type === "u8" || type === "s8") && dims.length === 1;

/** Without the workspace. */
export const resultCount = ({ shape }: Call): number => elementsOf(shape).filter((each) => !isScratch(each)).length;

/** The results, and then zeros for the library's workspace if the call has one. */
export function withScratch(b: Builder, { shape }: Call, results: readonly Instruction[]): readonly Instruction[] {
  const scratch = elementsOf(shape)[results.length];
  return scratch && isScratch(scratch) ? [...results, b.zeros(scratch)] : results;
}
