// What has a side effect, or draws random numbers, happens once however many devices there are.
import {
  at,
  isSharded,
  isShardyKey,
  leavesOf,
  operandsOf,
  ShapeTree,
  tupleShape,
  type Instruction,
} from "../../../toolkit/index.js";
import { fromDevice } from "./boundary.js";
import type { Device } from "./device.js";

/** Runs `instr` on one device, and gives its result to all. */
export function runOnce(device: Device, instr: Instruction, operands: readonly Instruction[], id: number): Instruction {
  const { b } = device;
  const state = b.tuple(operands);
  const tokens = leavesOf(tupleShape(operandsOf(instr).map(({ shape }) => shape))).map(({ type }) => type === "token");
  const ran = b.conditional(b.eq(device.id, id), [
    [
      state,
      (inner, all) =>
        plain(inner.graph.clone(instr, { operands: operands.map((_, i) => inner.getTupleElement(all, i)) })),
    ],
    [
      state,
      (inner, all) => {
        const token = tokens.includes(true) ? at(inner.leavesOf(all).leaves, tokens.indexOf(true)) : undefined;
        return ShapeTree.of(instr.shape, (leaf) => (leaf.type === "token" && token ? token : inner.zeros(leaf))).close(
          inner.tuple,
        );
      },
    ],
  ]);
  return b
    .leavesOf(ran)
    .map((leaf) => fromDevice(device, id, leaf))
    .close(b.tuple);
}

/** Without what says where it lies, which no longer holds of a shard. */
export function plain(instr: Instruction): Instruction {
  if (isSharded(instr))
    instr.parent.annotate(instr, {
      sharding: undefined,
      frontend_attributes: instr.frontendAttributes?.filter((key) => !isShardyKey(key)),
    });
  return instr;
}
