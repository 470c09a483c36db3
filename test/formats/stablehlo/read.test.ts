import { describe, expect, test } from "vitest";
import { allInstructions } from "../../../src/ir/module.js";
import { bytesOf } from "../../../src/ir/literal.js";
import { evaluate, evaluateOnDevices, literalOf, parseModule, printModule, valuesOf } from "../../../src/index.js";
import { OPS } from "./samples.js";
import { outline, program, read, resultOf } from "./support.js";

const f32 = (dims, ...values) => literalOf("f32", dims, values);
const NEGATE = program(["<f32>"], "%r = stablehlo.negate %a : <f32>", "<f32>");

test.each(OPS)("an op with %s", (_, types, body, result, piece) => {
  const module = read(program(types, body, result));
  expect(outline(module)).toContain(piece);
  expect(printModule(parseModule(printModule(module)))).toBe(printModule(module));
});

describe("constants", () => {
  const constant = (value, type, after = "") => program([], `%r = stablehlo.constant ${value} : ${type}`, type) + after;
  const blob = '\n{-# dialect_resources: { builtin: { other: "0x0100000000", w: "0x040000000000803F000000C0" } } #-}';

  test.each([
    ["dense<[[1.5, -2.0e1], [3, 0x40800000]]>", "<2x2xf32>", [1.5, -20, 3, 4]],
    ["dense<7>", "<3xui8>", [7, 7, 7]],
    ["dense<[255, -128]>", "<2xi8>", [-1, -128]],
    ["dense<-9223372036854775808>", "<i64>", [-(2n ** 63n)]],
    ["dense<[(1.0, 2.0), (3.0, -0.0)]>", "<2xcomplex<f64>>", [1, 2, 3, -0]],
    ["dense<>", "<0x2xf32>", []],
    ['dense<"0x803F00C0">', "<2xbf16>", [1, -2]],
    ['dense<"0x0000803F">', "<2xf32>", [1, 1]],
    ['dense<"0x0F07">', "<2xi4>", [-1, 7]],
    ['dense<"0x0501">', "<9xi1>", [1, 0, 1, 0, 0, 0, 0, 0, 1]],
    ['dense<"0x010001">', "<3xi1>", [1, 0, 1]],
    ['dense<"0xFF">', "<9xi1>", [1, 1, 1, 1, 1, 1, 1, 1, 1]],
    ["dense<0.0>", "<f8E8M0FNU>", [2 ** -127]],
    ["dense_resource<w>", "<2xf32>", [1, -2]],
  ])("%s as %s", (value, type, values) => {
    expect(resultOf(constant(value, type, blob))).toEqual(values);
  });

  test("a NaN keeps its bits", () => {
    const { root } = read(constant("dense<0xFFA00001>", "<f32>")).entry;
    expect([...bytesOf(root.attrs.literal)]).toEqual([0x01, 0, 0xa0, 0xff]);
  });

  test("one value for all takes no room", () => {
    expect(read(constant("dense<1.0>", "<100000x100000xf32>")).entry.root.opcode).toBe("broadcast");
  });

  test.each(["dense_resource<__elided__>", "dense_resource<w>", 'opaque<"elided_large_const", "0xDEADBEEF">'])(
    "%s is elided, and refuses to run",
    (value) => {
      const module = read(constant(value, "<20xf32>"));
      expect(printModule(module)).toContain("constant({...})");
      expect(() => evaluate(module, [])).toThrow(/elided/);
    },
  );
});

describe("locations", () => {
  const aliases =
    '\n#file = loc("m.py":3:4 to :9)\n#frame = loc("f"(#file))\n#stack = loc(callsite(#frame at "g"("n.py":8:1)))';

  test.each([
    ["loc(unknown)", undefined, undefined, undefined],
    ["loc(#missing)", undefined, undefined, undefined],
    ['loc("a/b")', "a/b", undefined, undefined],
    ["loc(#file)", undefined, "m.py:3", undefined],
    ['loc("m.py":5)', undefined, "m.py:5", undefined],
    ['loc("m.py":5:1 to 7:2)', undefined, "m.py:5", undefined],
    ['loc("neg"(#stack))', "neg", "m.py:3", "n.py"],
    ['loc("Neg:"("dense/\\C3\\A9@fn"(#frame)))', "dense/é", "m.py:3", undefined],
    ['loc(fused<{k = ">"}>["a", "b", #file])', "a;b", "m.py:3", undefined],
    ['loc(callsite("m.jl":1:0 at "n.jl":2:0))', undefined, "m.jl:1", "n.jl"],
    ["[unknown]", undefined, undefined, undefined],
    ["#stack", "f", "m.py:3", "n.py"],
    ['"neg"(src/m.zig:2:9)', "neg", "src/m.zig:2", undefined],
    ["m.zig:2:9\n at n.zig:4:1", undefined, "m.zig:2", "n.zig"],
  ])("%s", (location, opName, place, caller) => {
    const { metadata } = read(NEGATE.replace("%a : <f32>", `%a : <f32> ${location}`) + aliases).entry.root;
    const { source, frame } = metadata ?? {};
    expect([metadata?.opName, source && `${source.file}:${source.line}`, frame?.parent?.location.file]).toEqual([
      opName,
      place,
      caller,
    ]);
  });

  test("aliases that double a stack or a name on each line stay small", () => {
    const lines = Array.from({ length: 200 }, (_, i) =>
      i % 2
        ? `#l${i + 1} = loc(fused[#l${i}, #l${i}])`
        : `#l${i + 1} = loc(callsite(#l${i} at callsite(#l0 at #l${i})))`,
    );
    const text = `#l0 = loc("f"("m.py":1:1))\n${lines.join("\n")}\n${NEGATE.replace("%a : <f32>", "%a : <f32> loc(#l200)")}`;
    expect(printModule(read(text)).length).toBeLessThan(100_000);
  });
});

describe("regions", () => {
  test("a loop carries what it uses from outside, but copies constants", () => {
    const text = program(
      ["<f32>", "<f32>"],
      `%limit = stablehlo.constant dense<20.0> : <f32>
       %r = stablehlo.while(%x = %a) : <f32> cond {
         %go = stablehlo.compare LT, %x, %limit : (<f32>, <f32>) -> <i1>
         stablehlo.return %go : <i1>
       } do {
         %big = stablehlo.compare GT, %x, %b : (<f32>, <f32>) -> <i1>
         %next = "stablehlo.if"(%big) ({
           %y = stablehlo.multiply %x, %b : <f32>
           stablehlo.return %y : <f32>
         }, { stablehlo.return %limit : <f32> }) : (<i1>) -> <f32>
         stablehlo.return %next : <f32>
       }`,
      "<f32>",
    );
    expect(outline(read(text))).toContain("(f32[], f32[]) while(");
    expect(resultOf(text, [f32([], 4), f32([], 3)])).toEqual([36]);
    expect(resultOf(text, [f32([], 1), f32([], 3)])).toEqual([20]);
  });

  test("a reducer's arguments come in pairs", () => {
    const body = `%r, %s = stablehlo.reduce(%a init: %b), (%a init: %b) across dimensions = [0]
        : (<3xf32>, <3xf32>, <f32>, <f32>) -> (<f32>, <f32>)
      reducer(%p: <f32>, %q: <f32>) (%u: <f32> loc("u"), %v: <f32>) {
        %sum = stablehlo.add %p, %q : <f32>
        %top = stablehlo.maximum %u, %v : <f32>
        stablehlo.return %sum, %top : <f32>, <f32>
      }`;
    expect(resultOf(program(["<3xf32>", "<f32>"], body, "<f32>"), [f32([3], 1, 2, 4), f32([], 0)])).toEqual([7]);
  });
});

describe("ops that HLO lacks", () => {
  const matrix = f32([2, 3], 1, 2, 3, 4, 5, 6);
  const M = "<2x3xf32>";

  test.each([
    [`stablehlo.einsum %a, %a, config = "ij,kj->ki" : (${M}, ${M})`, "<2x2xf32>", [14, 32, 32, 77]],
    [`stablehlo.einsum %a, %a, config = "...j,...k->..." : (${M}, ${M})`, "<2xf32>", [36, 225]],
    [`stablehlo.unary_einsum %a, config = "ij->j" : (${M})`, "<3xf32>", [5, 7, 9]],
    [`"stablehlo.torch_index_select"(%a, %b) {dim = 1, batch_dims = 0} : (${M}, <2xi32>)`, "<2x2xf32>", [3, 1, 6, 4]],
    [`"stablehlo.torch_index_select"(%a, %b) {dim = 1, batch_dims = 1} : (${M}, <2xi32>)`, "<2xf32>", [3, 4]],
    [`chlo.broadcast_add %b, %b : (<2xi32>, <2xi32>)`, "<2xi32>", [4, 0]],
    [`"chlo.constant_like"(%b) {value = 3 : i32} : (<2xi32>)`, "<2xi32>", [3, 3]],
  ])("%s", (op, result, values) => {
    const text = program([M, "<2xi32>"], `%r = ${op} -> ${result}`, result);
    expect(resultOf(text, [matrix, literalOf("s32", [2], [2, 0])])).toEqual(values);
  });

  test("next_after steps by one float", () => {
    const text = program(
      ["<6xf32>", "<6xf32>"],
      "%r = chlo.next_after %a, %b : <6xf32>, <6xf32> -> <6xf32>",
      "<6xf32>",
    );
    const result = resultOf(text, [f32([6], 1, 1, 0, 0, -1, 1), f32([6], 2, -5, -1, -0, -1, NaN)]);
    expect(result).toEqual([1 + 2 ** -23, 1 - 2 ** -24, -(2 ** -149), -0, -1, NaN]);
  });

  test("collective_reduce gives the sum to the first of each group", () => {
    const body = `%r = "stablehlo.collective_reduce"(%a) ({ ^bb0(%x: <f32>, %y: <f32>):
      %s = stablehlo.add %x, %y : <f32>
      stablehlo.return %s : <f32> }) {replica_groups = dense<[[1, 0], [2, 3]]> : <2x2xi64>} : (<f32>) -> <f32>`;
    const module = read(`module attributes {mhlo.num_replicas = 4 : i32} { ${program(["<f32>"], body, "<f32>")} }`);
    const results = evaluateOnDevices(
      module,
      [1, 2, 4, 8].map((value) => [f32([], value)]),
    );
    expect(results.flatMap(valuesOf)).toEqual([0, 3, 12, 0]);
  });
});

describe("the module", () => {
  const named = (name, visibility = "") => NEGATE.replace("@main", `${visibility} @${name}`);

  test("its header comes from the attributes of the entry's arguments and results", () => {
    const module =
      read(`module @"my model" attributes {mhlo.num_replicas = 2 : i32, mhlo.frontend_attributes = {a = "b"}} {
      func.func @main(%a: <2x2xf32> {tf.aliasing_output = 1 : i32}, %b: <2x2xf32> {jax.buffer_donor = true, mhlo.layout_mode = "{0,1}"})
          -> (<2x2xf32> {mhlo.memory_kind = "pinned_host"}, <2x2xf32> {mhlo.sharding = "{maximal device=1}"}) {
        return %b, %a : <2x2xf32>, <2x2xf32>
      } }`);
    expect(printModule(module).split("\n")[0]).toBe(
      "HloModule my_model, input_output_alias={ {1}: (0, {}, may-alias) }, buffer_donor={ (1, {}) }, " +
        "entry_computation_layout={(f32[2,2]{1,0}, f32[2,2]{0,1})->(f32[2,2]{1,0:S(5)}, f32[2,2]{1,0})}, " +
        'replica_count=2, frontend_attributes={a="b"}',
    );
    expect(module.entry.root.sharding.text).toBe("{{replicated}, {maximal device=1}}");
  });

  test("its entry is main, the only public function, or the one that is asked for", () => {
    expect(read(`${named("f")}\n${NEGATE}`).entry.name).toBe("main");
    expect(read(`${named("f", "private")}\n${named("g")}`).entry.name).toBe("g");
    expect(read(`${named("f")}\n${NEGATE}`, { entry: "f" }).computations.map(({ name }) => name)).toEqual(["f"]);
  });

  test("a public function stays though nothing calls it, and may call main", () => {
    const caller = program(["<f32>"], "%r = call @main(%a) : (<f32>) -> <f32>", "<f32>").replace("@main", "@f");
    const module = read(`${NEGATE}\n${caller}`);
    expect([module.computations.length, module.entry.callerCount]).toEqual([3, 0]);
  });

  test("a composite is a call that keeps its name and attributes", () => {
    const body =
      '%r = stablehlo.composite "my.op" %a {composite_attributes = {n = 2 : i64}, decomposition = @f} : (<f32>) -> <f32>';
    expect(outline(read(`${program(["<f32>"], body, "<f32>")}\n${named("f", "private")}`))).toContain(
      'is_composite=true, frontend_attributes={composite.attributes={n = 2 : i64},composite.name="my.op",composite.version="0"}',
    );
  });

  test("types and attributes may have aliases", () => {
    const text = `!v = <2xi32>\n#values = dense<[1, 2]> : !v\n${program([], '%r = "stablehlo.constant"() {value = #values} : () -> !v', "!v")}`;
    expect(resultOf(text)).toEqual([1, 2]);
  });

  test.each([
    ["Windows line ends", (text) => text.replaceAll("\n", "\r\n")],
    ["a Markdown fence", (text) => `It gives:\n\`\`\`mlir\n${text}\n\`\`\`\nAny idea?`],
    ["a log's prefixes", (text) => `Starting\n${text}\nDone`.replace(/^/gm, "I0102 03:04:05.678901 42 dump.cc:7] ")],
    ["comments", (text) => text.replaceAll("\n", " // a } comment\n")],
  ])("%s change nothing", (_, change) => {
    const text = `module {\n${NEGATE}\n}`;
    expect(printModule(read(change(text)))).toBe(printModule(read(text)));
  });

  test("an unknown op can be carried along", () => {
    const module = read(program(["<f32>"], '%r = "my.op"(%a) {n = "x"} : (<f32>) -> <f32>', "<f32>"), {
      allowUnknown: true,
    });
    const text = printModule(module);
    expect(text).toContain(String.raw`my.op(%Arg_0.1), mlir_attributes="{n = \"x\"}"`);
    expect(printModule(parseModule(text, { allowUnknown: true }))).toBe(text);
  });

  test("a deep chain and deep calls need no stack", () => {
    const lines = (count, line) => Array.from({ length: count }, (_, i) => line(i)).join("\n");
    const chain = lines(30_000, (i) => `%${i + 1} = stablehlo.negate %${i || "a"} : <f32>`).replace("%30000", "%r");
    expect(allInstructions(read(program(["<f32>"], chain, "<f32>")))).toHaveLength(30_001);
    const caller = (i) =>
      program(["<f32>"], `%r = call @f${i + 1}(%a) : (<f32>) -> <f32>`, "<f32>").replace("main", `f${i}`);
    expect(read(`${lines(10_000, caller)}\n${named("f10000")}`, { entry: "f0" }).computations).toHaveLength(10_001);
  }, 60_000);
});

test("a dictionary is passed on with MLIR's escapes in its keys", () => {
  const config = String.raw`{"a\01\C3\A9" = 1 : i32}`;
  const line = `%r = stablehlo.custom_call @f() {backend_config = ${config}} : () -> <f32>`;
  expect(read(program([], line, "<f32>")).entry.root.backendConfig.content).toBe(config);
});
