// Custom calls whose meaning is not in the module, such as a Pallas kernel.
import { BUILT_IN_TARGETS, targetOf } from "../custom-calls/index.js";
import { HloError, plural, resultOrFault, suggestion } from "../ir/error.js";
import { hashText } from "../ir/hash.js";
import type { Instruction } from "../ir/instruction.js";
import { groupBy, at } from "../ir/lists.js";
import type { Literal } from "../ir/literal.js";
import { allInstructions, calleesFirst, type Module } from "../ir/module.js";
import { printShape } from "../ir/shape.js";
import type { EvaluateOptions } from "./context.js";
import { randomLiteral } from "./random-literal.js";

type Call = Instruction<"custom-call">;
type Implemented = Pick<EvaluateOptions, "customCalls" | "fillUnknown">;

/** Above the random streams of the arguments and of elided constants. */
const FIRST_STREAM = 2 ** 31;
const MOST_LISTED = 20;

/** Why it cannot be computed, which is "" if nothing declares its target. Nothing if it can. */
export function whyUnknown(module: Module, instr: Call): string | undefined {
  const target = targetOf(module, instr);
  if (!target) return "";
  if (!target.isRunnable) return "its target has no expansion and no kernel";
  const fault = resultOrFault(() => target.check(instr));
  return fault instanceof HloError && fault.kind === "unknown-target" ? fault.message : undefined;
}

/** Those that a run may come to. */
const callsIn = (module: Module, { customCalls = {} }: Implemented): Call[] =>
  allInstructions({ computations: calleesFirst([module.entry]) })
    .filter((instr) => instr.opcode === "custom-call")
    .filter((instr) => !Object.hasOwn(customCalls, instr.attrs.custom_call_target));

export const unknownCallsIn = (module: Module, options: Implemented = {}): Call[] =>
  callsIn(module, options).filter((instr) => whyUnknown(module, instr) !== undefined);

/** One error for all the targets, with a note that shows the first call of each. */
export function unknownTargetsError(
  module: Module,
  calls: readonly Call[],
  { customCalls = {} }: Implemented,
): HloError {
  const groups = [...groupBy(calls, ({ attrs }) => attrs.custom_call_target)];
  const describe = ([name, [first]]: [string, Call[]]): string => {
    const reason = first && whyUnknown(module, first);
    return `"${name}"${reason ? ` (${reason})` : ""}`;
  };
  const more = groups.length > MOST_LISTED ? ` and ${groups.length - MOST_LISTED} more` : "";
  const listed = groups.slice(0, MOST_LISTED).map(describe).join(", ") + more;
  const [name] = at(groups, 0);
  const isOneStranger = groups.length === 1 && !targetOf(module, at(calls, 0));
  // People type the markers' names. A name like a library routine's is another routine, and no slip.
  const markers = [...BUILT_IN_TARGETS].filter(([, { traits }]) => traits.includes("sharding-marker"));
  const known = [...Object.keys(customCalls), ...module.targets.keys(), ...markers.map(([marker]) => marker)];
  const hint = isOneStranger ? suggestion(name, known) : "";
  const notes = groups.slice(1, MOST_LISTED).map(([other, all]) => ({
    message: `"${other}" has ${plural(all.length, "call")}, starting with %${at(all, 0).name}`,
    span: module.locate(at(all, 0)),
  }));
  const message = `unknown custom call target${groups.length > 1 ? "s" : ""} ${listed}${hint}`;
  return module.errorAt(at(calls, 0), new HloError(message, { kind: "unknown-target", notes }));
}

/** So that a long run does not end at the first of several, or at a call that does not fit its target. */
export function ensureKnownTargets(module: Module, options: Implemented): void {
  const calls = options.fillUnknown ? [] : unknownCallsIn(module, options);
  if (calls.length > 0) throw unknownTargetsError(module, calls, options);
  for (const instr of callsIn(module, options)) {
    if (whyUnknown(module, instr) !== undefined) continue;
    const target = targetOf(module, instr);
    const fault = resultOrFault(() => {
      target?.check(instr);
      target?.expansion(instr);
    });
    if (fault instanceof HloError) throw module.errorAt(instr, fault);
  }
}

/** They depend on nothing that a pass changes, so that two versions of a module can still be compared. */
export function madeUpResult({ attrs, shape }: Call, seed: number): Literal {
  return randomLiteral(shape, seed, FIRST_STREAM + (hashText(attrs.custom_call_target + printShape(shape)) >>> 2));
}
