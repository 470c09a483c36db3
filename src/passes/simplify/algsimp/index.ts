import { applyRules, definePass, option, type Rule } from "../../../toolkit/index.js";
import { tupleRules } from "../tuple-simplifier.js";
import { emptyRules } from "../zero-sized-hlo-elimination.js";
import { arithmetic } from "./arithmetic.js";
import { broadcasts } from "./broadcasts.js";
import { concatenations } from "./concatenations.js";
import { contractions } from "./contractions.js";
import { conversions } from "./conversions.js";
import { indexing } from "./indexing.js";
import { layoutRules } from "./layouts.js";
import { logic } from "./logic.js";
import { onRegular } from "./match.js";
import { order } from "./order.js";
import { powers } from "./powers.js";
import { reductions } from "./reductions.js";
import { reshapes } from "./reshapes.js";
import { sharedResults } from "./shared-results.js";
import { slices } from "./slices.js";
import { values } from "./values.js";
import { windowsFirst } from "./windows-first.js";

// Earlier rules win, so those that remove an instruction come before those that move one.
const topics = [
  values,
  arithmetic,
  powers,
  logic,
  order,
  conversions,
  reshapes,
  slices,
  concatenations,
  indexing,
  windowsFirst,
  reductions,
  sharedResults,
  contractions,
  broadcasts,
];
const exactRules = [
  ...tupleRules,
  ...emptyRules,
  ...topics.flatMap(({ exact, irregular = [] }) => [...onRegular(exact), ...irregular]),
];
const allRules = [...exactRules, ...onRegular(topics.flatMap((topic) => topic.inexact))];

const byStage = (rules: readonly Rule[]): Record<"scheduled" | "unscheduled", readonly Rule[]> => ({
  scheduled: rules,
  unscheduled: [...rules, ...onRegular(layoutRules)],
});
const exactly = byStage(exactRules);
const freely = byStage(allRules);

export const algsimp = definePass({
  name: "algsimp",
  summary: "Simplify by algebraic identities.",
  options: { exact: option.flag("apply only the rules that change no result") },
  exact: ({ exact }) => exact,
  rules: freely.unscheduled,
  run(module, settings) {
    const rules = settings.exact ? exactly : freely;
    applyRules(module, module.header.isScheduled ? rules.scheduled : rules.unscheduled, { memo: settings });
  },
});
