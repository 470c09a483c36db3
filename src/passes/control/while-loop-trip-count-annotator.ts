import { provenTripCount } from "../../analysis/trip-count.js";
import { definePass } from "../../rewrite/pass.js";
import { backendSettings } from "./loop.js";

export const whileLoopTripCountAnnotator = definePass({
  name: "while-loop-trip-count-annotator",
  summary: "Write known_trip_count into the backend_config of each loop whose counter fixes it.",
  run(module) {
    for (const site of module.computations.flatMap((graph) => graph.callSites())) {
      if (site.opcode !== "while") continue;
      const trips = provenTripCount(site);
      const settings = backendSettings(site);
      if (trips === undefined || !settings) continue;
      const known_trip_count = { n: String(trips) };
      if (JSON.stringify(settings.known_trip_count) === JSON.stringify(known_trip_count)) continue;
      site.parent.annotate(site, { backend_config: JSON.stringify({ ...settings, known_trip_count }) });
    }
  },
});
