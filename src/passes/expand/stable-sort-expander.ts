import {
  anyOp,
  arrayShape,
  at,
  defineExpander,
  range,
  sizesOf,
  withSizes,
  type Builder,
  type Instruction,
} from "../../toolkit/index.js";
import { flatComputation, withSettingsOf } from "./forms.js";
import { indexTypeFor } from "./windows.js";

export const stableSortExpander = defineExpander({
  name: "stable-sort-expander",
  summary: "Turn each stable sort into one that need not be, whose comparator breaks ties by position.",
  // The comparator is then asked twice.
  pattern: anyOp("sort").where(({ attrs }) => attrs.is_stable && !attrs.to_apply.hasSideEffect),
  emits: ["sort", "iota", "compare", "select"],
  dissolvesFusions: true,
  expand: ({ root }, b) => expandSort(b, root),
});

function expandSort(b: Builder, sort: Instruction<"sort">): Instruction | Instruction[] {
  const { operands, attrs } = sort;
  const [first, ...rest] = operands;
  const axis = at(attrs.dimensions, 0);
  const type = indexTypeFor(at(first.dims, axis));
  const known = operands.findIndex((x) => x.opcode === "iota" && x.type === type && x.attrs.iota_dimension === axis);
  const added = known < 0 ? [withSizes(b, b.iota(type, first.dims, axis), sizesOf(b, first))] : [];
  const place = known < 0 ? operands.length : known;

  const original = attrs.to_apply;
  const shapes = [...original.signature.parameters, ...added.flatMap(() => [arrayShape(type), arrayShape(type)])];
  const to_apply = flatComputation(b, original.name, shapes, (c, ...scalars) => {
    const pairs = scalars.slice(0, 2 * operands.length);
    const swapped = pairs.map((_, i) => at(pairs, i ^ 1));
    const precedes = c.call(pairs, original);
    const isTie = c.eq(precedes, c.call(swapped, original));
    return c.select(isTie, c.lt(at(scalars, 2 * place), at(scalars, 2 * place + 1)), precedes);
  });
  const sorted = b.emit("sort", [first, ...rest, ...added], { dimensions: [axis], to_apply });
  withSettingsOf(sort, sorted);
  return known < 0 ? range(operands.length).map((i) => b.getTupleElement(sorted, i)) : sorted;
}
