// A computation's values, as a rehearsal of its run sees them.
import {
  at,
  isArray,
  isDynamic,
  operandsOf,
  type Instruction,
  type MemoryProfile,
  type Workload,
} from "../../toolkit/index.js";

/** Whether a second run gives the same array, and nothing but that. */
function canRunAgain(instr: Instruction): boolean {
  const isOwnArray =
    isArray(instr.shape) && !isDynamic(instr.shape) && !instr.hasTrait("resident") && !instr.hasTrait("view");
  return (
    isOwnArray &&
    !instr.hasSideEffect &&
    !instr.hasControlEdges &&
    !instr.hasTrait("collective") &&
    !mayKeepOperands(instr)
  );
}

/** Whether its result may lie in the memory of an operand. */
const mayKeepOperands = (instr: Instruction): boolean =>
  instr.hasTrait("view") || instr.hasTrait("async") || instr.hasTrait("updates-part") || instr.callKind === "steps";

export class Cell {
  readonly operands: readonly Cell[];
  readonly bytes: number;
  /** FLOPs and bytes written, for computing it once more; infinite if that cannot be. */
  readonly cost: number;
  /** The steps that read it, in order. */
  readonly uses: number[] = [];
  /** The last step in which the profile counts it. */
  lastStep: number;
  /** From this step on, another value may be in its memory. */
  sharedFrom = Infinity;

  isPresent = false;
  usesDone = 0;
  /** The absent cells that will be computed from it again, and before which step. */
  readonly claims = new Map<Cell, number>();

  constructor(
    readonly instr: Instruction,
    readonly step: number,
    profile: MemoryProfile,
    workload: Workload,
    cellOf: (operand: Instruction) => Cell,
  ) {
    this.operands = [...new Set(operandsOf(instr))].map(cellOf);
    ({ bytes: this.bytes, lastStep: this.lastStep } = profile.lifetimeOf(instr));
    const isResult = this.lastStep >= profile.order.length - 1;
    this.cost = canRunAgain(instr) && !isResult ? workload.oneRunOf(instr).flops + this.bytes : Infinity;
  }

  get nextUse(): number {
    let next = this.uses[this.usesDone] ?? Infinity;
    for (const step of this.claims.values()) next = Math.min(next, step);
    return next;
  }

  /** Whether it takes no room, or is wanted at `step` or later anyway. */
  lastsUntil(step: number): boolean {
    return this.bytes === 0 || this.lastStep >= step || [...this.claims.values()].some((claim) => claim >= step);
  }

  reset(): void {
    this.isPresent = false;
    this.usesDone = 0;
    this.claims.clear();
  }
}

/** In the profile's order. */
export function cellsOf(profile: MemoryProfile, workload: Workload): Cell[] {
  const byId = Array.from<Cell>({ length: profile.graph.idLimit });
  return profile.order.map((instr, step) => {
    const cell = (byId[instr.id] = new Cell(instr, step, profile, workload, ({ id }) => at(byId, id)));
    for (const operand of cell.operands) {
      operand.uses.push(step);
      const isOverwritten = profile.lifetimeOf(instr).owner === operand.instr;
      if (mayKeepOperands(instr) || isOverwritten) operand.sharedFrom = Math.min(operand.sharedFrom, step);
      operand.lastStep = Math.max(operand.lastStep, step);
    }
    return cell;
  });
}
