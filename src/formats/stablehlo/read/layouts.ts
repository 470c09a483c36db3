// The layouts that custom calls and the entry state in lists of attributes.
import { plural } from "../../../ir/error.js";
import { layoutDetails } from "../../../ir/layout.js";
import { at, isPermutation } from "../../../ir/lists.js";
import { arrayShape, isArray, minorToMajor, tupleShape, type ArrayShape, type Shape } from "../../../ir/shape.js";
import type { Attribute } from "./attributes.js";

type Change = (array: ArrayShape, item: Attribute) => ArrayShape;

/** The list has an item for each shape, and that of a tuple is a list again. */
function changeEach(shapes: readonly Shape[], list: Attribute, change: Change): Shape[] {
  const items = list.startsWith("[") ? list.list() : [list];
  if (items.length !== shapes.length) list.fail(`expected ${plural(shapes.length, "layout")}`);
  return shapes.map((shape, i) => {
    const item = at(items, i);
    if (isArray(shape)) return change(shape, item);
    return shape.type === "tuple" && item.startsWith("[")
      ? tupleShape(changeEach(shape.elements, item, change))
      : shape;
  });
}

export const inLayouts = (shapes: readonly Shape[], layouts: Attribute): Shape[] =>
  changeEach(shapes, layouts, ({ type, dims, dynamic }, item) => {
    const order = item.integers();
    if (!isPermutation(order, dims.length)) item.fail("a layout must list each dimension once");
    return arrayShape(type, dims, { minorToMajor: order }, dynamic);
  });

export const inTiles = (shapes: readonly Shape[], lists: Attribute): Shape[] =>
  changeEach(shapes, lists, (array, item) => {
    const tiles = item.list().map((tile) => tile.integers());
    if (tiles.some((tile) => tile.length === 0 || tile.some((size) => size < 0))) item.fail("expected a tile's sizes");
    const details = layoutDetails({ ...array.layout?.details, tiles });
    return arrayShape(array.type, array.dims, { minorToMajor: minorToMajor(array), details }, array.dynamic);
  });
