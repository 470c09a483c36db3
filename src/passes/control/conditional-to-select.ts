import { option } from "../../rewrite/options.js";
import { definePass } from "../../rewrite/pass.js";
import { embeddedComputations, rewriteCallSites } from "./call-sites.js";
import { canSelect, replaceBySelects } from "./selects.js";
import { speculationTest } from "./speculation.js";

export const conditionalToSelect = definePass({
  name: "conditional-to-select",
  summary: "In reducers, comparators, maps and fusions, run every branch of a conditional and select the result.",
  options: {
    everywhere: option.flag("also convert the conditionals of the main program"),
  },
  run(module, { everywhere }) {
    const embedded = embeddedComputations(module);
    const canSpeculate = speculationTest(module);
    rewriteCallSites(module, "conditional", (site) => {
      if ((everywhere || embedded.has(site.parent)) && canSpeculate(site) && canSelect(site))
        return replaceBySelects(site);
    });
  },
});
