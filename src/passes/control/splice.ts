// Replacing an instruction by a piece of graph, such as the body of what it calls.
import type { Computation, Emit } from "../../ir/computation.js";
import { copyInstructions } from "../../ir/copy.js";
import { convertLike } from "../../ir/emit.js";
import { predecessorsOf, type Instruction } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import { identicalShape, isDynamic, sameShapeUpToPrecision } from "../../ir/shape.js";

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
 * Replaces `old` by what `build` gives, and returns the new instructions. Unlike `replace` it never declines: a convert
 * or a copy carries what the result could not. All that is new runs between the control neighbours of `old`.
 */
export function splice(old: Instruction, build: (emit: Emit, inline: Inline) => Instruction): Instruction[] {
  const graph = old.parent;
  const firstNewId = graph.idLimit;
  const before = old.controlPredecessors;
  const after = old.controlSuccessors;
  const inlined = new Map<Computation, (original: Instruction) => Instruction>();
  const added: Instruction[] = [];
  let heir: Instruction | undefined;

  const inline: Inline = (callee, args) => {
    const copyOf = copyInstructions(callee.schedule(), graph, {
      substitute: (original) =>
        original.opcode === "parameter" ? asArgument(at(args, original.attrs.number), original) : undefined,
    });
    inlined.set(callee, copyOf);
    return copyOf(callee.root);
  };
  graph.replace(old, (emit) => {
    const value = convertLike(emit, build(emit, inline), old.shape);
    const { sharding } = value.annotations;
    const isBlank = value.id >= firstNewId && sharding === undefined;
    const needsCopy =
      hidesLayout(value, old) ||
      (!isBlank && (old.annotations.sharding ?? sharding) !== sharding) ||
      (value.id < firstNewId && old.hasControlEdges);
    heir = needsCopy ? emit("copy", [value]) : value;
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
  return survivors;
}

/** Replaces `site` by the body of `callee`, and returns the new instructions. */
export const inlineAt = (site: Instruction, callee: Computation, args: readonly Instruction[]): Instruction[] =>
  splice(site, (_, inline) => inline(callee, args));

/** Whether the users of `old` would notice that `value` is laid out, or bounded, otherwise. */
function hidesLayout(value: Instruction, old: Instruction): boolean {
  if (identicalShape(value.shape, old.shape)) return false;
  return isDynamic(value.shape) !== isDynamic(old.shape) || old.users().some((user) => user.opcode === "bitcast");
}

function asArgument(given: Instruction, parameter: Instruction): Instruction {
  const graph = given.parent;
  const value = convertLike(graph.emit, given, parameter.shape);
  const { sharding = value.annotations.sharding } = parameter.annotations;
  const isPlain = sharding === value.annotations.sharding && parameter.controlPredecessors.length === 0;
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
  const isMember = (instr: Instruction): boolean => members.has(instr);
  const order = (earlier: readonly Instruction[], later: readonly Instruction[]): void => {
    for (const first of earlier) for (const second of later) first.parent.order(first, second);
  };
  const firsts = [...members].filter((instr) => !predecessorsOf(instr).some(isMember));
  const lasts = [...members].filter((instr) => ![...instr.users(), ...instr.controlSuccessors].some(isMember));
  order(before, firsts);
  order(lasts, after);
}

/** A computation that lost its last caller stops counting as a caller itself, and leaves its names to its copy. */
function retire(callee: Computation, copyOf: ((original: Instruction) => Instruction) | undefined): void {
  callee.dispose();
  if (!copyOf) return;
  for (const original of callee.instructions()) {
    if (original.opcode !== "parameter") copyOf(original).hasUniqueName = original.hasUniqueName;
  }
}
