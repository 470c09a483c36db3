import {
  anyOp,
  at,
  builderOf,
  definePass,
  editMatches,
  elementsOf,
  ensure,
  operandsOf,
  sameShape,
  splice,
  subshape,
  type Builder,
  type Computation,
  type Inline,
  type Instruction,
} from "../../../toolkit/index.js";
import { synchronousCollective } from "../../collectives/convert-async-collectives-to-sync.js";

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

/** In a group of transfers, the group's done stands for theirs. */
function awaitTransfers(group: Computation): void {
  const { root } = group;
  if (root.opcode !== "tuple" || !root.operands.some(isTransfer)) return;
  const b = builderOf(group);
  const finished = root.operands.map((transfer) => {
    if (!isTransfer(transfer)) return transfer;
    const { channel_id, is_host_transfer } = transfer.attrs;
    const done = b.emit(`${transfer.opcode}-done`, [transfer], { channel_id, is_host_transfer });
    const context = b.zeros(subshape(transfer.shape, [1]));
    if (transfer.opcode === "send") return b.tuple([transfer.operands[0], context, done]);
    return b.tuple([b.getTupleElement(done, 0), context, b.getTupleElement(done, 1)]);
  });
  group.setRoot(b.tuple(finished));
  group.remove(root);
}

const isTransfer = (instr: Instruction): instr is Instruction<"send" | "recv"> =>
  instr.opcode === "send" || instr.opcode === "recv";

function resultOf(start: Instruction, b: Builder, inline: Inline): Instruction {
  if (start.opcode !== "async-start") {
    const shape = subshape(start.shape, start.async?.family.resultAt ?? []);
    return synchronousCollective(b, start, shape) ?? at(operandsOf(start), 0);
  }
  ensure(
    start.operands.length === start.attrs.calls.parameters.length,
    () => "no synchronous op takes its operands after it has started",
  );
  awaitTransfers(start.attrs.calls);
  return inline(start.attrs.calls, start.operands);
}

function started(start: Instruction, b: Builder, inline: Inline): Instruction {
  const result = resultOf(start, b, inline);
  const { resultAt = [], operandsAt = [] } = start.async?.family ?? {};
  if (resultAt.length === 0) return result;
  const operands = operandsOf(start);
  return b.tuple(
    elementsOf(start.shape).map((shape, i) => {
      if (i === resultAt[0]) return result;
      if (i !== operandsAt[0]) return b.zeros(shape);
      return operands[0] && sameShape(shape, operands[0].shape) ? operands[0] : b.tuple(operands);
    }),
  );
}

function awaited(link: Instruction, b: Builder): Instruction {
  const path = link.async?.role === "done" ? (link.async.family.resultAt ?? []) : [];
  return path.reduce(b.getTupleElement, at(operandsOf(link), 0));
}
