// A program may answer a NaN, a bad index or a library's failure with a NaN constant, which then stands for its reason.
import { at } from "../../../ir/lists.js";
import { entriesOf } from "../summary.js";
import type { Kind } from "./kinds.js";
import { Labels, type Label } from "./labels.js";
import { isFromConstant, type Origins } from "./origins.js";
import { onward, type Feeds, type Output, type Turn } from "./turn.js";

/** A NaN constant is made where it is chosen, unless the test of another NaN chose it. */
export function labelsOfSelect(turn: Turn, chosen: Labels, origins: Origins): Labels {
  const output = at(turn.outputs, 0);
  const tests = at(turn.inputs, 0).labels;
  const reasons = Labels.none(chosen.length);
  const fresh: number[] = [];
  for (let i = 0; i < chosen.length; i++) {
    if (!chosen.trails[i]?.isConstant || chosen.trails[i]!.kind !== "nan") continue;
    const reason = tests?.at(tests.length === 1 ? 0 : i);
    const isInherited = reason?.trail.kind === "nan";
    chosen.set(i, isInherited ? reason.trail : undefined, reason?.element ?? 0);
    if (isInherited) continue;
    fresh.push(i);
    if (reason) reasons.set(i, reason.trail, reason.element);
  }
  const labels = onward(turn, output, chosen);
  if (fresh.length === 0) return labels;
  const begin = origins.begin(turn, output, "nan", "made", reasons);
  for (const element of fresh) labels.set(element, begin(reasons.trails[element]), element);
  return labels;
}

/** The earliest label of a kind in one of the `count` matrices that the operands hold. */
function earliestIn({ inputs }: Turn, kind: Kind, matrix: number, count: number): Label | undefined {
  const earliest = Labels.none(1);
  for (const labels of inputs.flatMap((input) => input.labels ?? [])) {
    const size = Math.floor(labels.length / count);
    for (let i = matrix * size; i < (matrix + 1) * size; i++) {
      const trail = labels.trails[i];
      if (trail?.kind === kind) earliest.merge(0, trail, labels.elements[i]!);
    }
  }
  return earliest.at(0);
}

/** The labels of a library's status. Each failure belongs to a NaN or an infinity in its matrix, if there is one. */
export function failuresIn(turn: Turn, status: Output): Labels | undefined {
  const codes = entriesOf(status.array);
  if (codes.every((code) => code === 0)) return undefined;
  const failures = Labels.none(codes.length);
  codes.forEach((code, matrix) => {
    if (code === 0) return;
    const reason = earliestIn(turn, "nan", matrix, codes.length) ?? earliestIn(turn, "inf", matrix, codes.length);
    if (reason) failures.set(matrix, reason.trail, reason.element);
  });
  return failures;
}

/** Whether compiled code put a constant's NaN in a new place, as it would by choosing it. */
export const spreadsConstant = (after: Feeds, before: Feeds): boolean =>
  after.some((labels, output) =>
    labels?.trails.some(
      (trail, i) =>
        trail?.kind === "nan" && isFromConstant(trail.rank) && before[output]?.trails[i]?.rank !== trail.rank,
    ),
  );
