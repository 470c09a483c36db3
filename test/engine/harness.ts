import { expect } from "vitest";
import { compile } from "../../src/engine/index.js";
import { newNativeCode } from "../../src/engine/native/host.js";
import { compareLiterals, evaluate, randomArguments } from "../../src/interp/index.js";
import { parseModule, verifyModule } from "../../src/index.js";

/** Those that this machine can run. */
export const NATIVE_TARGETS = [
  ...new Set(["avx2", "avx512"].flatMap((name) => newNativeCode?.(name).target.name ?? [])),
];

export function parsed(text) {
  const module = parseModule(text);
  verifyModule(module);
  return module;
}

/** Runs once, in guard mode unless told otherwise. */
export async function run(module, args, options = {}) {
  const executable = await compile(module, { guard: true, profile: true, ...options });
  try {
    return { result: executable.run(args), profile: executable.profile() };
  } finally {
    executable.dispose();
  }
}

export const EXACT = { signedZeros: true };

export function expectSame(got, want, tolerance = EXACT) {
  expect(compareLiterals(got, want, tolerance).difference?.message).toBeUndefined();
}

/**
 * Holds the engine to the interpreter, as WebAssembly and as native code, guarded and with memory reused, and demands that nothing fell back.
 * Returns the kernels that ran.
 */
export async function expectAgreement(text, { tolerance = EXACT, awkward = false, args, mayFallBack = false } = {}) {
  const module = parsed(text);
  args ??= randomArguments(module, 1, { awkward });
  const want = evaluate(module, args);
  const { result, profile } = await run(module, args, { threads: 1, native: false });
  expectSame(result, want, tolerance);
  expectSame((await run(module, args, { guard: false, profile: false, threads: 3, native: false })).result, result);
  for (const forcedTarget of NATIVE_TARGETS) {
    const native = (await run(module, args, { threads: 1, forcedTarget })).result;
    expectSame(native, want, tolerance);
    expectSame((await run(module, args, { guard: false, profile: false, threads: 3, forcedTarget })).result, native);
  }
  if (!mayFallBack) expect(profile.filter(({ fellBack }) => fellBack)).toEqual([]);
  return profile;
}

export const kernelsIn = (profile) => profile.map(({ kernel }) => kernel);

/** A computation called `name` that applies `opcode` to two scalars. */
export const reducer = (name, opcode, type = "f32") =>
  `${name} { a = ${type}[] parameter(0)  b = ${type}[] parameter(1)  ROOT r = ${type}[] ${opcode}(a, b) }\n`;
