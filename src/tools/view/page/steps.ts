// The versions of the module, and the strip that steps through them.
import { at } from "../../../ir/lists.js";
import { formatCount } from "../../units.js";
import { applyDelta, type Step } from "../page-data.js";
import { element, span } from "./dom.js";
import { link } from "./route.js";
import { buildRows, type Row } from "./rows.js";
import { Version } from "./version.js";

export class Steps {
  /** Lines are shared between steps, so keeping all of them costs little. */
  readonly #lines: (readonly string[])[] = [];

  constructor(readonly all: readonly Step[]) {}

  load(step: number): { version: Version; rows: Row[] } {
    for (const { delta } of this.all.slice(this.#lines.length, step + 1)) {
      const before = this.#lines.at(-1) ?? [];
      this.#lines.push(delta ? applyDelta(before, delta) : before);
    }
    const lines = at(this.#lines, step);
    return { version: new Version(step, lines), rows: buildRows(lines, this.#lines[step - 1]) };
  }

  /** The nearest step in that direction that changed anything. */
  neighbour(step: number, direction: 1 | -1): number {
    for (let other = step + direction; this.all[other]; other += direction) if (this.all[other]?.delta) return other;
    return step;
  }

  chips(current: number): HTMLElement[] {
    return this.all.map(({ title, delta, instructions }, step) => {
      if (!delta) return element("span", { className: "step idle", title: "Changed nothing" }, title);
      const growth = instructions - (this.all[step - 1]?.instructions ?? 0);
      const sign = step === 0 ? "" : growth > 0 ? "+" : growth < 0 ? "−" : "±";
      const chip = link({ step, name: "" }, title);
      chip.append(span("growth", sign + formatCount(Math.abs(growth))));
      chip.className = step === current ? "step active" : "step";
      chip.title = `${formatCount(instructions)} instructions`;
      return chip;
    });
  }
}
