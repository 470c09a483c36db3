// The flags that show what each pass does. All of it goes to stderr.
import { structuredPatch } from "diff";
import { sum } from "../../ir/lists.js";
import type { PrintOptions } from "../../ir/print/instruction.js";
import { printModule } from "../../ir/print/module.js";
import { withRuleMonitor } from "../../rewrite/monitor.js";
import type { Instrument } from "../../rewrite/pipeline.js";
import { formatTable } from "../io/output.js";
import { note, paint } from "../io/terminal.js";

const banner = (text: string): string => paint("bold", `// *** ${text} ***`);

export const printingAfter =
  (options: PrintOptions): Instrument =>
  (pass, module, run) => {
    const { version } = module;
    run();
    note(banner(`after ${pass.name}${module.version === version ? " (no change)" : ""}`));
    note(printModule(module, options).trimEnd());
  };

/** A diff takes time in the square of the lines that differ, so past this many the new text is shown whole. */
const MAX_DIFFERING_LINES = 2000;

function unifiedDiff(before: string, after: string): string {
  const patch = structuredPatch("", "", before, after, "", "", { context: 2, maxEditLength: MAX_DIFFERING_LINES });
  if (!patch) return `// over ${MAX_DIFFERING_LINES} lines differ; the module is now:\n${after.trimEnd()}`;
  return patch.hunks
    .flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      paint("dim", `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`),
      ...lines.map((line) => (line[0] === " " ? line : paint(line[0] === "+" ? "green" : "red", line))),
    ])
    .join("\n");
}

export function printingChanges(options: PrintOptions): Instrument {
  let last: { readonly version: number; readonly text: string } | undefined;
  return (pass, module, run) => {
    const before = last?.version === module.version ? last.text : printModule(module, options);
    const { version } = module;
    run();
    last = { version: module.version, text: module.version === version ? before : printModule(module, options) };
    if (last.text !== before) note(`${banner(`after ${pass.name}`)}\n${unifiedDiff(before, last.text)}`);
  };
}

interface Timing {
  readonly name: string;
  readonly milliseconds: number;
  readonly before: number;
  readonly after: number;
  readonly rules: ReadonlyMap<string, number>;
}

export class PassTimer {
  readonly #timings: Timing[] = [];

  readonly instrument: Instrument = ({ name }, module, run) => {
    const rules = new Map<string, number>();
    const before = module.instructionCount;
    const start = performance.now();
    withRuleMonitor({ allows: () => true, fired: (rule) => rules.set(rule, (rules.get(rule) ?? 0) + 1) }, run);
    const milliseconds = performance.now() - start;
    this.#timings.push({ name, milliseconds, before, after: module.instructionCount, rules });
  };

  report(): string {
    const timings = this.#timings;
    const total = {
      name: "total",
      milliseconds: sum(timings.map(({ milliseconds }) => milliseconds)),
      before: timings[0]?.before ?? 0,
      after: timings.at(-1)?.after ?? 0,
      rules: new Map<string, number>(),
    };
    const rows = [...timings, total].map(({ name, milliseconds, before, after, rules }) => [
      name,
      milliseconds.toFixed(1),
      `${before} -> ${after}`,
      [...rules]
        .sort(([, a], [, b]) => b - a)
        .map(([rule, count]) => `${rule} ×${count}`)
        .join(", "),
    ]);
    return formatTable([["pass", "ms", "instructions", "rules fired"], ...rows], "lrrl");
  }
}
