import { describe, expect, test } from "vitest";
import {
  anyOp,
  applyRules,
  arrayShape,
  Builder,
  evaluate,
  HloError,
  literalOf,
  parseModule,
  parseShape,
  printModule,
  printShape,
  rule,
  valuesOf,
  verifyModule,
} from "../../src/index.js";

/** Builds a module, sends it through text, and runs it. `array` makes constants. */
function run(body, args = []) {
  const b = new Builder();
  const array = (dims, values, type = "f32") => b.constant(literalOf(type, dims, values));
  const result = evaluate(parseModule(printModule(b.build(body(b, array)))), args);
  return [printShape(result.shape), valuesOf(result)];
}

describe("broadcast", () => {
  test.each([
    ["a scalar to a scalar", [], [42], [], "f32[]", [42]],
    ["a scalar to a matrix", [], [2.25], [2, 3], "f32[2,3]", Array(6).fill(2.25)],
    ["a scalar to no columns", [], [2.25], [2, 0], "f32[2,0]", []],
    ["a scalar to no rows", [], [2.25], [0, 2], "f32[0,2]", []],
    ["a vector to a matrix", [3], [1, 2, 3], [2], "f32[2,3]", [1, 2, 3, 1, 2, 3]],
    ["a vector to no rows", [3], [1, 2, 3], [0], "f32[0,3]", []],
    ["an empty vector", [0], [], [2], "f32[2,0]", []],
  ])("of %s", (_, dims, values, sizes, shape, expected) => {
    expect(run((b, array) => b.broadcast(array(dims, values), sizes))).toEqual([shape, expected]);
  });

  test("in dimensions stretches those of size 1, and may transpose", () => {
    expect(run((b, array) => b.broadcastInDim(array([2, 1], [1, 2]), [2, 2], [0, 1]))[1]).toEqual([1, 1, 2, 2]);
    expect(run((b, array) => b.broadcastInDim(array([2, 2], [1, 2, 3, 4]), [2, 2], [1, 0]))[1]).toEqual([1, 3, 2, 4]);
  });
});

describe("binary ops", () => {
  test.each([
    ["add", [4, 8], [4, 8]],
    ["sub", [-2, 2], [2, -2]],
    ["mul", [3, 15], [3, 15]],
    ["min", [1, 3], [1, 3]],
    ["max", [3, 5], [3, 5]],
    ["pow", [1, 125], [3, 243]],
    ["lt", [1, 0], [0, 1]],
  ])("%s takes a scalar on either side", (name, onRight, onLeft) => {
    expect(run((b, array) => b[name](array([2], [1, 5]), array([], [3])))[1]).toEqual(onRight);
    expect(run((b, array) => b[name](array([], [3]), array([2], [1, 5])))[1]).toEqual(onLeft);
    expect(run((b, array) => b[name](3, array([2], [1, 5])))[1]).toEqual(onLeft);
  });

  test("stretch dimensions of size 1 on either side, or both", () => {
    const matrix = (array) => array([2, 2], [1, 2, 3, 4]);
    expect(run((b, array) => b.sub(matrix(array), array([1, 2], [10, 20])))[1]).toEqual([-9, -18, -7, -16]);
    expect(run((b, array) => b.sub(array([2, 1], [10, 20]), matrix(array)))[1]).toEqual([9, 8, 17, 16]);
    expect(run((b, array) => b.add(array([2, 1], [1, 2]), array([1, 2], [10, 20])))[1]).toEqual([11, 21, 12, 22]);
    expect(run((b, array) => b.add(array([1, 2], [1, 2]), array([0, 1], [])))).toEqual(["f32[0,2]", []]);
  });

  test("place a lower-rank operand on either side", () => {
    const [matrix, vector] = [(array) => array([2, 2], [1, 2, 3, 4]), (array) => array([2], [10, 20])];
    expect(run((b, array) => b.sub(matrix(array), vector(array), [0]))[1]).toEqual([-9, -8, -17, -16]);
    expect(run((b, array) => b.sub(vector(array), matrix(array), [1]))[1]).toEqual([9, 18, 7, 16]);
  });

  test("combine placing and stretching", () => {
    expect(run((b, array) => b.add(array([1, 2], [1, 2]), array([2, 3, 1], [10, 20, 30, 40, 50, 60]), [1, 2]))).toEqual(
      ["f32[2,3,2]", [11, 12, 21, 22, 31, 32, 41, 42, 51, 52, 61, 62]],
    );
  });

  test("and broadcasts preds", () => {
    const both = (b, array) => b.and(array([2, 1], [0, 1], "pred"), array([2, 2, 1], [0, 1, 1, 0], "pred"), [1, 2]);
    expect(run(both)).toEqual(["pred[2,2,1]", [0, 1, 0, 0]]);
    expect(run((b, array) => b.and(true, array([2], [0, 1], "pred")))[1]).toEqual([0, 1]);
  });

  test("become explicit ops", () => {
    const b = new Builder();
    const { entry } = b.build(b.add(b.parameter("f32", [1, 2]), b.parameter("f32", [2, 3, 1]), [1, 2]));
    expect(entry.root.operands.map((x) => [x.opcode, x.attrs.dimensions, x.operands[0].opcode])).toEqual([
      ["broadcast", [2], "reshape"],
      ["broadcast", [0, 1], "reshape"],
    ]);
  });

  test("keep dynamic dimensions", () => {
    const b = new Builder();
    expect(printShape(b.add(1, b.parameterOf(parseShape("f32[<=4,2]"))).shape)).toBe("f32[<=4,2]");
  });

  test.each([
    [[2, 2], [2, 3, 1], [1, 2], "broadcast dimension 0 mismatch: 2 != 3; f32[2,2] and f32[2,3,1]"],
    [[1, 2], [2, 3], undefined, "binary op add with incompatible shapes: f32[1,2] and f32[2,3]"],
    [[3], [2, 3], undefined, "f32[3] and f32[2,3]; their ranks differ, so give broadcastDimensions"],
    [[3], [2, 3], [2], "broadcast dimensions [2] must be"],
    [[2, 2], [2, 2, 2], [2, 1], "broadcast dimensions [2, 1] must be"],
    [[2, 2], [2, 2, 2], [1], "broadcast dimensions [1] must be"],
  ])("refuse %j and %j with %j", (lhs, rhs, dimensions, message) => {
    const b = new Builder();
    const add = () => b.add(b.parameter("f32", lhs), b.parameter("f32", rhs), dimensions);
    expect(add).toThrow(HloError);
    expect(add).toThrow(message);
  });
});

test("select takes a scalar predicate or scalar branches", () => {
  const mask = (array) => array([2], [1, 0], "pred");
  expect(run((b, array) => b.select(b.scalar("pred", false), array([2], [1, 2]), array([2], [3, 4])))[1]).toEqual([
    3, 4,
  ]);
  expect(run((b, array) => b.select(mask(array), array([], [7]), array([2], [3, 4])))[1]).toEqual([7, 4]);
  expect(run((b, array) => b.select(mask(array), array([], [7]), 9))[1]).toEqual([7, 9]);
});

test("clamp takes scalar bounds", () => {
  expect(run((b, array) => b.clamp(0, array([3], [-1, 2, 9]), array([], [5])))[1]).toEqual([0, 2, 5]);
  expect(run((b, array) => b.clamp(array([3], [1, 3, 1]), array([3], [-1, 2, 9]), 5))[1]).toEqual([1, 3, 5]);
});

test.each([[[1, 0]], [[0, 1]]])("a parameter of layout %j gives the same results", (minorToMajor) => {
  const b = new Builder("layouts");
  const x = b.parameter("f32", [2, 3], { name: "x", minorToMajor });
  const module = b.build(b.add(x, b.parameter("f32", [2, 1], { minorToMajor })));
  const args = [literalOf("f32", [2, 3], [1, 2, 3, 4, 5, 6]), literalOf("f32", [2, 1], [10, 20])];
  expect(printModule(module)).toContain(`%x = f32[2,3]{${minorToMajor.join()}} parameter(0)`);
  expect(valuesOf(evaluate(module, args))).toEqual([11, 12, 13, 24, 25, 26]);
});

test.each([
  ["iota and reshape", (b) => b.reshape(b.iota("s32", [2, 2], 1), [4]), "s32[4]", [0, 1, 0, 1]],
  ["transpose", (b, m) => b.transpose(m, [1, 0]), "f32[3,2]", [1, 4, 2, 5, 3, 6]],
  ["reverse", (b, m) => b.reverse(m, [0]), "f32[2,3]", [4, 5, 6, 1, 2, 3]],
  ["slice", (b, m) => b.slice(m, [1, 0], [2, 3], [1, 2]), "f32[1,2]", [4, 6]],
  ["sliceInDim", (b, m) => b.sliceInDim(m, 1, 2, 1), "f32[2,1]", [2, 5]],
  ["dynamicSlice", (b, m) => b.dynamicSlice(m, [b.scalar("u8", 9), 1], [1, 2]), "f32[1,2]", [5, 6]],
  [
    "dynamicUpdateSlice",
    (b, m) => b.dynamicUpdateSlice(m, b.iota("f32", [2, 1]), [0, 2]),
    "f32[2,3]",
    [1, 2, 0, 4, 5, 1],
  ],
  ["concatenate", (b, m) => b.concatenate([m, b.iota("f32", [2, 1])], 1), "f32[2,4]", [1, 2, 3, 0, 4, 5, 6, 1]],
  ["pad", (b, m) => b.pad(m, 9, [{ high: -1 }, { low: 1, interior: 1 }]), "f32[1,6]", [9, 1, 9, 2, 9, 3]],
  ["bitcastConvert", (b) => b.bitcastConvert(b.scalar("f32", 1), "u16"), "u16[2]", [0, 0x3f80]],
  ["convert", (b, m) => b.convert(b.div(m, 2), "s64"), "s64[2,3]", [0n, 1n, 1n, 2n, 2n, 3n]],
  ["dot", (b, m) => b.dot(m, b.iota("f32", [3])), "f32[2]", [8, 17]],
  ["reduce", (b, m) => b.reduce(m, 0, [1], (c, x, y) => c.add(x, y)), "f32[2]", [6, 15]],
  [
    "reduceWindow",
    (b, m) => b.reduceWindow(m, 0, [{}, { size: 2 }], (c, x, y) => c.max(x, y)),
    "f32[2,2]",
    [2, 3, 5, 6],
  ],
  ["map", (b, m) => b.map([m], (c, x) => c.gt(x, 3)), "pred[2,3]", [0, 0, 0, 1, 1, 1]],
  ["sort", (b, m) => b.sort([m], 1, (c, x, y) => c.gt(x, y)), "f32[2,3]", [3, 2, 1, 6, 5, 4]],
  ["call", (b, m) => b.call([m], (c, x) => c.neg(x)), "f32[2,3]", [-1, -2, -3, -4, -5, -6]],
  ["tuple", (b, m) => b.getTupleElement(b.tuple([m, b.scalar("s8", -3)]), 1), "s8[]", [-3]],
  ["emit", (b, m) => b.getTupleElement(b.emit("topk", [m], { k: 1 }), 1), "s32[2,1]", [2, 2]],
])("%s infers its shape", (_, body, shape, values) => {
  expect(run((b, array) => body(b, array([2, 3], [1, 2, 3, 4, 5, 6])))).toEqual([shape, values]);
});

test("builds loops and branches, and shares a computation", () => {
  const collatz = (b) => {
    const half = b.computation("half", [arrayShape("s32")], (c, n) => c.div(n, 2));
    const step = (c, n) =>
      c.conditional(c.eq(c.rem(n, 2), 0), [
        [n, half],
        [n, (d, odd) => d.call([d.add(d.mul(odd, 3), 1)], half)],
      ]);
    return b.while(b.parameter("s32"), (c, n) => c.gt(n, 5), step);
  };
  expect(run(collatz, [literalOf("s32", [], [7])])).toEqual(["s32[]", [5]]);
});

test("works inside a rule", () => {
  const module = parseModule("ENTRY e { x = f32[2] parameter(0) ROOT t = f32[2] tanh(x) }");
  const viaLogistic = rule("tanh-via-logistic", anyOp("tanh"), ({ root }) => {
    const { sub, mul, logistic } = new Builder(root.parent);
    return sub(mul(2, logistic(mul(2, root.operands[0]))), 1);
  });
  applyRules(module.entry, [viaLogistic]);
  verifyModule(module);
  expect(module.entry.root.opcode).toBe("subtract");
  expect(valuesOf(evaluate(module, [literalOf("f32", [2], [0, 1])]))[1]).toBeCloseTo(Math.tanh(1), 6);
});

test.each([
  [(b) => b.add(b.parameter("f32"), b.parameter("s32")), "different element types: f32[] and s32[]"],
  [(b) => b.add(1, 2), "add cannot tell the type of 1 and 2"],
  [(b) => b.mul(b.parameter("s32"), 0.5), "0.5 is not a value of s32"],
  [(b) => b.add(b.parameter("u8"), 256), "256 is not a value of u8"],
  [(b) => b.parameter("f32", [2, -1]), "the sizes [2, -1] must be whole numbers"],
  [(b) => b.parameter("float", [2]), 'unknown element type "float"'],
  [(b) => b.scalar("f23", 1), 'unknown element type "f23"'],
  [(b) => b.parameter("f32", [2, 3], { minorToMajor: [0] }), "{0} is not a layout of f32[2,3]"],
  [
    (b) => b.select(b.parameter("pred", [2]), b.parameter("f32", [3]), 0),
    "select with incompatible shapes: pred[2], f32[3]",
  ],
  [(b) => b.sliceInDim(b.parameter("f32", [2]), 0, 1, 1), "out of range for rank 1"],
  [(b) => b.reshape(b.parameter("f32", [2]), [3]), "f32[2] and f32[3] differ"],
  [(b) => b.call([], (c) => c.neg(b.parameter("f32"))), "is not an instruction of callee"],
])("names the fault in %s", (body, message) => {
  expect(() => body(new Builder())).toThrow(message);
});
