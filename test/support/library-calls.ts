import { expect } from "vitest";
import { compile, evaluate, parseModule, parseShape, printModule, printShape, runPasses } from "../../src/index.js";
import { HloError } from "../../src/ir/error.js";
import { literalOf, valuesOf } from "../../src/ir/literal.js";

/** An array of this shape, with these values or else with small ones that have no pattern and are exact in 8 bits. */
export function array(shape, values) {
  const { type, dims } = parseShape(shape);
  const count = dims.reduce((a, b) => a * b, 1);
  let state = typeof values === "number" ? values : count;
  const next = () => (((state = (state * 48271 + 11) % 2147483647) % 15) - 7) / (type.startsWith("s") ? 1 : 4);
  return literalOf(type, dims, Array.isArray(values) ? values : Array.from({ length: count }, next));
}

/** A module that hands `operands` to one custom call. A config that is an object is written as JSON. */
export function callText({ target, result, operands, config, attrs, callees = "" }) {
  const parameters = operands.map(({ shape }, i) => `  p${i} = ${printShape(shape)} parameter(${i})\n`).join("");
  const written = config && `backend_config=${typeof config === "string" ? config : JSON.stringify(config)}`;
  const rest = [`custom_call_target="${target}"`, attrs, written].filter(Boolean).join(", ");
  const names = operands.map((_, i) => `p${i}`).join(", ");
  return `HloModule m\n${callees}\nENTRY main {\n${parameters}  ROOT call = ${result} custom-call(${names}), ${rest}\n}`;
}

const listsOf = (value) => (value.kind === "tuple" ? value.elements : [value]).map(valuesOf);

export function expectClose(got, want, tolerance = 1e-5) {
  const settled = got.map((x, i) => (Math.abs(x - want[i]) <= tolerance * (1 + Math.abs(want[i])) ? want[i] : x));
  expect(settled).toEqual(want);
}

/** The values of each result. The engine and the despecialized module must give the same as the interpreter. */
export async function runCall(call) {
  const module = parseModule(callText(call));
  const results = listsOf(evaluate(module, call.operands));
  const executable = await compile(module);
  const compiled = listsOf(executable.run(call.operands));
  executable.dispose();
  results.forEach((values, i) => expectClose(compiled[i], values));
  runPasses(module, "despecializer");
  const plain = printModule(module);
  expect(plain).not.toContain("custom-call(");
  expect(listsOf(evaluate(parseModule(plain), call.operands))).toEqual(results);
  return results;
}

/** The values of a plain HLO instruction, or of the last of several, on the parameters p0, p1 and so on. */
export function runPlain(body, operands) {
  const parameters = operands.map(({ shape }, i) => `p${i} = ${printShape(shape)} parameter(${i})\n`).join("");
  return valuesOf(evaluate(parseModule(parameters + body), operands));
}

/** The gradient of (first result · weights) with respect to one operand, by central differences. */
export function numericGradient(call, index, weights, step = 1e-5) {
  const module = parseModule(callText(call));
  const { type, dims } = call.operands[index].shape;
  const values = valuesOf(call.operands[index]);
  const lossAt = (moved) => {
    const [output] = listsOf(evaluate(module, call.operands.with(index, literalOf(type, dims, moved))));
    return output.reduce((total, y, i) => total + y * weights[i], 0);
  };
  return values.map((x, i) => (lossAt(values.with(i, x + step)) - lossAt(values.with(i, x - step))) / (2 * step));
}

/** The call must fail with an error of this kind that points at it. */
export function expectFault(call, kind, message) {
  let fault;
  try {
    evaluate(parseModule(callText(call)), call.operands);
  } catch (error) {
    fault = error;
  }
  expect(fault).toBeInstanceOf(HloError);
  expect(fault.message).toContain(message);
  expect([fault.kind, fault.sourceLine]).toEqual([kind, expect.stringContaining("ROOT call")]);
}
