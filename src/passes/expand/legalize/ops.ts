// The opcodes that a backend has, and the passes that lead to them from the others.
import {
  definePass,
  fail,
  OPCODES,
  opcodesWith,
  option,
  suggestion,
  type AnyPassFactory,
  type Instruction,
  type Lowering,
  type Opcode,
  type Option,
  type Pass,
} from "../../../toolkit/index.js";

/** No program can do without these. */
const STRUCTURE: readonly Opcode[] = ["parameter", "constant", "tuple", "get-tuple-element"];

function opcodesNamed(word: string): readonly Opcode[] {
  const collectives = opcodesWith("collective");
  const moves = opcodesWith("data-movement").filter((opcode) => !collectives.includes(opcode));
  const groups = new Map<string, readonly Opcode[]>([
    ["all", OPCODES],
    ["elementwise", opcodesWith("elementwise")],
    ["data-movement", [...moves, "iota", "bitcast-convert", "get-dimension-size", "set-dimension-size"]],
    ["collective", collectives],
    ...OPCODES.map((opcode) => [opcode, [opcode]] as const),
  ]);
  return groups.get(word) ?? fail(`"${word}" is no opcode and no group of them${suggestion(word, groups.keys())}`);
}

export const opsOption = (help: string, fallback: readonly string[]): Option<readonly string[]> =>
  option.list({ help, fallback: "", parse: (word) => opcodesNamed(word) && word }, fallback);

export function legalOps(ops: readonly string[], except: readonly string[]): ReadonlySet<Opcode> {
  const lacking = new Set(except.flatMap(opcodesNamed));
  return new Set([...STRUCTURE, ...ops.flatMap(opcodesNamed).filter((opcode) => !lacking.has(opcode))]);
}

export interface Route extends Lowering {
  readonly pass: Pass;
}

function routesOf({ definition }: AnyPassFactory): Route[] {
  const { lowers } = definition;
  return lowers ? [{ ...lowers, pass: definePass(definition)(lowers.settings) }] : [];
}

/** A pass that emits the op that it matches only changes that op's form. */
const opcodesRemoved = ({ removes, emits }: Lowering): Opcode[] =>
  removes.opcodes?.filter((opcode) => !emits.includes(opcode)) ?? [];

export const isOnRoute = (route: Route, instr: Instruction): boolean =>
  route.removes.capturesOf(instr) !== undefined && !route.emits.includes(instr.opcode);

export class Plan {
  /** The passes that end in legal ops. Each comes before those that it relies on. */
  readonly routes: Route[] = [];
  readonly #declared: readonly Route[];
  /** What is legal, or can be made so. */
  readonly #reachable: Set<Opcode>;

  constructor(legal: ReadonlySet<Opcode>, available: readonly AnyPassFactory[]) {
    // Of two passes with one name the later wins, as in a pipeline.
    this.#declared = [...new Map(available.map((factory) => [factory.definition.name, factory])).values()].flatMap(
      routesOf,
    );
    this.#reachable = new Set(legal);
    const isNext = (route: Route): boolean => !this.routes.includes(route) && this.#lacking(route).length === 0;
    for (let route = this.#declared.find(isNext); route; route = this.#declared.find(isNext)) {
      this.routes.unshift(route);
      for (const opcode of opcodesRemoved(route)) this.#reachable.add(opcode);
    }
  }

  /** Why an instruction of an illegal op is still there after the plan has run. */
  whyLeft(instr: Instruction): string {
    const reasons = this.#declared.flatMap((route) => {
      const { name } = route.pass;
      const lacking = this.#lacking(route).join(", ");
      if (instr.opcode === "custom-call" ? !isOnRoute(route, instr) : !opcodesRemoved(route).includes(instr.opcode))
        return [];
      return lacking ? `${name} would need ${lacking}` : `${name} cannot remove this one`;
    });
    const what = instr.opcode === "custom-call" ? `this call of ${instr.attrs.custom_call_target}` : instr.opcode;
    return reasons.join("; ") || `no pass removes ${what}`;
  }

  #lacking({ emits }: Route): Opcode[] {
    return emits.filter((opcode) => !this.#reachable.has(opcode));
  }
}
