// The error of an output, and which outputs count.
import { ensure, suggestion } from "../../ir/error.js";
import { at, range } from "../../ir/lists.js";
import { arraysOf, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import { ShapeTree } from "../../ir/shape-tree.js";
import { isArray, printPath, type ArrayShape, type Shape } from "../../ir/shape.js";
import { entriesOf } from "../debug/summary.js";

/** One array of a result. */
export interface Output {
  /** Its place among the result's arrays, from 0. */
  readonly index: number;
  readonly name: string;
  readonly shape: ArrayShape;
}

/** Which outputs count. */
export interface OutputChoice {
  /** Numbers, from 0 or back from -1; ranges such as `"0-3"`; or names, or their beginnings. The default is all. */
  readonly outputs?: readonly (number | string)[] | undefined;
  /** What the user's program calls each array of the result. */
  readonly resultNames?: readonly string[] | undefined;
}

export function chosenOutputs(result: Shape, { outputs: wanted, resultNames }: OutputChoice): Output[] {
  const arrays = ShapeTree.of(result, (shape, path) => (isArray(shape) ? [{ shape, path }] : [])).leaves.flat();
  const names = resultNames?.length === arrays.length ? resultNames : [];
  const all = arrays.map(({ shape, path }, index) => ({
    index,
    shape,
    name: names[index] ?? `result${printPath(path)}`,
  }));
  ensure(all.length > 0, () => "the module has no output whose error could be measured");
  if (!wanted) return all;
  const chosen = new Set(wanted.flatMap((word) => outputsCalled(String(word), all)));
  return all.filter((output) => chosen.has(output));
}

function outputsCalled(word: string, all: readonly Output[]): Output[] {
  const [, first, last = first] = /^(-?\d+)(?:-(\d+))?$/.exec(word) ?? [];
  if (first === undefined) {
    const begins = ({ name }: Output): boolean => name.startsWith(word) && !/^\w\w/.test(name.slice(word.length - 1));
    const named = all.filter(begins);
    ensure(
      named.length > 0,
      () =>
        `no output is called "${word}"${suggestion(
          word,
          all.map(({ name }) => name),
        )}`,
    );
    return named;
  }
  const start = all.at(Number(first));
  const end = all.at(Number(last));
  ensure(
    start !== undefined && end !== undefined && start.index <= end.index,
    () => `there is no output ${word}; they are numbered from 0 to ${all.length - 1}`,
  );
  return range(start.index, end.index + 1).map((index) => at(all, index));
}

/** The norm of the difference over that of `want`. Where `want` is NaN there is nothing to be near. */
export function relativeError(got: ArrayLiteral, want: ArrayLiteral): number {
  const xs = entriesOf(got);
  const ys = entriesOf(want);
  // Squares of doubles could overflow.
  let scale = Number.MIN_VALUE;
  for (let i = 0; i < ys.length; i++) if (Math.abs(ys[i]!) > scale && Number.isFinite(ys[i])) scale = Math.abs(ys[i]!);
  let gap = 0;
  let size = 0;
  for (let i = 0; i < ys.length; i++) {
    const x = xs[i]!;
    const y = ys[i]!;
    if (Number.isFinite(x) && Number.isFinite(y)) {
      gap += ((x - y) / scale) ** 2;
      size += (y / scale) ** 2;
    } else if (x !== y && !Number.isNaN(y)) return Infinity;
  }
  return gap === 0 ? 0 : Math.sqrt(gap / size);
}

export function errorsIn(got: Literal, want: Literal, outputs: readonly Output[]): number[] {
  const gotArrays = arraysOf(got);
  const wantArrays = arraysOf(want);
  return outputs.map(({ index }) => relativeError(at(gotArrays, index), at(wantArrays, index)));
}

/** An output of nothing but NaNs would pass whatever was done to it. */
export function ensureComparable(want: Literal, outputs: readonly Output[]): void {
  const arrays = arraysOf(want);
  for (const { index, name } of outputs) {
    const entries = entriesOf(at(arrays, index));
    ensure(
      entries.length === 0 || !entries.every(Number.isNaN),
      () =>
        `${name} is all NaNs even in f64, so it has no error to measure; give real arguments, or leave it out with --outputs`,
    );
  }
}
