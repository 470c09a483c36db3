// Which parts of which dimensions must keep one size for some ops to fit together.
import { at } from "../../../ir/lists.js";

/** A factor of the size of one dimension or of many. */
export class Extent {
  /** What it has turned out to be: another extent, or the product of two. */
  #parts: readonly Extent[] | undefined;
  #isPinned = false;

  constructor(readonly size: number) {}

  get isPinned(): boolean {
    return this.#isPinned;
  }

  /** The extents that it is the product of, major first. */
  get atoms(): Extent[] {
    const atoms: Extent[] = [];
    const pending: Extent[] = [this];
    for (let extent = pending.pop(); extent; extent = pending.pop()) {
      if (extent.#parts) pending.push(...extent.#parts.toReversed());
      else if (extent.size !== 1) atoms.push(extent);
    }
    if (this.#parts) this.#parts = atoms;
    return atoms;
  }

  /** Keeps it at its size. */
  pin(): void {
    for (const atom of this.atoms) atom.#isPinned = true;
  }

  /** Makes two products one, major factors first. What cannot be cut alike is pinned. */
  static unify(left: readonly Extent[], right: readonly Extent[]): void {
    for (let done = 0; ;) {
      const xs = left.flatMap(({ atoms }) => atoms);
      const ys = right.flatMap(({ atoms }) => atoms);
      while (done < xs.length && xs[done] === ys[done]) done++;
      if (done >= xs.length || done >= ys.length) return;
      const [larger, smaller] = [at(xs, done), at(ys, done)].sort((a, b) => b.size - a.size);
      if (!larger || !smaller || larger.size % smaller.size !== 0) {
        for (const atom of [...xs.slice(done), ...ys.slice(done)]) atom.pin();
        return;
      }
      const wasPinned = larger.#isPinned;
      larger.#parts = [smaller, new Extent(larger.size / smaller.size)];
      if (wasPinned) larger.pin();
      done = 0;
    }
  }
}
