// What each collective computes for one group of devices. A device that runs alone is a group of one.
import { ensure, fail, plural } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import { at, clamp, range, sameList } from "../../ir/lists.js";
import {
  arraysOf,
  asArrayLiteral,
  scalarLiteral,
  tupleLiteral,
  zeroLiteral,
  type ArrayLiteral,
  type Literal,
} from "../../ir/literal.js";
import type { collectiveOps } from "../../ir/ops/collectives.js";
import { arraysIn, printShape, subshape, type Shape } from "../../ir/shape.js";
import type { Context } from "../context.js";
import { numbersOf } from "../lanes.js";
import { concatenated, copyBox, copyOf, slicedAlong, viewOf, type View } from "../strided.js";
import { elementAt, elementsIn, oneOrMany, type Kernels } from "./kernel.js";
import { foldArrays } from "./reductions.js";
import { withContexts } from "./values.js";

export type PermuteOpcode = "collective-permute" | "collective-permute-start";
export type GroupOpcode = Exclude<keyof typeof collectiveOps, `${string}-${"id" | "done"}` | PermuteOpcode>;

export type CommunicationOpcode = GroupOpcode | PermuteOpcode | "send" | "recv" | "recv-done";

const COMMUNICATIONS: Readonly<Record<CommunicationOpcode, true>> = {
  "all-reduce": true,
  "all-reduce-start": true,
  "all-gather": true,
  "all-gather-start": true,
  "reduce-scatter": true,
  "all-to-all": true,
  "ragged-all-to-all": true,
  "collective-broadcast": true,
  "collective-permute": true,
  "collective-permute-start": true,
  send: true,
  recv: true,
  "recv-done": true,
};

/** Whether an instruction passes data between devices. */
export const isCommunication = (instr: Instruction): instr is Instruction<CommunicationOpcode> =>
  Object.hasOwn(COMMUNICATIONS, instr.opcode) && instr.anyAttrs.is_host_transfer !== true;

/** The operands of each member of a group, in the group's order. */
export type Members = readonly (readonly Literal[])[];

const column = (members: Members, operand: number): ArrayLiteral[] =>
  members.map((operands) => asArrayLiteral(at(operands, operand)));
const columns = (members: Members): ArrayLiteral[][] => at(members, 0).map((_, operand) => column(members, operand));

function ensureTiling(part: Shape, whole: Shape, axis: number, members: Members): void {
  ensure(
    at(part.dims, axis) * members.length === at(whole.dims, axis),
    () => `${printShape(whole)} is not ${printShape(part)} from each of a group of ${plural(members.length, "device")}`,
  );
}

function gathered(members: Members, axis: number, shape: Shape): Literal {
  const wholes = arraysIn(shape).map((whole, i) => {
    const parts = column(members, i);
    ensureTiling(at(parts, 0).shape, whole, axis, members);
    return concatenated(parts, axis, { ...whole, type: at(parts, 0).shape.type });
  });
  return oneOrMany(wholes);
}

function allToAll(members: Members, axis: number | undefined): Literal[] {
  const { length } = members;
  if (axis === undefined) {
    const count = at(members, 0).length;
    ensure(count === length, () => `has ${plural(count, "operand")} for a group of ${plural(length, "device")}`);
    return columns(members).map(tupleLiteral);
  }
  const inputs = column(members, 0);
  const { shape } = at(inputs, 0);
  const size = at(shape.dims, axis) / length;
  ensure(Number.isInteger(size), () => `cannot split ${printShape(shape)} among ${length} devices`);
  return range(length).map((rank) =>
    concatenated(
      inputs.map((input) => slicedAlong(input, axis, rank * size, size)),
      axis,
      shape,
    ),
  );
}

/** A member's offsets and sizes list its updates for the first member, then those for the second, and so on. */
function raggedAllToAll(members: Members): Literal[] {
  const outputs = column(members, 1).map(copyOf);
  const expected = column(members, 5).map(numbersOf);
  members.forEach((operands, sender) => {
    const input = asArrayLiteral(at(operands, 0));
    const list = (operand: number): Float64Array => numbersOf(asArrayLiteral(at(operands, operand)));
    const [starts, sizes, targets] = [list(2), list(3), list(4)];
    const perMember = sizes.length / members.length;
    ensure(
      Number.isInteger(perMember),
      () => `cannot split ${plural(sizes.length, "size")} among ${members.length} devices`,
    );
    sizes.forEach((size, update) => {
      const receiver = Math.floor(update / perMember);
      const [output, start, target] = [at(outputs, receiver), at(starts, update), at(targets, update)];
      const wanted = at(at(expected, receiver), sender * perMember + (update % perMember));
      const transfer = `member ${sender} of the group sends ${plural(size, "row")} to member ${receiver}`;
      ensure(size === wanted, () => `${transfer}, which expects ${wanted}`);
      if (size === 0) return;
      for (const { shape, row } of [
        { shape: input.shape, row: start },
        { shape: output.shape, row: target },
      ]) {
        ensure(
          size > 0 && row >= 0 && row + size <= at(shape.dims, 0),
          () => `${transfer}, which at offset ${row} do not fit in ${printShape(shape)}`,
        );
      }
      const corner = input.shape.dims.map(() => 0);
      copyBox(
        input.shape.dims.with(0, size),
        viewOf(input, corner.with(0, start)),
        viewOf(output, corner.with(0, target)),
      );
    });
  });
  return outputs;
}

/** The last operand gives, for each other, the place in the group of the member that sends it. */
function fromDynamicRoots(members: Members): Literal[] {
  const lists = column(members, at(members, 0).length - 1).map((roots) => [...numbersOf(roots)]);
  const roots = at(lists, 0);
  ensure(
    lists.every((list) => sameList(list, roots)),
    () => "the members of the group disagree on the roots",
  );
  return roots.map((root, operand) =>
    at(members[root] ?? fail(`the root ${root} is not in a group of ${plural(members.length, "device")}`), operand),
  );
}

/** The result for each member. Reductions fold in the group's order, once, and all members share the result. */
export function exchange(instr: Instruction<GroupOpcode>, members: Members, context: Context): Literal[] {
  const forAll = (value: Literal): Literal[] => members.map(() => value);
  switch (instr.opcode) {
    case "all-reduce":
    case "all-reduce-start":
      return forAll(oneOrMany(columns(members).map((arrays) => foldArrays(arrays, instr.attrs.to_apply, context))));
    case "all-gather":
      return forAll(gathered(members, at(instr.attrs.dimensions, 0), instr.shape));
    case "all-gather-start": {
      const result = gathered(members, at(instr.attrs.dimensions, 0), subshape(instr.shape, [1]));
      return members.map((operands) => withContexts(instr.shape, [oneOrMany(operands), result]));
    }
    case "reduce-scatter": {
      const axis = at(instr.attrs.dimensions, 0);
      const totals = columns(members).map((arrays) => foldArrays(arrays, instr.attrs.to_apply, context));
      const sizes = arraysIn(instr.shape).map((part, i) => {
        ensureTiling(part, at(totals, i).shape, axis, members);
        return at(part.dims, axis);
      });
      return members.map((_, rank) =>
        oneOrMany(totals.map((total, i) => slicedAlong(total, axis, rank * at(sizes, i), at(sizes, i)))),
      );
    }
    case "all-to-all":
      return allToAll(members, instr.attrs.dimensions[0]);
    case "ragged-all-to-all":
      return raggedAllToAll(members);
    case "collective-broadcast":
      return forAll(oneOrMany(instr.attrs.has_dynamic_root ? fromDynamicRoots(members) : at(members, 0)));
  }
}

/** One pair of a collective-permute, as its target sees it. */
export interface Arrival {
  /** The source's operands. */
  readonly operands: readonly Literal[];
  /** Which of the source's pairs this is, and which of the target's. */
  readonly sourceSlot: number;
  readonly targetSlot: number;
}

/** The start indices of an in-place permute: for each array, a corner for each slot. */
function cornersIn(indices: Literal, data: Literal): number[][][] {
  const perArray = data.kind === "tuple" ? elementsIn(indices) : [indices];
  return perArray.map((corners) => {
    const isList = elementsIn(corners)[0]?.kind === "tuple";
    return (isList ? elementsIn(corners) : [corners]).map((corner) =>
      arraysOf(corner).flatMap((index) => [...numbersOf(index)]),
    );
  });
}

/** Operands are (input, output, input corners, output corners); each arrival overwrites a slice of each output. */
function permuteInPlace(
  own: readonly Literal[],
  arrivals: readonly Arrival[],
  sliceSizes: readonly (readonly number[])[],
): Literal {
  const outputs = arraysOf(at(own, 1)).map(copyOf);
  const targets = cornersIn(at(own, 3), at(own, 1));
  for (const { operands, sourceSlot, targetSlot } of arrivals) {
    const sources = cornersIn(at(operands, 2), at(operands, 0));
    arraysOf(at(operands, 0)).forEach((input, i) => {
      const [from, to] = [sources[i]?.[sourceSlot], targets[i]?.[targetSlot]];
      ensure(from !== undefined && to !== undefined, () => "a device is in more pairs than it has start indices");
      const sizes = at(sliceSizes, (sources.slice(0, i).flat().length + sourceSlot) % sliceSizes.length);
      const view = (array: ArrayLiteral, corner: readonly number[]): View =>
        viewOf(
          array,
          array.shape.dims.map((size, d) => clamp(0, at(corner, d), size - at(sizes, d))),
        );
      copyBox(sizes, view(input, from), view(at(outputs, i), to));
    });
  }
  return at(own, 1).kind === "tuple" ? tupleLiteral(outputs) : at(outputs, 0);
}

/** What a device gets from a collective-permute; zeros if it is no pair's target. */
export function permute(
  instr: Instruction<PermuteOpcode>,
  own: readonly Literal[],
  arrivals: readonly Arrival[],
): Literal {
  const { slice_sizes } = instr.attrs;
  const sent = slice_sizes ? at(own, 0) : oneOrMany(own);
  const arrived = arrivals[0] ? oneOrMany(arrivals[0].operands) : undefined;
  const result = slice_sizes ? permuteInPlace(own, arrivals, slice_sizes) : (arrived ?? zeroLiteral(sent.shape));
  return instr.opcode === "collective-permute" ? result : withContexts(instr.shape, [sent, result]);
}

const alone = (operands: readonly Literal[], instr: Instruction<GroupOpcode>, context: Context): Literal =>
  at(exchange(instr, [operands], context), 0);

function permuteAlone(operands: readonly Literal[], instr: Instruction<PermuteOpcode>): Literal {
  const loops = instr.attrs.source_target_pairs.filter((pair) => pair.every((id) => id === 0));
  return permute(
    instr,
    operands,
    loops.map((_, slot) => ({ operands, sourceSlot: slot, targetSlot: slot })),
  );
}

export const collectiveKernels: Kernels<keyof typeof collectiveOps> = {
  "replica-id": (_, __, { device }) => scalarLiteral("u32", device.replica),
  "partition-id": (_, __, { device }) => scalarLiteral("u32", device.partition),
  "all-reduce": alone,
  "all-reduce-start": alone,
  "all-reduce-done": ([start]) => start,
  "all-gather": alone,
  "all-gather-start": alone,
  "all-gather-done": ([start]) => elementAt(start, 1),
  "reduce-scatter": alone,
  "all-to-all": alone,
  "ragged-all-to-all": alone,
  "collective-broadcast": alone,
  "collective-permute": permuteAlone,
  "collective-permute-start": permuteAlone,
  "collective-permute-done": ([start]) => elementAt(start, 1),
};
