// What XLA, its partitioners and its backends rely on finding in a module after our passes.
import { describe, expect, test } from "vitest";
import {
  compile,
  evaluate,
  literalOf,
  parseModule,
  printModule,
  runPasses,
  valuesOf,
  verifyModule,
} from "../../src/index.js";
import { shardyAttributesOf } from "../../src/toolkit/index.js";
import { opcodesOf } from "../support/modules.js";

function after(passes, text) {
  const module = parseModule(text);
  runPasses(module, passes);
  const reparsed = parseModule(printModule(module));
  verifyModule(reparsed);
  return reparsed;
}
const find = (module, opcode) =>
  module.computations.flatMap((graph) => graph.postOrder()).filter((instr) => instr.opcode === opcode);
const sum = (type) => `sum { a = ${type}[] parameter(0)  b = ${type}[] parameter(1)  ROOT s = add(a, b) }`;

describe.each(["element_type_converter", "float-normalization-bf16"])("%s", (pass) => {
  const reducerOps = (instr) => instr.attrs.to_apply.postOrder().map(({ opcode, type }) => `${opcode} ${type}`);

  test.each([
    ["all-reduce", "bf16[2] all-reduce(x), to_apply=sum"],
    ["reduce-scatter", "bf16[2] reduce-scatter(x), dimensions={0}, to_apply=sum"],
  ])("converts around %s, whose reducer stays one op", (opcode, line) => {
    const module = after(pass, `${sum("bf16")} ENTRY e { x = bf16[2] parameter(0)  ROOT r = ${line} }`);
    expect(reducerOps(find(module, opcode)[0])).toEqual(["parameter f32", "parameter f32", "add f32"]);
    expect(module.entry.root.type).toBe("bf16");
  });

  test("leaves an async all-reduce a reducer of one op, and converts a reduce that shared it", () => {
    const module = after(
      pass,
      `${sum("bf16")} ENTRY e { x = bf16[2] parameter(0)  zero = bf16[] constant(0)
        start = bf16[2] all-reduce-start(x), to_apply=sum  done = bf16[2] all-reduce-done(start)
        ROOT total = reduce(done, zero), dimensions={0}, to_apply=sum }`,
    );
    expect(reducerOps(find(module, "all-reduce-start")[0])).toEqual(["parameter f32", "parameter f32", "add f32"]);
    expect(reducerOps(find(module, "reduce")[0])).toContain("add f32");
  });

  test("keeps a long sum from stalling, in both engines", async () => {
    const module = after(
      pass,
      `${sum("bf16")} ENTRY e { x = bf16[] parameter(0)  all = bf16[1000] broadcast(x)  zero = bf16[] constant(0)
        ROOT total = reduce(all, zero), dimensions={0}, to_apply=sum }`,
    );
    const args = [literalOf("bf16", [], [1])];
    const executable = await compile(module);
    expect([evaluate(module, args), executable.run(args)].map(valuesOf)).toEqual([[1000], [1000]]);
    executable.dispose();
  });
});

describe("a call that must stay", () => {
  const calling = (name, mark) => `${name} { dead = f32[2] parameter(0)  x = f32[2] parameter(1)
      n = negate(x)  ROOT t = tuple(n, x) }
    ENTRY e { a = f32[2] parameter(0)  c = f32[2] constant({1, 2})
      pair = call(a, c), to_apply=${name}${mark}  ROOT first = get-tuple-element(pair), index=0 }`;

  test.each([
    ["f", ', frontend_attributes={inlineable="false"}'],
    ["f", ', frontend_attributes={inlineable="xla_late"}'],
    ["f", ', frontend_attributes={_xla_compute_type="host"}'],
    ["xla.sdy.manual_computation_body.1", ""],
  ])("keeps its operands and results: %s%s", (name, mark) => {
    const [call] = find(after("optimize", calling(name, mark)), "call");
    expect([call.operands.length, call.shape.elements.length, call.attrs.to_apply.name]).toEqual([2, 2, name]);
  });

  test("goes with force, as an unmarked one does without", () => {
    expect(
      find(after("call-inliner{force}", calling("f", ', frontend_attributes={inlineable="false"}')), "call"),
    ).toEqual([]);
    expect(find(after("optimize", calling("f", ', frontend_attributes={inlineable="true"}')), "call")).toEqual([]);
  });

  const once = (mark) => `c { i = s32[] parameter(0)  one = s32[] constant(1)  ROOT l = compare(i, one), direction=LT }
    b { i = s32[] parameter(0)  one = s32[] constant(1)  ROOT j = add(i, one) }
    ENTRY e { zero = s32[] constant(0)  ROOT w = while(zero), condition=c, body=b${mark} }`;
  const taken = (mark) => `n { x = f32[] parameter(0)  ROOT n = negate(x) }
    ENTRY e { x = f32[] parameter(0)  yes = pred[] constant(true)
      ROOT c = conditional(yes, x, x), true_computation=n, false_computation=n${mark} }`;

  test.each([
    ["while", once],
    ["conditional", taken],
  ])("may be a %s", (opcode, text) => {
    expect(opcodesOf(after("optimize", text(', frontend_attributes={inlineable="false"}')))).toContain(opcode);
    expect(opcodesOf(after("optimize", text("")))).not.toContain(opcode);
  });
});

describe("an unused collective", () => {
  const unused = (header, line) => `HloModule m${header}  ${sum("f32")}
    ENTRY e { x = f32[2] parameter(0)  unused = f32[2] ${line}  ROOT n = negate(x) }`;
  const stays = (header, line) => after("optimize", unused(header, line)).entry.size === 3;

  test.each([
    "all-reduce(x), channel_id=1, to_apply=sum",
    "all-gather(x), channel_id=1, dimensions={0}",
    "all-to-all(x), channel_id=1, dimensions={0}",
    "reduce-scatter(x), channel_id=1, dimensions={0}, to_apply=sum",
    "collective-permute(x), channel_id=1, source_target_pairs={{0,1}}",
    "collective-broadcast(x), replica_groups={{0,1}}",
  ])("stays if a peer may wait: %s", (line) => expect(stays("", line)).toBe(true));

  test("goes if every peer runs this same program", () => {
    expect(stays(", replica_count=2", "all-reduce(x), to_apply=sum")).toBe(false);
    expect(stays(", num_partitions=2", "all-reduce(x), channel_id=1, to_apply=sum")).toBe(false);
  });
});

describe("inlining", () => {
  const twoLayers = (inner) => `HloModule m
    FileNames 1 "model.py"
    FunctionNames 1 "inner" 2 "f"
    FileLocations 1 {file_name_id=1 function_name_id=1 line=5} 2 {file_name_id=1 function_name_id=2 line=7}
      3 {file_name_id=1 function_name_id=2 line=8}
    StackFrames 1 {file_location_id=1 parent_frame_id=1} 2 {file_location_id=2 parent_frame_id=1}
      3 {file_location_id=3 parent_frame_id=1}
    ${inner}
    ENTRY e { x = f32[] parameter(0)
      a = call(x), to_apply=inner, metadata={op_name="jit(f)/layer1/jit(inner)" stack_frame_id=2}
      ROOT b = call(a), to_apply=inner, metadata={op_name="jit(f)/layer2/jit(inner)" stack_frame_id=3} }`;
  const tanh = (name) =>
    `${name} { x = f32[] parameter(0)  ROOT t = tanh(x), metadata={op_name="tanh" stack_frame_id=1} }`;
  const places = (module) =>
    find(module, "tanh").map(({ metadata }) => [
      metadata.opName,
      metadata.source.line,
      metadata.frame.parent.location.line,
    ]);
  const both = [
    ["jit(f)/layer1/jit(inner)/tanh", 5, 7],
    ["jit(f)/layer2/jit(inner)/tanh", 5, 8],
  ];

  test("puts the caller's name and stack before the callee's", () => {
    expect(places(after("optimize", twoLayers(tanh("inner"))))).toEqual(both);
  });

  test("does so inside the callee's loops too", () => {
    const loop = `${tanh("body")} test { x = f32[] parameter(0)  ROOT f = is-finite(x) }
      inner { x = f32[] parameter(0)  ROOT w = while(x), condition=test, body=body }`;
    expect(places(after("call-inliner", twoLayers(loop)))).toEqual(both);
  });

  test("hands MUST_FUSE down through nested calls, and cse keeps what carries it", () => {
    const module = after(
      "optimize",
      `f { x = f32[2] parameter(0)  ROOT n = sine(x) }  g { x = f32[2] parameter(0)  ROOT c = call(x), to_apply=f }
      ENTRY e { x = f32[2] parameter(0)
        a = call(x), to_apply=g, frontend_attributes={MUST_FUSE="g0"}
        b = sine(x), frontend_attributes={MUST_FUSE="g0"}  ROOT t = tuple(a, b) }`,
    );
    expect(find(module, "sine").map((instr) => instr.frontendAttributes.get("MUST_FUSE"))).toEqual(["g0", "g0"]);
  });
});

describe("Shardy's annotations", () => {
  const header = 'HloModule m, frontend_attributes={other="kept",xla.sdy.meshes={mesh = #sdy.mesh<["x"=2]>}}';
  const perValue = (...dimensions) =>
    `frontend_attributes={xla.sdy.sharding="#sdy.sharding_per_value<[${dimensions.map((each) => `<@mesh, [${each}]>`).join(", ")}]>"}`;

  test("all go with sharding-remover, and so do groups and barriers", () => {
    const module = after(
      "sharding-remover",
      `${header} ENTRY e { x = f32[4] parameter(0), sharding={devices=[2]<=[2]}, ${perValue("{}")}
        s = f32[4] custom-call(x), custom_call_target="Sharding", ${perValue('{\\"x\\"}')}
        a = f32[4] custom-call(s), custom_call_target="ShardBarrierFrom"
        b = f32[4] custom-call(a), custom_call_target="ShardBarrierTo"
        g = () custom-call(b), custom_call_target="xla.sdy.ShardingGroup", custom_call_has_side_effect=true
        ROOT n = negate(b) }`,
    );
    expect(opcodesOf(module)).toEqual(["parameter", "negate"]);
    expect(printModule(module)).not.toMatch(/sdy|sharding/);
    expect(module.header.frontendAttributes.keys).toEqual(["other"]);
  });

  test("follow a loop's state when it loses an element", () => {
    const module = after(
      "simplify-while-loops",
      `${header} c { s = (f32[2], f32[4], pred[]) parameter(0)  ROOT p = get-tuple-element(s), index=2 }
      b { s = (f32[2], f32[4], pred[]) parameter(0)  dead = negate(s#0)  y = sine(s#1)  p = not(s#2)  ROOT t = tuple(dead, y, p) }
      ENTRY e { x = f32[2] parameter(0)  y = f32[4] parameter(1)  p = pred[] parameter(2)  t = tuple(x, y, p)
        w = while(t), condition=c, body=b, sharding={{replicated}, {devices=[2]<=[2]}, {replicated}}, ${perValue("{}", '{\\"x\\", ?}p1', "")}
        ROOT r = get-tuple-element(w), index=1 }`,
    );
    const [loop] = find(module, "while");
    expect(loop.sharding.text).toBe("{{devices=[2]<=[2]}, {replicated}}");
    expect(shardyAttributesOf(loop).shardings.map(({ dimensions }) => dimensions)).toEqual([
      [{ axes: [{ name: "x" }], isOpen: true, priority: 1 }],
      [],
    ]);
  });
});

test("the trip-count annotator loses no digit of the other settings", () => {
  const module = after(
    "while-loop-trip-count-annotator",
    `c { i = s32[] parameter(0)  n = s32[] constant(3)  ROOT l = compare(i, n), direction=LT }
    b { i = s32[] parameter(0)  one = s32[] constant(1)  ROOT j = add(i, one) }
    ENTRY e { zero = s32[] constant(0)
      ROOT w = while(zero), condition=c, body=b, backend_config={"id":9007199254740993,"x":[0.10000000000000000001]} }`,
  );
  expect(module.entry.root.backendConfig.text).toBe(
    '{"id":9007199254740993,"x":[0.10000000000000000001],"known_trip_count":{"n":"3"}}',
  );
});
