// A module, or a part of one, as DOT or SVG.
import { cloneModule } from "../../ir/copy.js";
import { ensure } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import type { Module } from "../../ir/module.js";
import { runPasses } from "../../pipeline/run-passes.js";
import { findInstruction } from "../lookup.js";
import { isOneOperation, printDot, type Drawing } from "./dot.js";
import type { ViewOptions } from "./index.js";
import { DEFAULT_DEPTH, neighbourhood } from "./neighbourhood.js";

/** Graphviz's time grows much faster than the graph, and nobody can read a larger one. */
const MAX_SVG_NODES = 300;

/** All but those of the computations that are drawn as a word. */
function drawnInstructions(module: Module): Instruction[] {
  const isWord = (site: Instruction): boolean => "to_apply" in site.attrs;
  return module.computations
    .filter((graph) => !(graph.callerCount > 0 && isOneOperation(graph) && graph.callers().every(isWord)))
    .flatMap((graph) => graph.postOrder());
}

function choose(module: Module, { around, depth, onWarning }: ViewOptions, limit: number): Drawing {
  const wantsAll = around === undefined && depth === undefined;
  const all = wantsAll ? drawnInstructions(module) : [];
  if (wantsAll && all.length <= limit) return { instructions: all, caption: module.name };
  const center = around === undefined ? module.entry.root : findInstruction(module, around);
  const { instructions, isWhole } = neighbourhood(center, wantsAll ? Infinity : (depth ?? DEFAULT_DEPTH), limit);
  const part = `the ${instructions.length} instructions nearest to %${center.name}`;
  const isCut = wantsAll || !isWhole;
  if (isCut) onWarning?.(`an SVG holds at most ${limit} instructions, so it shows ${part}; DOT and HTML have no limit`);
  const caption = `${module.name}: ${isCut ? part : `around %${center.name}`} in %${center.parent.name}`;
  return { instructions, selected: center, caption };
}

export async function renderDrawing(original: Module, options: ViewOptions): Promise<string> {
  const { format, passes } = options;
  ensure(format === "dot" || format === "svg", () => `the format must be html, svg or dot, not "${format}"`);
  const module = passes === undefined ? original : cloneModule(original);
  if (passes !== undefined) runPasses(module, passes, options);
  module.settleNames();
  const dot = printDot(module, choose(module, options, format === "svg" ? MAX_SVG_NODES : Infinity));
  if (format === "dot") return dot;
  const { instance } = await import("@viz-js/viz");
  return (await instance()).renderString(dot, { format });
}
