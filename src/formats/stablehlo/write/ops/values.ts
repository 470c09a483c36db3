import { isComplex, isFloat } from "../../../../ir/element-type.js";
import { ensure } from "../../../../ir/error.js";
import type { Instruction } from "../../../../ir/instruction.js";
import { at } from "../../../../ir/lists.js";
import { literalOf, type Literal } from "../../../../ir/literal.js";
import type { valueOps } from "../../../../ir/ops/values.js";
import { literalTree } from "../../../../ir/shape-tree.js";
import { arrayShape, elementCount, isArray, leavesOf, type Shape } from "../../../../ir/shape.js";
import { otherAttributes } from "../annotations.js";
import type { Block, Stem } from "../block.js";
import { denseElements, ELIDED } from "../constants.js";
import type { Site, Writers } from "../site.js";
import { elementAt, isLeaf, namesOf, nest, shapesOf, typesOf, withTypes, type Leaf, type Value } from "../values.js";

/** As in HLO text, `largeConstants: false` keeps so many elements. */
const MOST_SHOWN = 10;

const stemFor = ({ type }: Shape): Stem => (isFloat(type) || isComplex(type) ? "cst" : "c");

/** A constant has all its elements, whatever its shape says of them. */
const staticShape = (shape: Shape): Shape =>
  isArray(shape) && shape.dynamic ? arrayShape(shape.type, shape.dims) : shape;

function elementsText({ program }: Block, shape: Shape, literal: Literal | undefined): string {
  const isShown = program.options.largeConstants !== false || elementCount(shape) <= MOST_SHOWN;
  return literal?.kind === "array" && isShown ? denseElements(literal) : ELIDED;
}

function constantLeaf(block: Block, shape: Shape, elements: string): Leaf {
  if (!isArray(shape)) return block.helper(shape, ({ type }) => `stablehlo.create_token : ${type}`);
  return block.helper(staticShape(shape), ({ type }) => `stablehlo.constant ${elements} : ${type}`, stemFor(shape));
}

/** A list of integers, for an op that takes it as an operand. */
export function vectorConstant(block: Block, values: readonly number[]): Leaf {
  const literal = literalOf("s64", [values.length], values);
  return constantLeaf(block, literal.shape, denseElements(literal));
}

/** A value that nothing may rely on, such as the context of an async op. */
export function filler(block: Block, shape: Shape): Value {
  const leaves = leavesOf(shape).map((leaf) => {
    if (!isArray(leaf)) return constantLeaf(block, leaf, "");
    const zero = literalOf(leaf.type, [], isComplex(leaf.type) ? [0, 0] : [0]);
    return constantLeaf(block, leaf, elementCount(leaf) === 0 ? "dense<>" : denseElements(zero));
  });
  return nest(shape, leaves);
}

function ensureKnown({ attrs }: Instruction<"parameter" | "constant">): void {
  ensure(!attrs.unknown_attributes, () => "StableHLO cannot hold an attribute that is unknown");
}

function constant(instr: Instruction<"constant">, site: Site): Value {
  const { body } = site;
  const { shape } = instr;
  const { literal } = instr.attrs;
  ensureKnown(instr);
  if (!isArray(shape)) {
    const parts = literal && literalTree(literal).leaves;
    const leaves = leavesOf(shape).map((leaf, i) => constantLeaf(body, leaf, elementsText(body, leaf, parts?.[i])));
    return nest(shape, leaves);
  }
  const { prefix, results, attributes } = site.open([staticShape(shape)], {}, stemFor(shape));
  const elements = elementsText(body, shape, literal);
  body.line(`${prefix}stablehlo.constant${attributes} ${elements} : ${typesOf(results)}${body.location}`);
  return at(results, 0);
}

/** Gives its operand. Only frontend attributes, which need an op to stand on, make it a statement. */
export function identity(instr: Instruction, site: Site): Value {
  const value = site.operand(0);
  const others = otherAttributes(instr);
  if (!others || !isLeaf(value) || !isArray(value.shape)) return value;
  return site.body.helper(value.shape, () => `stablehlo.convert ${value.name}${others} : ${value.type}`);
}

/** Gives the same leaves, after all of them are known. */
function barrier(site: Site): readonly Leaf[] {
  const { body, inputs } = site;
  if (inputs.length === 0) return inputs;
  const { prefix, results, attributes } = site.open(shapesOf(inputs));
  body.line(`${prefix}stablehlo.optimization_barrier${attributes}${withTypes(inputs)}${body.location}`);
  return results;
}

export const resultType = (_: readonly Leaf[], results: readonly Leaf[]): string => typesOf(results);

export const valueWriters: Writers<keyof typeof valueOps> = {
  parameter(instr, site) {
    ensureKnown(instr);
    return site.operand(0);
  },
  constant,
  iota: ({ attrs, shape }, site) =>
    site.pretty(`stablehlo.iota dim = ${attrs.iota_dimension}`, { shape: staticShape(shape) }, resultType),
  tuple: (_, site) => site.operands,
  "get-tuple-element": ({ attrs }, site) => elementAt(site.operand(0), attrs.index),
  copy: identity,
  domain: identity,
  "opt-barrier": ({ shape }, site) => nest(shape, barrier(site)),
  "add-dependency": ({ shape }, site) => nest(shape, barrier(site).slice(0, -1)),

  "after-all"(_, site) {
    const inputs = site.inputs.filter(({ shape }) => shape.type === "token");
    const head = inputs.length > 0 ? `stablehlo.after_all ${namesOf(inputs)}` : "stablehlo.create_token";
    return site.pretty(head, { inputs }, resultType);
  },
};
