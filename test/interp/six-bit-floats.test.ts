// The f6 types in the interpreter, in the engine and in .npy files, against what ml_dtypes gave.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { readNpy, writeNpy } from "../../src/formats/npy.js";
import { unpackNpz } from "../../src/formats/npz.js";
import { Builder, compile, evaluate, valuesOf } from "../../src/index.js";

const archive = new Uint8Array(readFileSync(new URL("fixtures/six-bit-floats.npz", import.meta.url)));
const files = unpackNpz(archive, 2 ** 20);

describe.each(["f6e2m3fn", "f6e3m2fn"] as const)("%s", (type) => {
  const file = (name) => files.get(`${type}.${name}`);
  const array = (name) => readNpy(file(name), type);

  /** What the interpreter and the engine make of the named arrays. */
  async function resultsOf(names, build) {
    const args = names.map(array);
    const b = new Builder();
    const module = b.build(build(b, ...args.map(({ shape }) => b.parameterOf(shape))));
    const executable = await compile(module, { threads: 1 });
    try {
      return [evaluate(module, args), executable.run(args)];
    } finally {
      executable.dispose();
    }
  }

  test("a file holds each value's code", () => {
    expect(valuesOf(array("values"))).toEqual(valuesOf(array("decoded")));
    expect(writeNpy(array("values")).slice(128)).toEqual(file("values").slice(128));
  });

  const converted = (to) => (b, x) => b.convert(x, to);
  const applied =
    (opcode) =>
    (b, ...operands) =>
      b.emit(opcode, operands);

  test.each([
    ["decoded", ["values"], converted("f32")],
    ["truncated", ["values"], converted("s32")],
    ["from_floats", ["floats"], converted(type)],
    ["from_integers", ["integers"], converted(type)],
    ["add", ["x", "y"], applied("add")],
    ["subtract", ["x", "y"], applied("subtract")],
    ["multiply", ["x", "y"], applied("multiply")],
    ["less", ["x", "y"], (b, x, y) => b.lt(x, y)],
    ["negate", ["values"], applied("negate")],
    ["abs", ["values"], applied("abs")],
    ["sqrt", ["abs"], applied("sqrt")],
    ["floor", ["values"], applied("floor")],
    ["exponential", ["values"], applied("exponential")],
  ])("%s", async (name, inputs, build) => {
    for (const result of await resultsOf(inputs, build)) expect(result).toEqual(array(name));
  });

  test("divide", async () => {
    // 0 / 0 is a NaN of the processor's choice, and its sign decides which zero stands for it.
    const x = valuesOf(array("x"));
    const y = valuesOf(array("y"));
    const settled = (quotients) =>
      valuesOf(quotients).map((q, i) => (x[i] === 0 && y[i] === 0 ? Math.abs(Number(q)) : q));
    for (const result of await resultsOf(["x", "y"], applied("divide"))) {
      expect(settled(result)).toEqual(settled(array("divide")));
    }
  });
});
