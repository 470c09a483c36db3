import { definePass } from "../../toolkit/index.js";
import { retypeKeeping } from "./retype-keeping.js";
import { retypingOf, standsApart } from "./retyping.js";

export const bfloat16Propagation = definePass({
  name: "bfloat16-propagation",
  summary: "Move and store in bf16 the f32 values that are only read as bf16, through tuples, calls and loop state.",
  run: (module) => retypeKeeping(module, retypingOf("f32", "bf16"), (instr) => (standsApart(instr) ? "fixed" : "free")),
});
