// A concatenate along a split dimension: each device fetches what falls in its shard. Of an operand that is a slice it
// fetches from what was sliced, so that a roll or a shift moves only the edges of the shards.
import { at, sameList, type Instruction } from "../../../toolkit/index.js";
import type { Device } from "./device.js";
import { canFetch, fetched, type Reach } from "./fetch.js";
import type { Piece, Place } from "./piece.js";

/** The array in whose dimension `d` an operand lies, and where. */
function originOf(operand: Instruction, d: number): { readonly array: Instruction; readonly from: number } {
  if (operand.opcode !== "slice") return { array: operand, from: 0 };
  const [array] = operand.operands;
  const { start, stride } = at(operand.attrs.slice, d);
  const isRun = stride === 1 && sameList(array.dims.with(d, 0), operand.dims.with(d, 0));
  return isRun ? { array, from: start } : { array: operand, from: 0 };
}

/** Nothing if the dimension is whole, if an operand would first have to move, or if it takes too many permutes. */
export function joinedShard(
  device: Device,
  instr: Instruction<"concatenate">,
  { split }: Place,
  pieceOf: (array: Instruction) => Piece,
): Instruction | undefined {
  const { b, system } = device;
  const d = at(instr.attrs.dimensions, 0);
  const axes = at(split, d);
  const parts = system.sizeOf(axes);
  if (parts === 1 || at(instr.dims, d) === 0) return undefined;
  const length = Math.ceil(at(instr.dims, d) / parts);
  let end = 0;
  const runs = instr.operands
    .filter(({ dims }) => at(dims, d) > 0)
    .map((operand) => {
      const { array, from } = originOf(operand, d);
      const piece = pieceOf(array);
      const size = at(operand.dims, d);
      const offset = end;
      end += size;
      const shard = at(piece.place.split, d).length === 0 ? 0 : Math.ceil(at(array.dims, d) / parts);
      const reach: Reach = { start: from - offset, step: length, length, from, to: from + size, parts, shard };
      return { piece, split: shard === 0 ? split.with(d, []) : split, offset, size, reach };
    });
  if (runs.some((run) => run.piece.costOf(run.split) > 0) || !canFetch(runs.map(({ reach }) => reach)))
    return undefined;

  let joined: Instruction | undefined;
  for (const { piece, split: from, offset, size, reach } of runs) {
    const fetch = (): Instruction => fetched(device, piece.shard(from), d, axes, reach);
    const part = b.convert(device.during({ from, to: split, partial: [] }, fetch), instr.type);
    joined = joined ? device.masked(part, d, b.sub(device.offsetAlong(axes, length), offset), size, joined) : part;
  }
  return joined;
}
