// Reductions whose result is at hand without them.
import {
  anyOp,
  at,
  combinerOf,
  groupMode,
  op,
  rule,
  sameList,
  uniformValue,
  type Computation,
  type Instruction,
  type Rule,
} from "../../../toolkit/index.js";
import { combinersAt } from "./combiners.js";
import { isPlain, ofFloats, ofIntegers, type Topic } from "./match.js";
import { canCount } from "./reductions.js";
import { isConstant, resized, sameValue } from "./uniform.js";

/** Every device holds the same constant, so groups of one size that the instruction spells out sum to a multiple. */
const sumOfConstant = (domain: string, holds: (instr: Instruction) => boolean): Rule =>
  rule(
    `${domain}-sum-constant-over-devices`,
    op(["all-reduce", "reduce-scatter"], anyOp("constant", "broadcast").as("x")).where(holds),
    ({ root, x }, b) => {
      const { replica_groups, to_apply } = root.attrs;
      if (uniformValue(x) === undefined || combinerOf(to_apply) !== "add" || to_apply.root.type !== x.type)
        return false;
      const [size, ...others] = new Set(replica_groups.groups.map(({ length }) => length));
      if (size === undefined || others.length > 0 || groupMode(root.attrs) === "cross-replica-and-partition")
        return false;
      return canCount(root, size) && b.mul(resized(b, x, root.dims), b.splat(root.shape, size));
    },
  );

/** How `jnp.argmax` and `jnp.argmin` choose a value: the first if it wins or is NaN. */
const CHOICE = op(
  "select",
  op("or", op("compare", "a", "b").as("wins"), op("compare", "a", "a").as("isNaN")),
  "a",
  "b",
);

/** The op by which a reducer of pairs makes its first result, if that is such a choice. */
function extremumOf({ root, parameters }: Computation): "maximum" | "minimum" | undefined {
  const choice = root.opcode === "tuple" && parameters.length === 4 && CHOICE.capturesOf(at(root.operands, 0), isPlain);
  if (!choice || choice.a !== parameters[0] || choice.b !== parameters[2]) return undefined;
  const { wins, isNaN } = choice;
  if (isNaN.attrs.direction !== "NE" || [wins, isNaN].some(({ attrs }) => attrs.type === "TOTALORDER"))
    return undefined;
  if (wins.attrs.direction === "GT") return "maximum";
  return wins.attrs.direction === "LT" ? "minimum" : undefined;
}

/** Bounds the search among the users of an array. */
const MOST_USERS = 16;

/** Whether `other` finds the extremum that `reduce` does, with its index. Its operands cannot depend on `reduce`. */
function findsItToo(other: Instruction, reduce: Instruction<"reduce">): boolean {
  if (other.opcode !== "reduce" || other.operands.length !== 4 || !isPlain(other)) return false;
  const [values, positions, first, firstPosition] = other.operands;
  if (values !== reduce.operands[0] || positions?.opcode !== "iota") return false;
  if (!first || !sameValue(first, at(reduce.operands, 1)) || !firstPosition || !isConstant(firstPosition)) return false;
  const { dimensions, to_apply } = other.attrs;
  if (!sameList(dimensions, reduce.attrs.dimensions) || to_apply.parameters[0]?.type !== reduce.type) return false;
  const extremum = extremumOf(to_apply);
  return extremum !== undefined && extremum === combinersAt(reduce)?.[0];
}

function argExtremumBeside(reduce: Instruction<"reduce">): Instruction | undefined {
  const users: Instruction[] = [];
  at(reduce.operands, 0).someUser((user) => users.push(user) === MOST_USERS);
  return users.find((user) => findsItToo(user, reduce));
}

const inexact = [
  sumOfConstant("float", ofFloats),
  // They may differ in the sign of a zero.
  rule(
    "extremum-beside-its-index",
    op("reduce", "x", "init").where((root) => ofFloats(root) && argExtremumBeside(root) !== undefined),
    ({ root }, b) => {
      const pair = argExtremumBeside(root);
      return pair && b.getTupleElement(pair, 0);
    },
  ),
];

export const sharedResults: Topic = { exact: [sumOfConstant("integer", ofIntegers)], inexact };
