// One device's share of an op on arrays.
import {
  asArray,
  at,
  elementsOf,
  leavesOf,
  mapArrays,
  type ArrayFactors,
  type Changes,
  type Instruction,
  type Opcode,
  type Shape,
  type Split,
} from "../../../toolkit/index.js";
import { shardShape, takeWhile } from "../splits.js";
import { sumOf, type Device } from "./device.js";
import { Piece, type Place } from "./piece.js";
import { stuckAxes } from "./candidates.js";
import { planOf, type Op } from "./plan.js";
import { reshard } from "./reshard.js";

/** Emits an instruction again, on shards. */
export type Redo = (changes: Changes) => Instruction;

/** The shape of a device's part of a value, given the split of each leaf. */
export function localShape({ system }: Device, whole: Shape, splits: readonly Split[]): Shape {
  const leaves = leavesOf(whole);
  const arrays = splits.filter((_, i) => at(leaves, i).type !== "token" && at(leaves, i).type !== "opaque").values();
  return mapArrays(whole, (array) => shardShape(system, array, arrays.next().value!));
}

/** Where an op cannot be cut as its arrays are, devices gather its operands, and compute more of its results than they keep. */
export interface Replicated {
  readonly made: Instruction;
  readonly gathered: readonly Piece[];
  readonly uncut: readonly Piece[];
}

export function partitionOp(device: Device, op: Op, redo: Redo): Replicated & { readonly results: Piece[] } {
  const { instr, inputs, places } = op;
  const { method, assignment, operands: splits, results, partial } = planOf(device, op);
  const operands = inputs.map((input, i) => input.shard(at(splits, i)));
  const shape = localShape(device, instr.shape, results);
  const run = (changes: Changes = {}): Instruction => redo({ operands, shape, ...changes });
  const trip = { from: splits[0] ?? [], to: at(results, 0), partial: [] };
  const made = device.during(trip, () => method.emit({ device, assignment, operands, splits, shape, partial, run }));
  const { combiner } = method;
  const pieces = device.b.leavesOf(made).leaves.map((shard, i) => {
    const [whole, place, from] = [asArray(at(elementsOf(instr.shape), i)), at(places, i), at(results, i)];
    const piece = new Piece(device, whole, place);
    if (!combiner || partial.length === 0) return piece.holding(shard, from);
    if (place.unreduced.length > 0 && combiner === sumOf(whole.type)) return piece.holding(shard, from, partial);
    return piece.holding(
      reshard(device, shard, whole, { from, to: place.split, partial, manual: place.manual }, combiner),
    );
  });
  const used = assignment.axesWhere(() => true);
  const isReplicated = ({ place }: Piece, array: ArrayFactors): boolean =>
    stuckAxes(device.system, method, array, place.split).some((axis) => !used.includes(axis));
  const gathered = inputs.filter((input, i) => isReplicated(input, at(method.factors.operands, i)));
  return {
    results: pieces,
    made,
    gathered,
    uncut: pieces.filter((piece, i) => isReplicated(piece, at(method.factors.results, i))),
  };
}

/** What JAX lets its users do to a sum that is unfinished. */
const LINEAR = new Set<Opcode>(["add", "subtract", "negate", "transpose", "reshape"]);

/** Where the result of a linear op is to stay in terms, each device applies it to its own terms of the operands. */
export function termwise(device: Device, op: Op, redo: Redo): Piece | undefined {
  const [place] = op.places;
  if (!place?.unreduced.length || !LINEAR.has(op.instr.opcode)) return undefined;
  const { unreduced } = place;
  const apart = ({ split }: Place): Place => ({
    split: split.map((axes) => takeWhile(axes, (axis) => !unreduced.includes(axis))),
    manual: [...place.manual, ...unreduced],
    unreduced: [],
  });
  const inputs = op.inputs.map((input) => {
    const own = apart(input.place);
    return new Piece(device, input.whole, own).holding(input.shard(own.split, unreduced));
  });
  const { results } = partitionOp(device, { ...op, inputs, places: [apart(place)] }, redo);
  return new Piece(device, op.instr.shape, place).holding(at(results, 0).shard(), place.split, unreduced);
}
