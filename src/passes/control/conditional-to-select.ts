import { anyOp, definePass, editMatches, embeddedComputations, option, speculationTest } from "../../toolkit/index.js";
import { canSelect, replaceBySelects } from "./selects.js";

export const conditionalToSelect = definePass({
  name: "conditional-to-select",
  summary: "In reducers, comparators, maps and fusions, run every branch of a conditional and select the result.",
  options: {
    everywhere: option.flag("also convert the conditionals of the main program"),
  },
  lowers: { removes: anyOp("conditional"), emits: ["select", "compare", "broadcast"], settings: { everywhere: true } },
  run(module, { everywhere }) {
    const embedded = embeddedComputations(module);
    const canSpeculate = speculationTest(module);
    const selectable = anyOp("conditional").where(
      (site) => (everywhere || embedded.has(site.parent)) && canSpeculate(site) && canSelect(site),
    );
    editMatches(module, selectable, ({ root }) => replaceBySelects(root), { from: "callers" });
  },
});
