import { definePass } from "../../rewrite/pass.js";

export const hloDescheduler = definePass({
  name: "hlo-descheduler",
  summary: "Drop the module's schedule.",
  run: (module) => module.setHeader({ isScheduled: false }),
});
