// Checks what a pass has changed, and not the module: what only restructures is proved, and each other change is run alone.
import { HloError, resultOrFault } from "../../../ir/error.js";
import { at } from "../../../ir/lists.js";
import { allInstructions, type Module } from "../../../ir/module.js";
import type { Pass } from "../../../rewrite/pass.js";
import type { TrialOptions } from "../trials.js";
import { describe, RegionJudge, type Finding } from "./judge.js";
import { Loops } from "./loops.js";
import { Matcher } from "./matcher.js";
import { Numbering } from "./numbering.js";
import { Order } from "./order.js";
import { Scope } from "./scope.js";
import { Terms, type Term } from "./terms.js";

export type { Finding };

/** The old version's terms, and what is known of the changes to it. */
class Baseline {
  readonly scope = new Scope();
  readonly numbering: Numbering;
  readonly results: readonly Term[];
  readonly judge: RegionJudge;

  constructor(before: Module, pass: Pass, options: TrialOptions) {
    const tables = { terms: new Terms(), loops: new Loops(), customCalls: options.customCalls ?? {} };
    const hasOrder =
      pass.keepsOrder && before.entry.hasSideEffect && allInstructions(before).some((instr) => instr.hasControlEdges);
    this.numbering = new Numbering(before, tables, hasOrder ? new Order() : undefined);
    this.results = this.numbering.numberEntry(this.scope).leaves;
    this.judge = new RegionJudge(before, tables.terms.count, tables.loops, pass.isExact, options);
  }

  findingsIn(after: Module): Finding[] {
    const old = this.numbering;
    after.settleNames();
    const matcher = new Matcher(old.tables.terms, this.judge);
    const now = new Numbering(after, old.tables, old.order && new Order(), matcher);
    const results = now.numberEntry(new Scope(), this.scope).leaves;
    const kept = results.map((term, i) => matcher.require(at(this.results, i), term));
    const changes = matcher.changesBehind([...kept, ...now.effects]);
    return [
      ...changes.map(({ finding }) => finding),
      ...effectsOnlyIn(old, now, "is gone"),
      ...effectsOnlyIn(now, old, "is new"),
      ...lostOrder(old, now),
    ];
  }
}

/**
 * Gives a function that checks any later version of `before`. That has a finding for each change that had to be
 * compared; with none, the two are proved to be the same.
 */
export function changeChecker(before: Module, pass: Pass, options: TrialOptions): (after: Module) => Finding[] {
  let baseline: Baseline | undefined;
  return (after) => {
    const findings = resultOrFault(() => (baseline ??= new Baseline(before, pass, options)).findingsIn(after));
    if (findings instanceof HloError) return [{ status: "unchecked", message: findings.message }];
    return pass.keepsTrips ? findings : findings.map(leftToWholeRun);
  };
}

/** Loops are matched trip by trip, so a difference says nothing against a pass that means to change their trips. */
function leftToWholeRun(finding: Finding): Finding {
  if (finding.status !== "failed" || finding.isCertain) return finding;
  return {
    ...finding,
    status: "unchecked",
    message: "it changes the trips of a loop, which only a whole run can check",
  };
}

function effectsOnlyIn(one: Numbering, other: Numbering, verdict: string): Finding[] {
  const others = new Set(other.effects);
  const message = (effect: Term): string => `the side effect of ${describe(effect)} ${verdict}, or is not what it was`;
  return one.effects
    .filter((effect) => !others.has(effect))
    .map((effect) => ({ status: "unchecked", message: message(effect) }));
}

function lostOrder(old: Numbering, now: Numbering): Finding[] {
  const lost = now.order && old.order?.lostIn(now.order);
  if (!lost) return [];
  return [
    {
      status: "failed",
      isCertain: true,
      message: `lost the control dependency that puts ${lost.map(describe).join(" before ")}`,
    },
  ];
}
