import { definePass } from "../../toolkit/index.js";
import { mixesBf16AndF32, retypeWhere } from "./retype.js";
import { handlesElements, retypingOf } from "./retyping.js";

export const bf16MixedPrecisionRemoval = definePass({
  name: "bf16-mixed-precision-removal",
  summary: "Compute wholly in f32 each op that mixes bf16 and f32, with explicit converts.",
  // A bf16 result is rounded twice.
  exact: false,
  run: (module) =>
    retypeWhere(module, retypingOf("bf16", "f32"), (instr) => handlesElements(instr) && mixesBf16AndF32(instr)),
});
