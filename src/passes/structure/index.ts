import type { AnyPassFactory } from "../../toolkit/index.js";
import { controlDepRemover } from "./control-dep-remover.js";
import { defuser } from "./defuser.js";
import { despecializer } from "./despecializer/index.js";
import { fusion } from "./fusion.js";
import { hloDescheduler } from "./hlo-descheduler.js";
import { shardingRemover } from "./sharding-remover.js";

export const structurePasses: readonly AnyPassFactory[] = [
  defuser,
  fusion,
  controlDepRemover,
  shardingRemover,
  hloDescheduler,
  despecializer,
];
