// Concatenations.
import { anyOp, at, Builder, op, rule, sum, type Instruction } from "../../../toolkit/index.js";
import { sliceOf, span } from "./build.js";
import { isPlain, type Topic } from "./match.js";
import { isUniform, resized, sameValue, scalarIn } from "./uniform.js";

type Concatenate = Instruction<"concatenate">;

/** A slice of a shared concatenation becomes one of its own only if that is short. */
const FEW_PARTS = 8;
const CONCATENATE = anyOp("concatenate");
const axisOf = (concatenate: Concatenate): number => at(concatenate.attrs.dimensions, 0);

const knownStarts = new WeakMap<Concatenate, number[]>();

/** The operand that holds a position on the axis, and where that operand starts. Each of many slices may ask. */
function locate(concatenate: Concatenate, position: number): { index: number; start: number } {
  let starts = knownStarts.get(concatenate);
  if (!starts) {
    starts = [];
    let end = 0;
    for (const { dims } of concatenate.operands) {
      starts.push(end);
      end += at(dims, axisOf(concatenate));
    }
    knownStarts.set(concatenate, starts);
  }
  let index = 0;
  let limit = starts.length;
  while (limit - index > 1) {
    const middle = (index + limit) >> 1;
    if (at(starts, middle) <= position) index = middle;
    else limit = middle;
  }
  return { index, start: at(starts, index) };
}

/** Whether `part` is a concatenation that can melt into its one user, `whole`. */
const meltsInto = (part: Instruction, whole: Instruction | undefined): part is Concatenate =>
  part.opcode === "concatenate" &&
  whole?.opcode === "concatenate" &&
  part.hasOneUse &&
  axisOf(part) === axisOf(whole) &&
  isPlain(part) &&
  isPlain(whole);

/** The outermost of a nest takes all the leaves at once; level by level would be quadratic. */
function flatten({ root }: { root: Concatenate }, b: Builder): Instruction | undefined {
  if (!root.operands.some((part) => meltsInto(part, root))) return undefined;
  if (root.hasOneUse && meltsInto(root, root.users()[0])) return undefined;
  const leaves: Instruction[] = [];
  const pending = root.operands.toReversed();
  for (let part = pending.pop(); part; part = pending.pop()) {
    if (meltsInto(part, root)) for (const inner of part.operands.toReversed()) pending.push(inner);
    else leaves.push(part);
  }
  return b.concatenate(leaves, axisOf(root));
}

/** Whether `b` goes on where `a` stops. */
function continues(a: Instruction | undefined, b: Instruction, axis: number): boolean {
  if (!a) return false;
  if (a.opcode !== "slice" || b.opcode !== "slice") return isUniform(a) && isUniform(b) && sameValue(a, b);
  if (a.operands[0] !== b.operands[0] || !isPlain(a) || !isPlain(b)) return false;
  return a.attrs.slice.every(({ start, stride }, d) => {
    const next = at(b.attrs.slice, d);
    return next.stride === stride && next.start === (d === axis ? start + at(a.dims, d) * stride : start);
  });
}

/** Neighbouring slices of one array become one slice, and neighbouring runs of one value one run. */
function joinNeighbours({ root }: { root: Concatenate }, b: Builder): Instruction | undefined {
  const axis = axisOf(root);
  const runs: Instruction[][] = [];
  for (const part of root.operands) {
    const run = runs.at(-1);
    if (run && continues(run.at(-1), part, axis)) run.push(part);
    else runs.push([part]);
  }
  // A longer piece pays only if it frees one of the shorter ones, or the concatenation.
  const pays = (run: Instruction[]): boolean =>
    run.length > 1 && (runs.length === 1 || run.some((part) => part.hasOneUse));
  if (!runs.some(pays)) return undefined;
  const parts = runs.flatMap((run) => {
    if (!pays(run)) return run;
    const first = at(run, 0);
    const last = at(run, run.length - 1);
    if (first.opcode !== "slice" || last.opcode !== "slice") {
      return resized(b, first, first.dims.with(axis, sum(run.map(({ dims }) => at(dims, axis)))));
    }
    const { limit } = at(last.attrs.slice, axis);
    return sliceOf(b, first.operands[0], first.attrs.slice.with(axis, { ...at(first.attrs.slice, axis), limit }));
  });
  return b.concatenate(parts, axis);
}

const exact = [
  rule("concatenate-one", op("concatenate", "x"), ({ x }) => x),
  rule("concatenate-empty", CONCATENATE, ({ root }, b) => {
    const parts = root.operands.filter(({ dims }) => dims[axisOf(root)] !== 0);
    return parts.length > 0 && parts.length < root.operands.length && b.concatenate(parts, axisOf(root));
  }),
  rule("flatten-concatenates", CONCATENATE, flatten),
  rule("concatenate-neighbours", CONCATENATE, joinNeighbours),
  rule(
    "concatenate-is-pad",
    CONCATENATE.where(({ operands }) => operands.some(isUniform)),
    ({ root }, b) => {
      const { operands } = root;
      const place = operands.findIndex((part) => !isUniform(part));
      const x = operands[place];
      const fill = operands.find(isUniform);
      const isFill = (part: Instruction, i: number): boolean =>
        i === place || (fill !== undefined && part.opcode === "broadcast" && isUniform(part) && sameValue(part, fill));
      if (!x || !fill || !operands.every(isFill)) return false;
      const axis = axisOf(root);
      const low = sum(operands.slice(0, place).map(({ dims }) => at(dims, axis)));
      const edges = { low, high: at(root.dims, axis) - low - at(x.dims, axis), interior: 0 };
      const padding = root.dims.map((_, d) => (d === axis ? edges : { low: 0, high: 0, interior: 0 }));
      return b.emit("pad", [x, scalarIn(b, fill)], { padding });
    },
  ),
  rule("slice-of-concatenate", op("slice", CONCATENATE.as("whole")), ({ root, whole }, b) => {
    const axis = axisOf(whole);
    const { start, stride } = at(root.attrs.slice, axis);
    const limit = start + (at(root.dims, axis) - 1) * stride + 1;
    if (limit <= start) return false;
    const first = locate(whole, start);
    const last = locate(whole, limit - 1);
    const count = last.index - first.index + 1;
    const endsOnSeam = limit === last.start + at(at(whole.operands, last.index).dims, axis);
    const takesWholeParts = start === first.start && endsOnSeam && stride === 1 && count <= FEW_PARTS;
    const isOnlyCut = root.dims.every((size, d) => d === axis || size === whole.dims[d]);
    const addsNothing = count === 1 || whole.hasOneUse || (takesWholeParts && isOnlyCut);
    if (count === whole.operands.length || !addsNothing) return false;
    const rest = b.concatenate(whole.operands.slice(first.index, last.index + 1), axis);
    return sliceOf(b, rest, root.attrs.slice.with(axis, { ...span(start - first.start, limit - start), stride }));
  }),
];

export const concatenations: Topic = { exact, inexact: [] };
