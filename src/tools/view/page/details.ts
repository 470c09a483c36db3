// What is known of the selected instruction, and the ways on from it.
import { bytesIn } from "../../../analysis/cost.js";
import type { Computation } from "../../../ir/computation.js";
import { operandsOf, type Instruction } from "../../../ir/instruction.js";
import { describeSource, opNameOf } from "../../../ir/metadata.js";
import { printShapeWithLayout } from "../../../ir/shape.js";
import { clip, formatBytes, formatCount, formatFlops } from "../../units.js";
import { div, element, span, type Child } from "./dom.js";
import type { Version } from "./version.js";

const MAX_LINKS = 200;
const MAX_CRUMBS = 4;

function links(instructions: readonly Instruction[], version: Version): Child[] {
  const rest = instructions.length - MAX_LINKS;
  const shown = instructions.slice(0, MAX_LINKS).map((instr) => version.linkTo(instr));
  return rest > 0 ? [...shown, `and ${formatCount(rest)} more`] : shown;
}

function roleOfCallee({ opcode }: Instruction, i: number): string {
  if (opcode === "while") return i === 0 ? "condition " : "body ";
  return opcode === "conditional" ? `branch ${i} ` : "";
}

function calleeLinks(instr: Instruction, version: Version): Child[] {
  return instr.callees.slice(0, MAX_LINKS).map(({ name, root }, i) => {
    const entrance = version.linkTo(root, `${roleOfCallee(instr, i)}%${name}`);
    entrance.className = "enter";
    return entrance;
  });
}

function describeCost(instr: Instruction, { workload }: Version): string {
  const [{ flops, bytes }, runs] = [workload.costOf(instr), workload.runsOf(instr.parent)];
  const trips = instr.opcode === "while" && `trip count ${workload.tripsOf(instr) ?? "unknown"}`;
  const parts = [
    `${formatBytes(bytesIn(instr.shape))} result`,
    flops > 0 && `${formatFlops(flops)} FLOPs`,
    bytes > 0 && `${formatBytes(bytes)} moved`,
    runs > 1 && `over ${formatCount(runs)} runs`,
    trips,
  ];
  return parts.filter(Boolean).join(" · ");
}

export function details(instr: Instruction, version: Version): HTMLElement {
  const facts: Record<string, readonly Child[]> = {
    enter: calleeLinks(instr, version),
    cost: [describeCost(instr, version)],
    op_name: [opNameOf(instr)],
    source: [describeSource(version.module, instr)],
    sharding: [instr.annotations.sharding],
    operands: links([...new Set(operandsOf(instr))], version),
    users: links(instr.users(), version),
    "runs after": links(instr.controlPredecessors, version),
    "runs before": links(instr.controlSuccessors, version),
    "called by": links(instr.parent.callers(), version),
  };
  const entries = Object.entries(facts)
    .filter(([, values]) => values.some(Boolean))
    .flatMap(([term, values]) => [element("dt", {}, term), element("dd", {}, ...values)]);
  const shape = span("shape", clip(printShapeWithLayout(instr.shape), 120));
  const heading = element("h2", {}, `%${instr.name}`, span("opcode", instr.opcode), shape);
  return div("facts", heading, element("dl", {}, ...entries));
}

/** One way down from the entry to `graph`. Each crumb leads to the call site that goes on to the next. */
export function breadcrumbs(graph: Computation, version: Version): Child[] {
  const crumbs: Child[] = [span("here", `%${graph.name}`)];
  let [site] = graph.callers();
  for (let count = 0; site && count < MAX_CRUMBS; count++) {
    crumbs.unshift(version.linkTo(site, `%${site.parent.name}`), " › ");
    [site] = site.parent.callers();
  }
  return site ? ["… › ", ...crumbs] : crumbs;
}
