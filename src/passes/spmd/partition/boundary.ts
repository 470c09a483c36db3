// Inside the program every device has valid, finished values, split by the module's axes. Its arguments and results
// may lie otherwise: on one device, as terms of a sum, or by axes of their own.
import { asArray, isArray, type Instruction, type Shape } from "../../../toolkit/index.js";
import { unsplit } from "../splits.js";
import type { Statement } from "../statements.js";
import type { Device } from "./device.js";
import { Piece, type Place } from "./piece.js";
import { reshard } from "./reshard.js";

/** What one device has, on all. */
export const fromDevice = (device: Device, id: number, x: Instruction): Instruction =>
  isArray(x.shape) ? device.allReduce(device.onlyIf(device.b.eq(device.id, id), x), device.system.all) : x;

export function takeIn(
  device: Device,
  given: Instruction,
  whole: Shape,
  statement: Statement | undefined,
  place: Place,
): Piece {
  const piece = new Piece(device, whole, place);
  if (!statement) return piece.holding(given);
  if (statement.device !== undefined) return piece.holding(fromDevice(device, statement.device, given));
  const own = device.under(statement.system);
  const shard = own.allReduce(given, statement.unreduced);
  if (own === device) return piece.holding(shard, statement.split);
  return piece.holding(
    reshard(own, shard, asArray(whole), { from: statement.split, to: unsplit(whole), partial: [], manual: [] }),
  );
}

export function giveOut(piece: Piece, statement: Statement | undefined): Instruction {
  const { device, whole } = piece;
  if (!statement) return piece.shard(unsplit(whole));
  const own = device.under(statement.system);
  if (own === device) return device.once(statement.unreduced, piece.shard(statement.split));
  const trip = { from: unsplit(whole), to: statement.split, partial: [], manual: [] };
  return own.once(statement.unreduced, reshard(own, piece.shard(trip.from), asArray(whole), trip));
}
