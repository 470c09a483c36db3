import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { DeviceRun, literalOf, parseModule, printModule, runPasses, Topology } from "../../../src/index.js";
import { range, sum } from "../../../src/ir/lists.js";
import { allInstructions } from "../../../src/ir/module.js";
import { opcodesOf } from "../../support/modules.js";
import { transformed } from "../expand/harness.js";
import { expectSameOnDevices, reducerText } from "./harness.js";

const read = (name) => readFileSync(new URL(name, import.meta.url), "utf8");

const allReduceText = (count, type, opcode = "add", length = 5) => `HloModule m, replica_count=${count}
  ${reducerText(type, opcode)}
  ENTRY e {
    x = ${type}[${length}] parameter(0)
    ROOT total = ${type}[${length}] all-reduce(x), replica_groups={}, to_apply=reducer
  }`;

describe("all-reduce-hierarchical", () => {
  test.each(["2x2", "2x8", "4x4", "4,4,6,8", "3,6"])(
    "on %s keeps integer results, and settles in one run",
    (spelling) => {
      const topology = Topology.parse(spelling);
      const { deviceCount } = topology;
      for (const length of [1, 8, 13]) {
        const text = allReduceText(deviceCount, "s32", "add", length);
        const after = expectSameOnDevices(text, "all-reduce-hierarchical", { topology, awkward: true });
        expect(opcodesOf(after)).toEqual(expect.arrayContaining(["reduce-scatter", "all-reduce", "all-gather"]));
        expect(runPasses(after, "all-reduce-hierarchical", { topology })).toBe(false);
      }
    },
  );

  test("sends only its middle step, a shard for each device, across hosts", () => {
    const module = transformed(allReduceText(32, "f32", "add", 64), "all-reduce-hierarchical{per-host=8}");
    const args = range(32).map(() => [literalOf("f32", [64], range(64))]);
    const run = DeviceRun.start(module, args, { topology: Topology.parse("4x8") });
    run.resume();
    const crossing = run.traffic.filter(({ acrossHosts }) => acrossHosts.messages > 0);
    expect(crossing.map(({ opcode }) => opcode)).toEqual(["all-reduce"]);
    expect(allInstructions(module).find(({ opcode }) => opcode === "all-reduce").dims).toEqual([8]);
  });
});

describe("all-reduce-combiner", () => {
  const many = (count) => `HloModule m, replica_count=2
    ${reducerText("s32", "add")}
    ENTRY e {
      x = s32[] parameter(0)
      ${range(count)
        .map(
          (i) => `c${i} = s32[] constant(${i}) y${i} = s32[] multiply(x, c${i})
        a${i} = s32[] all-reduce(y${i}), to_apply=reducer
        z${i} = s32[] add(a${i}, x) b${i} = s32[] all-reduce(z${i}), to_apply=reducer`,
        )
        .join("\n")}
      ROOT all = (${range(count)
        .map(() => "s32[]")
        .join()}) tuple(${range(count)
        .map((i) => `b${i}`)
        .join()})
    }`;
  const sizesOf = (module) =>
    allInstructions(module).flatMap(({ opcode, operands }) => (opcode === "all-reduce" ? [operands.length] : []));

  test("merges each stage of parallel chains", () => {
    expect(sizesOf(expectSameOnDevices(many(10), "all-reduce-combiner"))).toEqual([10, 10]);
  });

  test("keeps to its count", () => {
    const sizes = sizesOf(expectSameOnDevices(many(10), "all-reduce-combiner{count=4}"));
    expect([sum(sizes), Math.max(...sizes), sizes.length <= 6]).toEqual([20, 4, true]);
  });
});

test("splitting every collective and joining it again gives back the module", () => {
  const text = read("async-collective-creator/each-kind.hlo");
  const nameless = (module) => printModule(module).replace(/%[\w.-]+/g, "%");
  expect(nameless(transformed(text, "async-collective-creator,convert-async-collectives-to-sync"))).toBe(
    nameless(parseModule(text)),
  );
});

describe("collective-type-legalizer", () => {
  const reducedType = (module) => allInstructions(module).find(({ opcode }) => opcode === "all-reduce").type;

  test.each([
    ["pred", "s8", ["add", "multiply", "and", "or", "xor", "minimum"]],
    ["s4", "s8", ["add", "multiply", "minimum"]],
    ["u4", "s8", ["add", "maximum"]],
    ["u8", "s16", ["add", "multiply", "minimum", "xor"]],
    ["u16", "s32", ["add", "multiply", "maximum"]],
    ["f4e2m1fn", "f16", ["maximum"]],
    ["f8e4m3fn", "f16", ["maximum"]],
    ["f8e5m2", "f16", ["minimum"]],
    ["f8e5m2fnuz", "f16", ["maximum"]],
    ["f8e8m0fnu", "bf16", ["maximum"]],
    ["bf16", "bf16", ["add"]],
  ])("reduces %s as %s, with the same results", (type, wide, opcodes) => {
    for (const opcode of opcodes) {
      const after = expectSameOnDevices(allReduceText(3, type, opcode, 64), "collective-type-legalizer", {
        awkward: true,
      });
      expect(reducedType(after)).toBe(wide);
    }
  });

  test("a sum of 256 true preds stays true", () => {
    const module = transformed(allReduceText(256, "pred", "add", 1), "collective-type-legalizer");
    const [result] = DeviceRun.start(
      module,
      range(256).map(() => [literalOf("pred", [1], [1])]),
    ).resume();
    expect([...result.data]).toEqual([1]);
  });

  test.each([
    ["u32", "s64+f32", "s64"],
    ["bf16", "f16+f32", "f32"],
    ["c64", "c128", "c128"],
  ])("reduces %s, given %s, as %s", (type, supported, wide) => {
    expect(reducedType(transformed(allReduceText(2, type), `collective-type-legalizer{reduce=${supported}}`))).toBe(
      wide,
    );
  });

  test.each(["u32", "s64", "f64", "c64"])("refuses %s, naming the instruction and the supported types", (type) => {
    const message = `all-reduce %total: cannot reduce ${type}; the supported types are s8, s16, s32, f16, bf16, f32`;
    expect(() => transformed(allReduceText(2, type), "collective-type-legalizer")).toThrow(
      expect.objectContaining({ line: 5, message: expect.stringContaining(message) }),
    );
  });

  test("leaves the module as it was when it fails", () => {
    const module = parseModule(read("collective-type-legalizer/widens.hlo"));
    const before = printModule(module);
    expect(() => runPasses(module, "collective-type-legalizer{reduce=s16+s32}")).toThrow("cannot reduce f8e4m3fn");
    expect(printModule(module)).toBe(before);
  });
});
