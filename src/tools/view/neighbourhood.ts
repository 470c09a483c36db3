import { predecessorsOf, type Instruction } from "../../ir/instruction.js";

export const DEFAULT_DEPTH = 3;

interface Neighbourhood {
  readonly instructions: readonly Instruction[];
  /** False if the limit left out some that are within the depth. */
  readonly isWhole: boolean;
}

export const successorsOf = (instr: Instruction): Instruction[] => [...instr.users(), ...instr.controlSuccessors];

/** What leads to `center` and what follows from it within `depth` edges, nearest first, up to `limit` instructions. */
export function neighbourhood(center: Instruction, depth: number, limit = Infinity): Neighbourhood {
  const found = new Set([center]);
  const fronts = [predecessorsOf, successorsOf].map((next) => ({ next, level: [center] }));
  let isWhole = true;
  for (let distance = 0; distance < depth && fronts.some(({ level }) => level.length > 0); distance++) {
    for (const front of fronts) {
      const beyond = [...new Set(front.level.flatMap(front.next))].filter((instr) => !found.has(instr));
      // A wide tuple on one side must leave room for the other.
      const isShared = fronts.every(({ level }) => level.length > 0);
      front.level = beyond.slice(0, Math.ceil((limit - found.size) / (isShared ? 2 : 1)));
      isWhole &&= front.level.length === beyond.length;
      for (const instr of front.level) found.add(instr);
    }
  }
  return { instructions: [...found], isWhole };
}
