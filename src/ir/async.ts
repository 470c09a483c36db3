// What the parser, the printer and the verifier all need to know about a chain of async ops.
import type { Computation } from "./computation.js";
import { operandsOf, type Instruction } from "./instruction.js";
import { sameList } from "./lists.js";
import { findOp, type AnyOp } from "./ops/index.js";
import { subshape, TOKEN, type Shape } from "./shape.js";

/** Whether `OP-start` means an `async-start` around this op, and not an op of its own. */
export const hasAsyncSugar = (op: AnyOp): boolean =>
  !op.traits.has("async") &&
  !findOp(`${op.opcode}-start`) &&
  op.opcode !== "unknown" &&
  op.opcode !== "parameter" &&
  op.opcode !== "constant";

/** Whether an async op around this computation prints as `negate-start`, and the computation not at all. */
export const isSugared = ({ size, parameters, root }: Computation): boolean =>
  size === parameters.length + 1 &&
  hasAsyncSugar(root.op) &&
  !root.notes.sharding &&
  sameList(operandsOf(root), parameters);

/** Finds the start of each chain, and remembers it while the graph stays as it is. */
export class AsyncChains {
  readonly #starts = new Map<Instruction, Instruction>();

  /** `undefined` if `instr` is in no whole chain. */
  startOf(instr: Instruction): Instruction<"async-start"> | undefined {
    let link = instr;
    while (link.opcode === "async-update" || link.opcode === "async-done")
      link = this.#starts.get(link) ?? link.operands[0];
    if (link !== instr) this.#starts.set(instr, link);
    return link.opcode === "async-start" ? link : undefined;
  }
}

/** A start and then its updates. */
export function linksFrom(start: Instruction<"async-start">): Instruction[] {
  const links: Instruction[] = [];
  for (let link: Instruction | undefined = start; link;) {
    links.push(link);
    const previous: Instruction = link;
    link = link.users().find((user) => user.opcode === "async-update" && user.operands[0] === previous);
  }
  return links;
}

/** The arguments of the wrapped computation: the operands of the start, and those that its updates bind. */
export const argumentsOf = (start: Instruction<"async-start">): Instruction[] =>
  linksFrom(start).flatMap((link) => operandsOf(link).slice(link === start ? 0 : 1));

/** The part of its result that an instruction writes. A start also holds on to its operands, and a done writes nothing. */
export function freshResultOf({ async, shape }: Instruction): Shape {
  if (!async) return shape;
  const { resultAt } = async.family;
  return async.role === "start" && resultAt ? subshape(shape, resultAt) : TOKEN;
}

/** The op that does at once what this one starts; any other's own opcode. */
export const synchronousOpcodeOf = ({ async, opcode }: Instruction): string =>
  (async?.role === "start" && async.family.synchronous) || opcode;
