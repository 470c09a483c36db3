import type { AnyPassFactory } from "../../toolkit/index.js";
import { allReduceCombiner } from "./all-reduce-combiner.js";
import { allReduceHierarchical } from "./all-reduce-hierarchical.js";
import { allReduceSimplifier } from "./all-reduce-simplifier.js";
import { asyncCollectiveCreator } from "./async-collective-creator.js";
import { collectiveBroadcastTree } from "./collective-broadcast-tree.js";
import { collectiveTypeLegalizer } from "./collective-type-legalizer.js";
import { convertAsyncCollectivesToSync } from "./convert-async-collectives-to-sync.js";

export const collectivePasses: readonly AnyPassFactory[] = [
  collectiveBroadcastTree,
  allReduceHierarchical,
  allReduceCombiner,
  allReduceSimplifier,
  asyncCollectiveCreator,
  convertAsyncCollectivesToSync,
  collectiveTypeLegalizer,
];
