import {
  anyOp,
  applyRules,
  cloneModule,
  definePass,
  deviceBytes,
  editMatches,
  formatBytes,
  inlineCall,
  memoized,
  option,
  peakMemory,
  printShape,
  sum,
  type Computation,
  type Instruction,
  type Module,
  type Peak,
} from "../../toolkit/index.js";
import { tupleRules } from "../simplify/tuple-simplifier.js";
import { fenceOff } from "./fences.js";
import { hloMemoryScheduler, scheduleForMemory } from "./hlo-memory-scheduler.js";
import { carryOut, plansFor } from "./plans.js";

/** The copies of constants that inlining makes may take this share of the temporaries. */
const CONSTANTS_SHARE = 0.01;

export const rematerialization = definePass({
  name: "rematerialization",
  summary: "Compute the cheapest values again where they are needed, until the peak of memory is within a limit.",
  options: {
    limit: option.bytes(
      "the most memory, as in `8G`, arguments and results included; without one, as little as it can",
      0,
    ),
  },
  run(module, { limit }, context) {
    context.run([hloMemoryScheduler()]);
    const scheduled = peakMemory(module);
    if (scheduled.bytes <= limit) return;
    if (preparingHelps(module, scheduled, limit)) prepare(module, scheduled);
    repeatValues(module, limit);
    const peak = peakMemory(module);
    if (limit > 0 && peak.bytes > limit) context.warn(describeMiss(peak, limit));
  },
});

function repeatValues(module: Module, limit: number): void {
  fenceOff(plansFor(cloneModule(module), limit).flatMap((plan) => carryOut(module, plan)));
}

/** An order that holds little at all steps leaves less to repeat than one that is only as good at its peak. */
function prepare(module: Module, { temporaryBytes }: Peak): void {
  inlineCalls(module, temporaryBytes * CONSTANTS_SHARE);
  applyRules(module, tupleRules);
  scheduleForMemory(module, ({ during }) => sum(Array.from(during)));
}

/** It may raise the peak by more than can be won back. */
function preparingHelps(module: Module, scheduled: Peak, limit: number): boolean {
  const trial = cloneModule(module);
  prepare(trial, scheduled);
  if (peakMemory(trial).bytes <= scheduled.bytes) return true;
  repeatValues(trial, limit);
  return peakMemory(trial).bytes < scheduled.bytes;
}

const constantBytesIn = (graph: Computation): number =>
  sum(graph.instructions().map(({ opcode, shape }) => (opcode === "constant" ? deviceBytes(shape) : 0)));

/** What a call gives can only be computed again with all the rest of it. */
function inlineCalls(module: Module, allowance: number): void {
  let left = allowance;
  const constantBytesOf = memoized(constantBytesIn);
  function inline(call: Instruction<"call">): readonly Instruction[] | undefined {
    const callee = call.attrs.to_apply;
    const copied = callee.callerCount > 1 ? constantBytesOf(callee) : 0;
    if (copied > left) return undefined;
    left -= copied;
    return inlineCall(call);
  }
  editMatches(module, anyOp("call"), ({ root }) => inline(root), { from: "callers" });
}

function describeMiss({ bytes, temporaryBytes, instr, buffers }: Peak, limit: number): string {
  const largest = buffers
    .filter((buffer) => !buffer.instr.hasTrait("resident"))
    .toSorted((a, b) => b.bytes - a.bytes)
    .slice(0, 4)
    .map(
      (buffer) =>
        `%${buffer.instr.name} (${buffer.instr.opcode}, ${printShape(buffer.shape)}, ${formatBytes(buffer.bytes)})`,
    );
  return (
    `the peak stays at ${formatBytes(bytes)}, over the limit of ${formatBytes(limit)}. Arguments, constants and results ` +
    `take ${formatBytes(bytes - temporaryBytes)}. The largest arrays at %${instr.name} are ${largest.join(", ")}`
  );
}
