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
import { Terms, termsBehind, type Term } from "./terms.js";

export type { Finding };

/** A finding for each change that had to be compared. With none, the two versions are proved to be the same. */
export function checkChanges(before: Module, after: Module, pass: Pass, options: TrialOptions): Finding[] {
  const findings = resultOrFault(() => findingsOf(before, after, pass, options));
  return findings instanceof HloError ? [{ status: "unchecked", message: findings.message }] : findings;
}

function findingsOf(before: Module, after: Module, pass: Pass, options: TrialOptions): Finding[] {
  after.settleNames();
  const tables = { terms: new Terms(), loops: new Loops(), customCalls: options.customCalls ?? {} };
  const hasOrder = pass.keepsOrder && before.entry.hasSideEffect && allInstructions(before).some((instr) => instr.hasControlEdges);
  const old = new Numbering(before, tables, hasOrder ? new Order() : undefined);
  const scope = new Scope();
  const results = old.numberEntry(scope).leaves;

  const matcher = new Matcher(tables.terms, new RegionJudge(after, tables.terms.count, pass.isExact, options));
  const now = new Numbering(after, tables, hasOrder ? new Order() : undefined, matcher);
  const kept = now.numberEntry(new Scope(), scope).leaves.map((term, i) => matcher.require(at(results, i), term));

  const live = termsBehind([...kept, ...now.effects]);
  const findings = [...matcher.changes.values()].filter(({ anchor }) => live.has(anchor)).map(({ finding }) => finding);
  return [...findings, ...effectsOnlyIn(old, now, "is gone"), ...effectsOnlyIn(now, old, "is new"), ...lostOrder(old, now)];
}

function effectsOnlyIn(one: Numbering, other: Numbering, verdict: string): Finding[] {
  const others = new Set(other.effects);
  const message = (effect: Term): string => `the side effect of ${describe(effect)} ${verdict}, or is not what it was`;
  return one.effects.filter((effect) => !others.has(effect)).map((effect) => ({ status: "unchecked", message: message(effect) }));
}

function lostOrder(old: Numbering, now: Numbering): Finding[] {
  const lost = now.order && old.order?.lostIn(now.order);
  if (!lost) return [];
  return [{ status: "failed", isCertain: true, message: `lost the control dependency that puts ${lost.map(describe).join(" before ")}` }];
}
