// Making and checking the arguments of a module.
import { partsOf, typeInfo } from "../ir/element-type.js";
import { HloError, plural } from "../ir/error.js";
import { exhaustionOf } from "../ir/exhaustion.js";
import { at } from "../ir/lists.js";
import type { Literal } from "../ir/literal.js";
import type { Module } from "../ir/module.js";
import { elementCount, isArray, printShape, UNBOUNDED, type Shape } from "../ir/shape.js";
import { randomLiteral } from "./random-literal.js";

/**
 * One seeded value for each parameter: floats in [-1, 1] and integers in [0, 8). With `awkward`, a third of the
 * elements are instead NaN, infinities, zeros of either sign, subnormals and the extremes of their type.
 */
export function randomArguments(module: Module, seed = 0, options: { readonly awkward?: boolean } = {}): Literal[] {
  return module.entry.parameters.map((parameter, i) => {
    try {
      return randomLiteral(parameter.shape, seed, i + 1, options.awkward ? 1 / 3 : 0);
    } catch (error) {
      if (exhaustionOf(error)?.kind !== "out-of-memory") throw error;
      const fault = new HloError(`${printShape(parameter.shape)} does not fit in memory`, { kind: "out-of-memory" });
      throw module.errorAt(parameter, fault);
    }
  });
}

/** Whether a value has a shape, in which a dynamic dimension stands for any size up to its bound. */
export function fits(value: Literal, shape: Shape): boolean {
  if (shape.type === "buffer") return fits(value, shape.array);
  if (value.kind === "tuple") {
    const wanted = shape.type === "tuple" ? shape.elements : undefined;
    return (
      wanted?.length === value.elements.length && value.elements.every((element, i) => fits(element, at(wanted, i)))
    );
  }
  if (value.kind !== "array" || !isArray(shape))
    return value.kind === "token" && !isArray(shape) && shape.type !== "tuple";
  const { type, dims } = value.shape;
  return (
    type === shape.type &&
    dims.length === shape.dims.length &&
    shape.dims.every((size, d) => (shape.dynamic?.[d] ? size === UNBOUNDED || at(dims, d) <= size : dims[d] === size))
  );
}

/** Whether something from a caller, who may have built it by hand, is a literal whose data matches its shape. */
function isWellFormed(value: Literal | undefined): boolean {
  if (value?.kind === "tuple") return value.elements.every(isWellFormed);
  if (value?.kind !== "array") return value?.kind === "token";
  const { shape, data } = value;
  return data.length === elementCount(shape) * partsOf(shape.type) && data instanceof typeInfo[shape.type].Storage;
}

/** Why a value from outside the module cannot stand for `shape`, if it cannot. */
export function mismatch(value: Literal, shape: Shape): string | undefined {
  if (!isWellFormed(value)) return `expected ${printShape(shape)}, but got something that is not a well-formed literal`;
  return fits(value, shape) ? undefined : `expected ${printShape(shape)}, but got ${printShape(value.shape)}`;
}

/** Throws unless `args` suit the entry computation. `whose` starts the message, as in "device 3: ". */
export function checkArguments(module: Module, args: readonly Literal[], whose = ""): void {
  const { parameters } = module.entry;
  const counts = `${whose}the module takes ${plural(parameters.length, "argument")}, but got ${args.length}`;
  if (args.length > parameters.length) throw new HloError(counts, { span: module.locate(module.entry) });
  parameters.forEach((parameter, i) => {
    const name = `parameter ${i} (%${parameter.name})`;
    if (i >= args.length)
      throw new HloError(`${counts}: ${name}, ${printShape(parameter.shape)}, is missing`, {
        span: module.locate(parameter),
      });
    const fault = mismatch(args[i]!, parameter.shape);
    if (fault) throw new HloError(`${whose}${name}: ${fault}`, { span: module.locate(parameter) });
  });
}
