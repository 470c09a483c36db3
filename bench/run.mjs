// Times the engine on folders of HLO programs, beside XLA:CPU where Python has JAX. See docs/performance.md.
import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { setFlagsFromString } from "node:v8";
import { compile, literalOf, parseModule } from "../dist/index.js";
import { geometricMean, here, timed } from "./measure.mjs";

const { values: options } = parseArgs({
  options: {
    from: { type: "string", default: here("programs") },
    only: { type: "string", default: "" },
    runs: { type: "string", default: "25" },
    threads: { type: "string" },
    python: { type: "string", default: process.env.HLO_OPT_PYTHON ?? "python3" },
    "no-fma": { type: "boolean" },
    "no-native": { type: "boolean" },
  },
});

// On by default from Node 22.
if (Number.parseInt(process.versions.node) < 22 && !options["no-fma"])
  setFlagsFromString("--experimental-wasm-relaxed-simd");

const milliseconds = (seconds) => String(+(1000 * seconds).toPrecision(3));

function argumentFor({ type, dims }) {
  const draw = /^[su]/.test(type) ? () => Math.floor(8 * Math.random()) : () => 2 * Math.random() - 1;
  return literalOf(type, dims, new Float64Array(dims.reduce((a, b) => a * b, 1)).map(draw));
}

async function timeEngine(file) {
  const text = readFileSync(file, "utf8");
  const args = parseModule(text).entry.parameters.map(({ shape }) => argumentFor(shape));
  const start = performance.now();
  const executable = await compile(parseModule(text), {
    threads: options.threads && Number(options.threads),
    native: !options["no-native"],
  });
  executable.run(args);
  const first = (performance.now() - start) / 1000;
  const bound = executable.bind(args);
  const seconds = Array.from({ length: Number(options.runs) }, () => timed(() => bound.run())[0]);
  executable.dispose();
  return { first, run: Math.min(...seconds) };
}

function timeXla(file) {
  // The allocator keeps what is freed, so that XLA's runs are not charged for fresh pages.
  const malloc = { MALLOC_MMAP_THRESHOLD_: 2 ** 30, MALLOC_TRIM_THRESHOLD_: 2 ** 32, MALLOC_ARENA_MAX: 1 };
  const env = { ...process.env, ...malloc, XLA_FLAGS: "--xla_allow_excess_precision=false" };
  return JSON.parse(execFileSync(options.python, [here("xla.py"), file, options.runs], { env, encoding: "utf8" }));
}

const hasXla = spawnSync(options.python, ["-c", "import jax"]).status === 0;
if (!hasXla) console.error(`${options.python} cannot import jax, so only the engine is timed; see --python.`);

const MEASURES = ["run", "first"];
const ratios = { run: [], first: [] };
const printRow = (name, cells) =>
  console.log(`| ${[name.padEnd(22), ...cells.map((cell) => cell.padStart(9))].join(" | ")} |`);
const heads = MEASURES.flatMap((measure) => [`${measure}, ms`, ...(hasXla ? ["XLA, ms", "ratio"] : [])]);
printRow("program", heads);
printRow(
  "---",
  heads.map(() => "--:"),
);
for (const name of readdirSync(options.from).filter(
  (name) => name.endsWith(".hlo") && new RegExp(options.only).test(name),
)) {
  const file = join(options.from, name);
  const [theirs, ours] = [hasXla && timeXla(file), await timeEngine(file)];
  const cells = MEASURES.flatMap((measure) => {
    if (!theirs) return [milliseconds(ours[measure])];
    ratios[measure].push(ours[measure] / theirs[measure]);
    return [milliseconds(ours[measure]), milliseconds(theirs[measure]), ratios[measure].at(-1).toFixed(2)];
  });
  printRow(basename(name, ".hlo"), cells);
}
const printMeans = (name, isCounted) =>
  printRow(
    name,
    MEASURES.flatMap((measure) => ["", "", geometricMean(ratios[measure].filter((_, i) => isCounted(i))).toFixed(2)]),
  );
if (hasXla) printMeans("geometric mean", () => true);
// One program that is far ahead would hide where the others stand.
if (ratios.run.length > 1) printMeans("without the best", (i) => i !== ratios.run.indexOf(Math.min(...ratios.run)));
