// Where trails begin, and the count of what each instruction has made.
import type { Storage } from "../../../ir/element-type.js";
import type { Instruction } from "../../../ir/instruction.js";
import { sum } from "../../../ir/lists.js";
import type { Module } from "../../../ir/module.js";
import { memoized, remembered } from "../../../ir/remembered.js";
import { describer, type Scene } from "./finding.js";
import type { Kind } from "./kinds.js";
import type { Labels, Trail, Witness } from "./labels.js";
import { NO_STEPS, stepAt } from "./route.js";
import type { Output, Turn } from "./turn.js";

/** How a value came to be, from the most suspect to the least. JAX holds NaN constants that it seldom selects. */
const MANNERS = ["made", "given", "constant"] as const;
export type Manner = (typeof MANNERS)[number];

/** A rank is a tier and, within that, a time. The kinds that are not sought have their tiers after all others. */
const TIER = 2 ** 48;
export const tierOf = (rank: number): number => Math.floor(rank / TIER);
export const isSought = (rank: number): boolean => tierOf(rank) < MANNERS.length;
export const isMade = (rank: number): boolean => tierOf(rank) % MANNERS.length === 0;
export const isFromConstant = (rank: number): boolean => MANNERS[tierOf(rank)] === "constant";

/** An instruction that has made values of one kind. */
export interface Maker {
  readonly instr: Instruction;
  readonly kind: Kind;
  readonly bit: bigint;
  count: number;
}

/** Gives the trail of an element that begins here, from that of the infinity behind it. */
export type Beginning = (cause?: Trail) => Trail;

/** What a label takes, beside the element that it is for. */
const LABEL_BYTES = 12;

export class Origins {
  /** Of the kinds that are sought, in the order in which they first made one. */
  readonly makers: Maker[] = [];
  readonly #makers: Readonly<Record<Kind, Map<Instruction, Maker>>> = { nan: new Map(), inf: new Map() };
  readonly #kept = new WeakSet<Storage>();
  #now = 0;

  constructor(
    readonly module: Module,
    readonly kinds: readonly Kind[],
    /** What a chain of witnesses may keep alive, as when a convolution spreads NaNs in every iteration of a loop. */
    readonly mostBytesKept = 2 ** 28,
  ) {}

  tick(): number {
    return ++this.#now;
  }

  /** Notes that a witness keeps a turn's arrays, and gives the bytes of those that no other has kept. */
  keep({ inputs, outputs }: Turn): number {
    const fresh = [...inputs, ...outputs].map(({ array }) => array.data).filter((data) => !this.#kept.has(data));
    for (const data of fresh) this.#kept.add(data);
    return (
      sum(fresh.map(({ byteLength }) => byteLength)) +
      LABEL_BYTES * sum(inputs.map(({ labels }) => labels?.length ?? 0))
    );
  }

  isKept(data: Storage): boolean {
    return this.#kept.has(data);
  }

  /** Starts trails at an output. `causes` has the infinities that feed its elements. Call the result once an element. */
  begin(turn: Turn, output: Output, kind: Kind, manner: Manner, causes?: Labels): Beginning {
    const { instr } = turn;
    const born = this.tick();
    const rank = this.#rankOf(kind, manner, born);
    const maker = isSought(rank) && isMade(rank) ? this.#makerOf(instr, kind) : undefined;
    const bit = maker?.bit ?? 0n;
    // The inputs' labels are left out, or each origin would keep those before it alive.
    const inputs = turn.inputs.map(({ operand, array, device }) => ({ operand, array, device }));
    const scene = { ...output, instr, callers: [...turn.callers], inputs };
    this.keep(turn);
    const witness = witnessOf(this.module, scene, { kind, rank, born, bit }, causes);
    const trailFrom = memoized((cause: Trail | undefined): Trail => ({
      kind,
      rank: Math.min(rank, cause?.rank ?? rank),
      born,
      makers: bit | (cause?.makers ?? 0n),
      isConstant: instr.opcode === "constant",
      witness,
      route: NO_STEPS,
    }));
    const plain = trailFrom(undefined);
    return (cause) => {
      if (maker) maker.count++;
      return cause ? trailFrom(cause) : plain;
    };
  }

  /** For what compiled code made. It ranks as if it mattered, so that nothing made later is reported in its place. */
  unseen(kind: Kind, time = this.tick()): Trail {
    const rank = this.#rankOf(this.kinds.includes("inf") ? "inf" : kind, "made", time);
    const witness = { id: this.#now, bytes: 0, isSlow: false, at: () => ({}) };
    return { kind, rank, born: 0, makers: 0n, isConstant: false, witness, route: NO_STEPS };
  }

  #rankOf(kind: Kind, manner: Manner, time: number): number {
    return (MANNERS.indexOf(manner) + (this.kinds.includes(kind) ? 0 : MANNERS.length)) * TIER + time;
  }

  #makerOf(instr: Instruction, kind: Kind): Maker {
    return remembered(this.#makers[kind], instr, () => {
      const maker = { instr, kind, bit: 1n << BigInt(this.makers.length), count: 0 };
      this.makers.push(maker);
      return maker;
    });
  }
}

function witnessOf(
  module: Module,
  scene: Scene,
  { kind, rank, born, bit }: Pick<Trail, "kind" | "rank" | "born"> & Pick<Maker, "bit">,
  causes: Labels | undefined,
): Witness {
  const describe = describer(module, scene, kind);
  const step = stepAt(scene.instr, scene.callers, scene.device);
  const behind = [...new Set(causes?.trails)].flatMap((trail) => trail?.witness ?? []);
  const own = sum([scene, ...scene.inputs].map(({ array }) => array.data.byteLength));
  return {
    id: born,
    bytes: own + sum(behind.map(({ bytes }) => bytes)),
    isSlow: behind.some(({ isSlow }) => isSlow),
    at: (element) => ({ origin: { finding: describe(element), rank, step, bit }, earlier: causes?.at(element) }),
  };
}
