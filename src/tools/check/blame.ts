// Runs a pass again with fewer rules allowed to fire, to find the firing that turns a good module bad.
import { cloneModule } from "../../ir/copy.js";
import type { Module } from "../../ir/module.js";
import { withRuleMonitor } from "../../rewrite/monitor.js";
import type { Pass } from "../../rewrite/pass.js";
import { runPipeline, type PipelineOptions } from "../../rewrite/pipeline.js";
import { changeChecker, type Finding } from "./local/index.js";
import { isFailure } from "./runs.js";
import type { TrialOptions } from "./trials.js";

/** Each takes a bisection. */
const MOST_RESTARTS = 16;

interface Culprit {
  readonly rule: string;
  /** How many rules have fired before it. */
  readonly earlier: number;
}

export class Replays {
  /** Numbers of firings, the latest first. What is made by then has the same name in each later replay. */
  readonly #starts = [0];

  constructor(
    readonly pass: Pass,
    readonly before: Module,
    readonly options: PipelineOptions,
  ) {}

  upTo(budget: number): { readonly module: Module; readonly fired: readonly string[] } {
    const module = cloneModule(this.before);
    const fired: string[] = [];
    const note = (rule: string): void => {
      if (this.#starts.includes(fired.push(rule))) module.settleNames();
    };
    withRuleMonitor({ allows: () => fired.length < budget, fired: note }, () =>
      runPipeline(module, [this.pass], { topology: this.options.topology }),
    );
    return { module, fired };
  }

  /** The module after `count` firings, which from now on are above suspicion. */
  restartAt(count: number): Module {
    this.#starts.unshift(count);
    return this.upTo(count).module;
  }

  culprit(isWrong: (version: Module) => boolean): Culprit | undefined {
    const { module, fired } = this.upTo(Infinity);
    let good = this.#starts[0]!;
    let bad = fired.length;
    if (bad <= good || !isWrong(module) || isWrong(this.upTo(good).module)) return undefined;
    while (bad - good > 1) {
      const middle = (good + bad) >> 1;
      if (isWrong(this.upTo(middle).module)) bad = middle;
      else good = middle;
    }
    return { rule: fired[good]!, earlier: good };
  }
}

export interface Retraced {
  readonly findings: readonly Finding[];
  /** Set if they are of one firing, and that is wrong. */
  readonly rule?: string;
}

/**
 * A rule may build on what earlier ones have found out, which the old module shows only from afar. So the firing at
 * which a difference first shows is judged on the module that it met. If it is right, the check goes on from there.
 * Gives nothing if no rule is to blame.
 */
export function retrace(
  replays: Replays,
  first: (version: Module) => Finding[],
  options: TrialOptions,
): Retraced | undefined {
  let findingsIn = first;
  const earlier: Finding[] = [];
  for (let restarts = 0; restarts < MOST_RESTARTS; restarts++) {
    const culprit = replays.culprit((version) => findingsIn(version).some(isFailure));
    if (!culprit) return undefined;
    const met = replays.restartAt(culprit.earlier);
    for (const finding of findingsIn(met)) earlier.push(finding);
    findingsIn = changeChecker(met, replays.pass, options);
    const own = findingsIn(replays.upTo(culprit.earlier + 1).module);
    if (own.some(isFailure)) return { findings: own, rule: culprit.rule };
    const later = findingsIn(replays.upTo(Infinity).module);
    if (!later.some(isFailure)) return { findings: [...earlier, ...later] };
  }
  return { findings: [...earlier, { status: "unchecked", message: "too many of its rules build on earlier ones" }] };
}
