import type { AnyPassFactory } from "../../toolkit/index.js";
import { algsimp } from "./algsimp/index.js";
import { batchDotSimplification, dotDimensionMerger } from "./batch-dimensions.js";
import { constantFolding } from "./constant-folding.js";
import { cse } from "./cse.js";
import { dce } from "./dce.js";
import { dotMerger } from "./dot-merger.js";
import { optimize } from "./optimize.js";
import { reshapeMover } from "./reshape-mover.js";
import { simplifySorts } from "./simplify-sorts.js";
import { sliceSinker } from "./slice-sinker.js";
import { transposeFolding } from "./transpose-folding.js";
import { tupleSimplifier } from "./tuple-simplifier.js";
import { zeroSizedHloElimination } from "./zero-sized-hlo-elimination.js";

export const simplifyPasses: readonly AnyPassFactory[] = [
  optimize,
  algsimp,
  constantFolding,
  cse,
  dce,
  tupleSimplifier,
  reshapeMover,
  transposeFolding,
  dotMerger,
  dotDimensionMerger,
  batchDotSimplification,
  sliceSinker,
  simplifySorts,
  zeroSizedHloElimination,
];
