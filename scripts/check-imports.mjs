// Fails when a folder of src/ imports one that is not below it, or Node's modules where a browser must do without.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";

const BASE = ["analysis", "custom-calls", "builder", "ir"];
const CORE = ["engine", "devices", "pipeline", "passes", "toolkit", "rewrite", "interp", "parser", "formats", ...BASE];
const MAY_IMPORT = {
  cli: ["testing", "tools", "xla", ...CORE],
  testing: ["tools", ...CORE],
  tools: CORE,
  xla: CORE,
  devices: ["interp", ...BASE],
  pipeline: ["passes", "rewrite", "ir"],
  engine: ["pipeline", "passes", "rewrite", "interp", ...BASE],
  // A built-in pass has what a plugin has. scripts/check-surface.mjs holds it to the published types as well.
  passes: ["toolkit"],
  toolkit: ["rewrite", "interp", ...BASE],
  rewrite: BASE,
  analysis: ["custom-calls", "ir"],
  interp: ["custom-calls", "linalg", "ir"],
  "custom-calls": ["builder", "linalg", "ir"],
  builder: ["ir"],
  parser: ["assembler", "ir"],
  formats: ["pipeline", "passes", "rewrite", "parser", "assembler", ...BASE],
  assembler: ["ir"],
  ir: [],
  linalg: [],
};
const MAY_USE_NODE = /^(cli|testing|xla|engine\/threads|engine\/native)\//;

const faults = [];
for (const entry of readdirSync("src", { recursive: true })) {
  const file = entry.replaceAll(sep, "/");
  if (!file.endsWith(".ts") || !file.includes("/")) continue;
  const [folder] = file.split("/");
  for (const [, target] of readFileSync(join("src", file), "utf8").matchAll(/(?:from |import\()"([^"]+)"/g)) {
    if (target.startsWith("node:") && !MAY_USE_NODE.test(file)) faults.push(`src/${file} imports ${target}`);
    if (!target.startsWith(".")) continue;
    const [imported] = relative("src", join("src", dirname(file), target)).split(sep);
    if (imported !== folder && !MAY_IMPORT[folder]?.includes(imported)) faults.push(`src/${file} imports ${target}`);
  }
}
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
