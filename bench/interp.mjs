// Times the interpreter on files of HLO text, beside XLA's HloEvaluator. See docs/performance.md.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { parseArgs } from "node:util";
import { evaluate, parseModule, randomArguments } from "../dist/index.js";
import { askXlaTools, geometricMean, timed } from "./measure.mjs";

const { values: options, positionals: files } = parseArgs({
  allowPositionals: true,
  options: { "xla-tools": { type: "string" } },
});
if (files.length === 0 || !options["xla-tools"]) {
  console.error("usage: node bench/interp.mjs --xla-tools PATH FILE.hlo...");
  process.exit(2);
}

const ratios = files.map((file) => {
  const text = readFileSync(file, "utf8");
  const module = parseModule(text);
  const args = randomArguments(module);
  const [ours] = timed(() => evaluate(module, args));
  const theirs = askXlaTools(options["xla-tools"], "evaluate", text).seconds;
  console.log(`${basename(file)}: ${ours.toFixed(3)} s, XLA ${theirs.toFixed(3)} s`);
  return ours / theirs;
});
console.log(`geometric mean of the ratios: ${geometricMean(ratios).toFixed(2)}`);
