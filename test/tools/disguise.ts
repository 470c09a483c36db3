import { parseModule, printModule } from "../../src/index.js";
import { dependencyOrder } from "../../src/ir/traversal.js";

/** The same module with other names and its lines in another order. Old names go to other instructions. */
export function disguise(text, seed = 1) {
  let state = seed;
  const random = () => (state = (Math.imul(state, 1103515245) + 12345) >>> 0);
  const shuffled = (items) =>
    items
      .map((item) => ({ item, key: random() }))
      .sort((a, b) => a.key - b.key)
      .map(({ item }) => item);
  const module = parseModule(text);
  for (const items of [module.computations, module.computations.flatMap((graph) => graph.instructions())]) {
    const names = shuffled(items.map(({ name }) => name));
    items.forEach((item, i) => (item.name = names[i]));
  }
  for (const graph of module.computations) graph.reorder(dependencyOrder(shuffled(graph.instructions())));
  // Only a scheduled module prints in the order of definition.
  const { isScheduled } = module.header;
  module.setHeader({ isScheduled: true });
  const printed = printModule(module);
  return isScheduled ? printed : printed.replace(", is_scheduled=true", "");
}
