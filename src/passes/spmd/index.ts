import type { AnyPassFactory } from "../../toolkit/index.js";
import { shardingPropagation } from "./sharding-propagation.js";
import { spmdPartitioning } from "./spmd-partitioning.js";

export const spmdPasses: readonly AnyPassFactory[] = [shardingPropagation, spmdPartitioning];
