import { leavesOfOrigin } from "../annotations/provenance.js";
import type { Computation } from "../computation.js";
import { fail, HloError, restated } from "../error.js";
import { operandsOf, type Instruction } from "../instruction.js";
import { sameList } from "../lists.js";
import type { Module } from "../module.js";
import { printShape, type Shape } from "../shape.js";
import { ShapeTree } from "../shape-tree.js";
import { Channels, checkCollective } from "./collectives.js";
import { HEADER_CHECKS } from "./header.js";
import { Shapes } from "./shapes.js";
import { Shardings } from "./sharding.js";
import { checkAsyncLinks, checkCallSite } from "./structure.js";

/** Throws an `HloError` for the first fault, with the rest in its `others`. Float precisions may mix, as in XLA's tests. */
export function verifyModule(module: Module): void {
  const [first, ...others] = findFaults(module).sort((a, b) => (a.line ?? Infinity) - (b.line ?? Infinity) || 0);
  if (!first) return;
  throw restated(first, { others });
}

function faultOf(error: unknown): HloError {
  if (error instanceof HloError) return error;
  throw error;
}

/** At most one for each instruction, as later checks rely on the earlier ones. */
function findFaults(module: Module): HloError[] {
  module.settleNames();
  const { header, source } = module;
  const faults: HloError[] = [];
  const shapes = new Shapes();
  const channels = new Channels();
  const shardings = new Shardings(module);
  for (const computation of module.computations) {
    // Where every edge points to an older instruction, as after parsing, there is no cycle.
    let mayHaveCycle = false;
    for (const instr of computation.instructions()) {
      mayHaveCycle ||= instr.hasControlEdges || hasNewerOperand(instr);
      try {
        shapes.check(instr);
        if (instr.async) checkAsyncLinks(instr, instr.async);
        if (instr.hasTrait("collective")) {
          checkCollective(instr, header);
          channels.check(instr);
        }
        if (instr.callees.length > 0) checkCallSite(instr);
        // As in XLA, calls of the built-in targets are checked only when they are to run.
        if (instr.opcode === "custom-call") module.targets.get(instr.attrs.custom_call_target)?.check(instr);
        shardings.check(instr);
        if (instr.origin) checkOrigin(instr.origin, instr.shape);
      } catch (error) {
        faults.push(module.errorAt(instr, faultOf(error)));
      }
    }
    const cyclic = mayHaveCycle && findCycle(computation);
    if (cyclic) faults.push(module.errorAt(cyclic, "it depends on itself"));
  }
  for (const [field, check] of HEADER_CHECKS) {
    try {
      check(module);
    } catch (error) {
      const offset = source?.text.indexOf(field) ?? -1;
      const span = offset < 0 ? module.locate(module.entry) : source?.locate(offset);
      faults.push(restated(faultOf(error), { reword: (message) => `${field}: ${message}`, span }));
    }
  }
  return faults;
}

function checkOrigin(origin: string, shape: Shape): void {
  const given = leavesOfOrigin(origin).map(String);
  const wanted = ShapeTree.of(shape, (_, index) => String(index)).leaves;
  if (given.length > 0 && !sameList(given, wanted)) fail(`its origin is not nested as ${printShape(shape)} is`);
}

function hasNewerOperand(instr: Instruction): boolean {
  const operands = operandsOf(instr);
  for (let i = 0; i < operands.length; i++) if (operands[i]!.id >= instr.id) return true;
  return false;
}

function findCycle(computation: Computation): Instruction | undefined {
  const done = new Uint8Array(computation.idLimit);
  const isPending = (input: Instruction): boolean => done[input.id] === 0;
  for (const instr of computation.schedule()) {
    if (operandsOf(instr).some(isPending) || (instr.control && instr.controlPredecessors.some(isPending))) return instr;
    done[instr.id] = 1;
  }
}
