// One run of an instruction, on one device or across a group, as flat lists of arrays.
import type { Caller } from "../../../interp/index.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at } from "../../../ir/lists.js";
import { mapLiteral, type ArrayLiteral, type Literal } from "../../../ir/literal.js";
import type { Leaf } from "../summary.js";
import type { OperandArray } from "./finding.js";
import { perTrail, type Labels } from "./labels.js";
import { extended, stepAt, type Step } from "./route.js";

export interface Input extends OperandArray {
  readonly labels: Labels | undefined;
}

export interface Output extends Leaf {
  readonly device: number;
}

export interface Turn {
  readonly instr: Instruction;
  readonly callers: readonly Caller[];
  readonly inputs: readonly Input[];
  readonly outputs: readonly Output[];
  /** Set for a call, or a stretch of a loop's iterations, that ran compiled. */
  readonly compiled?: {
    readonly iterations?: Step["compiled"];
    /** The outputs that may gain NaNs of unknown origin, since they hold an earlier one whose origin is known. */
    readonly mayGain?: readonly boolean[];
    /** The labels that each part of a loop's state had when the stretch began. */
    readonly before?: Feeds;
    /** The labels that are known to stay where they are. */
    readonly steady?: Feeds;
  };
  /** The outputs for other inputs. `instr` is the same one, perhaps under another shape. */
  readonly rerun: (arrays: readonly ArrayLiteral[], instr: Instruction) => readonly ArrayLiteral[];
}

/** For each output, the labels of the inputs that feed each element. */
export type Feeds = readonly (Labels | undefined)[];

/** Gives values the next of `arrays` in place of each of their own. */
export function refiller(arrays: readonly ArrayLiteral[]): (value: Literal) => Literal {
  let next = 0;
  return (value) => mapLiteral(value, () => at(arrays, next++));
}

/** Adds the turn to the route of each label, in place. */
export function onward({ instr, callers, compiled }: Turn, { device }: Output, labels: Labels): Labels {
  const step = { ...stepAt(instr, callers, device), compiled: compiled?.iterations };
  const next = perTrail((trail) => ({
    ...trail,
    isConstant: trail.isConstant && instr.hasTrait("type-agnostic"),
    route: extended(trail.route, step),
  }));
  const { trails } = labels;
  for (let i = 0; i < trails.length; i++) if (trails[i]) trails[i] = next(trails[i]!);
  return labels;
}
