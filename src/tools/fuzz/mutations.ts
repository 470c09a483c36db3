// Small changes to a module. Where a rule fired, one of them gives a module in which it only just may, or may not.
import { dependsOn } from "../../analysis/reachability.js";
import { builderOf } from "../../builder/builder.js";
import type { Computation } from "../../ir/computation.js";
import { cloneModule } from "../../ir/copy.js";
import { isFloat } from "../../ir/element-type.js";
import { HloError, resultOrFault } from "../../ir/error.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { at, range } from "../../ir/lists.js";
import { literalOf, valuesOf } from "../../ir/literal.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { opcodesWith, opOf } from "../../ir/ops/index.js";
import { arrayShape, asArray, elementCount, isArray, isDynamic, sameShape, withType } from "../../ir/shape.js";
import { verifyModule } from "../../ir/verify/index.js";
import { Dice } from "./dice.js";
import { isTouchy, REPLICATED } from "./grower.js";
import type { RandomOptions } from "./random-module.js";
import { resized, retyped, sizesIn, typesIn } from "./reshaping.js";
import { apply } from "./steps/elementwise.js";
import { ANY_TYPES, tellingArray } from "./values.js";

/** What a mutation may do. */
export type MutationOptions = Pick<RandomOptions, "types" | "smooth" | "effects">;

/** Edits a copy, or makes another module of it. The result need not verify. */
type Mutation = (module: Module, dice: Dice, options: MutationOptions) => Module | void;

const LARGEST_ARRAY = 4096;
const isSmallArray = ({ shape }: Instruction): boolean =>
  isArray(shape) && !isDynamic(shape) && elementCount(shape) <= LARGEST_ARRAY;
const isWork = (instr: Instruction): boolean => instr.operands.length > 0 && !instr.hasTrait("async");
const isLiteral = (instr: Instruction): boolean => instr.opcode === "constant" && isSmallArray(instr);

/** Those that may be edited freely. What a collective or a sort applies must keep its form to have one right result. */
const editableIn = (module: Module): Instruction[] =>
  allInstructions(module).filter(
    ({ parent }) => parent === module.entry || parent.callers().every(({ callKind }) => callKind !== "elements"),
  );

const anyOf = (dice: Dice, instrs: readonly Instruction[], test: (instr: Instruction) => boolean): Instruction =>
  dice.oneOf(instrs.filter(test));

function substitute(old: Instruction, value: Instruction): void {
  old.parent.replaceUses(old, value);
  old.parent.prune([old]);
}

const tellingLike = (instr: Instruction, dice: Dice, { smooth }: MutationOptions): Instruction =>
  builderOf(instr.parent).constant(tellingArray(dice, instr.type, instr.dims, smooth ? 0 : 0.3));

const otherConstant: Mutation = (module, dice, options) => {
  const old = anyOf(dice, editableIn(module), isLiteral);
  substitute(old, tellingLike(old, dice, options));
};

/** One element of a constant goes up or down by one, or changes its sign. */
const nearConstant: Mutation = (module, dice) => {
  const old = anyOf(dice, editableIn(module), isLiteral);
  if (old.opcode !== "constant" || !old.attrs.literal) return;
  const values = valuesOf(old.attrs.literal);
  const index = dice.between(0, values.length - 1);
  const value = at(values, index);
  const near = typeof value === "bigint" ? [value + 1n, value - 1n, -value] : [value + 1, value - 1, -value];
  const literal = literalOf(old.type, old.dims, values.with(index, dice.oneOf<number | bigint>(near)));
  old.parent.rebuild(old, { attrs: { literal } });
};

const madeKnown: Mutation = (module, dice, options) => {
  const old = anyOf(dice, module.entry.instructions(), (instr) => isSmallArray(instr) && instr.isUsed);
  substitute(old, tellingLike(old, dice, options));
};

const madeUnknown: Mutation = ({ entry }, dice) => {
  const user = anyOf(dice, entry.instructions(), isWork);
  const index = dice.between(0, user.operands.length - 1);
  const old = at(operandsOf(user), index);
  entry.setOperand(user, index, builderOf(entry).parameterOf(asArray(old.shape)));
  entry.prune([old]);
};

const otherOperand: Mutation = (module, dice) => {
  const user = anyOf(dice, editableIn(module), isWork);
  const index = dice.between(0, user.operands.length - 1);
  const old = at(operandsOf(user), index);
  const fits = (other: Instruction): boolean => other !== old && sameShape(other.shape, old.shape);
  const value = anyOf(dice, user.parent.instructions(), fits);
  if (!dependsOn(value, user)) user.parent.setOperand(user, index, value);
};

const swappedOperands: Mutation = (module, dice) => {
  const instr = anyOf(dice, editableIn(module), (each) => isWork(each) && each.operands.length > 1);
  instr.parent.rebuild(instr, { operands: dice.shuffled(operandsOf(instr)) });
};

const otherOpcode: Mutation = (module, dice, { smooth }) => {
  const old = anyOf(dice, editableIn(module), (instr) => instr.hasTrait("elementwise") && !instr.hasControlEdges);
  const kin = opcodesWith("elementwise").filter((opcode) => {
    const { declaration, requiredAttributes } = opOf(opcode);
    return declaration.operands.length === old.operands.length && requiredAttributes.length === 0;
  });
  const instr = apply({ graph: old.parent }, dice.oneOf(kin), operandsOf(old));
  substitute(old, smooth && isTouchy(instr) ? at(operandsOf(old), 0) : instr);
};

/** Another word, or another order of dimensions. */
const otherAttribute: Mutation = (module, dice) => {
  // The verifier lets a batching dimension into the index map of a gather or a scatter, where it has no settled meaning.
  const isFit = ({ op }: Instruction): boolean =>
    op.attributes.size > 0 && !op.traits.has("collective") && !op.attributes.has("index_vector_dim");
  const instr = anyOf(dice, editableIn(module), (each) => isFit(each) && isWork(each));
  const choices = [...instr.op.attributes].filter(([, { syntax, words }]) => syntax === "ints" || words);
  const [name, { words }] = dice.oneOf(choices);
  const old = instr.anyAttrs[name];
  const rank = at(operandsOf(instr), 0).dims.length;
  const axes = Array.isArray(old) && dice.chance(0.5) ? old : range(Math.max(rank, instr.dims.length));
  const value = words ? dice.oneOf(words) : dice.shuffled(axes).slice(0, Array.isArray(old) ? old.length : 0);
  instr.parent.rebuild(instr, { attrs: { [name]: value } });
};

const otherLayout: Mutation = ({ entry }, dice) => {
  const instr = anyOf(dice, entry.instructions(), (each) => isSmallArray(each) && each.dims.length > 1);
  const minorToMajor = dice.shuffled(range(instr.dims.length));
  entry.rebuild(instr, { shape: arrayShape(instr.type, instr.dims, { minorToMajor }) });
};

/** One op rounds to another precision than its operands have. */
const mixedPrecision: Mutation = ({ entry }, dice, { smooth }) => {
  const instr = anyOf(dice, entry.instructions(), (each) => !smooth && isFloat(each.shape.type) && isWork(each));
  entry.rebuild(instr, { shape: withType(asArray(instr.shape), instr.type === "f32" ? "bf16" : "f32") });
};

const otherType: Mutation = (module, dice, { types = ANY_TYPES }) =>
  retyped(module, dice.oneOf(typesIn(module)), dice.oneOf(types));

const otherSize: Mutation = (module, dice) => resized(module, dice.oneOf(sizesIn(module)), dice.between(0, 7));

function addResults(entry: Computation, values: readonly Instruction[]): void {
  entry.setRoot(entry.emit("tuple", [...values, entry.root]));
}

/** A value that had one user gets another. */
const shared: Mutation = ({ entry }, dice) =>
  addResults(entry, [anyOf(dice, entry.instructions(), (instr) => isWork(instr) && isArray(instr.shape))]);

const sharded: Mutation = ({ entry }, dice) =>
  entry.annotate(anyOf(dice, entry.instructions(), isSmallArray), { sharding: REPLICATED });

const controlEdge: Mutation = ({ entry }, dice, { effects = true }) => {
  const earlier = anyOf(dice, entry.instructions(), () => effects);
  const later = anyOf(dice, entry.instructions(), isWork);
  if (!dependsOn(earlier, later)) entry.order(earlier, later);
};

/** Two outfeeds that only the control edges of one instruction keep in order. Without those the second runs first. */
const betweenEffects: Mutation = ({ entry }, dice, { effects = true }) => {
  const instr = anyOf(dice, entry.instructions(), (each) => effects && !entry.hasSideEffect && isWork(each));
  const b = builderOf(entry);
  const outfeed = (value: number): Instruction =>
    b("outfeed", [b.scalar("s32", value), b("after-all", [])], { outfeed_shape: arrayShape("s32") });
  const second = outfeed(2);
  const first = outfeed(1);
  entry.order(first, instr);
  entry.order(instr, second);
  addResults(entry, [second, first]);
};

const MUTATIONS = [
  otherConstant,
  otherConstant,
  nearConstant,
  nearConstant,
  madeKnown,
  madeUnknown,
  otherOperand,
  swappedOperands,
  otherOpcode,
  otherAttribute,
  otherAttribute,
  otherLayout,
  mixedPrecision,
  otherType,
  otherType,
  otherSize,
  otherSize,
  shared,
  sharded,
  controlEdge,
  betweenEffects,
  betweenEffects,
];

const TRIES = 16;

export function mutated(dice: Dice, module: Module, options: MutationOptions): Module {
  for (const _ of range(TRIES)) {
    const result = resultOrFault(() => {
      const copy = cloneModule(module);
      const { version } = copy;
      const edited = dice.oneOf(MUTATIONS)(copy, dice, options) ?? copy;
      if (edited.version === version) return undefined;
      edited.setHeader({ entryLayout: edited.entry.signature, aliases: [], donors: [], otherFields: new Map() });
      edited.removeUnreachable();
      verifyModule(edited);
      return edited;
    });
    if (result && !(result instanceof HloError)) return result;
  }
  return cloneModule(module);
}

/** A valid copy with one small change: to a constant, an operand, an opcode, a type, a size, a layout or an edge. */
export const mutatedModule = (seed: number, module: Module, options: MutationOptions = {}): Module =>
  mutated(new Dice(seed), module, options);
