// The instructions that a value has passed. Only the first few and the last few are kept, so a loop takes no room.
import type { Caller } from "../../../interp/index.js";
import type { Instruction } from "../../../ir/instruction.js";
import type { Module } from "../../../ir/module.js";
import { siteOf } from "../call-stack.js";
import type { Passage } from "./finding.js";

export interface Step extends Pick<Passage, "device" | "iterations" | "compiled"> {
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

export function extended({ head, omitted, tail }: Route, step: Step): Route {
  const last = tail.at(-1) ?? head.at(-1);
  if (step.compiled && last?.compiled && last.instr === step.instr && last.compiled[1] + 1 === step.compiled[0]) {
    const both: Step = { ...step, compiled: [last.compiled[0], step.compiled[1]] };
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
  const whole = [...head, ...tail].reduce(extended, first);
  return { ...whole, omitted: whole.omitted + omitted };
}

export const passagesOf = (module: Module, { head, omitted, tail }: Route): Passage[] =>
  [...head, ...tail].map(({ instr, ...rest }, i) => ({
    ...siteOf(module, instr),
    ...rest,
    omitted: i === head.length ? omitted : 0,
  }));
