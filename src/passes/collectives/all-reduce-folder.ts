import { definePass, editMatches, groupMode, op, sorted, type Groups } from "../../toolkit/index.js";
import { discard, plainCombinerOf } from "./kinds.js";

export const allReduceFolder = definePass({
  name: "all-reduce-folder",
  summary: "Turn an all-reduce of an all-reduce, as along two axes of a mesh, into one over the joined groups.",
  exact: false,
  run(module) {
    editMatches(module, op("all-reduce", op("all-reduce", "x").as("inner")), ({ root, inner, x }) => {
      const combiner = plainCombinerOf(root);
      const mode = groupMode(root.attrs);
      if (!combiner || combiner !== plainCombinerOf(inner) || !inner.hasOneUse) return;
      // There each id stands for all partitions, which the second reduction would count again.
      if (mode === "cross-replica-and-partition" || mode !== groupMode(inner.attrs)) return;
      const groups = joinGroups(inner.attrs.replica_groups.groups, root.attrs.replica_groups.groups);
      if (!groups) return;
      root.parent.rebuild(root, { operands: [x], attrs: { replica_groups: { groups } } });
      discard(inner);
    });
  },
});

/** Whose values reach each id in two steps, if none comes twice and those sets are themselves groups. */
function joinGroups(first: Groups, second: Groups): Groups | undefined {
  if (first.length === 0 || second.length === 0) return undefined;
  const placeOf = new Map(first.flatMap((group, place) => group.map((id) => [id, place])));
  const joined = new Map<string, number[]>();
  for (const group of second) {
    const places = sorted(group.map((id) => placeOf.get(id) ?? -1));
    if (places.includes(-1) || new Set(places).size < places.length) return undefined;
    if (!joined.has(places.join())) joined.set(places.join(), sorted(places.flatMap((place) => first[place] ?? [])));
  }
  const groups = [...joined.values()];
  return groups.flat().length === placeOf.size ? groups : undefined;
}
