import { fail } from "../../ir/error.js";
import { at } from "../../ir/lists.js";
import { arrayLiteral, TOKEN_LITERAL, tupleLiteral, zeroLiteral, type Literal } from "../../ir/literal.js";
import type { asyncOps } from "../../ir/ops/async.js";
import type { valueOps } from "../../ir/ops/values.js";
import { arrayShape, asArray, elementsOf, type Shape } from "../../ir/shape.js";
import { streamOfElided } from "../elided.js";
import { converted } from "../map-elements.js";
import { randomLiteral } from "../random-literal.js";
import { materialize } from "../strided.js";
import { elementAt, type Kernels } from "./kernel.js";

const same = ([x]: readonly [Literal, ...Literal[]]): Literal => x;

/** What an asynchronous start gives: `values`, and then zeros for the contexts that its shape lists. */
export const withContexts = (shape: Shape, values: readonly Literal[]): Literal =>
  tupleLiteral(elementsOf(shape).map((element, i) => values[i] ?? zeroLiteral(element)));

export const valueKernels: Kernels<keyof typeof valueOps | Exclude<keyof typeof asyncOps, "async-start">> = {
  parameter: () => fail("has no value outside a call of its computation"),

  constant(_, instr, { module, options }) {
    if (instr.attrs.literal) return instr.attrs.literal;
    if (!options.fillElided) fail("its value was elided as {...}; dump it in full", { kind: "elided-constant" });
    const { seed = 0, elidedStreams } = options;
    const stream = elidedStreams ? (elidedStreams.get(instr.name) ?? 0) : streamOfElided(module, instr);
    return randomLiteral(instr.shape, seed, stream);
  },

  iota(_, instr) {
    const shape = asArray(instr.shape);
    const axis = instr.attrs.iota_dimension;
    if (shape.dims.includes(0)) return arrayLiteral(shape);
    const counts = new Uint32Array(at(shape.dims, axis)).map((_, i) => i);
    const array = converted(arrayLiteral(arrayShape("u32", [counts.length]), counts), shape.type);
    return materialize({ array, offset: 0, strides: shape.dims.map((_, d) => Number(d === axis)) }, shape);
  },

  tuple: (elements, { shape }) =>
    shape.type === "tuple" && elements.every((element, i) => element.shape === shape.elements[i])
      ? { kind: "tuple", shape, elements }
      : tupleLiteral(elements),
  "get-tuple-element": ([tuple], { attrs }) => elementAt(tuple, attrs.index),
  copy: same,
  "opt-barrier": same,
  domain: same,
  "after-all": () => TOKEN_LITERAL,
  "add-dependency": same,

  // An asynchronous op does all its work when it starts.
  "async-update": same,
  "async-done": ([start]) => elementAt(start, 1),
  "copy-start": ([x], { shape }) => withContexts(shape, [x, x]),
  "copy-done": ([start]) => elementAt(start, 0),
};
