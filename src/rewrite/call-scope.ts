// What the instructions of an inlined call take over from it, as in XLA.
import { FrontendAttributes } from "../ir/annotations/frontend-attributes.js";
import { withMetadata } from "../ir/annotations/index.js";
import { Metadata } from "../ir/annotations/metadata.js";
import type { Instruction } from "../ir/instruction.js";
import { withOwnCallees } from "./call-graph.js";

/** These ask a backend to fuse all that a call holds. */
const FUSION_KEYS = ["MUST_FUSE", "MAXIMAL_FUSE", "mosaic_fusion_group"];

/** A nested call is marked too, and hands the mark on when it is inlined in turn. */
const canBeFused = (instr: Instruction): boolean =>
  instr.opcode === "call" || (instr.callKind !== "steps" && instr.opcode !== "domain" && !instr.hasSideEffect);

/** Gives the copies of `originals` the call's name and stack before their own, and its marks for fusion. */
export function passDownFromCall(
  { metadata: scope, frontendAttributes: given }: Instruction,
  originals: readonly Instruction[],
  copyOf: (original: Instruction) => Instruction,
): void {
  const marks = FUSION_KEYS.filter((key) => given?.has(key));
  if (!scope && marks.length === 0) return;
  for (const original of originals) {
    if (original.opcode === "parameter") continue;
    const copy = copyOf(original);
    // Nothing has seen the copy yet, so this is no edit.
    if (scope && original.metadata) copy.notes = withMetadata(copy.notes, original.metadata.within(scope));
    if (marks.length === 0 || !canBeFused(copy)) continue;
    const own = copy.frontendAttributes;
    const values = Object.fromEntries(marks.map((key) => [key, own?.get(key) ?? given?.get(key)]));
    copy.parent.annotate(copy, { frontend_attributes: FrontendAttributes.of(values, own) });
  }
}

const isLoopOrBranch = (instr: Instruction): boolean => instr.callKind === "steps" && instr.opcode !== "call";

/** A loop or a branch, calling computations of its own whose instructions lie within `scope`. Anything else as it is. */
export function withScopedCallees(outermost: Instruction, scope: Metadata): Instruction {
  if (!isLoopOrBranch(outermost)) return outermost;
  const result = withOwnCallees(outermost);
  const pending = [...result.callees];
  for (let graph = pending.pop(); graph; graph = pending.pop()) {
    for (const shared of graph.instructions()) {
      const instr = isLoopOrBranch(shared) ? withOwnCallees(shared) : shared;
      if (isLoopOrBranch(instr)) for (const callee of instr.callees) pending.push(callee);
      if (instr.metadata) graph.annotate(instr, { metadata: instr.metadata.within(scope) });
    }
  }
  return result;
}
