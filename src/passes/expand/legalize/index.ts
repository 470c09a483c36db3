import {
  allInstructions,
  definePass,
  fail,
  isFloat,
  plural,
  type ElementType,
  type Instruction,
  type Module,
  type Opcode,
  type PassContext,
} from "../../../toolkit/index.js";
import { dce } from "../../simplify/dce.js";
import { tupleSimplifier } from "../../simplify/tuple-simplifier.js";
import { isOnRoute, legalOps, opsOption, Plan } from "./ops.js";
import { floatWidener, illegalTypeIn, TYPES } from "./types.js";

/** A plugin's expander may emit more than it declares, and so never end. */
const MOST_ROUNDS = 16;

export const legalize = definePass({
  name: "legalize",
  summary: "Expand and convert until only a backend's ops and types are left, or say what stops that.",
  options: {
    ops: opsOption("the opcodes that the backend has, or the groups elementwise, data-movement and collective", [
      "all",
    ]),
    except: opsOption("those among them that it lacks", []),
    types: TYPES,
  },
  composite: true,
  exact: false,
  run(module, { ops, except, types }, context) {
    const legal = legalOps(ops, except);
    const plan = new Plan(legal, context.available);
    for (let round = 0, version = 0; round < MOST_ROUNDS && version !== module.version; round++) {
      version = module.version;
      lowerOps(module, legal, plan, context);
      if (types.length > 0) context.run([floatWidener({ types })]);
    }

    const left = allInstructions(module).flatMap((instr) => {
      const reason = legal.has(instr.opcode) ? whyNotRetyped(instr, types) : plan.whyLeft(instr);
      return reason ? [module.errorAt(instr, reason)] : [];
    });
    if (left.length === 0) return;
    const notes = left.map(({ message, span }) => ({ message, span }));
    fail(`legalize leaves ${plural(left.length, "instruction")} that the backend lacks`, {
      kind: "unsupported",
      notes,
    });
  },
});

function lowerOps(module: Module, legal: ReadonlySet<Opcode>, plan: Plan, context: PassContext): void {
  const illegalOnes = (): Instruction[] => allInstructions(module).filter(({ opcode }) => !legal.has(opcode));
  const { version } = module;
  let illegal = illegalOnes();
  for (const route of plan.routes) {
    if (!illegal.some((instr) => isOnRoute(route, instr))) continue;
    context.run([route.pass]);
    illegal = illegalOnes();
  }
  // What is left may be dead, or be held up by a tuple that inlining has left in it.
  if (illegal.length > 0 || module.version !== version) context.run([tupleSimplifier(), dce()]);
}

function whyNotRetyped(instr: Instruction, types: readonly ElementType[]): string | undefined {
  const type = illegalTypeIn(instr, types);
  if (!type) return undefined;
  return `it computes in ${type}, and ${isFloat(type) ? "no listed type can stand for that" : "only floats are widened"}`;
}
