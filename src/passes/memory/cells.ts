// A computation's values, as a rehearsal of its run sees them.
import {
  at,
  isArray,
  isDynamic,
  operandsOf,
  PriorityQueue,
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

const isArrayView = ({ opcode, shape }: Instruction): boolean =>
  opcode === "bitcast" || (opcode === "opt-barrier" && isArray(shape));

/** The array that `instr` only shows anew, as a bitcast does, or else itself. Such a view is made again for nothing. */
export function sourceOf(instr: Instruction): Instruction {
  if (!isArrayView(instr) || instr.hasControlEdges || instr.isRoot) return instr;
  const source = at(operandsOf(instr), 0);
  return isArrayView(source) ? instr : source;
}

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
  /** Those by their steps, with some that are settled. */
  #claimants: PriorityQueue<Cell> | undefined;
  #lastClaim = -1;

  constructor(
    readonly instr: Instruction,
    readonly step: number,
    profile: MemoryProfile,
    workload: Workload,
    cellOf: (operand: Instruction) => Cell,
  ) {
    this.operands = sourceOf(instr) === instr ? [...new Set(operandsOf(instr).map(sourceOf))].map(cellOf) : [];
    const { bytes, lastStep, isResult } = profile.lifetimeOf(instr);
    this.bytes = bytes;
    this.lastStep = lastStep;
    this.cost = canRunAgain(instr) && !isResult ? workload.oneRunOf(instr).flops + this.bytes : Infinity;
  }

  get nextUse(): number {
    const claimants = this.#claimants;
    while (claimants?.first && this.claims.get(claimants.first) !== claimants.lowestRank) claimants.pop();
    return Math.min(this.uses[this.usesDone] ?? Infinity, claimants?.lowestRank ?? Infinity);
  }

  claim(claimant: Cell, step: number): void {
    this.claims.set(claimant, step);
    (this.#claimants ??= new PriorityQueue()).push(claimant, step);
    this.#lastClaim = Math.max(this.#lastClaim, step);
  }

  /** Whether it takes no room, or is wanted at `step` or later anyway. */
  lastsUntil(step: number): boolean {
    return this.bytes === 0 || this.lastStep >= step || this.#lastClaim >= step;
  }

  reset(): void {
    this.isPresent = false;
    this.usesDone = 0;
    if (this.claims.size > 0) this.claims.clear();
    this.#claimants = undefined;
    this.#lastClaim = -1;
  }
}

/** In the profile's order. */
export function cellsOf(profile: MemoryProfile, workload: Workload): Cell[] {
  const byId = Array.from<Cell>({ length: profile.graph.idLimit });
  return profile.order.map((instr, step) => {
    const cell = (byId[instr.id] = new Cell(instr, step, profile, workload, ({ id }) => at(byId, id)));
    const { owner } = profile.lifetimeOf(instr);
    for (const operand of cell.operands) {
      operand.uses.push(step);
      if (mayKeepOperands(instr) || owner === operand.instr) operand.sharedFrom = Math.min(operand.sharedFrom, step);
      operand.lastStep = Math.max(operand.lastStep, step);
    }
    return cell;
  });
}
