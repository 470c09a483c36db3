import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { MachineCode } from "../../src/engine/x86/encode.js";
import * as forms from "../../src/engine/x86/forms.js";
import { instruction, label, memory, register } from "../../src/engine/x86/machine.js";
import { range } from "../../src/ir/lists.js";

const folder = mkdtempSync(join(tmpdir(), "hlo-opt-x86-"));
afterAll(() => rmSync(folder, { recursive: true }));
const binutils = (tool, ...args) => execFileSync(tool, args, { cwd: folder, encoding: "utf8", maxBuffer: 2 ** 26 });

/** Many instructions have several encodings, so they are compared as they read back. */
function listing(file) {
  const text = binutils("objdump", "-D", "-bbinary", "-mi386:x86-64", "-Mintel", "--no-show-raw-insn", file);
  return [...text.matchAll(/^ *\w+:\t(.*)$/gm)].map(([, line]) => line.replace("+0x0]", "]").replace(/\s+/g, " "));
}

function assembled(lines) {
  writeFileSync(join(folder, "theirs.s"), `.intel_syntax noprefix\n${lines.join("\n")}\n`);
  binutils("as", "-o", "theirs.o", "theirs.s");
  binutils("objcopy", "-Obinary", "-j.text", "theirs.o", "theirs.bin");
  return listing("theirs.bin");
}

function encoded(lines) {
  const code = new MachineCode();
  code.add(lines);
  writeFileSync(join(folder, "ours.bin"), Uint8Array.from(code.bytes));
  return listing("ours.bin");
}

const LOW = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"];
/** By a letter for each kind of register. */
const NAMES = {
  d: (n) => (n < 8 ? `e${LOW[n]}` : `r${n}d`),
  q: (n) => (n < 8 ? `r${LOW[n]}` : `r${n}`),
  x: (n) => `xmm${n}`,
  y: (n) => `ymm${n}`,
  z: (n) => `zmm${n}`,
};

/** The operands that are not whole vectors, where `v` is one that is. */
const KINDS = {
  vmovd: "xd",
  vpbroadcastb: "vx",
  vpbroadcastw: "vx",
  vbroadcastss: "vx",
  vbroadcastsd: "vx",
  vpmovsxwd: "vx",
  vpmovzxwd: "vx",
  vpinsrb: "xxd",
  vpinsrw: "xxd",
  vpinsrd: "xxd",
  vpinsrq: "xxq",
  vpextrb: "dx",
  vpextrw: "dx",
  vpextrd: "dx",
  vpextrq: "qx",
  vinsertf128: "vvx",
  vextractf128: "xv",
  vcvtdq2pd: "vx",
  vcvtps2pd: "vx",
  vcvtpd2ps: "xv",
  vcvtph2ps: "vx",
  vcvtps2ph: "xv",
};

const ADDRESSES = range(16).flatMap((base) =>
  [0, 8, -128, 128, -(2 ** 31), 2 ** 31 - 1].flatMap((offset, i) => {
    const index = [0, 3, 5, 8, 12, 13][i];
    return [
      { base, offset },
      { base, offset, index, scale: 2 ** ((base + i) % 4) },
    ];
  }),
);

function inMemory({ base, offset, index, scale }, size) {
  const indexed = index === undefined ? "" : `+${NAMES.q(index)}*${scale}`;
  const at = (number) => (number === undefined ? undefined : register("general", number));
  return [memory(at(base), offset, at(index), scale), `${size}[${NAMES.q(base)}${indexed}+(${offset})]`];
}

/** Each register in each place, and each kind of address. */
function samplesOf(form, kinds, groups, size) {
  const count = groups === 4 ? 32 : 16;
  const sample = (seed, address) => {
    const operands = [...form.layout].map((role, i) => {
      if (role === "b") return [1, "1"];
      if (role === "d") return [-70_000, "-70000"];
      if (role === "M" && address) return inMemory(address, size);
      const number = (seed * (2 * i + 1) + 3 * i) % count;
      return [register("dq".includes(kinds[i]) ? "general" : "vector", number), NAMES[kinds[i]](number)];
    });
    const line = instruction(
      form,
      operands.map(([operand]) => operand),
      groups,
    );
    return { line, text: `${form.name} ${operands.map(([, text]) => text).join()}` };
  };
  const withRegisters = form.name === "lea" ? [] : range(count).map((seed) => sample(seed));
  return [...withRegisters, ...(form.layout.includes("M") ? ADDRESSES.map((address, i) => sample(i, address)) : [])];
}

function expectAssemblerAgrees(samples) {
  const want = assembled(samples.map(({ text }) => text));
  expect(want).toHaveLength(samples.length);
  expect(encoded(samples.map(({ line }) => line))).toEqual(want);
}

const CONDITIONS = ["b", "ae", "e", "ne", "be", "a"];
const hasOperands = ({ layout, name }) => layout !== "" && layout !== "J" && name !== "xgetbv";
const vectorForms = ["vector", "doublewords", "quadwords", "singles", "doubles"]
  .flatMap((family) => Object.values(forms[family]))
  .filter(hasOperands);

function vectorSamples(form, whole) {
  const kinds = (KINDS[form.name] ?? "vvvv").replaceAll("v", whole);
  const groups = kinds.includes(whole) ? { x: 1, y: 2, z: 4 }[whole] : 1;
  return samplesOf(form, kinds, groups, form.name === "vcvtpd2ps" ? "ymmword ptr " : "");
}

describe.runIf(process.platform === "linux" && process.arch === "x64")("GNU as encodes alike", () => {
  test("the general instructions", () => {
    const all = [...Object.entries(forms.general), ...CONDITIONS.map((condition) => ["", forms.moveIf(condition)])];
    const samples = all
      .filter(([, form]) => hasOperands(form))
      .flatMap(([key, form]) =>
        key.endsWith("64") ? samplesOf(form, "qq", 1, "qword ptr ") : samplesOf(form, "dd", 1, "dword ptr "),
      );
    expectAssemblerAgrees(samples);
  });

  test("the vector instructions in 256 bits", () => {
    const all = vectorForms.filter((form) => form !== forms.doublewords.dotAdd);
    expectAssemblerAgrees(all.flatMap((form) => vectorSamples(form, "y")));
  });

  test("the loads and stores of one group", () => {
    const { move, store, extend16S, extend16U } = forms.vector;
    expectAssemblerAgrees([move, store, extend16S, extend16U].flatMap((form) => vectorSamples(form, "x")));
  });

  test("the vector instructions in 512 bits", () => {
    const all = vectorForms.filter(({ evexW }) => evexW !== undefined);
    expectAssemblerAgrees(all.flatMap((form) => vectorSamples(form, "z")));
  });

  test("jumps, constants and the instructions without operands", () => {
    const { general, vector } = forms;
    const [top, end] = [label(), label()];
    const jumps = [general.jump, general.call, ...CONDITIONS.map(forms.jumpIf)];
    const plain = [general.return, general.cpuid, vector.zeroUpper];
    const nops = { kind: "constant", bytes: range(64).map(() => 0x90) };
    const ours = encoded([
      top,
      ...jumps.flatMap((form) => [instruction(form, [top]), instruction(form, [end])]),
      ...plain.map((form) => instruction(form, [])),
      instruction(general.xgetbv, [register("general", 0)]),
      instruction(general.lea64, [register("general", 9), top]),
      end,
      instruction(vector.permute64, [register("vector", 9), nops, 8], 2),
    ]);
    const theirs = assembled([
      "nops: .fill 64, 1, 0x90",
      "top:",
      ...jumps.flatMap(({ name }) => [`{disp32} ${name} top`, `{disp32} ${name} end`]),
      ...plain.map(({ name }) => name),
      "xgetbv",
      "lea r9, [rip+top]",
      "end: vpermq ymm9, [rip+nops], 8",
    ]);
    expect(ours).toEqual(theirs);
  });
});
