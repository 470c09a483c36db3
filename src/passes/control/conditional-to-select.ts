import { option } from "../../rewrite/options.js";
import { definePass } from "../../rewrite/pass.js";
import { embeddedComputations, expandedSizes, rewriteCallSites } from "./call-sites.js";
import { canSelect, replaceBySelects } from "./selects.js";
import { speculationTest } from "./speculation.js";

export const conditionalToSelect = definePass({
  name: "conditional-to-select",
  summary: "In reducers, comparators, maps and fusions, run every branch of a conditional and select the result.",
  options: {
    everywhere: option.flag("also convert the conditionals of the main program"),
    size: option.count("the most instructions that a branch may have, with the branches nested in it", 1_000_000),
  },
  run(module, { everywhere, size }) {
    const embedded = embeddedComputations(module);
    const canSpeculate = speculationTest(module);
    const sizeOf = expandedSizes(module, (site) => site.opcode === "conditional");
    rewriteCallSites(module, (site) => {
      if (site.opcode !== "conditional" || !(everywhere || embedded.has(site.parent))) return;
      const isSmall = site.callees.every((branch) => sizeOf(branch) <= size);
      if (isSmall && canSpeculate(site) && canSelect(site)) return replaceBySelects(site);
    });
  },
});
