// An async op does all its work where it starts.
import type { Instruction } from "../../../../ir/instruction.js";
import type { asyncOps } from "../../../../ir/ops/async.js";
import { elementsOf } from "../../../../ir/shape.js";
import type { Site, Writers } from "../site.js";
import { elementAt, type Value } from "../values.js";
import { filler } from "./values.js";

/** Whether nothing but its done sees a start. */
export const isOnlyAwaited = (start: Instruction): boolean =>
  !start.isRoot && !start.someUser((user) => user.async?.role !== "done");

/** What a start gives: `values`, and then its contexts if anything could see them. */
export function started(start: Instruction, { body }: Site, values: readonly Value[]): Value {
  const contexts = isOnlyAwaited(start) ? [] : elementsOf(start.shape).slice(values.length);
  return [...values, ...contexts.map((shape) => filler(body, shape))];
}

export const awaited = (_: Instruction, site: Site): Value => elementAt(site.operand(0), 1);

export const asyncWriters: Writers<keyof typeof asyncOps> = {
  "async-start": (instr, site) => started(instr, site, [site.operands, site.inline(instr.attrs.calls)]),
  "async-update": (_, site) => site.operand(0),
  "async-done": awaited,
  "copy-start": (instr, site) => started(instr, site, [site.operand(0), site.operand(0)]),
  "copy-done": (_, site) => elementAt(site.operand(0), 0),
};
