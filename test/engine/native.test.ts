import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { compile } from "../../src/engine/index.js";
import { carefulArithmetic, quickArithmetic, tileProduct } from "../../src/engine/kernel/tile-product.js";
import { Pager } from "../../src/engine/native/pages.js";
import { AVX2, AVX512 } from "../../src/engine/target.js";
import { Assembler } from "../../src/engine/wasm/index.js";
import { processorOf } from "../../src/engine/x86/processor.js";
import { X86Translator } from "../../src/engine/x86/translate.js";
import { randomArguments } from "../../src/interp/index.js";
import { range } from "../../src/ir/lists.js";
import { NATIVE_TARGETS, expectAgreement, expectSame, parsed, run } from "./harness.js";

const product = (size, epilogue = "tanh") =>
  parsed(`ENTRY main {
    x = f32[${size},${size}] parameter(0)
    d = f32[${size},${size}] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    ROOT r = f32[${size},${size}] ${epilogue}(d)
  }`);

async function targetsOf(module, options) {
  const { profile } = await run(module, randomArguments(module, 1), options);
  return profile.map(({ target }) => target);
}

const cpuFlags = () => new Set(/^flags.*/m.exec(readFileSync("/proc/cpuinfo", "utf8"))[0].split(" "));

test.runIf(process.platform === "linux" && process.arch === "x64")("the targets are those that Linux reports", () => {
  const flags = cpuFlags();
  const needs = { avx2: ["avx2", "fma", "f16c"], avx512: ["avx512f", "avx512bw"] };
  expect(NATIVE_TARGETS).toEqual(Object.keys(needs).filter((name) => needs[name].every((flag) => flags.has(flag))));
});

test.each([
  ["Ivy Bridge", [13, 0x7fbae3ff, 0x281, 0, 0x7], undefined, false],
  ["Haswell", [13, 0x7ffaf3bf, 0x27ab, 0, 0x7], AVX2, false],
  ["Haswell on a system that does not save its registers", [13, 0x77faf3bf, 0x27ab, 0, 0], undefined, false],
  ["Ice Lake", [27, 0x7ffaf3bf, 0xf2bf27ef, 0x405f4e, 0xe7], AVX512, true],
  ["Ice Lake on a system that saves only 256 bits", [27, 0x7ffaf3bf, 0xf2bf27ef, 0x405f4e, 0x7], AVX2, true],
])("%s", (_, words, target, hasVnni) => {
  expect(processorOf(Int32Array.from(words))).toEqual({ target, hasVnni });
});

describe.each([AVX2, AVX512])("$name", (target) => {
  test.each([
    ["f32", false],
    ["f64", false],
    ["s32", false],
    ["s32", true],
  ])("has every block of %s, paired: %s", (type, isPaired) => {
    for (const shape of target.blocks) {
      const assembler = new Assembler(new X86Translator(true));
      expect(tileProduct(assembler, quickArithmetic({ type, isPaired }), shape, {}).nativeOffset).toBeDefined();
    }
  });

  test("sums with care natively too, so with the same rounding", () => {
    const assembler = new Assembler(new X86Translator(false));
    const shape = { rows: 1, vectors: 8, groups: target.groups };
    expect(
      tileProduct(assembler, carefulArithmetic({ type: "f32", holesIn: 0 }), shape, {}).nativeOffset,
    ).toBeDefined();
  });
});

describe("pages of code", () => {
  const WRITE = 2;
  const EXECUTE = 4;

  function pagerOn(results) {
    const calls = [];
    const func = (declaration) => {
      const [, name] = /(\w+)\(/.exec(declaration);
      return (...args) => (calls.push({ name, protection: args[2] }), results[name]);
    };
    return { pager: new Pager({ load: () => ({ func }) }), calls };
  }

  test("are never writable and executable at once", () => {
    const { pager, calls } = pagerOn({ mmap: 4096, mprotect: 0 });
    expect(pager.install(new Uint8Array(8))).toEqual({ address: 4096n, length: 8 });
    expect(calls.map(({ name }) => name)).toEqual(["mmap", "memcpy", "mprotect"]);
    expect([calls[0], calls[2]].map(({ protection }) => protection & (WRITE | EXECUTE))).toEqual([WRITE, EXECUTE]);
  });

  test("are given back if the system refuses to execute them", () => {
    const { pager, calls } = pagerOn({ mmap: 4096, mprotect: -1 });
    expect(pager.install(new Uint8Array(8))).toBeUndefined();
    expect(calls.at(-1).name).toBe("munmap");
  });
});

describe.runIf(NATIVE_TARGETS.length > 0)("native code", () => {
  const best = NATIVE_TARGETS.at(-1);

  test("is the default for a large module, under guard too", async () => {
    expect(await targetsOf(product(400), { guard: true })).toEqual([best]);
    expect(await targetsOf(product(400), { native: false })).toEqual(["wasm"]);
    expect(await targetsOf(product(20))).toEqual(["wasm"]);
  });

  test.each([
    ["u8", "u8", "shift-left(x, x)"],
    ["s64", "s64", "shift-right-arithmetic(x, x)"],
    ["s64", "s64", "multiply(x, x)"],
    ["s64", "s64", "abs(x)"],
    ["u32", "u32", "remainder(x, x)"],
    ["u32", "f32", "convert(x)"],
    ["u64", "f32", "convert(x)"],
    ["f32", "u32", "convert(x)"],
    ["f64", "s32", "convert(x)"],
    ["f32", "f16", "convert(x)"],
  ])("takes %s to %s by %s", async (from, to, expression) => {
    const module = parsed(`x = ${from}[100] parameter(0)  ROOT r = ${to}[100] ${expression}`);
    expect(await targetsOf(module, { forcedTarget: "avx2" })).toEqual(["avx2"]);
  });

  test("multiplies tiles for a kernel that has to call JavaScript", async () => {
    const module = product(100, "sinh");
    const args = randomArguments(module, 1);
    const { result, profile } = await run(module, args, { forcedTarget: best });
    expect(profile.map(({ target }) => target)).toEqual([best]);
    expectSame(result, (await run(module, args, { native: false })).result, { rtol: 1e-4, atol: 1e-4 });
  });

  test("gives the same bits on any number of threads, once the workers have loaded it", async () => {
    const module = product(400);
    const args = randomArguments(module, 1);
    const { result } = await run(module, args, { threads: 1 });
    const executable = await compile(module, { threads: 3 });
    for (let i = 0; i < 100; i++)
      expect(Buffer.compare(...[executable.run(args), result].map(({ data }) => new Uint8Array(data.buffer)))).toBe(0);
    executable.dispose();
  });

  test.each(["f32", "f64", "s32"])(
    "keeps on the stack the %s values and addresses that no register holds",
    async (type) => {
      const shape = `${type}[37,29]`;
      const count = 24;
      const lines = range(count).flatMap((i) => [
        `p${i} = ${type}[29,37] parameter(${i})`,
        `t${i} = ${shape} transpose(p${i}), dimensions={1,0}`,
        `up${i} = ${shape} subtract(${i === 0 ? "t0" : `up${i - 1}`}, t${i})`,
      ]);
      const back = range(count).map(
        (i) => `down${i} = ${shape} add(${i === 0 ? `up${count - 1}` : `down${i - 1}`}, t${count - 1 - i})`,
      );
      const text = `ENTRY main {\n${[...lines, ...back].join("\n")}\n}`;
      await expectAgreement(text);
      expect(await targetsOf(parsed(text), { forcedTarget: "avx2" })).toEqual(["avx2"]);
    },
  );
});
