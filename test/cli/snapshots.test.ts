import { describe, expect, test } from "vitest";
import { parseModule, writeModule } from "../../src/index.js";
import { hlo } from "../formats/samples.js";
import { scratch } from "./harness.js";

const literal = (...values) => `{ shape { element_type: F32 dimensions: ${values.length} } f32s: [${values.join()}] }`;
const protoOf = async (text) => `hlo_module {\n${await writeModule(parseModule(text), { format: "pbtxt" })}}`;

const snapshot = async (text, result) =>
  `hlo { ${await protoOf(text)} }\narguments ${literal(1, -2, 3)}\nresult ${result}`;
const unoptimized = async (text, ...args) =>
  [await protoOf(text), ...args.map((arg) => `partitions { arguments ${arg} }`)].join("\n");

const NEGATE = hlo("m", "negate");
const FILES = {
  right: await snapshot(NEGATE, literal(-1, 2, -3)),
  wrong: await snapshot(NEGATE, literal(-1, 2, 5)),
  early: await snapshot(NEGATE, "{ shape { element_type: TUPLE } }"),
  "negate.hlo": NEGATE,
  "abs.hlo": hlo("m", "abs"),
};
const run = (...args) => scratch(FILES).run(...args);

test("a snapshot runs on its arguments, and is held to its result", () => {
  expect(run("run", "right")).toMatchObject({ status: 0, stdout: expect.stringContaining("0 of 3") });
  expect(run("run", "wrong")).toMatchObject({ status: 1, stdout: expect.stringContaining("1 of 3") });
  expect(run("run", "early")).toMatchObject({ status: 0, stdout: "f32[3] {-1, 2, -3}\n" });
});

test("flags win", () => {
  expect(run("run", "wrong", "--arg={4, 5, 6}")).toMatchObject({ status: 0, stdout: "f32[3] {-4, -5, -6}\n" });
  expect(run("run", "wrong", "--seed=1")).toMatchObject({ status: 0, stderr: expect.stringContaining("random") });
  expect(run("run", "wrong", "--expect=right").status).toBe(0);
});

test("--args and --expect take a snapshot for another module", () => {
  expect(run("run", "negate.hlo", "--args=right", "--expect=right").status).toBe(0);
  expect(run("run", "abs.hlo", "--args=right", "--expect=right").status).toBe(1);
});

test("--check runs on a snapshot's arguments", async () => {
  const text = NEGATE.replace("negate(x)", "exponential(subtract(x, negate(x)))");
  const { stderr } = scratch({ s: await unoptimized(text, literal(1, 2, 3)) }).run(
    "s",
    `--plugin=${process.cwd()}/examples/wrong-rule.mjs`,
    "--passes=tidy",
    "--check",
  );
  expect(stderr).toContain("on the given arguments");
});

describe("several devices", () => {
  const REPLICATED = hlo("m, replica_count=2", "negate");

  test("each gets its own arguments", async () => {
    const { stdout } = scratch({ s: await unoptimized(REPLICATED, literal(1, 2, 3), literal(4, 5, 6)) }).run(
      "run",
      "s",
    );
    expect(stdout).toBe("device 0: f32[3] {-1, -2, -3}\ndevice 1: f32[3] {-4, -5, -6}\n");
  });

  test("those of one are not taken for all", async () => {
    const { stderr } = scratch({ s: await snapshot(REPLICATED, literal(-1, 2, -3)) }).run("run", "s");
    expect(stderr).toContain("the arguments of one device, but the module runs on 2");
  });

  test("a module that is not partitioned gets whole arrays", async () => {
    const text = hlo("m, num_partitions=2", "negate").replace("(0)", "(0), sharding={devices=[2]1,0}");
    const { stdout } = scratch({ s: await unoptimized(text, literal(3, 0), literal(1, 2)) }).run("run", "s");
    expect(stdout).toBe("f32[3] {-1, -2, -3}\n");
  });
});

describe(".safetensors", () => {
  function safetensors(scalars) {
    const entries = Object.keys(scalars).map((name, i) => [
      name,
      { dtype: "F32", shape: [], data_offsets: [4 * i, 4 * i + 4] },
    ]);
    const header = Buffer.from(JSON.stringify(Object.fromEntries(entries)));
    const parts = [BigUint64Array.of(BigInt(header.length)), header, Float32Array.from(Object.values(scalars))];
    return Buffer.concat(
      parts.map(({ buffer, byteOffset, byteLength }) => Buffer.from(buffer, byteOffset, byteLength)),
    );
  }
  const runWith = (args) =>
    scratch({
      "m.hlo": "ENTRY e { y = f32[] parameter(0) x = f32[] parameter(1) ROOT d = f32[] subtract(y, x) }",
      "in.safetensors": safetensors(args),
      "out.safetensors": safetensors({ difference: 3 }),
    }).run("run", "m.hlo", "--args=in.safetensors", "--expect=out.safetensors");

  test("arrays go by name or by number", () => {
    expect(runWith({ x: 2, y: 5 }).status).toBe(0);
    expect(runWith({ arr_1: 5, arr_0: 2 }).stdout).toContain("1 of 1");
  });

  test("their order says nothing", () => expect(runWith({ a: 5, b: 2 }).stderr).toContain("either way round"));
});

test.each([
  ["right", "-O"],
  ["extract", "right", "y"],
  ["reduce", "right", "--test=false"],
])("a snapshot is not written over by its own module: %s", (...args) => {
  expect(run(...args, "-o", "./right")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("would lose"),
  });
});
