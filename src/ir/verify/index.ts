import { leavesOfOrigin } from "../annotations/provenance.js";
import type { Computation } from "../computation.js";
import { fail, HloError, restated } from "../error.js";
import { operandShapes, operandsOf, type Instruction } from "../instruction.js";
import { sameList } from "../lists.js";
import type { Module } from "../module.js";
import { isArray, printShape, UNBOUNDED, type Shape } from "../shape.js";
import { ShapeTree } from "../shape-tree.js";
import { Channels, checkCollective } from "./collectives.js";
import { HEADER_CHECKS } from "./header.js";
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
  const channels = new Channels();
  const shardings = new Shardings(module);
  for (const computation of module.computations) {
    // Where every edge points to an older instruction, as after parsing, there is no cycle.
    let mayHaveCycle = false;
    for (const instr of computation.instructions()) {
      mayHaveCycle ||= instr.hasControlEdges || hasNewerOperand(instr);
      try {
        checkShape(instr);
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

const isUnbounded = (shape: Shape): boolean => isArray(shape) && !!shape.dynamic && shape.dims.includes(UNBOUNDED);

function checkShape(instr: Instruction): void {
  if (isUnbounded(instr.shape)) fail(`${printShape(instr.shape)} has a dimension without a bound`);
  instr.op.resultShape(operandShapes(instr), instr.anyAttrs, instr.shape);
}

function checkOrigin(origin: string, shape: Shape): void {
  const given = leavesOfOrigin(origin).map(String);
  const wanted = ShapeTree.of(shape, (_, index) => String(index)).leaves;
  if (given.length > 0 && !sameList(given, wanted)) fail(`its origin is not nested as ${printShape(shape)} is`);
}

function hasNewerOperand(instr: Instruction): boolean {
  for (const operand of operandsOf(instr)) if (operand.id >= instr.id) return true;
  return false;
}

function findCycle(computation: Computation): Instruction | undefined {
  const done = new Uint8Array(computation.idLimit);
  const isPending = (input: Instruction): boolean => done[input.id] === 0;
  for (const instr of computation.schedule()) {
    if (operandsOf(instr).some(isPending) || instr.controlPredecessors.some(isPending)) return instr;
    done[instr.id] = 1;
  }
}
