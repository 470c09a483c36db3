import {
  anyOp,
  at,
  definePass,
  editMatches,
  elementsOf,
  operandsOf,
  splice,
  subshape,
  type Builder,
  type Inline,
  type Instruction,
} from "../../../toolkit/index.js";

/** A transfer is two instructions on every backend. */
const hasSynchronousForm = ({ async }: Instruction): boolean =>
  async !== undefined && async.family.link !== "direct-or-tuple";

/** A start becomes the tuple that it gives, with the result already in it, so that it may still pass through a loop. */
export const asyncRemover = definePass({
  name: "async-remover",
  summary: "Do the work of each async op where it starts.",
  run(module) {
    for (const graph of module.computations) graph.executionThread = "main";
    const edit = ({ root }: { readonly root: Instruction }): Instruction[] =>
      splice(root, (b, inline) => (root.async?.role === "start" ? started(root, b, inline) : awaited(root, b)));
    editMatches(module, anyOp().where(hasSynchronousForm), edit, { from: "callers", reach: "all", growth: Infinity });
  },
});

function resultOf(start: Instruction, { emit }: Builder, inline: Inline): Instruction {
  const shape = subshape(start.shape, start.async?.family.resultAt ?? []);
  switch (start.opcode) {
    case "all-reduce-start":
      return emit("all-reduce", start.operands, start.attrs, shape);
    case "all-gather-start":
      return emit("all-gather", start.operands, start.attrs, shape);
    case "collective-permute-start":
      return emit("collective-permute", start.operands, start.attrs, shape);
    case "async-start":
      return inline(start.attrs.calls, start.operands);
    default:
      return at(operandsOf(start), 0);
  }
}

function started(start: Instruction, b: Builder, inline: Inline): Instruction {
  const result = resultOf(start, b, inline);
  const { resultAt = [], operandsAt = [] } = start.async?.family ?? {};
  if (resultAt.length === 0) return result;
  const operands = operandsOf(start);
  const isListed = start.opcode === "async-start" || (operands.length > 1 && start.opcode === "all-gather-start");
  return b.tuple(
    elementsOf(start.shape).map((shape, i) => {
      if (i === resultAt[0]) return result;
      if (i !== operandsAt[0]) return b.zeros(shape);
      return isListed ? b.tuple(operands) : at(operands, 0);
    }),
  );
}

function awaited(link: Instruction, b: Builder): Instruction {
  const path = link.async?.role === "done" ? (link.async.family.resultAt ?? []) : [];
  return path.reduce(b.getTupleElement, at(operandsOf(link), 0));
}
