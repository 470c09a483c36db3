// The error of an output, and which outputs count.
import { ensure, plural, suggestion } from "../../ir/error.js";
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
  /** Numbers, from 0 or back from -1; ranges such as `"0-3"`; or names, or their first keys, as `"params.w"`. The default is all. */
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

/** `result['params'].w[0]` has the keys result, params, w and 0. */
const keysIn = (name: string): string[] =>
  Array.from(name.matchAll(/'(.*?)'|"(.*?)"|[^[\]{}.,]+/g), ([plain, single, double]) => single ?? double ?? plain);

function outputsNamed(word: string, all: readonly Output[]): Output[] {
  const wanted = keysIn(word);
  const begins = (keys: readonly string[]): boolean => wanted.length > 0 && wanted.every((key, i) => key === keys[i]);
  const shortKeys = ({ name }: Output): string[] => keysIn(name.replace(/^result\b/, ""));
  const named = all.filter((output) => begins(keysIn(output.name)) || begins(shortKeys(output)));
  const hint = (): string =>
    suggestion(word, all.flatMap((output) => [output.name, shortKeys(output).join(".")]).filter(Boolean)) ||
    `; the first is ${at(all, 0).name}`;
  ensure(named.length > 0, () => `no output is called "${word}"${hint()}`);
  return named;
}

function outputsCalled(word: string, all: readonly Output[]): Output[] {
  const [, first, last = first] = /^(-?\d+)(?:-(\d+))?$/.exec(word) ?? [];
  if (first === undefined) return outputsNamed(word, all);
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

const entriesAt = (result: Literal, outputs: readonly Output[]): ReturnType<typeof entriesOf>[] => {
  const arrays = arraysOf(result);
  return outputs.map(({ index }) => entriesOf(at(arrays, index)));
};

/** Those that would pass whatever was done: NaNs, with at most zeros beside them, as a failed Cholesky leaves. */
export function voidOutputs(want: Literal, outputs: readonly Output[]): Output[] {
  const areVoid = entriesAt(want, outputs).map(
    (entries) => entries.some(Number.isNaN) && entries.every((entry) => entry === 0 || Number.isNaN(entry)),
  );
  return outputs.filter((_, i) => areVoid[i]);
}

export function ensureComparable(want: Literal, outputs: readonly Output[]): void {
  const [first] = voidOutputs(want, outputs);
  const advice = "give real arguments, or leave it out with --outputs";
  ensure(!first, () => `${first?.name} is NaN even in f64, so it has no error to measure; ${advice}`);
}

export function warnOfNans(want: Literal, outputs: readonly Output[], warn?: (message: string) => void): void {
  const haveNans = entriesAt(want, outputs).map((entries) => entries.some(Number.isNaN));
  const [first, ...others] = outputs.filter((_, i) => haveNans[i]);
  const more = others.length > 0 ? ` and ${plural(others.length, "more output")}` : "";
  if (first) warn?.(`there are NaNs in ${first.name}${more} even in f64, and those elements do not count`);
}
