import type { AnyPassFactory } from "../../rewrite/pass.js";
import { callInliner } from "./call-inliner.js";
import { computationDeduplicator } from "./computation-deduplicator.js";
import { flattenCallGraph } from "./flatten-call-graph.js";

export const controlPasses: readonly AnyPassFactory[] = [callInliner, computationDeduplicator, flattenCallGraph];
