import type { WindowDimension } from "../../../../ir/attributes.js";
import { ensure, plural } from "../../../../ir/error.js";
import { at } from "../../../../ir/lists.js";

/** Each list is empty, or has an item for each dimension. */
export interface WindowLists {
  readonly strides: readonly number[];
  readonly padding: readonly (readonly number[])[];
  readonly baseDilations?: readonly number[];
  readonly windowDilations?: readonly number[];
  readonly reversals?: readonly number[];
}

export function windowOf(sizes: readonly number[], lists: WindowLists): WindowDimension[] {
  for (const { length } of Object.values(lists)) {
    ensure(
      length === 0 || length === sizes.length,
      () => `the window has ${plural(sizes.length, "dimension")}, but one of its lists has ${plural(length, "item")}`,
    );
  }
  return sizes.map((size, d) => ({
    size,
    stride: lists.strides[d] ?? 1,
    padLow: at(lists.padding[d] ?? [0, 0], 0),
    padHigh: at(lists.padding[d] ?? [0, 0], 1),
    baseDilation: lists.baseDilations?.[d] ?? 1,
    windowDilation: lists.windowDilations?.[d] ?? 1,
    reversed: lists.reversals?.[d] === 1,
  }));
}
