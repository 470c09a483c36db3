import {
  builderOf,
  definePass,
  editComputations,
  embeddedComputations,
  isArray,
  isDynamic,
  type Instruction,
} from "../../toolkit/index.js";

export const rootInstructionSinker = definePass({
  name: "root-instruction-sinker",
  summary:
    "In a scheduled module, end each computation with its root, by a new one that passes on the old one's value.",
  run(module) {
    if (!module.header.isScheduled) return;
    const embedded = embeddedComputations(module);
    editComputations(module, (graph) => {
      const { root } = graph;
      if (embedded.has(graph) || graph.schedule().at(-1) === root) return;
      const last = passedOn(root);
      graph.annotate(last, { sharding: root.sharding, metadata: root.metadata });
      graph.setRoot(last);
    });
  },
});

/** The same value, and where possible the same memory. */
function passedOn(value: Instruction): Instruction {
  const b = builderOf(value.parent);
  const { shape } = value;
  if (shape.type === "tuple") return b.tuple(shape.elements.map((_, i) => b.getTupleElement(value, i)));
  if (shape.type === "token") return b.emit("after-all", [value]);
  return isArray(shape) && !isDynamic(shape) ? b.emit("bitcast", [value], {}, shape) : b.emit("copy", [value]);
}
