// Passes with one fault each. `make(true)` has it, and `make(false)` is the same pass mended.
import { anyOp, applyRules, definePass, op, rule, uniformValue } from "../../src/index.js";
import { at, builderOf, editComputations, integerRange, isInteger, pick } from "../../src/toolkit/index.js";

const withRule = (each, exact = true) => {
  const rules = [each];
  return definePass({ name: "planted", summary: "", exact, rules, run: (module) => applyRules(module, rules) });
};

const byHand = (edit) =>
  definePass({
    name: "planted",
    summary: "",
    run: (module) =>
      editComputations(module, (graph) =>
        graph.instructions().forEach((instr) => graph.has(instr) && edit(graph, instr)),
      ),
  });

const isPlainInteger = ({ shape }) => isInteger(shape.type);
const FILLED = anyOp("constant", "broadcast").where((instr) => uniformValue(instr) !== undefined);

export const PLANTED = {
  "a dropped guard on the type": (isWrong) =>
    withRule(
      rule("r", op("subtract", "x", "x"), ({ root }, b) => (isWrong || isPlainInteger(root)) && b.splat(root.shape, 0)),
    ),

  "a dropped guard on a stride": (isWrong) =>
    withRule(
      rule("r", op("slice", anyOp("iota").as("iota")), ({ root, iota }, b) => {
        const axis = iota.attrs.iota_dimension;
        const { start, stride } = at(root.attrs.slice, axis);
        return start === 0 && (isWrong || stride === 1) && b.iota(root.type, root.dims, axis);
      }),
    ),

  "swapped operands": (isWrong) =>
    withRule(
      rule("r", op("select", op("not", "p"), "x", "y"), ({ p, x, y }, b) =>
        b("select", isWrong ? [p, x, y] : [p, y, x]),
      ),
    ),

  "swapped operands in an inexact rule": (isWrong) =>
    withRule(
      rule("r", op("divide", op("exponential", "x"), op("exponential", "y")), ({ root, x, y }, b) => {
        return root.type === "f32" && b.exp(isWrong ? b.sub(y, x) : b.sub(x, y));
      }),
      false,
    ),

  "a bound that is off by one": (isWrong) =>
    withRule(
      rule("r", op("compare", "x", FILLED.as("c")), ({ root, x, c }, b) => {
        if (root.attrs.direction !== "LE" || !isPlainInteger(x)) return false;
        const bound = BigInt(uniformValue(c));
        const [, max] = integerRange(x.type);
        return bound < max + (isWrong ? 1n : 0n) && b.lt(x, b.splat(x.shape, bound + 1n));
      }),
    ),

  "one wrong value of a byte": (isWrong) =>
    withRule(
      rule("r", op("negate", op("negate", "x")), ({ x }, b) => {
        if (x.type !== "s8" || x.dims.length > 0) return false;
        return isWrong ? b.select(b.eq(b.mul(x, 3), 51), b.scalar("s8", 18), x) : x;
      }),
    ),

  "a dimension that matters only where sizes differ": (isWrong) =>
    withRule(
      rule("r", op("get-dimension-size", op("transpose", "x").as("inner")), ({ root, inner, x }, b) => {
        const [axis] = isWrong ? root.attrs.dimensions : pick(inner.attrs.dimensions, root.attrs.dimensions);
        return !x.shape.dynamic && b.scalar("s32", at(x.dims, axis));
      }),
    ),

  "permutations composed the wrong way round": (isWrong) =>
    withRule(
      rule("r", op("transpose", op("transpose", "x").as("inner")), ({ root, inner, x }, b) => {
        const pair = [inner.attrs.dimensions, root.attrs.dimensions];
        return b.transpose(x, pick(...(isWrong ? pair.reverse() : pair)));
      }),
    ),

  "a lost control edge": (isWrong) =>
    byHand((graph, instr) => {
      if (instr.opcode !== "opt-barrier") return;
      graph.replaceUses(instr, instr.operands[0]);
      if (isWrong) for (const earlier of instr.controlPredecessors) graph.unorder(earlier, instr);
      graph.remove(instr);
    }),

  "a reversal by hand that forgets a dimension": (isWrong) =>
    byHand((graph, instr) => {
      if (instr.opcode !== "reverse" || instr.attrs.dimensions.length < 2 || instr.hasControlEdges) return;
      const axes = instr.attrs.dimensions.slice(0, isWrong ? 2 : undefined);
      graph.replace(instr, () => axes.reduce((x, axis) => builderOf(graph).reverse(x, [axis]), instr.operands[0]));
    }),

  "a crash on a scalar": (isWrong) =>
    withRule(
      rule("r", op("reshape", op("reshape", "x")), ({ root, x }, b) => {
        if (isWrong) x.dims.at(0).toFixed();
        return b.reshape(x, root.dims);
      }),
    ),
};
