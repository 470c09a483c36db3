import type { AnyPassFactory } from "../../toolkit/index.js";
import { hloMemoryScheduler } from "./hlo-memory-scheduler.js";
import { rematerialization } from "./rematerialization.js";

export const memoryPasses: readonly AnyPassFactory[] = [hloMemoryScheduler, rematerialization];
