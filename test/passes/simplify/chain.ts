// Short chains of ops on tiny arrays and telling constants: the inputs on which rules fire, or only just must not.
import { Computation } from "../../../src/ir/computation.js";
import { builderOf } from "../../../src/builder/builder.js";
import { buildComputation } from "../../support/modules.js";
import { HloError } from "../../../src/ir/error.js";
import { omit, pick, product, range } from "../../../src/ir/lists.js";
import { literalOf } from "../../../src/ir/literal.js";
import { Module } from "../../../src/ir/module.js";
import { arrayShape } from "../../../src/ir/shape.js";

const TYPES = ["s32", "s8", "u8", "s64", "f32", "f32", "bf16", "f16", "pred"];
const BINARY = [
  "add",
  "subtract",
  "multiply",
  "divide",
  "remainder",
  "minimum",
  "maximum",
  "and",
  "or",
  "xor",
  "power",
];
const UNARY = ["negate", "abs", "not", "floor", "ceil", "sqrt", "copy"];

export function randomChain(seed, types = TYPES) {
  let state = seed + 1;
  const below = (n) => ((state = (Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + 0x6d2b79f5) | 0) >>> 8) % n;
  const oneOf = (items) => items[below(items.length)];
  const shuffled = (items) =>
    items
      .map((item) => [below(1000), item])
      .sort(([a], [b]) => a - b)
      .map(([, item]) => item);
  const someOf = (items) => items.filter(() => below(2));

  const graph = new Computation("main");
  const emit = builderOf(graph);
  const values = [];
  const number = (type) =>
    oneOf(/^b?f/.test(type) ? [0, 0, -0, 1, 1, -1, 2, 0.5, Infinity, -Infinity] : [0, 0, 1, 1, -1, 2, 3, 127, -128]);
  const parameter = (type, dims) => emit("parameter", [], { number: graph.parameters.length }, arrayShape(type, dims));
  const iota = (type, dims) => emit("iota", [], { iota_dimension: below(dims.length) }, arrayShape(type, dims));
  const table = (type, dims) =>
    emit.constant(
      literalOf(
        type,
        dims,
        range(product(dims)).map(() => number(type)),
      ),
    );
  function like(type, dims) {
    const known = values.filter((value) => value.type === type && `${value.dims}` === `${dims}`);
    const kind = below(10);
    if (kind < 4 && known.length > 0) return oneOf(known);
    const fresh =
      kind < 7
        ? emit.splat(arrayShape(type, dims), number(type))
        : kind < 9
          ? parameter(type, dims)
          : below(2) && dims.length > 0 && type !== "pred"
            ? iota(type, dims)
            : table(type, dims);
    values.push(fresh);
    return fresh;
  }
  const starts = (x) => x.dims.map(() => like("s32", []));
  const sizesWithin = (x) => x.dims.map((size) => (below(2) ? size : 1 + below(size || 1)));
  function reducer(type) {
    const opcode = oneOf(["add", "add", "maximum", "minimum", "multiply", "or", "and", "subtract"]);
    return buildComputation(opcode, [arrayShape(type), arrayShape(type)], (inner, [a, b]) => inner(opcode, [a, b]));
  }
  function regrouped(dims) {
    const sizes = dims
      .filter((size) => size !== 1 || below(2))
      .flatMap((size) => (size > 2 && size % 2 === 0 && below(2) ? [2, size / 2] : size));
    if (sizes.length > 1 && below(2)) {
      const d = below(sizes.length - 1);
      sizes.splice(d, 2, sizes[d] * sizes[d + 1]);
    }
    return below(2) ? sizes.toSpliced(below(sizes.length + 1), 0, 1) : sizes;
  }
  const windowOver = (dims) =>
    dims.map(() => ({
      size: 1 + below(2),
      stride: oneOf([1, 1, 2]),
      padLow: oneOf([0, 0, 0, 1, -1]),
      padHigh: oneOf([0, 0, 0, 1]),
      baseDilation: oneOf([1, 1, 1, 2]),
      windowDilation: 1,
      reversed: false,
    }));

  const steps = [
    (x) => emit(oneOf(BINARY), shuffled([x, like(x.type, x.dims)])),
    (x) => emit(oneOf(UNARY), [x]),
    (x) => emit.convert(x, oneOf(types)),
    (x) =>
      emit("compare", shuffled([x, like(x.type, x.dims)]), { direction: oneOf(["EQ", "NE", "LT", "LE", "GT", "GE"]) }),
    (x) => {
      const type = x.type === "pred" ? oneOf(types) : x.type;
      const choices = [type === x.type ? x : like(type, x.dims), like(type, x.dims)];
      return emit("select", [x.type === "pred" ? x : like("pred", oneOf([x.dims, []])), ...shuffled(choices)]);
    },
    (x) => emit("clamp", [like(x.type, oneOf([x.dims, []])), x, like(x.type, x.dims)]),
    (x) => emit("reshape", [x], {}, arrayShape(x.type, regrouped(x.dims))),
    (x) => emit("transpose", [x], { dimensions: shuffled(range(x.dims.length)) }),
    (x) => emit("reverse", [x], { dimensions: someOf(range(x.dims.length)) }),
    (x) => {
      const d = below(x.dims.length + 1);
      return emit.broadcastInDim(x, x.dims.toSpliced(d, 0, 1 + below(3)), omit(range(x.dims.length + 1), [d]));
    },
    (x) => {
      const slice = x.dims.map((size) => {
        const start = below(2) ? 0 : below(size || 1);
        return { start, limit: below(2) ? size : start + 1 + below(size - start || 1), stride: oneOf([1, 1, 1, 2, 3]) };
      });
      return emit("slice", [x], { slice });
    },
    (x) =>
      emit("pad", [x, like(x.type, [])], {
        padding: x.dims.map(() => ({
          low: oneOf([0, 0, 1, 2, -1]),
          high: oneOf([0, 0, 1, -1]),
          interior: oneOf([0, 0, 0, 1]),
        })),
      }),
    (x) => {
      const axis = below(x.dims.length || 1);
      const parts = range(1 + below(2)).map(() =>
        like(
          x.type,
          x.dims.map((size, d) => (d === axis && below(2) ? below(3) : size)),
        ),
      );
      return emit("concatenate", shuffled([x, ...parts]), { dimensions: [axis] });
    },
    (x) => emit("dynamic-slice", [x, ...starts(x)], { dynamic_slice_sizes: sizesWithin(x) }),
    (x) => emit("dynamic-update-slice", [x, like(x.type, sizesWithin(x)), ...starts(x)]),
    (x) =>
      emit("dynamic-update-slice", [
        like(
          x.type,
          x.dims.map((size) => size + below(2)),
        ),
        x,
        ...starts(x),
      ]),
    (x) =>
      emit("reduce", [x, like(x.type, [])], { dimensions: someOf(range(x.dims.length)), to_apply: reducer(x.type) }),
    (x) => emit("reduce-window", [x, like(x.type, [])], { window: windowOver(x.dims), to_apply: reducer(x.type) }),
    (x) => {
      const roles = shuffled(range(x.dims.length));
      const [batch, contracting] = [roles.splice(0, below(3)), roles.splice(0, below(3))];
      const other = like(x.type, [...pick(x.dims, [...batch, ...contracting]), ...range(below(2)).map(() => 2)]);
      return emit("dot", [x, other], {
        lhs_batch_dims: batch,
        lhs_contracting_dims: contracting,
        rhs_batch_dims: range(batch.length),
        rhs_contracting_dims: range(batch.length, batch.length + contracting.length),
      });
    },
    (x) => {
      const sizes = sizesWithin(x);
      const map = shuffled(someOf(range(x.dims.length)));
      return emit("gather", [x, like("s32", [map.length])], {
        offset_dims: range(sizes.length),
        collapsed_slice_dims: [],
        start_index_map: map,
        index_vector_dim: 0,
        slice_sizes: sizes,
      });
    },
    (x) => {
      const laidOut = (dims) => arrayShape(x.type, dims, { minorToMajor: shuffled(range(dims.length)) });
      return emit("bitcast", [emit("copy", [x], {}, laidOut(x.dims))], {}, laidOut(regrouped(shuffled(x.dims))));
    },
  ];

  // A few kinds of step, so that each meets itself and each other often.
  const chosen = range(2 + below(3)).map(() => oneOf(steps));
  let last = like(
    oneOf(types),
    range(below(4)).map(() => 1 + below(4)),
  );
  const results = [];
  for (let i = 0; i < 10; i++) {
    try {
      const next = oneOf(chosen)(last);
      if (product(next.dims) <= 300 && next.dims.length <= 5) values.push((last = next));
      if (below(8) === 0) results.push(last);
    } catch (error) {
      // The dice chose operands that the op does not take.
      if (!(error instanceof HloError)) throw error;
    }
  }
  graph.setRoot(emit("tuple", [...results, last]));
  graph.prune(graph.instructions());
  return new Module("chain", graph);
}
