// What is known of the selected instruction, and the ways on from it.
import { describeSource } from "../../../ir/annotations/metadata.js";
import type { Computation } from "../../../ir/computation.js";
import { operandsOf, type Instruction } from "../../../ir/instruction.js";
import { deviceBytes, printShapeWithLayout } from "../../../ir/shape.js";
import { clip, formatBytes, formatCount, formatFlops } from "../../../ir/units.js";
import { describeSharding } from "../sharding.js";
import { div, element, span, type Child } from "./dom.js";
import { longList } from "./long-list.js";
import type { Selection } from "./selection.js";
import type { Version } from "./version.js";

const MAX_LINKS = 200;
const MAX_CRUMBS = 4;

function roleOfCallee({ opcode }: Instruction, i: number): string {
  if (opcode === "while") return i === 0 ? "condition " : "body ";
  return opcode === "conditional" ? `branch ${i} ` : "";
}

function calleeLinks({ instr, links }: Selection): Child[] {
  const draw = ({ name, root }: Computation, i: number): HTMLElement => {
    const entrance = links.to(root, `${roleOfCallee(instr, i)}%${name}`, instr);
    entrance.className = "enter";
    return entrance;
  };
  return longList(instr.callees, { limit: MAX_LINKS, draw });
}

function describeCost(instr: Instruction, { workload }: Version): string {
  const { flops, bytes } = workload.costOf(instr);
  const runs = workload.runsOf(instr.parent);
  const trips = instr.opcode === "while" && `trip count ${workload.tripsOf(instr) ?? "unknown"}`;
  const parts = [
    `${formatBytes(deviceBytes(instr.shape))} result`,
    flops > 0 && `${formatFlops(flops)} FLOPs`,
    bytes > 0 && `${formatBytes(bytes)} moved`,
    runs > 1 && `over ${formatCount(runs)} runs`,
    trips,
  ];
  return parts.filter(Boolean).join(" · ");
}

export function details(selection: Selection): HTMLElement {
  const { instr, links } = selection;
  const { version } = links;
  const list = (others: readonly Instruction[]): Child[] =>
    longList(others, { limit: MAX_LINKS, draw: (other) => links.to(other) });
  const facts: Record<string, readonly Child[]> = {
    enter: calleeLinks(selection),
    cost: [describeCost(instr, version)],
    op_name: [instr.metadata?.opName],
    source: [describeSource(instr)],
    sharding: [describeSharding(version.module, instr)],
    operands: list([...new Set(operandsOf(instr))]),
    users: list(instr.users()),
    "runs after": list(instr.controlPredecessors),
    "runs before": list(instr.controlSuccessors),
    "called by": list(instr.parent.callers()),
  };
  const entries = Object.entries(facts)
    .filter(([, values]) => values.some(Boolean))
    .flatMap(([term, values]) => [element("dt", {}, term), element("dd", {}, ...values)]);
  const shape = span("shape", clip(printShapeWithLayout(instr.shape), 120));
  const heading = element("h2", {}, `%${instr.name}`, span("opcode", instr.opcode), shape);
  return div("facts", heading, element("dl", {}, ...entries));
}

/** The way down from the entry to the selection. Each crumb leads to the call site that goes on to the next. */
export function breadcrumbs({ instr, links }: Selection): HTMLElement {
  const path = links.version.entrances.pathTo(instr.parent);
  const crumbs = path.slice(-MAX_CRUMBS).flatMap(({ site, choices, isGuess }) => {
    const crumb = links.to(site, `%${site.parent.name}`);
    crumb.title = `at %${site.name}`;
    return [crumb, isGuess && ` (1 of ${formatCount(choices)} callers)`, " › "];
  });
  return div("", path.length > MAX_CRUMBS && "… › ", ...crumbs, span("here", `%${instr.parent.name}`));
}
