// A long float sum goes in blocks, then in blocks of blocks, so that its error grows with the logarithm of its length.
import type { Monoid } from "../graph/nodes.js";
import { applyOperation } from "../vector/operations.js";
import { type Site, type Variable, type Vector, assign, constantParts, variable } from "../vector/vector.js";
import { type Local, i32, plus } from "../wasm/index.js";

const BLOCK = 256;
/** Steps are counted in 32 bits, which is this many levels of blocks. */
const MOST_LEVELS = 4;

export const needsBlocks = (monoid: Monoid, steps: number): boolean => monoid.isFloatSum && steps > 2 * BLOCK;

/** Takes what a loop has added to `totals` out of them after every block of steps. */
export class BlockedSums {
  /** For each total, the sum of all its finished blocks. */
  readonly carried: readonly Variable[];
  /** The totals, the sums of their blocks, the sums of blocks of those, and so on. */
  private readonly levels: (readonly Variable[])[];
  private readonly step: Local<"i32">;
  private readonly zero: Vector;

  constructor(
    { block }: Site,
    private readonly monoid: Monoid,
    totals: readonly Variable[],
    steps: number,
  ) {
    const { type, bits } = monoid.identity;
    this.zero = { parts: constantParts(type, bits), isUniform: true };
    const zeros = (): Variable[] => totals.map(() => variable(block, this.zero));
    this.levels = [totals];
    for (let left = steps; needsBlocks(monoid, left) && this.levels.length < MOST_LEVELS; left /= BLOCK) {
      this.levels.push(zeros());
    }
    this.carried = this.levels.length === 2 ? this.levels[1]! : zeros();
    this.step = block.let(i32.const(0));
  }

  endStep(site: Site): void {
    site.block.set(this.step, plus(this.step, 1));
    this.whenFull(site, 0, (inner) => {
      this.carry(inner, 0);
      if (this.levels.length === 2) return;
      this.carried.forEach((carried, i) => {
        const partial = this.levels.slice(1).map((level): Vector => level[i]!);
        assign(
          inner.block,
          carried,
          partial.reduceRight((high, low) => this.add(inner, high, low)),
        );
      });
    });
  }

  /** Puts the whole sums back in the totals. */
  finish(site: Site): void {
    this.levels[0]!.forEach((total, i) => assign(site.block, total, this.add(site, this.carried[i]!, total)));
  }

  private carry(site: Site, level: number): void {
    this.levels[level]!.forEach((low, i) => {
      const high = this.levels[level + 1]![i]!;
      assign(site.block, high, this.add(site, high, low));
      assign(site.block, low, this.zero);
    });
    if (level + 2 < this.levels.length) this.whenFull(site, level + 1, (inner) => this.carry(inner, level + 1));
  }

  private whenFull(site: Site, level: number, body: (site: Site) => void): void {
    const isFull = i32.eqz(i32.and(this.step, i32.const(BLOCK ** (level + 1) - 1)));
    site.block.if(isFull, (block) => body({ ...site, block }));
  }

  private add(site: Site, a: Vector, b: Vector): Vector {
    return applyOperation(site, this.monoid.operation, [a, b]);
  }
}
