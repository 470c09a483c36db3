import type { AnyPassFactory } from "../../toolkit/index.js";
import { allGatherCse } from "./all-gather-cse.js";
import { allReduceFolder } from "./all-reduce-folder.js";
import { allReduceHierarchical } from "./all-reduce-hierarchical.js";
import { allReduceSimplifier } from "./all-reduce-simplifier.js";
import { allToAllDecomposer } from "./all-to-all-decomposer.js";
import { asyncCollectiveCreator } from "./async-collective-creator.js";
import { collectiveBroadcastTree } from "./collective-broadcast-tree.js";
import { collectiveTypeLegalizer } from "./collective-type-legalizer.js";
import { collectivesScheduleLinearizer } from "./collectives-schedule-linearizer.js";
import { allGatherCombiner, allReduceCombiner, reduceScatterCombiner } from "./combiners.js";
import { convertAsyncCollectivesToSync } from "./convert-async-collectives-to-sync.js";
import { allReduceReassociate, reduceScatterReassociate } from "./reassociation.js";
import { reduceScatterCreator } from "./reduce-scatter-creator.js";
import { whileLoopAllReduceCodeMotion } from "./while-loop-all-reduce-code-motion.js";

export const collectivePasses: readonly AnyPassFactory[] = [
  collectiveBroadcastTree,
  allReduceHierarchical,
  allReduceCombiner,
  allGatherCombiner,
  reduceScatterCombiner,
  allGatherCse,
  allReduceReassociate,
  reduceScatterReassociate,
  reduceScatterCreator,
  allReduceFolder,
  whileLoopAllReduceCodeMotion,
  allToAllDecomposer,
  collectivesScheduleLinearizer,
  allReduceSimplifier,
  asyncCollectiveCreator,
  convertAsyncCollectivesToSync,
  collectiveTypeLegalizer,
];
