import {
  annotatedTripCount,
  anyOp,
  BackendConfig,
  definePass,
  editMatches,
  provenTripCount,
} from "../../toolkit/index.js";
import type { While } from "./loop.js";

export const whileLoopTripCountAnnotator = definePass({
  name: "while-loop-trip-count-annotator",
  summary: "Write known_trip_count into the backend_config of each loop whose counter fixes it.",
  run(module) {
    editMatches(module, anyOp("while"), ({ root }) => annotate(root), { reach: "all", force: true });
  },
});

function annotate(loop: While): void {
  const trips = provenTripCount(loop);
  const config = loop.backendConfig ?? BackendConfig.of({});
  if (trips === undefined || !config.json || annotatedTripCount(loop) === trips) return;
  loop.parent.annotate(loop, { backend_config: config.with({ known_trip_count: { n: String(trips) } }) });
}
