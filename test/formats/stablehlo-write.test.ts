// The text that we write as StableHLO.
import { describe, expect, test } from "vitest";
import { parseModule, printModule, writeModule } from "../../src/index.js";
import { Builder } from "../../src/builder/builder.js";
import { writeStablehlo } from "../../src/formats/stablehlo/write/index.js";
import { arrayLiteral, literalOf } from "../../src/ir/literal.js";
import { range } from "../../src/ir/lists.js";
import { arrayShape } from "../../src/ir/shape.js";

const ADD = "add { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = f32[] add(a, b) }";

const write = (text, options) => writeStablehlo(parseModule(text), options);

/** What stands inside the module for an entry with this body, without locations or indentation. */
const linesOf = (body, before = "", header = "") =>
  write(`HloModule m${header}\n${before}\nENTRY main {\n${body}\n}`, { metadata: false })
    .split("\n")
    .slice(1, -2)
    .map((line) => line.trim());

/** The same without the entry's first line and its return. */
const statementsOf = (...parts) => linesOf(...parts).slice(1, -2);

test("a module looks as JAX's do", async () => {
  const module = parseModule(`HloModule jit_f, input_output_alias={ {1}: (0, {}, may-alias) }, buffer_donor={ (1, {}) }
    ${ADD}
    fused { p = f32[2,3] parameter(0) ROOT e = f32[2,3] exponential(p) }
    twice { p = f32[2,3] parameter(0) ROOT s = f32[2,3] add(p, p) }
    ENTRY main {
      x = f32[2,3] parameter(0), metadata={op_name="params['x']"}
      y = f32[2,3] parameter(1)
      f = f32[2,3] fusion(x), kind=kLoop, calls=fused, metadata={op_name="jit(f)/exp" source_file="f.py" source_line=7}
      zero = f32[] constant(0)
      r = f32[2] reduce(f, zero), dimensions={1}, to_apply=add
      c = f32[2,3] call(y), to_apply=twice
      ROOT t = (f32[2], f32[2,3]) tuple(r, c)
    }`);
  expect(await writeModule(module, { format: "stablehlo" }))
    .toBe(`module @jit_f attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<2x3xf32> {tf.aliasing_output = 1 : i32} loc("params['x']"), %arg1: tensor<2x3xf32> {jax.buffer_donor = true} loc("y")) -> (tensor<2xf32>, tensor<2x3xf32>) {
    %0 = stablehlo.exponential %arg0 : tensor<2x3xf32> loc(#loc2)
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [1] : (tensor<2x3xf32>, tensor<f32>) -> tensor<2xf32>
    %2 = call @twice(%arg1) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    return %1, %2 : tensor<2xf32>, tensor<2x3xf32>
  }
  func.func private @twice(%arg0: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %0 = stablehlo.add %arg0, %arg0 : tensor<2x3xf32>
    return %0 : tensor<2x3xf32>
  }
}
#loc1 = loc("f.py":7:0)
#loc2 = loc(fused["jit(f)/exp", #loc1])
`);
});

test("a loop's state is separate values", () => {
  const before = `
    test { s = (s32[], f32[]) parameter(0) i = s32[] get-tuple-element(s), index=0
      n = s32[] constant(3) ROOT c = pred[] compare(i, n), direction=LT }
    step { s = (s32[], f32[]) parameter(0) i = s32[] get-tuple-element(s), index=0 x = f32[] get-tuple-element(s), index=1
      j = s32[] add(i, i) ROOT t = (s32[], f32[]) tuple(j, x) }`;
  const body = `i = s32[] parameter(0) x = f32[] parameter(1) t = (s32[], f32[]) tuple(i, x)
    ROOT w = (s32[], f32[]) while(t), condition=test, body=step`;
  expect(statementsOf(body, before)).toEqual([
    "%0:2 = stablehlo.while(%iterArg = %arg0, %iterArg_0 = %arg1) : tensor<i32>, tensor<f32>",
    "cond {",
    "%c = stablehlo.constant dense<3> : tensor<i32>",
    "%1 = stablehlo.compare LT, %iterArg, %c, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>",
    "stablehlo.return %1 : tensor<i1>",
    "} do {",
    "%2 = stablehlo.add %iterArg, %iterArg : tensor<i32>",
    "stablehlo.return %2, %iterArg_0 : tensor<i32>, tensor<f32>",
    "}",
  ]);
});

describe("single ops", () => {
  test.each([
    ["x = pred[2] parameter(0) ROOT s = pred[2] add(x, x)", "%0 = stablehlo.or %arg0, %arg0 : tensor<2xi1>"],
    [
      "x = f32[2,3]{1,0} parameter(0) ROOT b = f32[3,2]{0,1} bitcast(x)",
      "%0 = stablehlo.transpose %arg0, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>",
    ],
    [
      "x = f32[2] parameter(0) ROOT e = f32[2] exponential(x), result_accuracy={tolerance={atol=0.5,rtol=0,ulps=2}}",
      "%0 = stablehlo.exponential %arg0 {result_accuracy = #stablehlo.result_accuracy<atol = 5.000000e-01, rtol = 0.000000e+00, ulps = 2, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : tensor<2xf32>",
    ],
    [
      "x = f32[2] parameter(0) ROOT d = f32[] dot(x, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}, algorithm=dot_bf16_bf16_f32_x3",
      "%0 = stablehlo.dot_general %arg0, %arg0, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT], algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false> : (tensor<2xf32>, tensor<2xf32>) -> tensor<f32>",
    ],
    [
      "x = f32[4] parameter(0) n = s32[] parameter(1) ROOT s = f32[<=4] set-dimension-size(x, n), dimensions={0}",
      "%0 = stablehlo.set_dimension_size %arg0, %arg1, dim = 0 : (tensor<4xf32>, tensor<i32>) -> tensor<?xf32, #stablehlo.bounds<4>>",
    ],
    [
      'x = f32[2,2] parameter(0) ROOT c = f32[2,2]{0,1} custom-call(x), custom_call_target="lu", operand_layout_constraints={f32[2,2]{0,1}}, api_version=API_VERSION_TYPED_FFI, backend_config={uplo = 76 : ui8}',
      "%0 = stablehlo.custom_call @lu(%arg0) {api_version = 4 : i32, backend_config = {uplo = 76 : ui8}, operand_layouts = [dense<[0, 1]> : tensor<2xindex>], result_layouts = [dense<[0, 1]> : tensor<2xindex>]} : (tensor<2x2xf32>) -> tensor<2x2xf32>",
    ],
    [
      'ROOT c = f32[] custom-call(), custom_call_target="f", api_version=API_VERSION_TYPED_FFI, backend_config={"custom_call_config":{"attributes":"{n = 1 : i32}"}}',
      "%0 = stablehlo.custom_call @f() {api_version = 4 : i32, backend_config = {n = 1 : i32}} : () -> tensor<f32>",
    ],
    [
      'ROOT c = f32[] custom-call(), custom_call_target="a b", backend_config="\\377\\"\\n", frontend_attributes={k="é\\"} x"}',
      '%0 = stablehlo.custom_call @"a b"() {backend_config = "\\FF\\22\\0A", mhlo.frontend_attributes = {k = "\\C3\\A9\\22} x"}} : () -> tensor<f32>',
    ],
  ])("%s", (body, statement) => expect(statementsOf(body)).toEqual([statement]));

  test("a composite keeps its name, attributes and version", () => {
    const body = `x = f32[] parameter(0) ROOT c = f32[] call(x, x), to_apply=add, is_composite=true,
      frontend_attributes={composite.name="my.add",composite.attributes={n = 1 : i32},composite.version="2"}`;
    expect(linesOf(body, ADD)[1]).toBe(
      '%0 = stablehlo.composite "my.add" %arg0, %arg0 {composite_attributes = {n = 1 : i32}, decomposition = @add, version = 2 : i32} : (tensor<f32>, tensor<f32>) -> tensor<f32>',
    );
  });

  test("side effects stand in the order that control edges give them", () => {
    const body = `a = f32[] parameter(0) b = f32[] parameter(1) t = token[] after-all()
      second = token[] outfeed(a, t), outfeed_shape=f32[]
      first = token[] outfeed(b, t), outfeed_shape=f32[]
      ROOT r = token[] after-all(second, first)`;
    const module = parseModule(`ENTRY main { ${body} }`);
    const [second, first] = module.entry.instructions().filter(({ opcode }) => opcode === "outfeed");
    module.entry.order(first, second);
    expect(writeStablehlo(module).match(/(?<=outfeed"\()%arg\d/g)).toEqual(["%arg1", "%arg0"]);
  });
});

describe("constants", () => {
  function textOf(literal, options) {
    const b = new Builder();
    return /constant (.*) :/.exec(writeStablehlo(b.build(b.constant(literal)), options))[1];
  }
  const fromBits = (type, dims, bits) => arrayLiteral(arrayShape(type, dims), bits);

  test.each([
    [literalOf("f32", [3], [-0, 0.1, 16777215]), "dense<[-0.000000e+00, 1.000000e-01, 1.67772150e+07]>"],
    [literalOf("f64", [], [0.1 + 0.2]), "dense<3.0000000000000004e-01>"],
    [literalOf("f32", [2], [0, -0]), "dense<[0.000000e+00, -0.000000e+00]>"],
    [fromBits("f32", [], new Float32Array(Uint32Array.of(0x7f800123).buffer)), "dense<0x7F800123>"],
    [fromBits("bf16", [2], Uint16Array.of(0xffc1, 0x7f80)), "dense<[0xFFC1, 0x7F80]>"],
    [literalOf("c64", [], [1, -2]), "dense<(1.000000e+00,-2.000000e+00)>"],
    [literalOf("u64", [], [2n ** 64n - 1n]), "dense<18446744073709551615>"],
    [literalOf("pred", [2, 2], [1, 0, 0, 1]), "dense<[[true, false], [false, true]]>"],
    [literalOf("s32", [2, 0], []), "dense<>"],
    [literalOf("s32", [200], Array(200).fill(7)), "dense<7>"],
  ])("%#", (literal, text) => expect(textOf(literal)).toBe(text));

  const large = literalOf("u16", [101], range(101));
  test("a large one is in hex", () => expect(textOf(large)).toMatch(/^dense<"0x000001000200[\dA-F]{388}6400">$/));

  test("one that is left out has MLIR's elided form", () => {
    expect(textOf(large, { largeConstants: false })).toBe("dense_resource<__elided__>");
    expect(statementsOf("ROOT c = f32[20] constant({...})")).toEqual([
      "%cst = stablehlo.constant dense_resource<__elided__> : tensor<20xf32>",
    ]);
  });
});

describe("locations", () => {
  const text = `HloModule m

FileNames
1 "f.py"

FunctionNames
1 "outer"
2 "inner"

FileLocations
1 {file_name_id=1 function_name_id=1 line=3 end_line=3 column=4 end_column=9}
2 {file_name_id=1 function_name_id=2 line=7 end_line=8 column=1 end_column=2}

StackFrames
1 {file_location_id=1 parent_frame_id=1}
2 {file_location_id=2 parent_frame_id=2}

ENTRY main {
  x = f32[] parameter(0)
  ROOT n = f32[] negate(x), metadata={op_type="neg" op_name="f/\\"neg\\"" stack_frame_id=2}
}`;

  test("a stack is a chain of call sites", () => {
    expect(write(text).split("\n").slice(6, -1)).toEqual([
      '#loc1 = loc("f.py":3:4 to :9)',
      '#loc2 = loc("outer"(#loc1))',
      '#loc3 = loc("f.py":7:1 to 8:2)',
      '#loc4 = loc("inner"(#loc3))',
      "#loc5 = loc(callsite(#loc4 at #loc2))",
      '#loc6 = loc("f/\\22neg\\22"(#loc5))',
      '#loc7 = loc("neg:"(#loc6))',
    ]);
  });

  test("metadata: false leaves them out", () => expect(write(text, { metadata: false })).not.toContain("loc"));
});

describe("shardings", () => {
  test("XLA's stand on ops, arguments and results, and on a marker where the op goes", () => {
    const body = `x = f32[4] parameter(0), sharding={devices=[2]<=[2]}
      c = f32[4] copy(x), sharding={replicated}
      n = f32[4] negate(c), sharding={maximal device=1}
      ROOT t = (f32[4]) tuple(n), sharding={{replicated}}`;
    expect(linesOf(body).slice(0, 3)).toEqual([
      'func.func public @main(%arg0: tensor<4xf32> {mhlo.sharding = "{devices=[2]<=[2]}"}) -> (tensor<4xf32> {mhlo.sharding = "{replicated}"}) {',
      '%0 = stablehlo.custom_call @Sharding(%arg0) {mhlo.sharding = "{replicated}"} : (tensor<4xf32>) -> tensor<4xf32>',
      '%1 = stablehlo.negate %0 {mhlo.sharding = "{maximal device=1}"} : tensor<4xf32>',
    ]);
  });

  const ALONG_X = String.raw`"#sdy.sharding_per_value<[<@mesh, [{\"x\"}]>]>"`;
  const AXES = String.raw`xla.sdy.manual_axes="#sdy<manual_axes{\"x\"}>"`;
  const MESH = ', frontend_attributes={xla.sdy.meshes={mesh = #sdy.mesh<["x"=2]>}}';
  const BODY = "xla.sdy.manual_computation_body { p = f32[2] parameter(0) ROOT n = f32[2] negate(p) }";
  const shardMap = `
    x = f32[4] parameter(0), sharding={devices=[2]<=[2]}, frontend_attributes={xla.sdy.sharding="#sdy.sharding<@mesh, [{\\"x\\"}]>"}
    s = f32[4] custom-call(x), custom_call_target="Sharding", frontend_attributes={xla.sdy.sharding=${ALONG_X}}
    g = () custom-call(s), custom_call_target="xla.sdy.ShardingGroup", frontend_attributes={xla.sdy.sharding_group_id="3 : i64"}
    i = f32[2] custom-call(s), custom_call_target="xla.sdy.GlobalToLocalShape", frontend_attributes={xla.sdy.in_shardings=${ALONG_X},${AXES}}
    c = f32[2] call(i), to_apply=xla.sdy.manual_computation_body, frontend_attributes={inlineable="false"}
    o = f32[4] custom-call(c), custom_call_target="xla.sdy.LocalToGlobalShape", frontend_attributes={xla.sdy.out_shardings=${ALONG_X},${AXES}}
    ROOT r = f32[4] custom-call(o), custom_call_target="xla.sdy.FuncResultSharding", frontend_attributes={xla.sdy.sharding=${ALONG_X}}`;

  test("Shardy's come back as its own ops", () => {
    expect(linesOf(shardMap, BODY, MESH)).toEqual([
      'sdy.mesh @mesh = <["x"=2]>',
      'func.func public @main(%arg0: tensor<4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>}) -> (tensor<4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>}) {',
      '%0 = sdy.sharding_constraint %arg0 <@mesh, [{"x"}]> : tensor<4xf32>',
      "sdy.sharding_group %0 group_id=3 : tensor<4xf32>",
      '%1 = sdy.manual_computation(%0) in_shardings=[<@mesh, [{"x"}]>] out_shardings=[<@mesh, [{"x"}]>] manual_axes={"x"} (%arg1: tensor<2xf32>) {',
      "%2 = stablehlo.negate %arg1 : tensor<2xf32>",
      "sdy.return %2 : tensor<2xf32>",
      "} : (tensor<4xf32>) -> tensor<4xf32>",
      "return %1 : tensor<4xf32>",
      "}",
    ]);
  });

  test("without their mesh they stay frontend attributes", () => {
    const text = linesOf(shardMap, BODY).join("\n");
    expect(text).toContain(
      "custom_call @xla.sdy.GlobalToLocalShape(%0) {mhlo.frontend_attributes = {xla.sdy.in_shardings",
    );
    expect(text).not.toContain("sdy.manual_computation(");
  });
});

test.each([
  ["ROOT odd = f32[] frobnicate()", /%odd: StableHLO cannot hold it: frobnicate/],
  ["x = f32[2] parameter(0)\nROOT odd = f32[3] bitcast(x)", /bitcast %odd: f32\[2\] and f32\[3\] differ in size/],
  ["ROOT odd = opaque[] parameter(0)", /parameter %odd: StableHLO has no opaque type/],
  [
    'ROOT odd = f32[] custom-call(), custom_call_target="f", api_version=API_VERSION_TYPED_FFI, backend_config="{a = 1}} : () -> () //"',
    /custom-call %odd: StableHLO takes only an MLIR dictionary/,
  ],
])("what cannot be held is an error at its instruction: %s", (body, message) => {
  const module = parseModule(`ENTRY main {\n${body}\n}`, { allowUnknown: true });
  const line = 1 + body.split("\n").length;
  expect(() => writeStablehlo(module)).toThrow(
    expect.objectContaining({ message: expect.stringMatching(message), line }),
  );
});

test("the module is left as it is, and gives the same text again", () => {
  const module =
    parseModule(`step { a = f32[] parameter(0) b = f32[] parameter(1) c = f32[] add(a, b) ROOT t = (f32[], f32[]) tuple(c, c) }
    ENTRY main { x = f32[4] parameter(0) z = f32[] constant(0)
      ROOT s = (f32[4], f32[]) scan(x, z), dimensions={0}, num_carries=1, to_apply=step }`);
  const stateOf = () => [printModule(module), module.version, module.computations.map((graph) => graph.callerCount)];
  const before = stateOf();
  expect(writeStablehlo(module)).toBe(writeStablehlo(module));
  expect(stateOf()).toEqual(before);
});

describe("size", () => {
  /** Conditionals in conditionals, each with `width` branches that are one computation. */
  function nestOf(depth, width) {
    const scalar = arrayShape("s32");
    const b = new Builder();
    let callee = b.computation("leaf", [scalar], (c, x) => c.neg(x));
    const around = (c, x) => c.conditional(x, Array(width).fill([x, callee]));
    for (let level = 0; level < depth; level++) callee = b.computation("level", [scalar], around);
    return b.build(around(b, b.parameter("s32")));
  }

  test("a deep nest is cut into functions", () => {
    const lines = writeStablehlo(nestOf(3000, 1)).split("\n");
    expect(lines.filter((line) => line.includes("stablehlo.case"))).toHaveLength(3001);
    expect(lines.filter((line) => line.startsWith(" ".repeat(60)))).toEqual([]);
  });

  test("a computation that is used twice at each level does not double the text", () => {
    expect(writeStablehlo(nestOf(60, 2)).match(/stablehlo\.case/g).length).toBeLessThanOrEqual(2 * 61);
  });
});
