import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { partsOf } from "../../src/formats/parts.js";
import { printModule, readModule, readModules, writeModule } from "../../src/index.js";
import { blankNoise } from "../../src/parser/noise.js";
import { hlo, inTorchDump, mlir } from "./samples.js";

const parts = (content, options = {}) => partsOf(Buffer.from(content, "latin1"), options);
const prefixed = (prefix) => (text) => text.replace(/^(?=.|\n)/gm, prefix);
const glog = prefixed("I0102 03:04:05.678901   42 dump.cc:7] ");

const PASTES = {
  "as it is": (text) => text,
  "Windows line ends and a byte order mark": (text) => `\xef\xbb\xbf${text.replaceAll("\n", "\r\n")}`,
  "a log": (text) =>
    glog(`Compiling HloModule x and module @x\nOf "y {now}\nAfter fusion: ${text}Took 3 ms, peak={4}\n`),
  "a log with one prefix for each message": (text) => `${glog("Compiled:\n")}${text}${glog("Done\n")}`,
  colours: (text) => text.replace(/^\S+/gm, "\x1b[1m$&\x1b[0m"),
  "a quotation": prefixed("> "),
  "a page": (text) => `This module fails:\n\`\`\`sh\npython a.py\n\`\`\`\n\`\`\`mlir\n${text}\`\`\`\nWhy?\n`,
  "PyTorch's dump": inTorchDump,
};

describe.each(Object.entries(PASTES))("%s", (_, paste) => {
  describe.each([
    ["hlo", hlo],
    ["stablehlo", mlir],
  ])("%s", (format, sample) => {
    const words = (text) => text.match(/\S+/g);
    const visible = (part) => words(blankNoise(part.text, format));

    test("is told, and its noise is blanked", () => {
      const [part, ...others] = parts(paste(sample("a", "negate")));
      expect([part.format, others]).toEqual([format, []]);
      expect(visible(part)).toEqual(words(sample("a", "negate")));
      expect(blankNoise(part.text, format)).toHaveLength(part.text.length);
    });

    test("is cut between its modules", () => {
      const samples = [sample("a", "negate"), sample("b", "abs"), sample("c", "sine")];
      const text = samples.map(paste).join("");
      const found = parts(text);
      expect(found.map(({ name }) => name)).toEqual(["a", "b", "c"]);
      expect(found.map(visible)).toEqual(samples.map(words));
      const lineOf = (whole) => whole.split("\n").findIndex((line) => line.includes("sine"));
      expect(found[2].firstLine + lineOf(found[2].text)).toBe(lineOf(text) + 1);
    });
  });
});

test.each([
  ["hlo", "f32[2] add(f32[2] %a, f32[2] %b)"],
  ["hlo", "module {\n  x = f32[] parameter(0)\n}\nhlo {\n  x = f32[] parameter(0)\n}"],
  ["hlo", `// func.func @main\n// CHECK: hlo_module {\n// name: "m"\n${hlo("a", "abs")}`],
  ["hlo", `From\n\`\`\`\n${mlir("a", "abs")}\`\`\`\nXLA makes\n\`\`\`\n${hlo("a", "abs")}\`\`\`\n`],
  ["hlo", `\n${hlo("a", "abs")}\x1a`],
  ["stablehlo", "func.func @main() {\n}"],
  ["stablehlo", "module { func.func @main() { return } }"],
  ["stablehlo", '"builtin.module"() ({\n}) : () -> ()'],
  ["stablehlo", `${"// CHECK: HloModule main\n".repeat(1000)}#map = 1\nmodule attributes {a} {\n}`],
  ["pbtxt", 'name: "m"\nentry_computation_name: "main"\n'],
  ["pbtxt", '# proto-message: HloSnapshot\nhlo: <\n  hlo_module: <\n    name: "m"'],
  ["pbtxt", 'goo.gle/debugproto\nhlo_module { name: "m" }'],
  ["pb", "\n\x0amodule @ab\x12\x04main"],
  ["pb", "\n\x90\x4e\n\x8d\x4e\n\x09HloModule\x12\x04main"],
  ["pb", "\xe7\x04\n\xdd\x04\n\x01m\x12\x04main"],
  ["pb", "\x12\x04main\x1a\x00"],
])("%s is the format of %j", (format, content) => {
  expect(parts(content).map((part) => part.format)).toEqual([format]);
});

test("a format that is named wins", async () => {
  const page = Buffer.from(`\`\`\`\n${mlir("a", "abs")}\`\`\`\n\`\`\`\n${hlo("b", "abs")}\`\`\`\n`);
  expect((await readModule(page)).name).toBe("b");
  expect((await readModule(page, { format: "stablehlo" })).name).toBe("a");
});

test.each([
  ["ML\xefR\rStableHLO_v1.15.0\0", "stablehlo-translate --deserialize"],
  [`<\0\0\0${"8\0".repeat(5000)}ML\xefR\rStableHLO_v1.15.0\0`, "jax.export.deserialize"],
])("bytecode is named, whatever format is asked for", (content, remedy) => {
  for (const format of [undefined, "stablehlo"]) {
    expect(() => parts(content, { format })).toThrow(new RegExp(`MLIR bytecode.*${remedy}`));
  }
});

test.each([
  ["a comment", `// ${hlo("old", "abs").replaceAll("\n", " ")}\n/*\n${hlo("old", "abs")}*/\n${hlo("a", "abs")}`],
  ["a string", hlo("a", "abs").replace("abs(x)", `abs(x), backend_config="\n${hlo("inner", "abs")}"`)],
  ["a module", `module @a {\n${prefixed("  ")("module @inner {\n}\n")}}\n`],
])("a module in %s starts none", (_, text) => expect(parts(text)).toHaveLength(1));

test("an alias between two modules goes to the one that uses it", () => {
  const first = "module @a {\n} loc(#loc2)\n#loc1 = loc(unknown)\n#loc2 = loc(#loc1)\n{-#\n  a: {\n  }\n#-}\n";
  const second = "#loc7 = loc(unknown)\n#loc2 = loc(#loc7)\nmodule @b {\n} loc(#loc2)\n";
  expect(parts(first + second + first).map(({ text }) => text)).toEqual([first, second, first]);
});

test.each([hlo, (name) => `module @${name} {\n}`])("files with no last line end are cut too", (sample) => {
  const texts = ["a", "b"].map((name) => sample(name, "abs").trim());
  expect(parts(texts.join("")).map(({ text }) => text)).toEqual(texts);
});

describe("choosing a module", () => {
  const data = Buffer.from([hlo("a", "negate"), hlo("b", "abs"), hlo("a", "oops")].map(inTorchDump).join(""));
  const read = (module) => readModule(data, { module, sourceName: "graphs" });

  test.each([2, "b"])("%s", async (module) => expect(printModule(await read(module))).toContain("abs("));

  test.each([
    [undefined, "there are 3 modules", ["module 1 (a)", "module 2 (b)", "module 3 (a)"]],
    ["a", "there are 2 modules called a", ["module 1 (a)", "module 3 (a)"]],
  ])("%s leaves a choice", async (module, message, choices) => {
    const notes = choices.map((choice) => ({ message: choice }));
    await expect(read(module)).rejects.toMatchObject({ kind: "several-modules", message, notes });
  });

  test.each([0, 4, "other"])("%s is not there", (module) => expect(read(module)).rejects.toThrow("there is no module"));

  test.each([2, "b"])("%s is not a lone module", async (module) => {
    await expect(readModule(Buffer.from(hlo("a", "abs")), { module })).rejects.toThrow("there is no module");
  });

  test("a fault has its line in the whole file, and comes after the modules before it", async () => {
    const names = [];
    const readAll = async () => {
      for await (const { name } of readModules(data)) names.push(name);
    };
    const line = String(data).split("oops")[0].split("\n").length;
    await expect(readAll()).rejects.toMatchObject({ kind: "unknown-op", line, column: 19 });
    expect(names).toEqual(["a", "b"]);
  });
});

test("PyTorch's log of a failed compilation", async () => {
  const report = `>>> Dumping Computation 0\n${hlo("a", "abs")}\nOutputShape: (f32[3]{0})\n\nStatus: Internal\n`;
  const log = prefixed("2021-03-04 05:06:07.123456: E     321 xla_util.cc:90] ")(report);
  expect(printModule(await readModule(Buffer.from(log)))).toContain("abs(");
});

test("a log keeps the computations after the entry", async () => {
  const log = glog(`${hlo("a", "abs")}\nspare {\n  ROOT z = f32[] parameter(0)\n}\n`);
  expect((await readModule(Buffer.from(log))).computations).toHaveLength(2);
});

test("no text is lost between the parts, and each knows its first line", () => {
  const lines = [hlo("a", "abs"), mlir("b", "abs"), inTorchDump(""), glog("x\n")].join("").split(/(?<=\n)/);
  const scraps = fc.constantFrom(...lines, hlo("c", "abs").trim(), "module @m {}", '="', "/*", "#-}", "```hlo\n");
  let cut = 0;
  const holds = (pieces) => {
    const text = pieces.join("");
    const found = parts(text);
    if (found.length > 1) cut++;
    let before = "";
    for (const part of found) {
      expect(part.firstLine).toBe(before.split("\n").length);
      before += part.text;
    }
    expect(before).toBe(text);
  };
  fc.assert(fc.property(fc.array(scraps, { maxLength: 80, size: "max" }), holds), { seed: 1, numRuns: 500 });
  expect(cut).toBeGreaterThan(50);
});

test("a wrong format, or a string in place of bytes, is named", async () => {
  const text = hlo("m", "negate");
  const bytes = new TextEncoder().encode(text);
  await expect(readModule(text)).rejects.toThrow("expected a file's bytes");
  await expect(readModule(bytes, { format: "mlir" })).rejects.toThrow('there is no format "mlir"');
  await expect(writeModule(await readModule(bytes), { format: "mlir" })).rejects.toThrow('there is no format "mlir"');
});
