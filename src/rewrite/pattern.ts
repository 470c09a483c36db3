import { type Instruction, type Operands } from "../ir/instruction.js";
import { OPCODES, opOf, type Opcode } from "../ir/ops/index.js";
import { match, passInOrder, passSwapped, type Bindings } from "./matching.js";

type Test = (instr: Instruction) => boolean;

/** A pattern, or a string that matches anything and captures it. A repeated name must be the same instruction. */
export type Operand = string | AnyPattern;
export interface AnyPattern {
  readonly captures?: object;
  /** @internal */
  readonly opcodes: readonly Opcode[] | undefined;
  /** @internal */
  readonly operands: readonly Operand[] | undefined;
  /** @internal */
  readonly names: readonly string[];
  /** @internal */
  screen(instr: Instruction): boolean;
}
type Captured<P> = P extends string ? { readonly [N in P]: Instruction } : P extends { captures?: infer C } ? C : never;
type AllCaptured<Ps> = Ps extends readonly [infer P, ...infer Rest] ? Captured<P> & AllCaptured<Rest> : {};

/** A tree to look for, whose root has one of the opcodes `K` and whose captures are `C`. */
export class Pattern<in out K extends Opcode, out C extends object> {
  /** Only a type: what a match captures. */
  declare readonly captures?: C;

  /** The opcodes that its root may have; absent if any. */
  readonly opcodes: readonly K[] | undefined;
  /** @internal The patterns of its operands, if it looks at them. */
  readonly operands: readonly Operand[] | undefined;
  /** @internal The names under which it captures its root. */
  readonly names: readonly string[];
  /** @internal */
  readonly test: Test | undefined;
  /** By the index of an op, whether it is among `opcodes`. */
  #isListed: Uint8Array | undefined;

  /** @internal */
  constructor(
    opcodes: readonly K[] | undefined,
    operands?: readonly Operand[],
    names: readonly string[] = [],
    test?: Test,
  ) {
    this.opcodes = opcodes;
    this.operands = operands;
    this.names = names;
    this.test = test;
  }

  /** Also captures the instruction itself, typed by its opcode. */
  as<N extends string>(name: N): Pattern<K, C & { readonly [_ in N]: Instruction<K> }> {
    return new Pattern(this.opcodes, this.operands, [...this.names, name], this.test);
  }

  /** Matches only where `test` holds. */
  where(test: (instr: Instruction<K>) => boolean): Pattern<K, C> {
    const earlier = this.test;
    const both: Test = earlier ? (instr) => earlier(instr) && test(instr as never) : (test as never);
    return new Pattern(this.opcodes, this.operands, this.names, both);
  }

  /** @internal Whether its opcodes and its tests allow a match. It allocates nothing, and most attempts end with it. */
  screen(instr: Instruction): boolean {
    const { opcodes, operands, test } = this;
    if (opcodes && !(this.#isListed ??= tableOf(opcodes))[instr.op.index]) return false;
    if (operands) {
      if (operands.length !== instr.operands.length) return false;
      if (!passInOrder(operands, instr) && !passSwapped(operands, instr)) return false;
    }
    return !test || test(instr);
  }

  /** The captures of the first match, if there is one. It looks only through instructions that pass `canLookThrough`. */
  capturesOf(instr: Instruction, canLookThrough: (inner: Instruction) => boolean = () => true): C | undefined {
    if (!this.screen(instr)) return undefined;
    const bound: Bindings = Object.create(null);
    const admits = (other: Instruction): boolean => other === instr || canLookThrough(other);
    return match(this, instr, { bound, admits, accepts: () => true }) ? ({ ...bound } as C) : undefined;
  }
}

function tableOf(opcodes: readonly Opcode[]): Uint8Array {
  const isListed = new Uint8Array(OPCODES.length);
  for (const opcode of opcodes) isListed[opOf(opcode).index] = 1;
  return isListed;
}

/** An instruction of this opcode, or of one of these, with such operands. Commutative ops match both ways round. */
export function op<K extends Opcode, const Ps extends readonly Operand[] & Operands<K, Operand>>(
  opcode: K | readonly K[],
  ...operands: Ps
): Pattern<K, AllCaptured<Ps> & {}> {
  return new Pattern(knownOpcodes(typeof opcode === "string" ? [opcode] : opcode), operands);
}

/** An instruction of one of these opcodes, whatever its operands; with none given, any instruction. */
export function anyOp<K extends Opcode = Opcode>(...opcodes: K[]): Pattern<K, {}> {
  return new Pattern(opcodes.length === 0 ? undefined : knownOpcodes(opcodes));
}

/** For callers without a type checker. */
function knownOpcodes<K extends Opcode>(opcodes: readonly K[]): readonly K[] {
  opcodes.forEach(opOf);
  return opcodes;
}
