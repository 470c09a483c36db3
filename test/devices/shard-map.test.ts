// Modules that still hold a `shard_map`: running them, and what sharding-remover leaves of them.
import { describe, expect, test } from "vitest";
import {
  compile,
  evaluate,
  evaluateOnDevices,
  literalOf,
  parseModule,
  printModule,
  runPasses,
  valuesOf,
  verifyModule,
} from "../../src/index.js";

const SUM = "sum { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT s = add(a, b) }";
const psum = (devices) => `ROOT r = f32[2] all-reduce(x), channel_id=1, use_global_device_ids=true, to_apply=sum,
  replica_groups={{${Array.from({ length: devices }, (_, i) => i).join()}}}`;
const NEGATE = "ROOT r = negate(x)";
const TIMES_INDEX =
  "i = partition-id()  f = f32[] convert(i)  b = f32[2] broadcast(f), dimensions={}  ROOT r = multiply(x, b)";
const SHIFT = "ROOT r = f32[2] collective-permute(x), channel_id=1, source_target_pairs={{0,1},{1,2},{2,0}}";
const OUTFEED = "t = after-all()  o = token[] outfeed(x, t), outfeed_shape=f32[2]  ROOT r = negate(x)";

const specs = (key, spec) => `frontend_attributes={xla.sdy.manual_axes="#sdy<manual_axes{\\"a\\"}>",
  xla.sdy.${key}="#sdy.sharding_per_value<[<@mesh, ${spec}>]>"}`;

const shardy = (devices, body, { out = "[{}]", size = 2 } = {}) =>
  parseModule(`HloModule m, frontend_attributes={xla.sdy.meshes={mesh = #sdy.mesh<["a"=${devices}]>}}
    ${SUM}  xla.sdy.manual_computation_body { x = f32[2] parameter(0)  ${body} }
    ENTRY e { p = f32[2] parameter(0), sharding={replicated}
      in = f32[2] custom-call(p), custom_call_target="xla.sdy.GlobalToLocalShape", custom_call_has_side_effect=true,
        ${specs("in_shardings", "[{}]")}
      c = call(in), to_apply=xla.sdy.manual_computation_body, frontend_attributes={inlineable="false"}
      ROOT out = f32[${size}] custom-call(c), custom_call_target="xla.sdy.LocalToGlobalShape",
        custom_call_has_side_effect=true, ${specs("out_shardings", out)} }`);

const gspmd = (body) =>
  parseModule(`${SUM}  shmap_body { x = f32[2] parameter(0)  ${body} }
    ENTRY e { p = f32[2] parameter(0), sharding={replicated}
      spec = f32[2] custom-call(p), custom_call_target="Sharding", sharding={replicated}
      in = f32[2] custom-call(spec), custom_call_target="SPMDFullToShardShape", sharding={manual}
      c = call(in), to_apply=shmap_body
      local = f32[2] custom-call(c), custom_call_target="Sharding", sharding={manual}
      out = f32[2] custom-call(local), custom_call_target="SPMDShardToFullShape", sharding={replicated}
      ROOT after = f32[2] custom-call(out), custom_call_target="Sharding", sharding={replicated} }`);

const args = [literalOf("f32", [2], [1, 2])];
const onPartitions = (module, partitions) =>
  evaluateOnDevices(module, Array(partitions).fill(args), { partitions }).map(valuesOf);

describe("a shard_map with replicated specs", () => {
  test.each([
    ["a sum", () => shardy(4, psum(4)), 4],
    ["an axis index", () => shardy(4, TIMES_INDEX), 4],
    ["a sum, without Shardy", () => gspmd(psum(4)), 4],
    ["a shift, without Shardy", () => gspmd(SHIFT), 3],
  ])("is refused on too few devices if it has %s", async (_, make, devices) => {
    const remedy = `--partitions ${devices}`;
    expect(() => evaluate(make(), args)).toThrow(remedy);
    expect(() => onPartitions(make(), 2)).toThrow(remedy);
    await expect(compile(make())).rejects.toThrow(remedy);
  });

  test("sums over the devices of its mesh", () => {
    expect(onPartitions(shardy(4, psum(4)), 4)).toEqual(Array(4).fill([4, 8]));
    expect(onPartitions(gspmd(psum(3)), 3)).toEqual(Array(3).fill([3, 6]));
  });

  test("runs on one device if its mesh has one, or if its body knows of no other", () => {
    const modules = [shardy(1, psum(1)), gspmd(psum(1)), shardy(4, NEGATE), gspmd(NEGATE)];
    expect(modules.map((module) => valuesOf(evaluate(module, args))[1])).toEqual([2, 2, -2, -2]);
  });

  test("is refused if it leaves its result unreduced", () => {
    const module = shardy(4, NEGATE, { out: '[{}], unreduced={\\"a\\"}' });
    expect(() => evaluate(module, args)).toThrow("only once it is partitioned");
  });
});

describe("sharding-remover", () => {
  function removed(module) {
    runPasses(module, "sharding-remover");
    verifyModule(module);
    return module;
  }

  test.each([
    ["cuts only its result", () => shardy(4, NEGATE, { out: '[{\\"a\\"}]', size: 8 })],
    ["sums over devices", () => shardy(4, psum(4))],
    ["reads its index", () => shardy(4, TIMES_INDEX)],
    ["has an effect on each device", () => shardy(4, OUTFEED)],
  ])("keeps all of a shard_map that %s, and no sharding around it", (_, make) => {
    expect(printModule(removed(make()))).toBe(printModule(make()).replace(", sharding={replicated}", ""));
  });

  test("keeps the shardings that tell GSPMD how to cut and join", () => {
    const kept = removed(gspmd(psum(4))).entry.postOrder();
    expect(kept.map(({ name, sharding }) => `${name} ${sharding?.kind ?? "none"}`)).toEqual([
      "p none",
      "spec replicated",
      "in manual",
      "c none",
      "local manual",
      "out replicated",
    ]);
  });

  test.each([
    ["a plain body", () => shardy(4, NEGATE), "negate"],
    ["a plain body, without Shardy", () => gspmd(NEGATE), "negate"],
    ["a mesh of one device", () => shardy(1, psum(1)), "all-reduce"],
  ])("takes all of a shard_map with %s", (_, make, opcode) => {
    const module = removed(make());
    expect(module.entry.postOrder().map((instr) => instr.opcode)).toEqual(["parameter", opcode]);
    expect(printModule(module)).not.toMatch(/custom-call|sharding|frontend_attributes/);
  });
});
