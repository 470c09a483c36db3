// The forms of collectives that StableHLO lacks, made of those that it has.
import type { Builder } from "../../../../builder/builder.js";
import { idGroups, type DeviceGrid, type Groups } from "../../../../ir/groups.js";
import type { Instruction } from "../../../../ir/instruction.js";
import { at, groupBy, range } from "../../../../ir/lists.js";
import { elementsOf } from "../../../../ir/shape.js";
import { elements, redo, type Expand } from "./expansion.js";

/** One collective for each operand. XLA fails to compile those of StableHLO that take several, and combines these again. */
export const oneByOne =
  (instr: Instruction): Expand =>
  (b, ...operands) =>
    b.tuple(operands.map((operand, i) => redo(b, instr, [operand], at(elementsOf(instr.shape), i))));

/** An all-to-all with an operand for each device, as one over those operands stacked. */
export const stackedAllToAll =
  ({ attrs }: Instruction<"all-to-all">): Expand =>
  (b, ...operands) => {
    const stacked = b.concatenate(operands.map((x) => b.reshape(x, [1, ...x.dims])));
    const dealt = b.emit("all-to-all", [stacked], { ...attrs, dimensions: [0] });
    return b.tuple(operands.map(({ dims }, i) => b.reshape(b.sliceInDim(dealt, i, i + 1), dims)));
  };

/** A broadcast for each size of group, and for each member that may be the root. */
export function plainBroadcasts({ attrs, shape }: Instruction<"collective-broadcast">, grid: DeviceGrid): Expand {
  const bySize = [...groupBy(idGroups(attrs, grid), ({ length }) => length)];
  return (b, ...operands) => {
    const send = (x: Instruction, groups: Groups): Instruction =>
      b.emit("collective-broadcast", [x], { ...attrs, replica_groups: { groups }, has_dynamic_root: false });
    const roots = attrs.has_dynamic_root ? operands.pop() : undefined;
    const fromRoot = (x: Instruction, i: number, size: number, groups: Groups): Instruction => {
      if (!roots) return send(x, groups);
      const root = b.reshape(b.sliceInDim(roots, i, i + 1), []);
      const ledBy = (k: number): Groups => groups.map((ids) => [at(ids, k), ...ids.toSpliced(k, 1)]);
      return range(1, size).reduce((rest, k) => b.select(b.eq(root, k), send(x, ledBy(k)), rest), send(x, groups));
    };
    const results = operands.map((x, i) =>
      bySize
        .map(([size, groups]) => ({ groups, value: fromRoot(x, i, size, groups) }))
        // A device outside the groups gets zeros, so sending `true` tells who is inside.
        .reduce((rest, { groups, value }) => ({
          groups,
          value: b.select(send(b.scalar("pred", true), groups), value, rest.value),
        })),
    );
    return b.convertLike(
      results.map(({ value }) => value),
      shape,
    );
  };
}

/** The start indices of an in-place permute: for each array of `data`, a corner for each of a device's pairs. */
function cornersIn(b: Builder, indices: Instruction, data: Instruction): Instruction[][][] {
  const perArray = data.shape.type === "tuple" ? elements(b, indices) : [indices];
  return perArray.map((corners) => {
    const isList = elementsOf(corners.shape)[0]?.type === "tuple";
    return (isList ? elements(b, corners) : [corners]).map((corner) => elements(b, corner));
  });
}

/** The pairs, by which of their source's and of their target's they are. In each round a device is in one at most. */
function roundsOf(pairs: Groups): { source: number; target: number; pairs: Groups }[] {
  const counts = [new Map<number, number>(), new Map<number, number>()];
  const slotOf = (pair: readonly number[], side: number): number => {
    const slot = at(counts, side).get(at(pair, side)) ?? 0;
    at(counts, side).set(at(pair, side), slot + 1);
    return slot;
  };
  const slotted = pairs.map((pair) => ({ pair, source: slotOf(pair, 0), target: slotOf(pair, 1) }));
  return [...groupBy(slotted, ({ source, target }) => `${source},${target}`).values()]
    .map((round) => ({ ...at(round, 0), pairs: round.map(({ pair }) => pair) }))
    .sort((x, y) => x.target - y.target);
}

/** Slices are sent by plain permutes, and each device that got one writes it into its output. */
export function permuteInPlace({ attrs, shape }: Instruction<"collective-permute">, sliceSizes: Groups): Expand {
  const rounds = roundsOf(attrs.source_target_pairs);
  return (b, inputs, outputs, inputStarts, outputStarts) => {
    const sources = cornersIn(b, inputStarts, inputs);
    const targets = cornersIn(b, outputStarts, outputs);
    const results = elements(b, outputs);
    for (const { source, target, pairs } of rounds) {
      const send = (x: Instruction): Instruction =>
        b.emit("collective-permute", [x], { ...attrs, source_target_pairs: pairs, slice_sizes: undefined });
      const hasArrived = send(b.scalar("pred", true));
      let earlierSlots = 0;
      elements(b, inputs).forEach((input, i) => {
        const sizes = at(sliceSizes, (earlierSlots + source) % sliceSizes.length);
        const slice = send(b.dynamicSlice(input, at(at(sources, i), source), sizes));
        const output = at(results, i);
        results[i] = b.select(hasArrived, b.dynamicUpdateSlice(output, slice, at(at(targets, i), target)), output);
        earlierSlots += at(sources, i).length;
      });
    }
    return b.convertLike(results, shape);
  };
}
