// Times reading, optimizing and printing files of HLO text, beside what jaxlib offers of XLA. See docs/performance.md.
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { gunzipSync } from "node:zlib";
import { parseModule, printModule, runPasses, verifyModule } from "../dist/index.js";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const { values: options, positionals: files } = parseArgs({
  allowPositionals: true,
  options: {
    runs: { type: "string", default: "5" },
    python: { type: "string", default: process.env.HLO_OPT_PYTHON ?? "python3" },
  },
});
if (files.length === 0) {
  console.error("usage: node bench/toolchain.mjs [--runs N] [--python PATH] FILE.hlo[.gz]...");
  process.exit(2);
}

function timed(action) {
  const start = performance.now();
  const result = action();
  return [performance.now() - start, result];
}

const repeated = (action) => Array.from({ length: Number(options.runs) }, action);
const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
const timeNode = (...args) =>
  Math.min(
    ...repeated(() => timed(() => execFileSync(process.execPath, args, { stdio: ["ignore", "ignore", "inherit"] }))[0]),
  );

function timeRound(text) {
  const [parse, module] = timed(() => parseModule(text));
  const before = module.instructionCount;
  const [verify] = timed(() => verifyModule(module));
  const [optimize] = timed(() => runPasses(module, "optimize"));
  const [print] = timed(() => printModule(module));
  return { parse, total: parse + verify + optimize + print, before, left: module.instructionCount };
}

/** jaxlib runs no pass by itself, so both printers are timed on the module as it was read. */
function timeXla(text) {
  const output = execFileSync(options.python, [here("xla_text.py"), options.runs], { input: text, encoding: "utf8" });
  const { parse, print } = JSON.parse(output);
  return { "XLA parse, ms": 1000 * parse, "XLA print, ms": 1000 * print };
}

const hasXla = spawnSync(options.python, ["-c", "import jaxlib"]).status === 0;
if (!hasXla) console.error(`${options.python} cannot import jaxlib, so only hlo-opt is timed; see --python.`);

const table = {};
for (const file of files) {
  const text = (file.endsWith(".gz") ? gunzipSync(readFileSync(file)) : readFileSync(file)).toString();
  const rounds = repeated(() => timeRound(text));
  const unchanged = parseModule(text);
  const row = {
    "parse, ms": median(rounds.map(({ parse }) => parse)),
    "print, ms": median(repeated(() => timed(() => printModule(unchanged))[0])),
    ...(hasXla && timeXla(text)),
    "total, ms": median(rounds.map(({ total }) => total)),
    "command, ms": timeNode(here("../bin/hlo-opt.js"), file, "-O") - timeNode("-e", "0"),
    instructions: rounds[0].before,
    left: rounds[0].left,
  };
  table[basename(file)] = Object.fromEntries(Object.entries(row).map(([head, value]) => [head, Math.round(value)]));
}
console.table(table);
