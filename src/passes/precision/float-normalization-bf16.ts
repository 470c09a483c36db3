import { definePass, type Instruction } from "../../toolkit/index.js";
import { involves, mixesBf16AndF32, retypeWhere } from "./retype.js";
import { handlesElements, retypingOf } from "./retyping.js";

export const floatNormalizationBf16 = definePass({
  name: "float-normalization-bf16",
  summary: "Compute in f32 each op on bf16, reductions and sorts too, for a backend that can only store and move bf16.",
  // A result is rounded twice, and `rng` draws other numbers.
  exact: false,
  run: (module) => retypeWhere(module, retypingOf("bf16", "f32"), needsBf16Support),
});

const needsBf16Support = (instr: Instruction): boolean =>
  handlesElements(instr) && (instr.hasTrait("data-movement") ? mixesBf16AndF32(instr) : involves(instr, "bf16"));
