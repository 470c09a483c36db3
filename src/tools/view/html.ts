// One self-contained page. Its script reads the module's text with the library's own parser.
import { licenses, script, style } from "hlo-opt:page";
import { cloneModule } from "../../ir/copy.js";
import { fail } from "../../ir/error.js";
import { sameList } from "../../ir/lists.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { printModule } from "../../ir/print/module.js";
import { runPasses } from "../../pipeline/run-passes.js";
import type { Instrument } from "../../rewrite/pipeline.js";
import { findInstruction } from "../lookup.js";
import type { ViewOptions } from "./index.js";
import { ownerOfLine } from "./line-owner.js";
import { DEFAULT_DEPTH } from "./neighbourhood.js";
import { encodeDelta, type PageData, type Step } from "./page-data.js";

const linesOf = (module: Module): string[] => printModule(module, { largeConstants: false }).trimEnd().split("\n");

/** Printing renumbers stack frames, which would make lines differ that no pass has touched. */
function copyWithoutStackFrames(original: Module): Module {
  const copy = cloneModule(original);
  for (const instr of allInstructions(copy)) instr.parent.annotate(instr, { metadata: instr.metadata?.withoutFrame() });
  return copy;
}

function recordSteps(original: Module, options: ViewOptions): Step[] {
  const { passes, instruments = [] } = options;
  const input = passes === undefined ? original : copyWithoutStackFrames(original);
  let lines = linesOf(input);
  const steps: Step[] = [{ title: "input", delta: lines, instructions: input.instructionCount }];
  const record: Instrument = ({ name: title }, module, run) => {
    const { version } = module;
    run();
    const instructions = module.instructionCount;
    if (module.version === version) return void steps.push({ title, instructions });
    const before = lines;
    lines = linesOf(module);
    steps.push({ title, delta: encodeDelta(before, lines), instructions });
  };
  if (passes !== undefined) runPasses(input, passes, { ...options, instruments: [record, ...instruments] });
  return steps;
}

const POLICY =
  "default-src 'none'; script-src 'unsafe-inline' 'wasm-unsafe-eval'; style-src 'unsafe-inline'; img-src data:";

export function renderPage(module: Module, options: ViewOptions): string {
  module.settleNames();
  return pageOf(recordSteps(module, options), module, options);
}

/** A page that steps through the dumps of XLA's passes. */
export async function renderStages(
  stages: AsyncIterable<{ readonly title: string; readonly module: Module }>,
  options: ViewOptions,
): Promise<string> {
  const steps: Step[] = [];
  let lines: readonly string[] = [];
  let first: Module | undefined;
  for await (const { title, module } of stages) {
    const before = lines;
    lines = linesOf(copyWithoutStackFrames(module));
    const change = sameList(before, lines) ? {} : { delta: encodeDelta(before, lines) };
    steps.push({ title, ...change, instructions: module.instructionCount });
    first ??= module;
  }
  return pageOf(steps, first ?? fail("none of the dumps can be read"), options);
}

/** `module` is that of the first step. */
function pageOf(steps: readonly Step[], module: Module, options: ViewOptions): string {
  const { around, depth = DEFAULT_DEPTH } = options;
  const selected = ownerOfLine(around === undefined ? module.entry.root : findInstruction(module, around)).name;
  const data: PageData = { steps, selected, depth, licenses };
  // The module's text enters the page here alone, and with no "<" it cannot end its element.
  const json = JSON.stringify(data).replaceAll("<", "\\u003c");
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>hlo-opt</title>
<link rel="icon" href="data:,">
<style>${style}</style>
<body>
<noscript>This page needs JavaScript.</noscript>
<script id="data" type="application/json">${json}</script>
<script type="module">${script}</script>
</body>
</html>
`;
}
