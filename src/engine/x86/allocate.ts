// Gives each value a register for all its life, or else a slot on the stack.
import { range } from "../../ir/lists.js";
import { general, vector } from "./forms.js";
import { type Bank, type Label, type Line, type Register, isLabel, isRegister } from "./machine.js";

/** All but rax, rdx, rsp, rbp and rdi, which have jobs. */
export const GENERAL_REGISTERS = [1, 3, 6, ...range(8, 16)];
/** How many vector registers, the last ones, stand in for values on the stack if there are any. */
export const SPARE_VECTORS = 2;
/** How much more a use counts for each loop around it. */
const LOOP_WEIGHT = 8;

export interface Life {
  readonly register: Register;
  readonly start: number;
  end: number;
  uses: number;
  /** What it begins as a copy of. With the same register there is nothing to copy. */
  readonly original: Register | undefined;
}

/** The last line of each loop, by the label at its top. */
function loopEnds(lines: readonly Line[]): Map<Label, number> {
  const passed = new Set<Label>();
  const ends = new Map<Label, number>();
  lines.forEach((line, at) => {
    if (line.kind === "label") passed.add(line);
    else if (isLabel(line.operands[0]) && passed.has(line.operands[0])) ends.set(line.operands[0], at);
  });
  return ends;
}

/** In the order in which they start. */
function livesIn(lines: readonly Line[]): Life[] {
  const ends = loopEnds(lines);
  const lives = new Map<Register, Life>();
  const loops: { start: number; end: number }[] = [];
  const use = (register: Register, at: number): void => {
    const life = lives.get(register);
    if (!life) return;
    // What a loop takes from outside must last through all its steps.
    life.end = Math.max(life.end, loops.find(({ start }) => start > life.start)?.end ?? at);
    life.uses += LOOP_WEIGHT ** loops.length;
  };
  lines.forEach((line, at) => {
    if (line.kind === "label") {
      if (ends.has(line)) loops.push({ start: at, end: ends.get(line)! });
      return;
    }
    const { target } = line;
    if (target && target.number < 0 && !lives.has(target)) {
      const [, source] = line.operands;
      const isCopy = (line.form === vector.move || line.form === general.move) && isRegister(source);
      lives.set(target, { register: target, start: at, end: at, uses: 0, original: isCopy ? source : undefined });
    }
    if (target) use(target, at);
    for (const source of line.sources) use(source, at);
    if (loops.at(-1)?.end === at) loops.pop();
  });
  return [...lives.values()];
}

const isCall = (line: Line): boolean => line.kind === "instruction" && line.form === general.call;
const worthOf = ({ uses, start, end }: Life): number => uses / (end - start + 1);

/** Returns the lives that got no register. */
function assign(lives: readonly Life[], numbers: readonly number[]): Life[] {
  const holders: Life[] = [];
  const spilled: Life[] = [];
  for (const life of lives) {
    const isFree = (number: number): boolean => (holders[number]?.end ?? 0) <= life.start;
    const wished = life.original?.number ?? -1;
    let number = numbers.includes(wished) && isFree(wished) ? wished : numbers.find(isFree);
    if (number === undefined) {
      const least = holders.reduce((a, b) => (worthOf(b) < worthOf(a) ? b : a), life);
      number = least.register.number;
      least.register.number = -1;
      spilled.push(least);
      if (least === life) continue;
    }
    life.register.number = number;
    holders[number] = life;
  }
  return spilled;
}

/** Numbers the registers of `lines`, and returns the lives that go on the stack instead. */
export function allocate(lines: readonly Line[], vectorRegisters: number): Life[] {
  const lives = livesIn(lines);
  const inBank = (bank: Bank): Life[] => lives.filter(({ register }) => register.bank === bank);
  const calls = range(lines.length).filter((at) => isCall(lines[at]!));
  // A callee keeps the general registers, and no vectors.
  const spansCall = ({ start, end }: Life): boolean => calls.some((at) => start < at && at < end);
  const vectors = inBank("vector").filter((life) => !spansCall(life));
  let spilled = inBank("vector").filter(spansCall);
  if (spilled.length > 0 || assign(vectors, range(vectorRegisters)).length > 0) {
    for (const { register } of vectors) register.number = -1;
    spilled = spilled.concat(assign(vectors, range(vectorRegisters - SPARE_VECTORS)));
  }
  return spilled.concat(assign(inBank("general"), GENERAL_REGISTERS));
}
