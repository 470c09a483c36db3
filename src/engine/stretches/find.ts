// The stretches of a module in which a device needs neither its peers nor any state of its own.
import { bytesMovedBy } from "../../analysis/cost.js";
import { times, type Workload } from "../../analysis/workload.js";
import { hasTargetTrait } from "../../custom-calls/index.js";
import type { Computation } from "../../ir/computation.js";
import { isElided, operandsOf, runsCallees, type Instruction } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";
import { runOrder } from "../../ir/run-order.js";
import { byteSize } from "../../ir/shape.js";

/** For a loop whose length only the run tells. */
export const GUESSED_TRIPS = 100;
/** An array this many times the size of the part that is touched is not worth copying. */
const SMALL_PART = 8;

/** Instructions that run one after the other. */
export interface Stretch {
  /** Those that only hand values on, which is free outside compiled code, and come before or after all the work. */
  readonly before: readonly Instruction[];
  readonly work: readonly Instruction[];
  readonly after: readonly Instruction[];
}

/** A computation that a device steps through. */
export interface Driven {
  readonly computation: Computation;
  /** How often one device runs it. */
  readonly runs: number;
  /** All its instructions, in the order in which they run. */
  readonly stretches: readonly Stretch[];
}

const namesDevice = (instr: Instruction): boolean => instr.hasTrait("collective") && instr.operands.length === 0;

const handsOn = (instr: Instruction): boolean =>
  instr.hasTrait("view") || instr.hasTrait("identity") || instr.hasTrait("resident") || namesDevice(instr);

function stretchOf(members: readonly Instruction[]): Stretch {
  const rest = new Set<Instruction>();
  for (const instr of members) if (!handsOn(instr) || operandsOf(instr).some((each) => rest.has(each))) rest.add(instr);
  const work = new Set<Instruction>();
  for (const instr of [...rest].reverse()) {
    if (!handsOn(instr) || instr.someUser((user) => work.has(user))) work.add(instr);
  }
  return {
    before: members.filter((instr) => !rest.has(instr)),
    work: [...work].reverse(),
    after: [...rest].filter((instr) => !work.has(instr)),
  };
}

/** `isApart` picks the instructions that no stretch's work may hold. */
function stretchesOf(order: readonly Instruction[], isApart: (instr: Instruction) => boolean): Stretch[] {
  const stretches: Stretch[] = [];
  let start = 0;
  order.forEach((instr, position) => {
    if (handsOn(instr) || !isApart(instr)) return;
    const stretch = stretchOf(order.slice(start, position));
    stretches.push({ ...stretch, after: [...stretch.after, instr] });
    start = position + 1;
  });
  return [...stretches, stretchOf(order.slice(start))];
}

/** As a scan reads its inputs and stacks its outputs. Copying those for each iteration would be quadratic. */
function touchesPartOfParameter(instr: Instruction): boolean {
  if (!instr.hasTrait("reads-part") && !instr.hasTrait("updates-part")) return false;
  const whole = at(operandsOf(instr), 0);
  let origin = whole;
  while (origin.opcode === "get-tuple-element") [origin] = origin.operands;
  return origin.opcode === "parameter" && byteSize(whole.shape) > SMALL_PART * bytesMovedBy(instr);
}

/** Whether an instruction passes `test`, itself or in what it calls, where `looksInto` it. */
function withCallees(
  { computations }: Workload,
  test: (instr: Instruction) => boolean,
  looksInto: (instr: Instruction) => boolean = () => true,
): (instr: Instruction) => boolean {
  const holders = new Set<Computation>();
  const holds = (instr: Instruction): boolean =>
    test(instr) || (looksInto(instr) && instr.callees.some((callee) => holders.has(callee)));
  for (const graph of computations) if (graph.instructions().some(holds)) holders.add(graph);
  return holds;
}

/** The entry, and what its instructions that stay outside all work call in turn. */
export function drivenComputations(module: Module, workload: Workload): Driven[] {
  const needsDevice = withCallees(
    workload,
    (instr) =>
      instr.hasOwnEffect ||
      instr.hasTrait("collective") ||
      instr.hasTrait("async") ||
      isElided(instr) ||
      hasTargetTrait(module, instr, "callback"),
  );
  const touchesPart = withCallees(
    workload,
    touchesPartOfParameter,
    (site) => runsCallees(site) && site.opcode !== "while",
  );
  const runsOf = new Map([[module.entry, 1]]);
  return workload.computations.toReversed().flatMap((computation) => {
    const runs = runsOf.get(computation);
    if (runs === undefined) return [];
    const isApart = (instr: Instruction): boolean => needsDevice(instr) || (runs > 1 && touchesPart(instr));
    for (const site of computation.callSites().filter(runsCallees).filter(isApart)) {
      const trips = site.opcode === "while" ? (workload.tripsOf(site) ?? GUESSED_TRIPS) : 1;
      for (const callee of site.callees) runsOf.set(callee, (runsOf.get(callee) ?? 0) + times(runs, trips));
    }
    return [{ computation, runs, stretches: stretchesOf(runOrder(module, computation), isApart) }];
  });
}
