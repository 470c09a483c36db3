import { describe, expect, test } from "vitest";
import { parseLiteral, parseModule, printLiteral, valuesOf } from "../../src/index.js";
import { ADD, faultOf, moduleWith, printedRoot, reprint, SAMPLER } from "./support.js";

test("text in XLA's form verifies, and prints as it was", () => {
  expect(faultOf(SAMPLER)).toBeUndefined();
  expect(reprint(SAMPLER)).toBe(SAMPLER);
});

describe("annotations print in XLA's spelling", () => {
  const annotated = (text, shape = "f32[4,4]") =>
    printedRoot(`x = ${shape} parameter(0), ${text}`).replace(/.*parameter\(0\)(, )?/, "");

  test.each([
    ["{devices=[2,2]<=[1,2,2]T(0,1,2)}", "{devices=[2,2]<=[4]}"],
    ["{devices=[2,2,1]<=[4] last_tile_dim_replicate}", "{devices=[2,2]<=[4]}"],
    ["{devices=[2,1,2]3,2,1,0 last_tile_dim_replicate}", "{devices=[2,1,2]2,3,0,1 last_tile_dim_replicate}"],
    [
      "{devices=[2,1,4]<=[2,4]T(1,0) last_tile_dim_replicate}",
      "{devices=[2,1,4]<=[2,2,2]T(1,0,2) last_tile_dim_replicate}",
    ],
    ["{devices=[1,1,4]<=[4] last_tile_dims={manual}}", "{manual}"],
    [
      "{devices=[2,1,2,2]<=[8] last_tile_dims={replicated,manual}}",
      "{devices=[2,1,2,2]<=[2,2,2]T(0,2,1) last_tile_dims={manual, replicated}}",
    ],
    ['{unknown metadata={{op_name="a"}}  shard_as 1}', '{unknown shard_as 1 metadata={op_name="a"}}'],
    ["{mesh['a'=2, 'b'=2] [{'1'},{?}]}", "{mesh['a'=2,'b'=2], [{'b'}, {?}]}"],
  ])("sharding=%s", (written, printed) => expect(annotated(`sharding=${written}`)).toBe(`sharding=${printed}`));

  test.each([
    [
      'metadata={source_line=3, op_name="é\\x41\'" source_column=0}',
      'metadata={op_name="\\303\\251A\\\'" source_line=3}',
    ],
    ['metadata={next_year={1, 2} op_name="a"}', 'metadata={op_name="a" next_year={1, 2}}'],
    ["metadata={source_line=3}", ""],
    ['metadata={op_name="a" stack_frame_id=3}', 'metadata={op_name="a"}'],
    ['frontend_attributes={b="{{0,1}}", a="x"}', 'frontend_attributes={a="x",b={{0,1}}}'],
    ['backend_config="{\\"n\\":\\"}\\"}"', 'backend_config={"n":"}"}'],
    ['backend_config="{a} {b}"', 'backend_config="{a} {b}"'],
    ['backend_config=""', ""],
    ["statistics={visualizing_index=1, cost=44.123456789}", "statistics={visualizing_index=1,cost=44.1235}"],
    ['origin={({"a" {}},{"b"{1, 2}})}', 'origin={({"a"}, {"b" {1,2}})}'],
  ])("%s", (written, printed) => expect(annotated(written)).toBe(printed));

  test("one sharding on a tuple stands for each array", () => {
    expect(annotated("sharding={manual}", "(f32[], (s32[], ()))")).toBe("sharding={{manual}, {manual}}");
  });
});

test.each([
  ["x = f32[4,2]{ 0, 1 : T(8,128) L(1) S(0) } parameter(1)", "f32[4,2]{0,1:T(8,128)} parameter(1)"],
  ["x = s4[<=2]{0:E(4)} constant({1, 2})", "s4[2]{0} constant({1, 2})"],
  ["x = f32[3] constant(7)", "f32[3]{0} constant({7, 0, 0})"],
  ["x = f32[1,2] constant(f32[1,2] {{1, 2}})", "f32[1,2]{1,0} constant({ { 1, 2 } })"],
  ["x = f32[99] constant({...})", "f32[99]{0} constant({...})"],
  ["x = pred[4] less-than(p, p)", "pred[4]{0} compare(%p, %p), direction=LT"],
  ["x = compare(p, p), type=FLOAT, direction=GE", "pred[4]{0} compare(%p, %p), direction=GE"],
  ["x = compare(p, p), direction=GE, order=TOTAL", "pred[4]{0} compare(%p, %p), direction=GE, type=TOTALORDER"],
  ["x = f32[4] cross-replica-sum(p), to_apply=plus", "f32[4]{0} all-reduce(%p), replica_groups={}, to_apply=%plus"],
  ["x = map(p, p), to_apply=plus", "f32[4]{0} map(%p, %p), dimensions={0}, to_apply=%plus"],
  ["x = add(p, negate(f32[4]{0} %p))", "f32[4]{0} add(%p, %negate.anon)"],
  [
    "x = transpose(f32[2,3] parameter(1)), dimensions={1,0}",
    "f32[3,2]{0,1} transpose(%parameter.anon), dimensions={1,0}",
  ],
  ["token = token[] after-all() x = f32[] outfeed(p, token)", "token[] outfeed(%p, %token_), outfeed_shape=f32[4]{0}"],
  [
    'x = f32[] custom-call(), to_apply=plus, custom_call_target="é"',
    'f32[] custom-call(), custom_call_target="\\303\\251", called_computations={%plus}',
  ],
  [
    "x = sine(p), result_accuracy={tolerance={ulps=2}}, sharding={manual}",
    "f32[4]{0} sine(%p), sharding={manual}, result_accuracy={tolerance={atol=0,rtol=0,ulps=2}}",
  ],
])("%s", (written, printed) => expect(printedRoot(moduleWith(written, { before: ADD }))).toBe(printed));

test.each([
  ["[2,2]<=[2,2]T(1,0)", "0,2 1,3"],
  ["mesh['x'=2,'y'=3] {'x'}", "0,3 1,4 2,5"],
  ["mesh['x'=2,'y'=2] {'y','x'}", "0,2,1,3"],
  ["mesh['x'=8] {'x':(2)2}", "0,2 1,3 4,6 5,7"],
  ["mesh['x'=2,'y'=2], device_ids=(3,1,2,0) {'y'}", "3,1 2,0"],
])("replica_groups=%s", (spelling, groups) => {
  const text = moduleWith(`x = f32[4] all-reduce(p), replica_groups=${spelling}, to_apply=plus`, { before: ADD });
  expect(parseModule(text).entry.root.attrs.replica_groups.groups.join(" ")).toBe(groups);
  expect(printedRoot(text)).toContain(`replica_groups=${spelling},`);
});

test("header fields are sorted, and defaults left out", () => {
  const header =
    ', replica_count=2, frontend_attributes={b="1", a="2"}, buffer_donor={(1,{}), (0,{})}, is_scheduled=false, allow_spmd_sharding_propagation_to_output=true';
  expect(reprint(moduleWith("", { header })).split("\n")[0]).toBe(
    'HloModule m, buffer_donor={ (0, {}), (1, {}) }, entry_computation_layout={(f32[4]{0})->f32[4]{0}}, allow_spmd_sharding_propagation_to_output={true}, replica_count=2, frontend_attributes={a="2",b="1"}',
  );
});

test("a lone instruction takes its operands as parameters", () => {
  expect(reprint("f32[2] add(f32[2] %a, f32[2])")).toBe(
    `HloModule _, is_scheduled=true, entry_computation_layout={(f32[2]{0}, f32[2]{0})->f32[2]{0}}

ENTRY %_ (a: f32[2], _1: f32[2]) -> f32[2] {
  %a = f32[2]{0} parameter(0)
  %_1 = f32[2]{0} parameter(1)
  ROOT %_ = f32[2]{0} add(%a, %_1)
}

`,
  );
});

test("names that JavaScript or HLO reserve are ordinary", () => {
  const text = `__proto__ { constructor = f32[] parameter(0) }
    constructor { %ROOT = f32[] parameter(0)
      toString = f32[] call(%ROOT), to_apply=__proto__, frontend_attributes={__proto__="a"}, metadata={constructor=1} }`;
  const printed = reprint(text);
  expect(printed).toContain(
    'call(%ROOT), to_apply=%a_proto__, frontend_attributes={__proto__="a"}, metadata={constructor=1}',
  );
  expect(reprint(printed)).toBe(printed);
  expect(faultOf(moduleWith("x = f32[4] negate(p), __proto__=1")).message).toMatch(/no attribute "__proto__"/);
  expect(faultOf(moduleWith("x = f32[4] constructor(p)")).message).toMatch(/unknown opcode "constructor"/);
});

test("a name that is taken gets the first free number", () => {
  const names = ["a", "a.2", "a.02", "a.0", "a.2.0"].map((name, i) => `${name} = f32[] parameter(${i})`);
  expect(parseModule(names.join("\n")).entry.parameters.map(({ name }) => name)).toEqual([
    "a",
    "a.2",
    "a.1",
    "a.3",
    "a.2.0",
  ]);
});

describe("numbers", () => {
  test.each([
    [
      "f32[6] {0.1, 16777217, 1234565, 0.3333333333, 1e-5, 2.5e-45}",
      "{0.1, 16777216, 1234565, 0.333333343, 1e-05, 2.8026e-45}",
    ],
    ["f64[3] {0.1, 0.30000000000000004, 1e300}", "{0.1, 0.30000000000000004, 1e+300}"],
    ["f16[3] {0.1, 1.03125, 65504}", "{0.099976, 1.0312, 65504}"],
    ["bf16[2] {10.125, 1.1875}", "{10.12, 1.188}"],
    ["f32[4] {-0, -nan, nan(0x1), -inf}", "{-0, -nan, nan(0x1), -inf}"],
    ["u64[2] {-1, 9007199254740993}", "{18446744073709551615, 9007199254740993}"],
    ["c64[1] {(nan, 2)}", "{(nan, 2)}"],
  ])("%s", (written, printed) => expect(printLiteral(parseLiteral(written)).replace(/^\S+ /, "")).toBe(printed));

  test("every float reads back from its print", () => {
    const values = Array.from({ length: 2000 }, (_, i) => Math.sin(i + 1) * 10 ** ((i % 70) - 35));
    for (const [type, round] of Object.entries({ f64: Number, f32: Math.fround })) {
      const literal = parseLiteral(`${type}[2000] {${values.join()}}`);
      expect(valuesOf(parseLiteral(printLiteral(literal)))).toEqual(values.map(round));
    }
  });
});

describe("allowUnknown", () => {
  const options = { allowUnknown: true };
  test.each([
    ["x = f32[4] warp(p), by={1, 2}, with=plus", "f32[4]{0} warp(%p), by={1, 2}, with=%plus"],
    [
      "x = f32[4] map(p, p), to_apply=plus, fast=true, sharding={manual}",
      "f32[4]{0} map(%p, %p), to_apply=%plus, fast=true, sharding={manual}",
    ],
    ['x = f32[4] parameter(1), kind="a b"', 'f32[4]{0} parameter(1), kind="a b"'],
    ["s = ((f32[4]), f32[4]) negate-start(p), soon=1 x = f32[4] negate-done(s)", "f32[4]{0} negate-done(%s)"],
  ])("%s", (written, printed) => {
    const text = moduleWith(written, { before: ADD });
    expect(faultOf(text).kind).toBe("unknown-op");
    expect(faultOf(text, options)).toBeUndefined();
    expect(printedRoot(text, options)).toBe(printed);
  });

  test("what it carries has a side effect, and keeps its callees", () => {
    const { root } = parseModule(moduleWith("x = f32[4] warp(p), with={plus, plus}", { before: ADD }), options).entry;
    expect([root.hasSideEffect, root.callees.map(({ name }) => name)]).toEqual([true, ["plus", "plus"]]);
  });
});
