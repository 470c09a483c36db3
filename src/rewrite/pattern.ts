import { operandsOf, type Instruction, type Operands } from "../ir/instruction.js";
import { OPCODES, opOf, type Opcode } from "../ir/ops/index.js";

/** The captures of a match under way. Matchers add to it, and take back what they added when they fail. */
export type Bindings = Record<string, Instruction | undefined>;
/** A match under way. */
export interface Attempt {
  readonly bound: Bindings;
  /** Whether an instruction that the pattern names by its opcode may be taken for just that op. */
  admits(instr: Instruction): boolean;
}

/** Whether the opcodes and the tests of a pattern allow a match. It allocates nothing, and most attempts end with it. */
type Screen = (instr: Instruction) => boolean;

/** Tries each way to match `instr`, until `next` accepts one. */
type Matcher = (instr: Instruction, attempt: Attempt, next: () => boolean) => boolean;

/** A pattern, or a string that matches anything and captures it. A repeated name must be the same instruction. */
export type Operand = string | AnyPattern;
interface AnyPattern {
  readonly captures?: object;
  /** @internal */
  readonly screen: Screen;
  /** @internal */
  readonly match: Matcher;
}
type Captured<P> = P extends string ? { readonly [N in P]: Instruction } : P extends { captures?: infer C } ? C : never;
type AllCaptured<Ps> = Ps extends readonly [infer P, ...infer Rest] ? Captured<P> & AllCaptured<Rest> : {};

/** A tree to look for, whose root has one of the opcodes `K` and whose captures are `C`. */
export class Pattern<in out K extends Opcode, out C extends object> {
  /** Only a type: what a match captures. */
  declare readonly captures?: C;

  /** The opcodes that its root may have; absent if any. */
  readonly opcodes: readonly K[] | undefined;
  /** @internal */
  readonly screen: Screen;
  /** @internal */
  readonly match: Matcher;
  /** @internal The patterns of its operands, if it looks at them. */
  readonly operands: readonly Operand[] | undefined;
  /** @internal The names under which it captures its root. */
  readonly names: readonly string[];

  /** @internal */
  constructor(
    opcodes: readonly K[] | undefined,
    screen: Screen,
    match: Matcher,
    operands?: readonly Operand[],
    names: readonly string[] = [],
  ) {
    this.opcodes = opcodes;
    this.screen = screen;
    this.match = match;
    this.operands = operands;
    this.names = names;
  }

  /** Also captures the instruction itself, typed by its opcode. */
  as<N extends string>(name: N): Pattern<K, C & { readonly [_ in N]: Instruction<K> }> {
    const capture = capturing(name);
    const match: Matcher = (instr, attempt, next) => this.match(instr, attempt, () => capture(instr, attempt, next));
    return new Pattern(this.opcodes, this.screen, match, this.operands, [...this.names, name]);
  }

  /** Matches only where `test` holds. */
  where(test: (instr: Instruction<K>) => boolean): Pattern<K, C> {
    const match: Matcher = (instr, attempt, next) => this.match(instr, attempt, () => test(instr as never) && next());
    const { screen } = this;
    return new Pattern(
      this.opcodes,
      (instr) => screen(instr) && test(instr as never),
      match,
      this.operands,
      this.names,
    );
  }

  /** The captures of the first match, if there is one. It looks only through instructions that pass `canLookThrough`. */
  capturesOf(instr: Instruction, canLookThrough: (inner: Instruction) => boolean = () => true): C | undefined {
    if (!this.screen(instr)) return undefined;
    const bound: Bindings = Object.create(null);
    const admits = (other: Instruction): boolean => other === instr || canLookThrough(other);
    return this.match(instr, { bound, admits }, () => true) ? ({ ...bound } as C) : undefined;
  }
}

const capturing =
  (name: string): Matcher =>
  (instr, { bound }, next) => {
    if (bound[name]) return bound[name] === instr && next();
    bound[name] = instr;
    if (next()) return true;
    bound[name] = undefined;
    return false;
  };

const matcherOf = (operand: Operand): Matcher => (typeof operand === "string" ? capturing(operand) : operand.match);

const anything: Screen = () => true;

function screenFor(opcodes: readonly Opcode[]): Screen {
  const isListed = new Uint8Array(OPCODES.length);
  for (const opcode of opcodes) isListed[opOf(opcode).index] = 1;
  return (instr) => isListed[instr.op.index] === 1;
}

/** An instruction of this opcode, or of one of these, with such operands. Commutative ops match both ways round. */
export function op<K extends Opcode, const Ps extends readonly Operand[] & Operands<K, Operand>>(
  opcode: K | readonly K[],
  ...operands: Ps
): Pattern<K, AllCaptured<Ps> & {}> {
  const opcodes: readonly Opcode[] = typeof opcode === "string" ? [opcode] : opcode;
  const patterns: readonly Operand[] = operands;
  const hasOpcode = screenFor(opcodes);
  const screens = patterns.map((operand) => (typeof operand === "string" ? anything : operand.screen));
  const screen: Screen = (instr) => {
    const values = operandsOf(instr);
    if (!hasOpcode(instr) || values.length !== screens.length) return false;
    let passed = 0;
    while (passed < values.length && screens[passed]!(values[passed]!)) passed++;
    if (passed === values.length) return true;
    return values.length === 2 && instr.hasTrait("commutative") && screens[0]!(values[1]!) && screens[1]!(values[0]!);
  };

  const matchers = patterns.map(matcherOf);
  const matchFrom = (i: number, values: readonly Instruction[], attempt: Attempt, next: () => boolean): boolean =>
    i === values.length ? next() : matchers[i]!(values[i]!, attempt, () => matchFrom(i + 1, values, attempt, next));
  const match: Matcher = (instr, attempt, next) => {
    if (!hasOpcode(instr)) return false;
    const values = operandsOf(instr);
    if (values.length !== matchers.length) return false;
    const finish = (): boolean => attempt.admits(instr) && next();
    if (matchFrom(0, values, attempt, finish)) return true;
    return instr.hasTrait("commutative") && matchFrom(0, values.toReversed(), attempt, finish);
  };
  return new Pattern(opcodes as readonly K[], screen, match, patterns);
}

/** An instruction of one of these opcodes, whatever its operands; with none given, any instruction. */
export function anyOp<K extends Opcode = Opcode>(...opcodes: K[]): Pattern<K, {}> {
  if (opcodes.length === 0) return new Pattern<K, {}>(undefined, anything, (_, __, next) => next());
  const hasOpcode = screenFor(opcodes);
  return new Pattern(opcodes, hasOpcode, (instr, attempt, next) => hasOpcode(instr) && attempt.admits(instr) && next());
}
