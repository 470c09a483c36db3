// Which axes cut each factor of an op: the ways that its operands and results suggest.
import { at, type ArrayFactors, type Axes, type DeviceAxes, type Factor, type Split } from "../../../toolkit/index.js";
import { dealOut, gatherUp, startsWith, takeWhile } from "../splits.js";

export class Assignment {
  constructor(
    readonly system: DeviceAxes,
    readonly axes: ReadonlyMap<Factor, Axes> = new Map(),
  ) {}

  axesOf(factor: Factor): Axes {
    return this.axes.get(factor) ?? [];
  }

  /** The axes of all the factors that pass `test`. */
  axesWhere(test: (factor: Factor) => boolean): Axes {
    return [...this.axes].flatMap(([factor, axes]) => (test(factor) ? axes : []));
  }

  splitOf(array: ArrayFactors): Split {
    return array.map((factors) => gatherUp(this.system, factors, (factor) => this.axesOf(factor)));
  }

  /** With as much of an array's split as fits beside what is assigned already. */
  with(array: ArrayFactors, split: Split, allows: (factor: Factor, parts: number) => boolean): Assignment {
    const axes = new Map(this.axes);
    array.forEach((factors, d) =>
      dealOut(this.system, at(split, d), factors).forEach((offered, i) => {
        const factor = at(factors, i);
        const own = axes.get(factor) ?? [];
        if (offered.length <= own.length || !startsWith(offered, own)) return;
        const taken = [...axes.values()].flat();
        const more = takeWhile(offered, (axis, k) => k < own.length || !taken.includes(axis));
        if (more.length > 0 && allows(factor, this.system.sizeOf(more))) axes.set(factor, more);
      }),
    );
    return new Assignment(this.system, axes);
  }

  /** With each of `homeless` that is still free on the first of `factors` that it divides. */
  housing(homeless: Axes, factors: readonly Factor[]): Assignment {
    const axes = new Map(this.axes);
    const housed = new Assignment(this.system, axes);
    const taken = this.axesWhere(() => true);
    for (const axis of new Set(homeless)) {
      const longer = (factor: Factor): Axes => [...housed.axesOf(factor), axis];
      const home = factors.find((factor) => factor.size % this.system.sizeOf(longer(factor)) === 0);
      if (home && !taken.includes(axis)) axes.set(home, longer(home));
    }
    return housed;
  }

  /** Without the axes that some dimension of several factors cannot spell, or that are not allowed once those are gone. */
  fitting(compound: ArrayFactors, allows: (factor: Factor, parts: number) => boolean): Assignment {
    const axes = new Map(this.axes);
    const fitted = new Assignment(this.system, axes);
    for (let hasChanged = true; hasChanged;) {
      hasChanged = false;
      for (const factors of compound) {
        dealOut(this.system, at(fitted.splitOf([factors]), 0), factors).forEach((kept, i) => {
          const factor = at(factors, i);
          if (kept.length === fitted.axesOf(factor).length) return;
          axes.set(factor, allows(factor, this.system.sizeOf(kept)) ? kept : []);
          hasChanged = true;
        });
      }
    }
    return fitted;
  }
}
