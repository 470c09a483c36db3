import { expect, test } from "vitest";
import {
  checkPasses,
  defineCustomCall,
  definePass,
  evaluate,
  parseModule,
  runPasses,
  valuesOf,
} from "../../src/index.js";

test.each([
  [{ name: "" }, "a pass needs a name"],
  [{ run: undefined }, "pass mine needs a run function"],
  [{ exact: "no" }, "exact of pass mine must be true, false or a function"],
  [{ options: { depth: 3 } }, "option depth of pass mine must be an option"],
])("definePass refuses %o", (fields, message) => {
  expect(() => definePass({ name: "mine", summary: "", run() {}, ...fields })).toThrow(message);
});

const twice = defineCustomCall({ targets: ["twice"], expand: ([x], _, b) => b.add(x, x) });
const calling = () =>
  parseModule(`x = f32[] constant(4)
    dead = f32[] negate(x)
    ROOT y = f32[] custom-call(x), custom_call_target="twice"`);

test("a pipeline declares the targets among its plugins", () => {
  const module = calling();
  runPasses(module, "dce", { plugins: [twice] });
  expect(valuesOf(evaluate(module, []))).toEqual([8]);
  expect(checkPasses(calling(), "dce", { plugins: [twice] })).toMatchObject([{ status: "passed" }]);
});
