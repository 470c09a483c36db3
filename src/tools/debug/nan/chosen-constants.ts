// A program may answer a NaN, or a library's failure, with a NaN constant. That constant then stands for its reason.
import { at } from "../../../ir/lists.js";
import { remembered } from "../../../ir/remembered.js";
import { entriesOf } from "../summary.js";
import type { Kind } from "./kinds.js";
import { Labels, type Label, type Trail } from "./labels.js";
import type { Beginning, Manner, Origins } from "./origins.js";
import { NO_STEPS } from "./route.js";
import { onward, type Output, type Turn } from "./turn.js";

/** Marks a library's status where it turned down operands that were all finite. It never labels a float. */
const REFUSAL: Trail = {
  kind: "inf",
  rank: Number.MAX_SAFE_INTEGER,
  born: 0,
  makers: 0n,
  isConstant: false,
  witness: { id: 0, bytes: 0, isSlow: false, at: () => ({}) },
  route: NO_STEPS,
};

/** A NaN constant counts from where it is chosen, and belongs to whatever made the program choose it. */
export function labelsOfSelect(turn: Turn, chosen: Labels, origins: Origins): Labels {
  const output = at(turn.outputs, 0);
  const tests = at(turn.inputs, 0).labels;
  const reasons = Labels.none(chosen.length);
  const fresh: { readonly element: number; readonly manner: Manner }[] = [];
  for (let i = 0; i < chosen.length; i++) {
    if (!chosen.trails[i]?.isConstant || chosen.trails[i]!.kind !== "nan") continue;
    const reason = tests?.at(tests.length === 1 ? 0 : i);
    const isInherited = reason?.trail.kind === "nan";
    chosen.set(i, isInherited ? reason.trail : undefined, reason?.element ?? 0);
    if (isInherited) continue;
    fresh.push({ element: i, manner: reason ? "made" : "constant" });
    if (reason && reason.trail !== REFUSAL) reasons.set(i, reason.trail, reason.element);
  }
  const labels = onward(turn, output, chosen);
  const beginnings = new Map<Manner, Beginning>();
  for (const { element, manner } of fresh) {
    const begin = remembered(beginnings, manner, () => origins.begin(turn, output, "nan", manner, reasons));
    labels.set(element, begin(reasons.trails[element]), element);
  }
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
    failures.set(matrix, reason?.trail ?? REFUSAL, reason?.element ?? 0);
  });
  return failures;
}
