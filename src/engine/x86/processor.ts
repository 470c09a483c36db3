// What the processor can do, as it tells itself.
import { AVX2, AVX512, type Target } from "../target.js";
import { MachineCode } from "./encode.js";
import { general, jumpIf } from "./forms.js";
import { type Line, RAX, RBX, RCX, RDI, type Register, instruction, label, memory } from "./machine.js";

/** The words that the probe writes, in order. */
const WORDS = ["highestLeaf", "basic", "extended", "further", "savedState"] as const;
export const PROBE_WORDS = WORDS.length;

const FMA = 1 << 12;
const OSXSAVE = 1 << 27;
const HAS_AVX = 1 << 28;
const F16C = 1 << 29;
const HAS_AVX2 = 1 << 5;
const AVX512_F_AND_BW = (1 << 16) | (1 << 30);
const VNNI = 1 << 11;
/** The registers that the operating system saves when it switches threads. */
const YMM_STATE = 0x06;
const ZMM_STATE = 0xe6;

/** The code of `probe(words)`, which fills an array of zeros for `processorOf`. */
export function probeCode(): Uint8Array {
  const save = (word: (typeof WORDS)[number], from: Register): Line =>
    instruction(general.store, [memory(RDI, 4 * WORDS.indexOf(word)), from]);
  const clearRcx = instruction(general.moveNumber, [RCX, 0]);
  const ask = (leaf: number): Line[] => [
    instruction(general.moveNumber, [RAX, leaf]),
    clearRcx,
    instruction(general.cpuid, []),
  ];
  const done = label();
  const code = new MachineCode();
  code.add([
    instruction(general.push64, [RBX]),
    ...ask(0),
    save("highestLeaf", RAX),
    ...ask(7),
    save("extended", RBX),
    save("further", RCX),
    ...ask(1),
    save("basic", RCX),
    instruction(general.moveNumber, [RAX, OSXSAVE]),
    instruction(general.and, [RAX, RCX]),
    instruction(jumpIf("e"), [done]),
    clearRcx,
    instruction(general.xgetbv, [RAX]),
    save("savedState", RAX),
    done,
    instruction(general.pop64, [RBX]),
    instruction(general.return, []),
  ]);
  return Uint8Array.from(code.bytes);
}

export interface Processor {
  readonly target: Target | undefined;
  readonly hasVnni: boolean;
}

export function processorOf(words: Int32Array): Processor {
  const word = (name: (typeof WORDS)[number]): number => words[WORDS.indexOf(name)]!;
  const has = (name: (typeof WORDS)[number], bits: number): boolean => (word(name) & bits) === bits;
  const hasAvx2 =
    word("highestLeaf") >= 7 &&
    has("basic", FMA | HAS_AVX | F16C) &&
    has("extended", HAS_AVX2) &&
    has("savedState", YMM_STATE);
  if (!hasAvx2) return { target: undefined, hasVnni: false };
  const hasAvx512 = has("extended", AVX512_F_AND_BW) && has("savedState", ZMM_STATE);
  return { target: hasAvx512 ? AVX512 : AVX2, hasVnni: has("further", VNNI) };
}
