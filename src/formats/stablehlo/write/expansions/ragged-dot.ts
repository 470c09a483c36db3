// CHLO has a ragged dot, but only some backends compile it, so JAX too writes a plain dot with masks for the others.
import type { Builder } from "../../../../builder/builder.js";
import { ensure } from "../../../../ir/error.js";
import type { Instruction } from "../../../../ir/instruction.js";
import { at, omit, pick, range, sameList } from "../../../../ir/lists.js";
import { arrayShape, printShape } from "../../../../ir/shape.js";
import type { Expand } from "./expansion.js";

/** Over [groups, …dims]: whether the coordinate on `axis` falls in that group. */
function membership(b: Builder, groupSizes: Instruction, dims: readonly number[], axis: number): Instruction {
  const outer = groupSizes.dims.slice(0, -1);
  const groups = at(groupSizes.dims, outer.length);
  ensure(
    outer.length === 0 || sameList(outer, dims.slice(0, axis)),
    () =>
      `the group sizes, ${printShape(groupSizes.shape)}, need the leading dimensions [${dims.slice(0, axis).join()}]`,
  );
  const type =
    groupSizes.type === "s64" || groupSizes.type === "u64" || groupSizes.type === "u32" ? groupSizes.type : "s32";
  const sizes = b.clamp(0, b.convert(groupSizes, type), at(dims, axis));
  const window = [...outer.map(() => ({})), { size: groups, padLow: groups - 1 }];
  const ends = b.reduceWindow(sizes, 0, window, (c, x, y) => c.add(x, y));
  const all = [groups, ...dims];
  const spread = (x: Instruction): Instruction => b.broadcastInDim(x, all, [...range(1, outer.length + 1), 0]);
  const position = b.iota(type, all, axis + 1);
  return b.and(b.ge(position, spread(b.sub(ends, sizes))), b.lt(position, spread(ends)));
}

/** What lies outside a group is selected away, not multiplied by zero, so that its infinities make no NaN. */
export function raggedDot({ attrs, type, dims }: Instruction<"ragged-dot">): Expand {
  const { lhs_ragged_dims, rhs_group_dims, ...plain } = attrs;
  const { lhs_batch_dims: batch, lhs_contracting_dims: contracting } = attrs;
  const ragged = at(lhs_ragged_dims, 0);
  const shape = arrayShape(type, dims);
  return (b, lhs, rhs, groupSizes) => {
    if (batch.includes(ragged)) return b.emit("dot", [lhs, rhs], plain, shape);
    const groups = groupSizes.dims.at(-1) ?? 0;
    if (groups === 0) return b.splat(shape, 0);
    const free = omit(range(lhs.dims.length), [...batch, ...contracting]);
    const split = [...batch, ...(contracting.includes(ragged) ? contracting : free)];
    const members = membership(b, groupSizes, pick(lhs.dims, split), split.indexOf(ragged));
    const masked = (x: Instruction, places: readonly number[]): Instruction =>
      b.select(b.broadcastInDim(members, x.dims, places), x, 0);

    if (contracting.includes(ragged)) {
      const shifted = (dimensions: readonly number[]): number[] => dimensions.map((d) => d + 1);
      const perGroup = (x: Instruction, bound: readonly number[]): Instruction =>
        masked(b.broadcast(x, [groups]), [0, ...shifted(bound)]);
      const right = perGroup(rhs, [...attrs.rhs_batch_dims, ...attrs.rhs_contracting_dims]);
      const numbers = {
        lhs_batch_dims: [0, ...shifted(batch)],
        rhs_batch_dims: [0, ...shifted(attrs.rhs_batch_dims)],
        lhs_contracting_dims: shifted(contracting),
        rhs_contracting_dims: shifted(attrs.rhs_contracting_dims),
      };
      return b.emit("dot", [perGroup(lhs, split), right], { ...plain, ...numbers }, shape);
    }

    const columns = omit(range(rhs.dims.length), [...attrs.rhs_batch_dims, ...attrs.rhs_contracting_dims]);
    const groupAxis = split.length + columns.indexOf(at(rhs_group_dims, 0));
    const products = b.emit("dot", [lhs, rhs], plain, arrayShape(type, dims.toSpliced(groupAxis, 0, groups)));
    return b.reduce(masked(products, [groupAxis, ...range(split.length)]), 0, [groupAxis], (c, x, y) => c.add(x, y));
  };
}
