// docs/opcodes.md is written from the tables. `npx vitest run test/interp/opcodes-doc -u` brings it up to date.
import { format, resolveConfig } from "prettier";
import { expect, test } from "vitest";
import { kernels } from "../../src/interp/dispatch.js";
import { BUILT_IN_TARGETS } from "../../src/custom-calls/index.js";
import { functions } from "../../src/interp/scalar/functions.js";
import { families, opOf } from "../../src/ir/ops/index.js";

const TITLES = {
  values: "Values",
  elementwise: "Elementwise",
  movement: "Data movement",
  indexing: "Gather and scatter",
  reductions: "Reductions and sorting",
  contractions: "Dots and convolutions",
  numerics: "Transforms, linear algebra and batch norm",
  control: "Control flow and calls",
  effects: "Random numbers, feeds and transfers",
  collectives: "Collectives",
  async: "Asynchronous wrappers",
};
const DOMAINS = { pred: "pred", integer: "integers", float: "floats", floatLoop: "floats", complex: "complex" };
const code = (words) => words.map((word) => `\`${word}\``).join(", ");

function howItRuns(op) {
  const { opcode, traits } = op;
  if (kernels[opcode]?.reason) return `no: ${kernels[opcode].reason}`;
  if (opcode in functions)
    return `on ${Object.keys(functions[opcode])
      .flatMap((form) => DOMAINS[form] ?? [])
      .join(", ")}`;
  if (opcode === "custom-call") return "built-in and registered targets";
  return traits.has("collective") ? "yes, also [across devices](multi-device.md)" : "yes";
}

function section([family, ops]) {
  const rows = Object.keys(ops)
    .map(opOf)
    .map((op) => {
      const attributes = [...op.attributes].filter(([, { printed }]) => printed !== "never").map(([name]) => name);
      return `| \`${op.opcode}\` | ${op.declaration.operands.join(", ")} | ${code(attributes)} | ${howItRuns(op)} |`;
    });
  return `## ${TITLES[family]}\n\n| Opcode | Operands | Attributes | Runs |\n|-|-|-|-|\n${rows.join("\n")}`;
}

test("docs/opcodes.md lists every opcode", async () => {
  const page = `# Opcodes

hlo-opt parses, prints and verifies every opcode here. "Runs" is about the reference interpreter, and
[semantics](semantics.md) gives its choices where XLA leaves room. An operand that starts with \`...\` stands for any
number. \`unknown\` is what \`--allow-unknown\` makes of an instruction that it does not know.

${Object.entries(families).map(section).join("\n\n")}

## Built-in custom call targets

A target that runs as plain HLO does so at the engine's full speed, and \`despecializer\` replaces it by that. A kernel runs in
JavaScript. [Backends' dumps](backends.md) says more.

| Targets | Runs as |
|-|-|
${[...new Set(BUILT_IN_TARGETS.values())].map(({ names, kernel }) => `| ${code(names)} | ${kernel ? "a kernel" : "HLO"} |`).join("\n")}
`;
  const formatted = await format(page, { ...(await resolveConfig("docs/opcodes.md")), parser: "markdown" });
  await expect(formatted).toMatchFileSnapshot("../../docs/opcodes.md");
});
