import {
  anyOp,
  applyRules,
  canUnwrap,
  copyComputation,
  definePass,
  editComputations,
  elementsRead,
  isArray,
  keepParameters,
  narrowResults,
  pick,
  range,
  rule,
  type Computation,
  type Instruction,
} from "../../toolkit/index.js";

const rules = [
  rule("sort-one-element", anyOp("sort"), ({ root }, b) => {
    const [first] = root.operands;
    if ((first.dims[root.attrs.dimensions[0] ?? 0] ?? 0) > 1 || root.hasSideEffect) return false;
    return isArray(root.shape) ? first : b.tuple(root.operands);
  }),
];

export const simplifySorts = definePass({
  name: "simplify-sorts",
  summary: "Drop the operands of a sort that nothing compares or reads, and sorts of one element.",
  rules,
  run: (module, settings) => editComputations(module, simplify, { memo: settings }),
});

function simplify(graph: Computation): void {
  const sorts = graph.callSites().filter((site) => site.opcode === "sort");
  for (const sort of sorts.reverse()) if (graph.has(sort)) dropPassengers(sort);
  if (sorts.length > 0) applyRules(graph, rules);
}

function dropPassengers(sort: Instruction<"sort">): void {
  const { to_apply: comparator } = sort.attrs;
  const count = sort.operands.length;
  const read = elementsRead([sort]);
  if (!read?.length || comparator.parameters.length !== 2 * count || !canUnwrap(sort)) return;
  const isCompared = (i: number): boolean =>
    pick(comparator.parameters, [2 * i, 2 * i + 1]).some((each) => each.isUsed || each.isRoot || each.hasControlEdges);
  const kept = range(count).filter((i) => read.includes(i) || isCompared(i));
  if (kept.length === count) return;

  // Other sorts may share the comparator.
  const to_apply = copyComputation(comparator);
  keepParameters(
    to_apply,
    kept.flatMap((i) => [2 * i, 2 * i + 1]),
  );
  narrowResults(sort, kept, { operands: pick(sort.operands, kept), attrs: { to_apply } });
  sort.parent.prune(sort.operands);
}
