// Saves the test that shows a failure.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { makeFolder, writing } from "../io/output.js";

/** Where such tests go if the command was given no folder of tests. */
export const FAILURES_FOLDER = "hlo-opt-failures";

/** Writes a file named after `words`, and gives its path. No other file is replaced, and the same is not written twice. */
export function saveReproducer(folder: string, words: readonly (string | undefined)[], text: string): string {
  const stem = words.join(" ").match(/\w+/g)?.join("-").slice(0, 100) ?? "failure";
  makeFolder(folder);
  for (let count = 1; ; count++) {
    const base = join(folder, count === 1 ? stem : `${stem}-${count}`);
    const path = `${base}.hlo`;
    if (existsSync(path) && writing(path, () => readFileSync(path, "utf8")) === text) return path;
    if (existsSync(path) || existsSync(`${base}.snap`)) continue;
    writing(path, () => writeFileSync(path, text, { flag: "wx" }));
    return path;
  }
}
