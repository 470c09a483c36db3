// Replacing an instruction by a piece of graph, such as the body of what it calls.
import { Builder, builderOf } from "../builder/builder.js";
import { Computation } from "../ir/computation.js";
import { copyInstructions } from "../ir/copy.js";
import { ensure } from "../ir/error.js";
import { Node, predecessorsOf, type Instruction } from "../ir/instruction.js";
import { at } from "../ir/lists.js";
import { hasShardingsOf } from "../ir/replacement.js";
import { identicalShape, isDynamic, sameShapeUpToPrecision } from "../ir/shape.js";
import { sameSharding } from "../ir/sharding/sharding.js";
import { isSharded } from "../ir/sharding/shardy.js";
import { passDownFromCall, withScopedCallees } from "./call-scope.js";

/** Copies a computation in, with `args` for its parameters, and gives its result. */
export type Inline = (callee: Computation, args: readonly Instruction[]) => Instruction;

/** Whether `callee`, given `args`, can take the place of `site`. Only an unverified module fails on shapes. */
export function canInline(site: Instruction, callee: Computation, args: readonly Instruction[]): boolean {
  const { parameters } = callee;
  return (
    callee.executionThread === site.parent.executionThread &&
    sameShapeUpToPrecision(callee.root.shape, site.shape) &&
    parameters.length === args.length &&
    parameters.every(({ shape, attrs }, i) => attrs.number === i && sameShapeUpToPrecision(shape, at(args, i).shape))
  );
}

/**
 * Replaces `old` by what `build` gives, a list standing for a tuple, and returns the new instructions. Unlike a rule it
 * never declines: a convert or a copy carries what the result could not. What is new takes over the side effect of
 * `old`, and runs between its control neighbours.
 */
export function splice(
  old: Instruction,
  build: (b: Builder, inline: Inline) => Instruction | readonly Instruction[],
): Instruction[] {
  const graph = old.parent;
  const b = builderOf(graph);
  const firstNewId = graph.idLimit;
  const before = old.controlPredecessors;
  const after = old.controlSuccessors;
  const inlined = new Map<Computation, (original: Instruction) => Instruction>();
  const added: Instruction[] = [];
  let heir: Instruction | undefined;

  const inline: Inline = (callee, args) => {
    const originals = callee.schedule();
    const copyOf = copyInstructions(originals, graph, {
      substitute: (original) =>
        original.opcode === "parameter" ? asArgument(at(args, original.attrs.number), original) : undefined,
    });
    if (old.opcode === "call") passDownFromCall(old, originals, copyOf);
    inlined.set(callee, copyOf);
    return copyOf(callee.root);
  };

  graph.replace(old, () => {
    const built = build(b, inline);
    ensure(built instanceof Node || Array.isArray(built), () => "a splice must give an instruction, or a list of them");
    const value = b.convertLike(built, old.shape);
    const isBlank = value.id >= firstNewId && !isSharded(value);
    const needsCopy =
      hidesLayout(value, old) ||
      (!isBlank && !hasShardingsOf(value, old)) ||
      (value.id < firstNewId && old.hasControlEdges);
    heir = needsCopy ? b.emit("copy", [value]) : value;
    for (let instr = old.next; instr && instr.id >= firstNewId; instr = instr.next) added.push(instr);
    return { result: heir, heir };
  });

  const survivors = added.filter((instr) => graph.has(instr));
  if (heir && before.length + after.length > 0) {
    for (const earlier of before) graph.unorder(earlier, heir);
    for (const later of after) graph.unorder(heir, later);
    orderBetween(before, survivors, after);
  }
  for (const callee of old.callees) if (callee.callerCount === 0) retire(callee, inlined.get(callee));
  const scope = old.opcode === "call" && inlined.size > 0 ? old.metadata : undefined;
  return scope ? survivors.map((instr) => withScopedCallees(instr, scope)) : survivors;
}

/** Replaces `site` by the body of `callee`, and returns the new instructions. */
export const inlineAt = (site: Instruction, callee: Computation, args: readonly Instruction[]): Instruction[] =>
  splice(site, (_, inline) => inline(callee, args));

/** Replaces a call by what it calls, even one that `mustStay`. Returns the new instructions, or nothing if it cannot. */
export function inlineCall(call: Instruction<"call">): Instruction[] | undefined {
  const callee = call.attrs.to_apply;
  return canInline(call, callee, call.operands) ? inlineAt(call, callee, call.operands) : undefined;
}

/** Whether the users of `old` would notice that `value` is laid out, or bounded, otherwise. */
export function hidesLayout(value: Instruction, old: Instruction): boolean {
  if (identicalShape(value.shape, old.shape)) return false;
  return isDynamic(value.shape) !== isDynamic(old.shape) || old.someUser((user) => user.opcode === "bitcast");
}

function asArgument(given: Instruction, parameter: Instruction): Instruction {
  const graph = given.parent;
  const value = builderOf(graph).convertLike(given, parameter.shape);
  const sharding = parameter.sharding ?? value.sharding;
  const isPlain = sameSharding(sharding, value.sharding) && parameter.controlPredecessors.length === 0;
  if (isPlain && !hidesLayout(value, parameter)) return value;
  const copy = graph.emit("copy", [value], {}, parameter.shape);
  graph.annotate(copy, { sharding });
  return copy;
}

/** Puts `piece` after `before` and ahead of `after`, by edges to its first and from its last instructions. */
function orderBetween(
  before: readonly Instruction[],
  piece: readonly Instruction[],
  after: readonly Instruction[],
): void {
  // An edge on a constant orders nothing, and would keep it from being folded.
  const work = piece.filter((instr) => instr.opcode !== "constant");
  const members = new Set(work.length > 0 ? work : piece);
  const order = (earlier: readonly Instruction[], later: readonly Instruction[]): void => {
    for (const first of earlier) for (const second of later) first.parent.order(first, second);
  };
  // A later edit may drop a mere value from between a side effect and the edge.
  const isHeld = (instr: Instruction, neighbours: readonly Instruction[]): boolean =>
    neighbours.some((other) => members.has(other) && (other.hasSideEffect || !instr.hasSideEffect));
  const firsts = [...members].filter((instr) => !isHeld(instr, predecessorsOf(instr)));
  const lasts = [...members].filter((instr) => !isHeld(instr, [...instr.users(), ...instr.controlSuccessors]));
  order(before, firsts);
  order(lasts, after);
}

/** A computation that lost its last caller goes from the module, and leaves its names to its copy. */
function retire(callee: Computation, copyOf: ((original: Instruction) => Instruction) | undefined): void {
  callee.dispose();
  if (!copyOf) return;
  for (const original of callee.instructions()) {
    if (original.opcode !== "parameter") copyOf(original).parent.inheritName(copyOf(original), original);
  }
}
