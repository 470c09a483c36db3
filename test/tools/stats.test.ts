import { expect, it } from "vitest";
import { moduleStats, parseModule } from "../../src/index.js";
import { range } from "../../src/ir/lists.js";
import { formatBytes, formatCount, formatFlops } from "../../src/ir/units.js";
import { example } from "../support/modules.js";

const TRAINING = example("data-parallel");
const statsOf = (text, options?) => moduleStats(parseModule(text), options);
const group = (stats, key) => stats.groups.find((each) => each.key === key);

const loop = (name, limit, step) => `${name}_condition {
  ${name}_p = (s32[], f32[10]) parameter(0)
  ${name}_i = s32[] get-tuple-element(${name}_p), index=0
  ${name}_n = s32[] ${limit}
  ROOT ${name}_lt = pred[] compare(${name}_i, ${name}_n), direction=LT
}
${name}_body {
  ${name}_q = (s32[], f32[10]) parameter(0)
  ${name}_j = s32[] get-tuple-element(${name}_q), index=0
  ${name}_v = f32[10] get-tuple-element(${name}_q), index=1
  ${name}_one = s32[] constant(1)
  ${name}_next = s32[] add(${name}_j, ${name}_one)
  ${name}_w = f32[10] ${step(`${name}_v`)}
  ROOT ${name}_t = (s32[], f32[10]) tuple(${name}_next, ${name}_w)
}
${name} {
  ${name}_x = f32[10] parameter(0)
  ${name}_zero = s32[] constant(0)
  ${name}_start = (s32[], f32[10]) tuple(${name}_zero, ${name}_x)
  ${name}_loop = (s32[], f32[10]) while(${name}_start), condition=${name}_condition, body=${name}_body
  ROOT ${name}_out = f32[10] get-tuple-element(${name}_loop), index=1
}
`;
const nested = (innerLimit) =>
  loop("inner", innerLimit, (v) => `tanh(${v})`) + loop("outer", "constant(3)", (v) => `call(${v}), to_apply=inner`);

it("multiplies by the trip counts of nested loops", () => {
  const stats = statsOf(nested("constant(5)"));
  expect(group(stats, "tanh")).toMatchObject({ instructions: 1, flops: 150, bytesMoved: 1200 });
  expect(group(stats, "compare").flops).toBe(3 * 6 + 4);
  expect(stats.loops.map(({ tripCount }) => tripCount)).toEqual([5, 3]);
});

it("flags a loop of unknown length and a custom call", () => {
  const stats = statsOf(nested('custom-call(), custom_call_target="ask"'));
  expect(group(stats, "tanh").flops).toBe(30);
  expect(stats.loops).toContainEqual({ instruction: "inner_loop", tripCount: null });
  expect(stats.opaque).toEqual([{ target: "ask", instructions: 1 }]);
});

it("counts the costliest branch, a fusion's FLOPs inside it and its bytes outside", () => {
  const stats = statsOf(`cheap {
    a = f32[10] parameter(0)
    ROOT b = f32[10] negate(a)
  }
  fused {
    c = f32[10] parameter(0)
    d = f32[10] sine(c)
    ROOT e = f32[10] sine(d)
  }
  dear {
    f = f32[10] parameter(0)
    ROOT g = f32[10] fusion(f), kind=kLoop, calls=fused
  }
  ENTRY main {
    p = pred[] parameter(0)
    x = f32[10] parameter(1)
    ROOT r = f32[10] conditional(p, x, x), true_computation=cheap, false_computation=dear
  }`);
  expect(stats).toMatchObject({ flops: 20, bytesMoved: 80, instructions: 10, computations: 4 });
  expect(group(stats, "sine")).toMatchObject({ flops: 20, bytesMoved: 0 });
  expect(group(stats, "negate")).toMatchObject({ instructions: 1, flops: 0 });
});

it("adds up collectives over a loop", () => {
  expect(statsOf(TRAINING)).toMatchObject({
    collectiveBytes: 160,
    collectives: [{ opcode: "all-reduce", runs: 20, bytes: 160 }],
    parameterBytes: 64,
    outputBytes: 8,
  });
});

it("groups by op_name and by source line, to the same totals", () => {
  const text = example("transformer-block");
  const [byOpcode, byName, bySource] = ["opcode", "op_name", "source"].map((by) => statsOf(text, { by }));
  expect(group(byOpcode, "dot").flops).toBe(2 * 16 * 32 * (96 + 32 + 128 + 128 + 16 + 16));
  expect(byName.groups[0].key).toBe("jit(transformer_block)/dot_general");
  expect(bySource.groups[0]).toMatchObject({ key: "transformer-block.py:22", costliest: "dot_general.10" });
  expect([byName.flops, bySource.flops]).toEqual([byOpcode.flops, byOpcode.flops]);
  expect(() => statsOf(text, { by: "opname" })).toThrow('did you mean "op_name"?');
});

it("sizes arrays that could never be allocated", () => {
  const stats = statsOf(`ENTRY main {
    x = f32[1000000,1000000] parameter(0)
    ROOT y = f32[1000000,1000000] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  }`);
  expect(stats).toMatchObject({ flops: 2e18, parameterBytes: 4e12, peak: { bytes: 8e12, instruction: "y" } });
  expect(stats.peak.buffers[0]).toMatchObject({ shape: "f32[1000000,1000000]", bytes: 4e12 });
});

it("does not follow calls that double at every level one by one", () => {
  const level = (i) => `c${i + 1} {
    p${i} = f32[] parameter(0)
    a${i} = f32[] call(p${i}), to_apply=c${i}
    ROOT b${i} = f32[] call(a${i}), to_apply=c${i}
  }`;
  const text = `c0 {\np = f32[] parameter(0)\nROOT n = f32[] negate(p)\n}\n${range(100).map(level).join("\n")}`;
  expect(statsOf(text).flops).toBe(2 ** 100);
});

it("writes quantities with three digits", () => {
  expect([0, 999, 1023, 1536, 4e12].map(formatBytes)).toEqual(["0 B", "999 B", "0.999 KiB", "1.50 KiB", "3.64 TiB"]);
  expect([12, 999_600, 2e18, Infinity].map(formatFlops)).toEqual(["12", "1.00 M", "2.00 E", "∞"]);
  expect([999, 1234567].map(formatCount)).toEqual(["999", "1,234,567"]);
});
