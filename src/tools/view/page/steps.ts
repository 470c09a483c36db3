// The versions of the module, and the strip that steps through them.
import { at, range } from "../../../ir/lists.js";
import { formatCount } from "../../../ir/units.js";
import { applyDelta, type Step } from "../page-data.js";
import { element, span } from "./dom.js";
import { link, type Route } from "./route.js";
import { buildRows, defines, type Row } from "./rows.js";
import { Version } from "./version.js";

/** The step in sight, the one before it, and the one that last had a removed selection. */
const KEPT_VERSIONS = 3;

export class Steps {
  /** Lines are shared between steps, so keeping all of them costs little. */
  readonly #lines: (readonly string[])[] = [];
  /** The last used comes last. */
  #versions: Version[] = [];

  constructor(readonly all: readonly Step[]) {}

  #linesAt(step: number): readonly string[] {
    for (const { delta } of this.all.slice(this.#lines.length, step + 1)) {
      const before = this.#lines.at(-1) ?? [];
      this.#lines.push(delta ? applyDelta(before, delta) : before);
    }
    return at(this.#lines, step);
  }

  version(step: number): Version {
    const version = this.#versions.find((kept) => kept.step === step) ?? new Version(step, this.#linesAt(step));
    this.#versions = [...this.#versions.filter((kept) => kept !== version), version].slice(-KEPT_VERSIONS);
    return version;
  }

  rows(step: number): Row[] {
    return buildRows(this.#linesAt(step), step > 0 ? this.#linesAt(step - 1) : undefined);
  }

  /** The steps in that direction that changed anything, nearest first. */
  beyond(step: number, direction: 1 | -1): number[] {
    const steps = range(this.all.length).filter((other) => (other - step) * direction > 0 && this.all[other]?.delta);
    return direction > 0 ? steps : steps.reverse();
  }

  /** The nearest step in that direction with an instruction or a computation of that name. */
  nearestWith(name: string, step: number, direction: 1 | -1): number | undefined {
    return this.beyond(step, direction).find((other) => this.#linesAt(other).some((line) => defines(line, name)));
  }

  /** Each leads to the same selection in its own step. */
  chips(current: Route): HTMLElement[] {
    return this.all.map(({ title, delta, instructions }, step) => {
      const active = step === current.step ? " active" : "";
      if (!delta) return element("span", { className: `step idle${active}`, title: "Changed nothing" }, title);
      const growth = instructions - (this.all[step - 1]?.instructions ?? 0);
      const sign = step === 0 ? "" : growth > 0 ? "+" : growth < 0 ? "−" : "±";
      const chip = link({ ...current, step }, title);
      chip.append(span("growth", sign + formatCount(Math.abs(growth))));
      chip.className = `step${active}`;
      chip.title = `${formatCount(instructions)} instructions`;
      return chip;
    });
  }
}
