import loadWabt from "wabt";
import { describe, expect, test } from "vitest";
import * as wasm from "../../src/engine/wasm/index.js";

const { Assembler, call, callFor, exportedFunction, f64, i32, i64, plus, v128 } = wasm;
const wabt = await loadWabt();
const FEATURES = { simd: true, threads: true, relaxed_simd: true, bulk_memory: true, sat_float_to_int: true };
const LIMITS = { pages: 1, shared: true };

function disassemble(assembler) {
  const module = wabt.readWasm(assembler.encode(LIMITS), FEATURES);
  try {
    module.validate(FEATURES);
    return module.toText({});
  } finally {
    module.destroy();
  }
}

function instantiate(assembler, imports = {}) {
  const memory = new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true });
  return new WebAssembly.Instance(new WebAssembly.Module(assembler.encode(LIMITS)), { env: { memory }, ...imports });
}

const snakeCase = (name) =>
  name
    .replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)
    .replace(/^atomic_(rmw_)?/, (prefix) => prefix.replaceAll("_", "."));

/** Code that cannot be reached validates with operands of any type, so these need no code. */
const UNREACHABLE = { args: [], code: 0 };
const OPERAND = { args: [], code: [] };

function sampleArguments(name, build) {
  if (name === "shuffle") return [OPERAND, OPERAND, Array.from({ length: 16 }, (_, i) => i)];
  if (/^(extract|replace)Lane/.test(name)) return [OPERAND, 1, OPERAND];
  if (name.endsWith("Lane")) return [OPERAND, OPERAND, 1];
  return Array.from({ length: build.length }, () => OPERAND);
}

describe.each(["i32", "i64", "f64", "memory", "v128", "i8x16", "i16x8", "i32x4", "i64x2", "f32x4", "f64x2"])(
  "%s",
  (family) => {
    test("wabt reads each instruction as what it is called, with the result type that it claims", () => {
      for (const [name, build] of Object.entries(wasm[family]).filter(([name]) => name !== "const")) {
        const assembler = new Assembler();
        assembler.function((body) => {
          body.do(UNREACHABLE);
          const made = build(...sampleArguments(name, build));
          return made.type ? made : body.do(made);
        });
        expect(disassemble(assembler).split(/[\s()]+/)).toContain(`${family}.${snakeCase(name)}`);
      }
    });
  },
);

test("constants keep their values at the edges of their encodings", () => {
  const assembler = new Assembler();
  const small = [0, 63, 64, -64, -65, 8192, 2 ** 31 - 1, -(2 ** 31)];
  const large = [64n, -65n, 2n ** 63n - 1n, -(2n ** 63n)];
  for (const value of small) assembler.function(() => i32.const(value));
  for (const value of large) assembler.function(() => i64.const(value));
  assembler.function(() => f64.const(-0.75));
  assembler.function(() => v128.const(Int32Array.of(1, 2, 3, -1)));
  const text = disassemble(assembler);
  for (const value of small) expect(text).toContain(`i32.const ${value})`);
  for (const value of large) expect(text).toContain(`i64.const ${value})`);
  expect(text).toContain("f64.const -0x1.8p-1");
  expect(text).toContain("0x00000001 0x00000002 0x00000003 0xffffffff");
});

test("loops, branches, calls, late imports and the table work together", () => {
  const assembler = new Assembler();
  const steps = assembler.function((body) => {
    const n = body.parameter("i32");
    const count = body.let(i32.const(0));
    body.while([i32.ne(n, i32.const(1))], (step) => {
      step.if(
        i32.and(n, i32.const(1)),
        (odd) => odd.set(n, plus(wasm.times(n, 3), 1)),
        (even) => even.set(n, i32.shrU(n, i32.const(1))),
      );
      step.set(count, plus(count, 1));
    });
    return count;
  });
  const report = assembler.import("test", "report", ["i32"]);
  const slot = assembler.addToTable(
    assembler.function((body) => body.do(call(report, callFor("i32", steps, body.parameter("i32"))))),
  );
  assembler.export(
    "main",
    assembler.function((body) =>
      body.for(i32.const(25), i32.const(28), 1, (step, n) => step.do(assembler.callSlot(i32.const(slot), n))),
    ),
  );
  const reported = [];
  exportedFunction(instantiate(assembler, { test: { report: (count) => reported.push(count) } }), "main")();
  expect(reported).toEqual([23, 10, 111]);
});

test("equal functions are stored once, and many functions are numbered rightly", () => {
  const assembler = new Assembler();
  const functions = Array.from({ length: 20_000 }, (_, i) => assembler.function(() => i32.const(i)));
  expect(assembler.function(() => i32.const(7))).toBe(functions[7]);
  assembler.export(
    "last",
    assembler.function(() => callFor("i32", functions.at(-1))),
  );
  expect(exportedFunction(instantiate(assembler), "last")()).toBe(19_999);
});
