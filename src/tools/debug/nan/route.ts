// The instructions that a value has passed. Only the first few and the last few are kept, so a loop takes no room.
import type { Caller } from "../../../interp/index.js";
import type { Instruction } from "../../../ir/instruction.js";
import { sameList } from "../../../ir/lists.js";
import type { Module } from "../../../ir/module.js";
import { siteOf } from "../call-stack.js";
import type { Passage } from "./finding.js";

export interface Step extends Pick<Passage, "device" | "iterations" | "until" | "compiled"> {
  readonly instr: Instruction;
}

export interface Route {
  readonly head: readonly Step[];
  /** How many steps lie between the two. */
  readonly omitted: number;
  readonly tail: readonly Step[];
}

const STEPS_AT_EACH_END = 5;

export const NO_STEPS: Route = { head: [], omitted: 0, tail: [] };

export const stepAt = (instr: Instruction, callers: readonly Caller[], device: number): Step => ({
  instr,
  device,
  iterations: callers.flatMap(({ iteration }) => iteration ?? []),
});

/** One step for two, if the second is the same instruction later in the same loop. */
function joined(first: Step, second: Step): Step | undefined {
  if (first.instr !== second.instr || first.device !== second.device) return undefined;
  if (first.compiled && second.compiled) {
    const isLater = sameList(first.iterations, second.iterations) && second.compiled[0] > first.compiled[1];
    return isLater ? { ...first, compiled: [first.compiled[0], second.compiled[1]] } : undefined;
  }
  const end = first.until ?? first.iterations.at(-1);
  const start = second.iterations.at(-1);
  if (end === undefined || start !== end + 1) return undefined;
  const isSameLoop = sameList(first.iterations.slice(0, -1), second.iterations.slice(0, -1));
  return isSameLoop ? { ...first, until: second.until ?? start } : undefined;
}

export function extended({ head, omitted, tail }: Route, step: Step): Route {
  const last = tail.at(-1) ?? head.at(-1);
  const both = last && joined(last, step);
  if (both) {
    return tail.length > 0
      ? { head, omitted, tail: tail.with(-1, both) }
      : { head: head.with(-1, both), omitted, tail };
  }
  if (head.length < STEPS_AT_EACH_END) return { head: [...head, step], omitted, tail };
  const dropped = Number(tail.length === STEPS_AT_EACH_END);
  return { head, omitted: omitted + dropped, tail: [...tail.slice(dropped), step] };
}

/** One route and then another. A route that omits steps has a full tail, which becomes that of the whole. */
export function followedBy(first: Route, { head, omitted, tail }: Route): Route {
  if (omitted === 0) return [...head, ...tail].reduce(extended, first);
  const start = head.reduce(extended, first);
  return { head: start.head, omitted: start.omitted + start.tail.length + omitted, tail };
}

export const passagesOf = (module: Module, { head, omitted, tail }: Route): Passage[] =>
  [...head, ...tail].map(({ instr, ...rest }, i) => ({
    ...siteOf(module, instr),
    ...rest,
    omitted: i === head.length ? omitted : 0,
  }));
