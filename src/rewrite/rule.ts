import { builderOf, type RuleBuilder } from "../builder/builder.js";
import { ensure } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import { opOf, type Opcode } from "../ir/ops/index.js";
import type { Replacement } from "../ir/replacement.js";
import { mixesPrecision, mustStay } from "./guards.js";
import { Pattern, type Bindings, type Operand } from "./pattern.js";

/** A named local rewrite. */
export interface Rule {
  readonly name: string;
  /** The same rule, for where `test` holds of each instruction that its pattern names by opcode. */
  limitedTo(test: (instr: Instruction) => boolean): Rule;
  /** Tries it on one instruction, with no driver. True if it fired. */
  apply(instr: Instruction): boolean;
  /** @internal What it looks for. */
  readonly pattern: Operand;
  /** @internal The first half of `apply`, which is cheap and settles most cases. */
  mayApply(instr: Instruction): boolean;
  /** @internal The second half. */
  attempt(instr: Instruction): boolean;
  /** @internal Whether it may match an instruction of this opcode whose first operands have those. */
  admits(opcode: Opcode, operands: readonly Opcode[]): boolean;
}

/** What a rule can deal with beyond the usual. */
export interface RuleOptions {
  /** Lets it match an op whose operands and result differ in float precision, and which therefore also rounds. */
  readonly mixedPrecision?: boolean;
}

/**
 * Replaces what `pattern` matches by what `rewrite` returns; a falsy result declines. `root` is always captured.
 * It matches no op that mixes precisions, no call that must stay, and below the root none with a control edge.
 */
export function rule<K extends Opcode, C extends object>(
  name: string,
  pattern: Pattern<K, C>,
  rewrite: (captures: C & { readonly root: Instruction<K> }, b: RuleBuilder) => Replacement,
  { mixedPrecision = false }: RuleOptions = {},
): Rule {
  ensure(
    typeof name === "string" && pattern instanceof Pattern && typeof rewrite === "function",
    () => "a rule takes a name, a pattern made by op or anyOp, and a function",
  );
  const fits = (operands: readonly Opcode[]): boolean =>
    operands.every((opcode, i) => mayHave(pattern.operands?.[i], opcode));
  const isSafe = (instr: Instruction): boolean => !mustStay(instr) && (mixedPrecision || !mixesPrecision(instr));

  function attempt(root: Instruction, test: (instr: Instruction) => boolean): boolean {
    const bound: Bindings = { root };
    const graph = root.parent;
    let effectful: Instruction | undefined;
    function admits(instr: Instruction): boolean {
      if (instr !== root && instr.hasControlEdges) return false;
      if (instr !== root && instr.hasSideEffect) effectful = instr;
      return test(instr) && isSafe(instr);
    }
    function build(): Replacement {
      const firstNewId = graph.idLimit;
      const replacement = rewrite(bound as never, builderOf(graph));
      if (replacement && effectful) ensureNoSecondEffect(effectful, root, firstNewId);
      return replacement;
    }
    const replace = (): boolean => (pattern.opcodes !== undefined || isSafe(root)) && graph.replace(root, build);
    return pattern.match(root, { bound, admits }, replace);
  }

  const { screen } = pattern;
  const restricted = (test: (instr: Instruction) => boolean): Rule => ({
    name,
    pattern,
    limitedTo: (further) => restricted((instr) => test(instr) && further(instr)),
    admits: (opcode, operands) =>
      mayHave(pattern, opcode) &&
      (fits(operands) || (opOf(opcode).traits.has("commutative") && fits(operands.toReversed()))),
    mayApply: screen,
    attempt: (root) => attempt(root, test),
    apply: (root) => screen(root) && attempt(root, test),
  });
  return restricted(() => true);
}

const mayHave = (pattern: Operand | undefined, opcode: Opcode): boolean =>
  !(pattern instanceof Pattern) || (pattern.opcodes?.includes(opcode) ?? true);

/** What the pattern looked through stays for the sake of its effect, so a copy beside the root would repeat that. */
function ensureNoSecondEffect(effectful: Instruction, root: Instruction, firstNewId: number): void {
  for (let added = root.next; added && added.id >= firstNewId; added = added.next) {
    ensure(
      added.opcode !== effectful.opcode || !added.hasSideEffect,
      () => `its operand %${effectful.name} has a side effect, which a copy would repeat; match that as the root`,
    );
  }
}
