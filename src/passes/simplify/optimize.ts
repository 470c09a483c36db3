import { definePass, option, plural, repeating } from "../../toolkit/index.js";
import { callInliner } from "../control/call-inliner.js";
import { computationDeduplicator } from "../control/computation-deduplicator.js";
import { mapInline } from "../control/map-inline.js";
import { simplifyConditional } from "../control/simplify-conditional.js";
import { simplifyWhileLoops } from "../control/simplify-while-loops.js";
import { whileLoopConstantSinking } from "../control/while-loop-constant-sinking.js";
import { algsimp } from "./algsimp/index.js";
import { constantFolding } from "./constant-folding.js";
import { cse } from "./cse.js";
import { dce } from "./dce.js";
import { reshapeMover } from "./reshape-mover.js";
import { simplifySorts } from "./simplify-sorts.js";
import { transposeFolding } from "./transpose-folding.js";

/** How often the cheap passes may repeat before the passes over calls and loops get a turn. */
const LOCAL_ROUNDS = 10;

export const optimize = definePass({
  name: "optimize",
  summary: "Run the simplifiers until nothing changes.",
  options: {
    exact: option.flag("change no result at all"),
    rounds: option.count("the most times to go through the simplifiers", 50),
  },
  exact: ({ exact }) => exact,
  composite: true,
  run(_, { exact, rounds }, context) {
    // algsimp has the rules of tuple-simplifier and zero_sized_hlo_elimination among its own.
    const merge = cse();
    const local = repeating([merge, algsimp({ exact }), constantFolding(), reshapeMover()], LOCAL_ROUNDS);
    const removeDead = dce();
    const deduplicate = computationDeduplicator();
    const round = [
      callInliner(),
      mapInline(),
      deduplicate,
      local,
      transposeFolding(),
      simplifySorts(),
      removeDead,
      whileLoopConstantSinking(),
      simplifyWhileLoops(),
      simplifyConditional(),
    ];
    const giveUp = (): void =>
      context.warn(
        `optimize used up its ${plural(rounds, "round")} while the module still changed; optimize{rounds=N} allows more`,
      );
    // A dump has thousands of copies of a few reducers, which every later pass would otherwise visit.
    // Equal calls are merged before they are inlined.
    context.run([removeDead, deduplicate, merge, repeating(round, rounds, giveUp)]);
  },
});
