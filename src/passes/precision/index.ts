import type { AnyPassFactory } from "../../toolkit/index.js";
import { bf16MixedPrecisionRemoval } from "./bf16-mixed-precision-removal.js";
import { bfloat16Propagation } from "./bfloat16-propagation.js";
import { changeOpDataType } from "./change-op-data-type.js";
import { bfloat16Fold } from "./bfloat16-fold.js";
import { convertMover } from "./convert-mover.js";
import { convertOperandFolding } from "./convert-operand-folding.js";
import { elementTypeConverter } from "./element-type-converter.js";
import { floatNormalizationBf16 } from "./float-normalization-bf16.js";
import { operandUpcaster } from "./operand-upcaster.js";
import { resultCaster } from "./result-caster.js";
import { simplifyFpConversions } from "./simplify-fp-conversions.js";

export const precisionPasses: readonly AnyPassFactory[] = [
  elementTypeConverter,
  changeOpDataType,
  floatNormalizationBf16,
  bfloat16Propagation,
  simplifyFpConversions,
  bf16MixedPrecisionRemoval,
  operandUpcaster,
  convertOperandFolding,
  resultCaster,
  convertMover,
  bfloat16Fold,
];
