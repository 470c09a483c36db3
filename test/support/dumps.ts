// Folders of dumps, under the names that XLA gives its files.
import { parseModule, writeModule } from "../../src/index.js";

/** A module with these lines in its entry. */
export const entry = (lines, header = "", callees = "") =>
  `HloModule jit_f${header}\n\n${callees}\nENTRY main {\n${lines}\n}\n`;

/** A module of `x`, an f32[4], that ends in `root`. */
export const ofX = (root, ...lines) => entry(["x = f32[4] parameter(0)", ...lines, `ROOT y = ${root}`].join("\n"));

/**
 * The files of one compilation. `passes` are pairs of a pass and the module after it.
 * `next` is the pass in which the compilation ended, if it did not finish.
 */
export function dumpsOf(input, passes, { title = "module_0000.jit_f", next } = {}) {
  const steps = [["pipeline-start", input], ...passes];
  const files = { [`${title}.before_optimizations.txt`]: input };
  for (const [i, [pass, text]] of steps.entries()) {
    const following = steps[i + 1]?.[0] ?? next ?? "pipeline-end";
    files[`${title}.${String(i).padStart(4, "0")}.simplification.after_${pass}.before_${following}.txt`] = text;
  }
  if (!next) files[`${title}.cpu_after_optimizations.txt`] = steps.at(-1)[1];
  return files;
}

const vector = (values) => `{ shape { element_type: F32 dimensions: ${values.length} } f32s: [${values.join()}] }`;

/** A snapshot of a module that takes f32 vectors and gives one. XLA leaves the result empty until it has run. */
export async function snapshotOf(text, args, result) {
  const fields = [
    `hlo { hlo_module {\n${await writeModule(parseModule(text), { format: "pbtxt" })}} }`,
    ...args.map((arg) => `arguments ${vector(arg)}`),
    `result ${result ? vector(result) : "{ shape { element_type: TUPLE } }"}`,
  ];
  return { "module_0000.jit_f.snapshot.-17.pb": fields.join("\n") };
}
