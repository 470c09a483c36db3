// What `--profile` and `--runs` measured, in words.
import type { KernelProfile } from "../../engine/index.js";
import { plural } from "../../ir/error.js";
import { at, sorted, sum } from "../../ir/lists.js";
import { formatTable } from "../io/output.js";

const MAX_NAMES_SHOWN = 8;

/** Slowest first. */
export function formatProfile(kernels: readonly KernelProfile[]): string {
  const total = sum(kernels.map(({ seconds }) => seconds));
  const rows = kernels
    .toSorted((a, b) => b.seconds - a.seconds)
    .map(({ seconds, calls, kernel, target, fellBack, instructions }) => {
      const names = instructions.slice(0, MAX_NAMES_SHOWN).map((name) => `%${name}`);
      const hidden = instructions.length - names.length;
      return [
        (seconds * 1000).toFixed(3),
        `${((100 * seconds) / (total || 1)).toFixed(1)}%`,
        String(calls),
        fellBack ? "" : target,
        fellBack ? `${kernel} (fell back to the interpreter)` : kernel,
        names.join(" ") + (hidden > 0 ? ` and ${hidden} more` : ""),
      ];
    });
  const header = ["ms", "share", "calls", "target", "kernel", "instructions"];
  return formatTable([header, ...rows, [(total * 1000).toFixed(3), "", "", "", "total"]], "rrrlll");
}

export function formatTimes(compileSeconds: number | undefined, seconds: readonly number[]): string {
  const inMilliseconds = (time: number): string => `${(1000 * time).toFixed(3)} ms`;
  const order = sorted(seconds);
  const median = (at(order, (order.length - 1) >> 1) + at(order, order.length >> 1)) / 2;
  const compiling = compileSeconds === undefined ? "" : `compile ${inMilliseconds(compileSeconds)}; `;
  return `${compiling}${plural(order.length, "run")}: best ${inMilliseconds(at(order, 0))}, median ${inMilliseconds(median)}`;
}
