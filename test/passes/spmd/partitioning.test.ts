// Which collectives each kind of op needs. Every case is also run, and compared with one device.
import { describe, expect, test } from "vitest";
import { checkPasses, definePass, parseModule, printModule, runPasses } from "../../../src/index.js";
import { allInstructions } from "../../../src/ir/module.js";
import { example } from "../../support/modules.js";

const SHARDINGS = {
  ALL: "{replicated}",
  VECTOR: "{devices=[4]<=[4]}",
  ROWS: "{devices=[4,1]<=[4]}",
  COLUMNS: "{devices=[1,4]<=[4]}",
  GRID: "{devices=[2,2]<=[4]}",
  TURNED: "{devices=[2,2]<=[2,2]T(1,0)}",
  TERMS: "{unreduced}",
  LINE: "{devices=[1,4,1]<=[4]}",
};
const REDUCERS = `
add { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = f32[] add(a, b) }
max { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = f32[] maximum(a, b) }
marked {
  a = f32[] parameter(0) b = f32[] parameter(1) c = f32[] add(a, b)
  ROOT d = f32[] custom-call(c), custom_call_target="Sharding", sharding={replicated}
}
ge { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = pred[] compare(a, b), direction=GE }`;

/** `@ROWS` after an instruction stands for that sharding. */
const moduleOf = (body) =>
  parseModule(
    `${REDUCERS}\nENTRY main {\n${body.replace(/ @(\w+)/g, (_, name) => `, sharding=${SHARDINGS[name]}`)}\n}`,
  );

const exchangesOf = (module) =>
  allInstructions(module).flatMap(({ attrs, opcode }) => (attrs.channel_id === undefined ? [] : opcode));

function collectivesAfterPartitioning(module) {
  expect(checkPasses(module, "spmd-partitioning")).toMatchObject([{ status: "passed" }]);
  return exchangesOf(module);
}

const copying = (from, to, dims = "8,8") =>
  `x = f32[${dims}] parameter(0) @${from}\n y = f32[${dims}] negate(x) @${to}`;
const product = (
  left,
  right,
  result,
  k = 64,
) => `x = f32[8,${k}] parameter(0) @${left}\n w = f32[${k},8] parameter(1) @${right}
  y = f32[8,8] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0} @${result}`;
const [GATHER, PERMUTE, SUM] = ["all-gather", "collective-permute", "all-reduce"];

test.each([
  ["a slice of what a device has", copying("ALL", "ROWS"), []],
  ["shards that are wanted whole", copying("ROWS", "ALL"), [GATHER]],
  ["another dimension", copying("ROWS", "COLUMNS"), ["all-to-all"]],
  ["other devices", copying("GRID", "TURNED"), [PERMUTE]],
  ["uneven shards", copying("ROWS", "COLUMNS", "7,5"), ["all-to-all"]],
  [
    "reshapes that differ only in a dimension of size 1",
    `x = f32[1] parameter(0) @ALL\n s = f32[] reshape(x)\n t = f32[1] reshape(s)\n u = f32[] reshape(t)
     wide = f32[1,8] broadcast(t), dimensions={0} @COLUMNS\n more = f32[1,8] broadcast(u), dimensions={}
     y = f32[1,8] add(wide, more)`,
    [],
  ],
  ["a product by rows", product("ROWS", "ALL", "ROWS"), []],
  ["partial sums", product("COLUMNS", "ROWS", "ALL"), [SUM]],
  ["partial sums of uneven shards", product("COLUMNS", "ROWS", "ALL", 61), [SUM]],
  ["partial sums that are wanted split", product("COLUMNS", "ROWS", "ROWS"), ["reduce-scatter"]],
  [
    "a sum whose initial value counts once",
    `x = f32[7] parameter(0) @VECTOR\n c = f32[] constant(5)\n y = f32[] reduce(x, c), dimensions={0}, to_apply=add`,
    [SUM],
  ],
  [
    "a sum whose reducer has a constraint in it",
    `x = f32[8] parameter(0) @VECTOR\n c = f32[] constant(0)\n y = f32[] reduce(x, c), dimensions={0}, to_apply=marked`,
    [SUM],
  ],
  [
    "partial sums that are stated to stay so",
    `${product("COLUMNS", "ROWS", "TERMS")}\n t = f32[8,8] transpose(y), dimensions={1,0} @TERMS
     z = f32[8,8] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0} @TERMS
     s = f32[8,8] add(t, z) @TERMS\n e = f32[8,8] tanh(s) @ALL`,
    [SUM],
  ],
  [
    "a window",
    `x = f32[64] parameter(0) @VECTOR\n c = f32[] constant(-inf)
     y = f32[64] reduce-window(x, c), window={size=3 pad=1_1}, to_apply=max @VECTOR`,
    [PERMUTE, PERMUTE],
  ],
  [
    "a convolution with a stride",
    `x = f32[1,64,2] parameter(0) @LINE\n k = f32[3,2,2] parameter(1) @ALL
     y = f32[1,32,2] convolution(x, k), window={size=3 stride=2 pad=0_1}, dim_labels=b0f_0io->b0f @LINE`,
    [PERMUTE],
  ],
  [
    "the gradient of a kernel",
    `x = f32[2,64,2] parameter(0) @LINE\n g = f32[2,32,2] parameter(1) @LINE
     y = f32[3,2,2] convolution(x, g), window={size=32 pad=0_1 rhs_dilate=2}, dim_labels=f0b_i0o->0bf @ALL`,
    [PERMUTE, SUM],
  ],
  [
    "the gradient of pooling",
    `x = f32[16] parameter(0) @VECTOR\n g = f32[8] parameter(1) @VECTOR\n c = f32[] constant(0)
     y = f32[16] select-and-scatter(x, g, c), window={size=2 stride=2}, select=ge, scatter=add @VECTOR`,
    [],
  ],
  [
    "rows of a split table",
    `x = f32[64,8] parameter(0) @ROWS\n i = s32[5] constant({70, -3, 15, 16, 40})
     y = f32[5,8] gather(x, i), offset_dims={1}, collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1, slice_sizes={1,8} @ALL`,
    [SUM],
  ],
  [
    "updates of a split table",
    `x = f32[62,8] parameter(0) @ROWS\n i = s32[5] constant({62, -3, 15, 16, 16})\n u = f32[5,8] parameter(1) @ALL
     y = f32[62,8] scatter(x, i, u), update_window_dims={1}, inserted_window_dims={0}, scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=add @ROWS`,
    [],
  ],
  [
    "an update of several rows of a split table",
    `x = f32[62] parameter(0) @VECTOR\n u = f32[5] parameter(1) @ALL\n i = s32[] constant(14)
     y = f32[62] dynamic-update-slice(x, u, i) @VECTOR`,
    [],
  ],
  [
    "a roll",
    `x = f32[64] parameter(0) @VECTOR\n a = f32[3] slice(x), slice={[61:64]}\n b = f32[61] slice(x), slice={[0:61]}
     y = f32[64] concatenate(a, b), dimensions={0} @VECTOR`,
    [PERMUTE, PERMUTE],
  ],
  [
    "a replicated array in front of a split one",
    `a = f32[2] parameter(0) @ALL\n b = f32[62] parameter(1) @VECTOR\n y = f32[64] concatenate(a, b), dimensions={0} @VECTOR`,
    [PERMUTE],
  ],
  [
    "a sort along a split dimension, with another to spare",
    `x = f32[8,8] parameter(0) @ROWS\n y = f32[8,8] sort(x), dimensions={0}, to_apply=ge @ROWS`,
    ["all-to-all", "all-to-all"],
  ],
  [
    "a batch of decompositions",
    `x = f32[7,4,4]{1,2,0} parameter(0), sharding={devices=[4,1,1]<=[4]}
     y = (f32[7,4,4]{1,2,0}, s32[7,4], s32[7]) custom-call(x), custom_call_target="lapack_sgetrf_ffi", operand_layout_constraints={f32[7,4,4]{1,2,0}}, api_version=API_VERSION_TYPED_FFI, frontend_attributes={num_batch_dims="1"}`,
    [],
  ],
  [
    "a variadic collective among replicas",
    `a = f32[8] parameter(0) @VECTOR\n b = f32[8,8] parameter(1) @ROWS
     y = (f32[8], f32[8,8]) all-reduce(a, b), replica_groups={}, to_apply=add`,
    [],
  ],
  [
    "what comes cheaply of a replicated array",
    `x = f32[8,8] parameter(0) @ALL\n e = f32[8,8] exponential(x) @ROWS\n y = f32[8,8] negate(e) @COLUMNS`,
    [],
  ],
  [
    "random numbers",
    `a = f32[] constant(0)\n b = f32[] constant(1)\n y = f32[8] rng(a, b), distribution=rng_uniform @VECTOR`,
    [SUM],
  ],
])("%s", (_, body, collectives) => {
  expect(collectivesAfterPartitioning(moduleOf(body))).toEqual(collectives);
});

test("an op that cannot be cut gathers its operand, and a large one is named", () => {
  const sorting = (size) =>
    moduleOf(`x = f32[${size}] parameter(0) @VECTOR\n y = f32[${size}] sort(x), dimensions={0}, to_apply=ge`);
  const warnings = [];
  for (const size of [8, 2 ** 24])
    runPasses(sorting(size), "spmd-partitioning", { warn: (text) => warnings.push(text) });
  expect(warnings).toEqual([expect.stringMatching(/%y: this sort .* f32\[16777216\]/)]);
  expect(collectivesAfterPartitioning(sorting(8))).toEqual([GATHER]);
});

test("a sum that a loop keeps unfinished is finished once, after it", () => {
  const state = "(s32[], f32[8,8], f32[8,64])";
  const terms = `custom_call_target="Sharding", sharding={unreduced}`;
  const module = parseModule(`
    more { p = ${state} parameter(0)\n i = s32[] get-tuple-element(p), index=0
      n = s32[] constant(3)\n r = pred[] compare(i, n), direction=LT }
    step { p = ${state} parameter(0)\n i = s32[] get-tuple-element(p), index=0
      sum = f32[8,8] get-tuple-element(p), index=1\n x = f32[8,64] get-tuple-element(p), index=2
      d = f32[8,8] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={1}\n term = f32[8,8] custom-call(d), ${terms}
      a = f32[8,8] add(sum, term)\n next = f32[8,8] custom-call(a), ${terms}
      one = s32[] constant(1)\n j = s32[] add(i, one)\n r = ${state} tuple(j, next, x) }
    ENTRY main { first = f32[8,8] parameter(0)\n x = f32[8,64] parameter(1), sharding=${SHARDINGS.COLUMNS}
      i = s32[] constant(0)\n t = ${state} tuple(i, first, x)\n w = ${state} while(t), condition=more, body=step
      y = f32[8,8] get-tuple-element(w), index=1 }`);
  expect(collectivesAfterPartitioning(module)).toEqual([SUM]);
  expect(module.entry.root.opcode).toBe(SUM);
});

test.each([
  ["on another device", "{maximal device=3}", 1],
  ["in several replicas", SHARDINGS.VECTOR, 2],
])("random numbers stay the same %s", (_, sharding, replicaCount) => {
  const module = moduleOf(`a = f32[] constant(0)\n b = f32[] constant(1)
    r = f32[8] rng(a, b), distribution=rng_uniform, sharding=${sharding}\n y = f32[8] negate(r) @VECTOR`);
  module.setHeader({ replicaCount });
  expect(collectivesAfterPartitioning(module)).toEqual([SUM]);
});

test("a large result that each device computes whole is named", () => {
  const module = moduleOf(`s = u64[2] parameter(0) @ALL
    y = (u64[2], u32[16777216]) rng-bit-generator(s), algorithm=rng_philox, sharding={{replicated}, ${SHARDINGS.VECTOR}}`);
  const warnings = [];
  runPasses(module, "spmd-partitioning", { warn: (text) => warnings.push(text) });
  expect(warnings).toEqual([expect.stringMatching(/%y: this rng-bit-generator .* result u32\[16777216\]/)]);
});

test("a roll by half of many devices is one permute for each half, and warns of nothing", () => {
  const [size, half] = [2 ** 24, 2 ** 23];
  const module = parseModule(`ENTRY main {
    x = f8e5m2[${size}] parameter(0), sharding={devices=[64]<=[64]}
    a = f8e5m2[${half}] slice(x), slice={[${half}:${size}]}\n b = f8e5m2[${half}] slice(x), slice={[0:${half}]}
    y = f8e5m2[${size}] concatenate(a, b), dimensions={0}, sharding={devices=[64]<=[64]} }`);
  const warnings = [];
  runPasses(module, "spmd-partitioning", { warn: (text) => warnings.push(text) });
  expect(warnings).toEqual([]);
  expect(exchangesOf(module)).toEqual([PERMUTE, PERMUTE]);
});

test("calls that would multiply beyond measure are refused", () => {
  const twice = (_, i) => `f${i + 1} { p = f32[8] parameter(0)
    a = f32[8] call(p), to_apply=f${i}\n b = f32[8] call(a), to_apply=f${i} }`;
  const module = parseModule(`f0 { p = f32[8] parameter(0) }\n${Array.from({ length: 40 }, twice).join("\n")}
    ENTRY main { x = f32[8] parameter(0), sharding=${SHARDINGS.VECTOR}\n y = f32[8] call(x), to_apply=f40 }`);
  expect(() => runPasses(module, "spmd-partitioning")).toThrow(/more than 4000000 instructions/);
});

test("the header and the signature are those of one device, and a second run is refused", () => {
  const module = moduleOf(copying("ROWS", "COLUMNS", "7,5"));
  runPasses(module, "spmd-partitioning");
  const text = printModule(module);
  expect(text).toMatch(/num_partitions=4.*\(f32\[7,5\]\) -> f32\[7,5\]/);
  expect(text).toContain(`f32[2,5]{1,0} parameter(0), sharding=${SHARDINGS.ROWS}`);
  expect(module.entry.root).toMatchObject({ dims: [7, 2], sharding: { text: SHARDINGS.COLUMNS } });
  expect(runPasses(module, "sharding-propagation")).toBe(false);
  expect(() => runPasses(module, "spmd-partitioning")).toThrow(/partitioned already/);
});

test.each([
  ['{\\"data\\"}, {}', '{\\"dat\\"}, {}', /the mesh has no axis "dat"/],
  ['{\\"data\\"}, {}', '{\\"data\\"}', /has 1 dimension, but f32\[256,64\] has 2/],
  ['{\\"data\\"}, {}', '{\\"data\\"}, {\\"data\\"}', /'data' overlaps/],
  ["@mesh", "@other", /there is no mesh @other/],
  ["jit_mlp,", "jit_mlp, num_partitions=8,", /each of the module's 8 devices/],
])("a sharding that does not fit is an error at its line: %s as %s", (right, wrong, message) => {
  const module = parseModule(example("sharded-mlp").replace(right, wrong));
  const located = { message: expect.stringMatching(message), line: expect.any(Number) };
  expect(() => runPasses(module, "spmd-partitioning")).toThrow(expect.objectContaining(located));
});

describe("the check of a partitioned module", () => {
  const dropSums = definePass({
    name: "drop-sums",
    exact: false,
    run({ entry }) {
      for (const instr of entry.instructions()) if (instr.opcode === SUM) entry.replaceUses(instr, instr.operands[0]);
    },
  });
  const faultyPartitioner = definePass({
    name: "faulty-partitioner",
    exact: false,
    run: (module) => void runPasses(module, ["spmd-partitioning", dropSums()]),
  });

  test("fails on a partitioner that forgets a sum", () => {
    expect(checkPasses(parseModule(example("sharded-mlp")), [faultyPartitioner()])).toMatchObject([
      { status: "failed" },
    ]);
  });

  test("goes on through later passes", () => {
    const verdicts = checkPasses(parseModule(example("sharded-mlp")), ["spmd-partitioning,call-inliner", dropSums()]);
    expect(verdicts.map(({ status }) => status)).toEqual(["passed", "passed", "failed"]);
  });

  test("runs a shard_map", () => {
    expect(collectivesAfterPartitioning(parseModule(example("shard-map")))).toEqual([SUM]);
  });
});
