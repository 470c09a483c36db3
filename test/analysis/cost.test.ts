import { describe, expect, it } from "vitest";
import { bytesMovedBy, collectiveBytes, flopsOf } from "../../src/analysis/cost.js";
import { parseModule, verifyModule } from "../../src/index.js";

const CALLEES = `sum {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT s = f32[] add(a, b)
}
copy_row {
  table = f32[100,8] parameter(0)
  i = s32[] parameter(1)
  row = f32[1,8] dynamic-slice(table, i, i), dynamic_slice_sizes={1,8}
  ROOT written = f32[100,8] dynamic-update-slice(table, row, i, i)
}`;

/** `SHAPE opcode(SHAPE SHAPE), attributes`, with a parameter for each operand. */
function instruction(text) {
  const [, head, operands, tail] = /^(.*? [\w-]+)\((.*?)\)(.*)$/.exec(text);
  const shapes = operands.split(" ");
  const parameters = shapes.map((shape, i) => `p${i} = ${shape} parameter(${i})`);
  const root = `ROOT r = ${head}(${shapes.map((_, i) => `p${i}`).join(", ")})${tail}`;
  const module = parseModule(`${CALLEES}\nENTRY main {\n${parameters.join("\n")}\n${root}\n}`);
  verifyModule(module);
  return module.entry.root;
}

describe("flopsOf", () => {
  // The figures are those of XLA's cost analysis.
  it.each([
    ["f32[8,32] dot(f32[8,16] f32[16,32]), lhs_contracting_dims={1}, rhs_contracting_dims={0}", 8192],
    ["f32[3,5] dot(f32[3] f32[5]), lhs_contracting_dims={}, rhs_contracting_dims={}", 30],
    [
      "f32[2,3,6] dot(f32[2,3,4,5] f32[2,4,5,6]), lhs_batch_dims={0}, rhs_batch_dims={0}, lhs_contracting_dims={2,3}, rhs_contracting_dims={1,2}",
      1440,
    ],
    [
      "f32[2,8,8,4] convolution(f32[2,8,8,3] f32[3,3,3,4]), window={size=3x3 pad=1_1x1_1}, dim_labels=b01f_01io->b01f",
      23232,
    ],
    [
      "f32[1,4,6] convolution(f32[1,9,6] f32[3,2,6]), window={size=3 stride=2}, dim_labels=b0f_0io->b0f, feature_group_count=3",
      288,
    ],
    [
      "f32[2,3,4] convolution(f32[4,5,3] f32[3,3,4]), window={size=3}, dim_labels=b0f_0io->b0f, batch_group_count=2",
      432,
    ],
    [
      "f32[1,5,1] convolution(f32[1,5,1] f32[3,1,1]), window={size=3 stride=2 pad=-1_2 lhs_dilate=3 rhs_dilate=2}, dim_labels=b0f_0io->b0f",
      10,
    ],
    [
      "f32[1,11,1] convolution(f32[1,5,1] f32[3,1,1]), window={size=3 pad=2_2 lhs_dilate=2}, dim_labels=b0f_0io->b0f",
      30,
    ],
    ["f32[4] reduce(f32[4,10] f32[]), dimensions={1}, to_apply=sum", 36],
    ["f32[4] reduce-window(f32[12] f32[]), window={size=3 stride=3}, to_apply=sum", 8],
    ["f32[7] multiply(f32[7] f32[7])", 7],
    ["f32[7] reverse(f32[7]), dimensions={0}", 0],
  ])("%s", (text, flops) => {
    expect(flopsOf(instruction(text), () => 1)).toBe(flops);
  });
});

describe("bytesMovedBy", () => {
  it.each([
    ["f32[7] add(f32[7] f32[7])", 84],
    ["bf16[7] convert(f32[7])", 42],
    ["f32[2] slice(f32[1000]), slice={[0:2]}", 16],
    ["f32[1000] dynamic-update-slice(f32[1000] f32[2] s32[])", 20],
    ["(f32[7], f32[7]) tuple(f32[7] f32[7])", 0],
    ["f32[100,8] fusion(f32[100,8] s32[]), kind=kLoop, calls=copy_row", 68],
  ])("%s", (text, bytes) => {
    expect(bytesMovedBy(instruction(text))).toBe(bytes);
  });
});

describe("collectiveBytes", () => {
  it.each([
    ["f32[8] all-reduce(f32[8]), to_apply=sum", 32],
    ["f32[8] all-gather(f32[2]), dimensions={0}, replica_groups={{0,1,2,3}}", 32],
    ["f32[2] reduce-scatter(f32[8]), dimensions={0}, replica_groups={{0,1,2,3}}, to_apply=sum", 32],
    ["f32[8] negate(f32[8])", undefined],
  ])("%s", (text, bytes) => {
    expect(collectiveBytes(instruction(text))).toBe(bytes);
  });
});
