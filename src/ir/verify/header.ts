// What the `HloModule` line promises about the entry.
import { ensure } from "../error.js";
import type { Module } from "../module.js";
import { ensureExactParameters, ensureExactShape } from "../ops/constraints.js";
import { identicalShape, isArray, printShapeWithLayout, subshape, type Shape } from "../shape.js";

function checkEntryLayout({ entry, header: { entryLayout } }: Module): void {
  ensureExactParameters(entry.signature, entryLayout.parameters, "the entry");
  ensureExactShape(entry.root.shape, entryLayout.result, "the entry's root");
}

function arrayAt(shape: Shape | undefined, path: readonly number[], what: string): Shape {
  ensure(shape !== undefined, () => `the entry has no ${what}`);
  const array = subshape(shape, path);
  ensure(isArray(array) || array.type === "buffer", () => `{${path.join()}} of ${what} is not an array`);
  return array;
}

const placeOf = (parameter: number, path: readonly number[]): string => `(${parameter}, {${path.join()}})`;

function checkAliases({ header: { aliases, entryLayout } }: Module): void {
  const taken = new Set<string>();
  for (const { outputIndex, parameter, parameterIndex, kind } of aliases) {
    const output = arrayAt(entryLayout.result, outputIndex, "the result");
    const input = arrayAt(entryLayout.parameters[parameter], parameterIndex, `parameter ${parameter}`);
    ensure(
      kind === "may-alias" || identicalShape(output, input),
      () => `${printShapeWithLayout(output)} cannot alias ${printShapeWithLayout(input)}`,
    );
    for (const place of [`{${outputIndex.join()}}`, placeOf(parameter, parameterIndex)]) {
      ensure(!taken.has(place), () => `${place} is aliased twice`);
      taken.add(place);
    }
  }
}

function checkDonors({ header: { aliases, donors, entryLayout } }: Module): void {
  const aliased = new Set(aliases.map(({ parameter, parameterIndex }) => placeOf(parameter, parameterIndex)));
  for (const { parameter, parameterIndex } of donors) {
    const place = placeOf(parameter, parameterIndex);
    arrayAt(entryLayout.parameters[parameter], parameterIndex, `parameter ${parameter}`);
    ensure(!aliased.has(place), () => `${place} is also in input_output_alias`);
  }
}

/** A check for each field of the header. */
export const HEADER_CHECKS: readonly (readonly [field: string, check: (module: Module) => void])[] = [
  ["entry_computation_layout", checkEntryLayout],
  ["input_output_alias", checkAliases],
  ["buffer_donor", checkDonors],
];
