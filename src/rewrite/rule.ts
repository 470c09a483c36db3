import { builderOf, type RuleBuilder } from "../builder/builder.js";
import { ensure } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import { opOf, type Opcode } from "../ir/ops/index.js";
import type { Replacement } from "../ir/replacement.js";
import { mixesPrecision, mustStay } from "./guards.js";
import { match, type Attempt, type Bindings } from "./matching.js";
import { Pattern, type AnyPattern, type Operand } from "./pattern.js";

/** A named local rewrite. */
export interface Rule {
  readonly name: string;
  /** The same rule, for where `test` holds of each instruction that its pattern names by opcode. */
  limitedTo(test: (instr: Instruction) => boolean): Rule;
  /** Tries it on one instruction, with no driver. True if it fired. */
  apply(instr: Instruction): boolean;
  /** @internal What it looks for. */
  readonly pattern: AnyPattern;
  /** @internal As `apply`, for an instruction that has passed the pattern's screen. */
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
  const restricted = (test: Test | undefined): Rule => {
    const terms: Terms = { pattern, rewrite: rewrite as Rewrite, mixedPrecision, test };
    const attempt = (root: Instruction): boolean => match(pattern, root, new RuleAttempt(terms, root));
    return {
      name,
      pattern,
      limitedTo: (further) => restricted(test ? (instr) => test(instr) && further(instr) : further),
      admits: (opcode, operands) =>
        mayHave(pattern, opcode) && (fits(operands) || (opOf(opcode).commutes && fits(operands.toReversed()))),
      attempt,
      apply: (root) => pattern.screen(root) && attempt(root),
    };
  };
  return restricted(undefined);
}

type Test = (instr: Instruction) => boolean;
type Rewrite = (captures: never, b: RuleBuilder) => Replacement;

interface Terms {
  readonly pattern: AnyPattern;
  readonly rewrite: Rewrite;
  readonly mixedPrecision: boolean;
  readonly test: Test | undefined;
}

/** One rule, tried on one instruction. */
class RuleAttempt implements Attempt {
  readonly bound: Bindings;
  /** What the pattern has looked through in spite of its side effect. */
  #effectful: Instruction | undefined;

  constructor(
    readonly terms: Terms,
    readonly root: Instruction,
  ) {
    this.bound = { root };
  }

  admits(instr: Instruction): boolean {
    if (instr !== this.root) {
      if (instr.hasControlEdges) return false;
      if (instr.hasSideEffect) this.#effectful = instr;
    }
    const { test } = this.terms;
    return (!test || test(instr)) && this.#isSafe(instr);
  }

  accepts(): boolean {
    const { root } = this;
    return (
      (this.terms.pattern.opcodes !== undefined || this.#isSafe(root)) && root.parent.replace(root, () => this.#build())
    );
  }

  #isSafe(instr: Instruction): boolean {
    return !mustStay(instr) && (this.terms.mixedPrecision || !mixesPrecision(instr));
  }

  #build(): Replacement {
    const { root } = this;
    const { rewrite } = this.terms;
    const firstNewId = root.parent.idLimit;
    const replacement = rewrite(this.bound as never, builderOf(root.parent));
    if (replacement && this.#effectful) ensureNoSecondEffect(this.#effectful, root, firstNewId);
    return replacement;
  }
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
