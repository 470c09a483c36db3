// Times reading, optimizing and printing files of HLO text, beside XLA. See docs/performance.md.
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { parseArgs } from "node:util";
import { gunzipSync } from "node:zlib";
import { parseModule, printModule, runPasses, verifyModule } from "../dist/index.js";
import { askXlaTools, geometricMean, here, timed } from "./measure.mjs";

const { values: options, positionals: files } = parseArgs({
  allowPositionals: true,
  options: {
    runs: { type: "string", default: "5" },
    python: { type: "string", default: process.env.HLO_OPT_PYTHON ?? "python3" },
    "xla-tools": { type: "string" },
  },
});
if (files.length === 0) {
  console.error("usage: node bench/toolchain.mjs [--runs N] [--python PATH] [--xla-tools PATH] FILE.hlo[.gz]...");
  process.exit(2);
}

const repeated = (action) => Array.from({ length: Number(options.runs) }, action);
const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
const runNode = (args) => execFileSync(process.execPath, args, { stdio: ["ignore", "ignore", "inherit"] });
const timeNode = (...args) => median(repeated(() => timed(() => runNode(args))[0]));

function timeRound(text) {
  const [parse, module] = timed(() => parseModule(text));
  const [rest] = timed(() => {
    verifyModule(module);
    runPasses(module, "optimize");
    printModule(module);
  });
  return { parse, total: parse + rest, left: module.instructionCount };
}

function timeOurs(file, text) {
  const rounds = repeated(() => timeRound(text));
  return {
    parse: median(rounds.map(({ parse }) => parse)),
    total: median(rounds.map(({ total }) => total)),
    command: timeNode(here("../bin/hlo-opt.js"), file, "-O"),
    left: rounds[0].left,
  };
}

/** jaxlib has the newer and faster parser and printer, but runs no pass by itself. */
function timeXla(text) {
  const output = execFileSync(options.python, [here("xla_text.py"), options.runs], { input: text, encoding: "utf8" });
  const { parse, print } = JSON.parse(output);
  if (!options["xla-tools"]) return { parse };
  const rounds = repeated(() => askXlaTools(options["xla-tools"], "simplify", text));
  const total = parse + median(rounds.map(({ seconds }) => seconds)) + print;
  return { parse, total, command: total, left: rounds[0].instructions };
}

const hasXla = spawnSync(options.python, ["-c", "import jaxlib"]).status === 0;
if (!hasXla) console.error(`${options.python} cannot import jaxlib, so only hlo-opt is timed; see --python.`);

const ratios = {};
for (const file of files) {
  const text = (file.endsWith(".gz") ? gunzipSync(readFileSync(file)) : readFileSync(file)).toString();
  const theirs = hasXla ? timeXla(text) : {};
  const cells = Object.entries(timeOurs(file, text)).map(([measure, ours]) => {
    const shown = (value) => (measure === "left" ? value : `${Math.round(1000 * value)} ms`);
    if (!(measure in theirs)) return `${measure} ${shown(ours)}`;
    (ratios[measure] ??= []).push(ours / theirs[measure]);
    return `${measure} ${shown(ours)} (XLA ${shown(theirs[measure])})`;
  });
  console.log(`${basename(file)}: ${cells.join(", ")}`);
}
const means = Object.entries(ratios).map(([measure, each]) => `${measure} ${geometricMean(each).toFixed(2)}`);
if (hasXla) console.log(`geometric means of the ratios: ${means.join(", ")}`);
