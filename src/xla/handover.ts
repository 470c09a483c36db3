// Makes a copy of a module into one that XLA can compile, and run with nothing but arrays going in and out.
import { Builder } from "../builder/builder.js";
import { hasTargetTrait, usableExpansion } from "../custom-calls/index.js";
import { elidedIn, streamOfElided } from "../interp/elided.js";
import type { EvaluateOptions } from "../interp/index.js";
import { randomLiteral } from "../interp/random-literal.js";
import { madeUpResult, unknownCallsIn, unknownTargetsError } from "../interp/unknown-targets.js";
import { cloneModule } from "../ir/copy.js";
import type { Instruction } from "../ir/instruction.js";
import { allInstructions, type Module } from "../ir/module.js";
import { ShapeTree } from "../ir/shape-tree.js";
import { isArray, leavesOf } from "../ir/shape.js";
import { despecializer } from "../passes/structure/despecializer/index.js";
import { runPipeline } from "../rewrite/pipeline.js";
import { splice } from "../rewrite/splice.js";

export interface HandoverOptions extends Pick<EvaluateOptions, "seed" | "fillElided" | "fillUnknown"> {
  /** Gets what the module loses on its way, such as a callback. */
  readonly warn?: ((message: string) => void) | undefined;
}

/** How the names start of the targets that a backend takes as JAX writes them. */
const ON_ANY_PLATFORM = ["TopK", "LayoutConstraint", "annotate_device_placement"];
const ON_PLATFORM: Readonly<Record<string, readonly string[]>> = {
  cpu: ["lapack_"],
  gpu: ["cu_", "cusolver_", "cusparse_", "hip"],
  tpu: ["Qr", "Eigh", "LuDecomposition", "ProductOfElementaryHouseholderReflectors", "PartialReduce"],
};

/** Whether it is a backend's own work, which that backend could not take in again, or needs the user's Python. */
function isSpecial(module: Module, instr: Instruction, native: readonly string[]): boolean {
  if (instr.opcode !== "custom-call") {
    const isAsync = instr.async !== undefined && instr.async.family.link !== "direct-or-tuple";
    return isAsync || instr.opcode === "fusion" || instr.opcode === "bitcast";
  }
  if (native.some((start) => instr.attrs.custom_call_target.startsWith(start))) return false;
  if (hasTargetTrait(module, instr, "sharding-marker")) return false;
  return hasTargetTrait(module, instr, "callback") || usableExpansion(module, instr) !== undefined;
}

function fillIn(module: Module, { seed = 0, fillElided, fillUnknown }: HandoverOptions): void {
  for (const constant of fillElided ? elidedIn(module) : []) {
    const literal = randomLiteral(constant.shape, seed, streamOfElided(module, constant));
    constant.parent.rebuild(constant, { attrs: { literal } });
  }
  for (const call of fillUnknown ? unknownCallsIn(module) : [])
    splice(call, (b) => b.constant(madeUpResult(call, seed)));
}

/** XLA would look for the function in a process that never had it, and crash. */
function ensureNoResultsFromPython(module: Module): void {
  const calls = unknownCallsIn(module).filter((call) => hasTargetTrait(module, call, "callback"));
  if (calls.length > 0) throw unknownTargetsError(module, calls, {});
}

/** Nothing on the host would take what is sent or give what is awaited, and XLA would wait for ever. */
function cutOffHost(module: Module): void {
  for (const instr of allInstructions(module)) {
    const isHostTransfer = instr.anyAttrs.is_host_transfer === true;
    if (instr.opcode === "infeed" || (instr.opcode === "recv" && isHostTransfer)) {
      throw module.errorAt(instr, "the xla engine has nothing to feed it from the host");
    }
    if (instr.opcode === "outfeed") splice(instr, () => instr.operands[1]);
    else if (instr.opcode === "send" && isHostTransfer) splice(instr, (b) => b.zeros(instr.shape));
    else if (instr.opcode === "send-done" && isHostTransfer) splice(instr, (b) => b.emit("after-all", []));
  }
}

/** An entry that takes and gives the arrays of the old one, and keeps its tokens to itself. */
function withFlatEntry(module: Module): Module {
  const { entry } = module;
  const { parameters, result } = entry.signature;
  if ([...parameters, ...leavesOf(result)].every(isArray)) return module;
  const b = new Builder("arrays_only");
  const operands = entry.parameters.map((old) => {
    const value = ShapeTree.of(old.shape, (leaf) => (isArray(leaf) ? b.parameterOf(leaf) : b.zeros(leaf))).close(
      b.tuple,
    );
    if (isArray(old.shape))
      b.graph.annotate(value, { sharding: old.sharding, frontend_attributes: old.frontendAttributes });
    return value;
  });
  const { leaves } = ShapeTree.open(result, b.call(operands, entry), b.getTupleElement);
  b.graph.setRoot(b.tuple(leaves.filter(({ shape }) => isArray(shape))));
  return module.withEntry(b.graph);
}

export function handOver(original: Module, platform: string, options: HandoverOptions): Module {
  const module = cloneModule(original);
  fillIn(module, options);
  ensureNoResultsFromPython(module);
  const keep = [...ON_ANY_PLATFORM, ...(ON_PLATFORM[platform] ?? [])];
  if (module.header.isScheduled || allInstructions(module).some((instr) => isSpecial(module, instr, keep))) {
    runPipeline(module, [despecializer({ keep })], options);
  }
  cutOffHost(module);
  return withFlatEntry(module);
}
