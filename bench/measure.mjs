// What the benchmarks share.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { parseModule, printModule } from "../dist/index.js";

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const geometricMean = (numbers) => Math.exp(numbers.reduce((sum, x) => sum + Math.log(x), 0) / numbers.length);

/** Seconds, and the result. */
export function timed(action) {
  const start = performance.now();
  const result = action();
  return [(performance.now() - start) / 1000, result];
}

/** Runs the program that build-xla-tools.sh makes. Its older XLA cannot read newer metadata. */
export function askXlaTools(path, job, text) {
  const input = printModule(parseModule(text), { metadata: false });
  return JSON.parse(execFileSync(path, [job], { input, encoding: "utf8" }));
}
