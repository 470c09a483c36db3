import { describe, expect, test } from "vitest";
import { faultOf, moduleWith, reprint, SAMPLER } from "./support.js";

test.each([
  ["x = f32[4] negte(p)", 14, 'unknown opcode "negte"; did you mean "negate"?'],
  ["x = f32[4] reverse(p), dimension={0}", 26, 'reverse has no attribute "dimension"; did you mean "dimensions"?'],
  ["x = f32[4] reverse(p)", 14, "reverse needs dimensions"],
  ["x = f32[4] negate(q)", 21, "q is not defined before this use"],
  ["x = f32[4] add(p p)", 20, 'expected ")", found "p"'],
  ["x = f33[4] negate(p)", 7, 'unknown element type "f33"'],
  ["p = f32[4] negate(p)", 3, "p is defined twice"],
  ["x = f32[4]{1} negate(p)", 13, "the layout {1} does not order 1 dimensions"],
  ["x = f32[4]{0:S(1)T(2)} negate(p)", 20, "expected layout details"],
  ["x = s8[] constant(128)", 21, "128 is out of range for s8"],
  ["x = f16[] constant(70000)", 22, "70000 is out of range for f16"],
  ["x = f32[4] pad(p, p), padding=9007199254740993_-9007199254740993", 33, "is too large"],
  ["x = f8e8m0fnu[] constant(0)", 28, "0 is out of range for f8e8m0fnu"],
  ["x = s32[] constant(1.5)", 22, "1.5 is not an integer"],
  ["x = f32[2] constant({1-2})", 25, "expected a separator after 1"],
  ["x = f32[3] constant({1, 2})", 28, "dimension 0 of f32[3] needs 3 items, not 2"],
  ['x = f32[4] negate(p), metadata={op_name="\\q"}', 43, "\\q is not an escape"],
  ["x = f32[4] negate(p), sharding={devices=[2]0,1,2}", 43, "devices=[2] does not tile 3 devices"],
  ["x = f32[4] negate(p), sharding={mesh['a'=2], [{'b'}]}", 50, "the mesh has no axis 'b'"],
  ["s = ((f32[4]), f32[4]) negate-start(p) x = f32[4] abs-done(s)", 53, "s starts negate, not abs"],
  ["x = f32[4] send-update(p)", 14, 'unknown opcode "send-update"'],
])("%s", (line, column, message) => {
  const fault = faultOf(moduleWith(line));
  expect(fault.message).toContain(message);
  expect([fault.line, fault.column]).toEqual([4, column]);
});

test.each([
  ["shapes", `x = ${"(".repeat(1e5)}`],
  ["ranks", `x = f32[${"1,".repeat(300)}1] parameter(1)`],
  ["operands", `x = ${"negate(".repeat(1e5)}p`],
  ["computations", "x = f32[] call(), to_apply={".repeat(1e4)],
  ["literals", `x = f32[] custom-call(), literal=${"(".repeat(1e5)}`],
  ["original values", `x = negate(p), origin={${"(".repeat(1e5)}`],
  ["devices", "x = negate(p), sharding={devices=[1000000000]<=[1000000000]}"],
  ["implied elements", "x = f32[1000000,1000000] constant(0)"],
])("%s have a limit", (_, line) => expect(faultOf(moduleWith(line)).message).toMatch(/the limit of \d+/));

describe("pasted text", () => {
  const prefixed = (prefix) => (text) => text.replace(/^(?=.|\n)/gm, prefix);
  const glog = prefixed("I0102 03:04:05.678901   42 dump.cc:7] ");
  const forms = {
    "Windows line ends and a byte order mark": (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`,
    "no-break spaces": (text) => text.replace(/^ +/gm, "\u00a0\u00a0"),
    "a log": (text) => glog(`Compiling 1 module\nAfter fusion: ${text}Took 3 ms\n`),
    "TensorFlow's log": prefixed("2024-01-02 03:04:05.678901: I xla/service/dump.cc:7] "),
    colours: prefixed("\u001b[32m"),
    "a quotation": prefixed("> "),
    "a page with fences": (text) => `It fails:\n\`\`\`sh\npython a.py\n\`\`\`\n\`\`\`\n${text}\`\`\`\nWhy?\n`,
    "PyTorch's dump": (text) => `Hashes: (ab)\n## BEGIN_GRAPH\n${text}Graph Hash: ab\n## END_GRAPH\n`,
  };
  test.each(Object.entries(forms))("%s", (_, paste) => {
    expect(reprint(paste(SAMPLER))).toBe(SAMPLER);
    const broken = paste(SAMPLER.replace("exponential", "oops"));
    const { line, column } = faultOf(broken);
    expect(broken.split("\n")[line - 1].slice(column - 1)).toMatch(/^oops/);
  });
});

test.each([
  ["UTF-16", Buffer.from(`\ufeff${SAMPLER}`, "utf16le").toString()],
  ["protobuf", "\n\u0007sampler\u0012\u0004main\u001a\ufffd\u0001"],
  ["protobuf in text format", 'name: "m"\ncomputations {\n}'],
  ["StableHLO", "module @jit_f {\n  func.func public @main() {\n  }\n}"],
  ["binary data", "\n\ufffd\u0013\u0008\ufffd"],
  ["MLIR bytecode", "ML\ufffdR\u0001"],
  ["jaxpr", "{ lambda ; a:f32[]. let b:f32[] = sin a in (b,) }"],
  ["as Python shows one", String.raw`'module @jit_f {\n  func.func public @main() {\n  }\n}\n'`],
  ["empty", " \n"],
  ["a second module", SAMPLER + SAMPLER],
])("the message names %s", (name, text) => expect(faultOf(text).message).toContain(name));

test("a module that is cut short says so, wherever it is cut", () => {
  for (let end = SAMPLER.indexOf("entry_computation_layout={") + 26; end < SAMPLER.lastIndexOf("}"); end += 3) {
    expect(faultOf(SAMPLER.slice(0, end))?.message).toContain("cut short");
  }
});
