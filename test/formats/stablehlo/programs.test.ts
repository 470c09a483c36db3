// What JAX prints, against XLA's results and XLA's translation; fixtures/make.py writes both.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { allInstructions } from "../../../src/ir/module.js";
import { evaluate, parseModule, printModule, readNpz, valuesOf } from "../../../src/index.js";
import { fixture, fixturePath, read } from "./support.js";

const FORMS = ["mlir", "generic.mlir"];

function expectResults(name, form, tolerance) {
  const module = read(fixture(`${name}.${form}`));
  const arrays = [...readNpz(readFileSync(fixturePath(`${name}.npz`))).values()];
  const expected = arrays.splice(module.entry.parameters.length);
  const results = evaluate(module, arrays).elements;
  expect(results.map(({ shape }) => shape.dims)).toEqual(expected.map(({ shape }) => shape.dims));
  const misses = results.flatMap((result, i) => {
    const wanted = valuesOf(expected[i]).map(Number);
    return valuesOf(result).flatMap((value, k) => {
      const isClose = Math.abs(Number(value) - wanted[k]) <= tolerance(i, Math.abs(wanted[k]));
      return isClose || Object.is(value, wanted[k]) ? [] : [`result ${i}[${k}] is ${value}, not ${wanted[k]}`];
    });
  });
  expect(misses).toEqual([]);
}

test.each(FORMS)("a program with most kinds of op gives XLA's results, from %s", (form) => {
  expectResults("tour", form, (_, size) => 1e-5 * (1 + size));
});

test.each([
  ["float32", 2e-5, 1e-37],
  ["float64", 1e-10, 1e-300],
])("the special functions in %s give SciPy's values", (type, relative, least) => {
  // Log-gamma and digamma cross zero, where only the absolute error is small.
  const crossesZero = (i) => i === 1 || i === 2;
  expectResults(`special-${type}`, "mlir", (i, size) => relative * (size + Number(crossesZero(i))) + least);
});

test("JAX's locations give names, lines and stacks", () => {
  const module = read(fixture("tour.mlir"));
  expect(module.entry.parameters.map(({ metadata }) => metadata.opName)).toEqual(["x", "image", "places"]);
  const { name, metadata } = allInstructions(module).find(({ opcode }) => opcode === "tanh");
  const line =
    readFileSync(fixturePath("make.py"), "utf8")
      .split("\n")
      .findIndex((text) => text.includes("tanh")) + 1;
  expect([name, metadata.opName]).toEqual(["tanh.1", "jit(tour)/layer/tanh"]);
  expect(metadata.source).toEqual({ file: "make.py", line, functionName: "tour" });
  expect(metadata.frame.parent.location.functionName).toBe("save");
  const printed = allInstructions(parseModule(printModule(module))).find((instr) => instr.name === name);
  expect(printed.metadata.source).toEqual(metadata.source);
});

test.each(FORMS)("Shardy's ops become what XLA makes of them, from %s", (form) => {
  const marks = (module) => [
    module.header.frontendAttributes.text,
    ...allInstructions(module)
      .filter((instr) => instr.sharding ?? instr.frontendAttributes)
      .filter(({ opcode }) => opcode === "parameter" || opcode.endsWith("call"))
      .map((instr) => [instr.attrs.custom_call_target, instr.sharding?.text, instr.frontendAttributes.text].join(" "))
      .sort(),
  ];
  const module = read(fixture(`sharded.${form}`));
  expect(marks(module)).toHaveLength(7);
  expect(marks(module)).toEqual(marks(parseModule(fixture("sharded.hlo"))));
  expect(module.header.partitionCount).toBe(4);
  expect(module.entry.root.sharding.text).toBe("{devices=[1,2,2]<=[2,2]T(1,0) last_tile_dim_replicate}");
});
