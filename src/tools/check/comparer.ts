// Sets what a transformed module does on one trial beside what it did before.
import { HloError, resultOrFault, type ErrorKind } from "../../ir/error.js";
import { at } from "../../ir/lists.js";
import { tupleLiteral, type Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { Convention } from "../convention.js";
import {
  arraysByName,
  compareOutcomes,
  judgeExactly,
  judgeNumbersExactly,
  judgeWithin,
  wobblesOf,
  type Judgement,
  type Wobbles,
} from "./outcomes.js";
import { defaultRtol, precisionOf } from "./tolerance.js";
import { partitionedFormOf } from "./partitioned.js";
import { nudgedOutcomeOf, outcomeOf, withResults, type Outcome, type Trial, type TrialOptions } from "./trials.js";

export interface Comparison extends Judgement {
  /** The names of the arrays that were to be compared. */
  readonly arrays: readonly string[];
  /** The kind of the error that kept them from that, if one did. */
  readonly cause?: ErrorKind;
}

/** What a transformed module is held to. */
interface Baseline {
  readonly want: Outcome;
  readonly precision: number;
  readonly wobbles: Wobbles;
}

const stopped = (lead: string, { message, kind }: HloError): Comparison => ({
  difference: `${lead}: ${message}`,
  proven: [],
  arrays: [],
  cause: kind,
});

/** Gives a function that runs a transformed module on the trial, and compares it with `old`, which `before` gave. */
export function comparerFor(
  before: Module,
  old: Outcome,
  trial: Trial,
  isExact: boolean,
  options: TrialOptions,
): (after: Module) => Comparison {
  const convention = new Convention(before);

  function argumentsOf(after: Module): readonly Literal[] {
    const callee = partitionedFormOf(after, trial.grid, trial.convention)?.whole.stub ?? after;
    return trial.convention.argumentsFor(callee, at(trial.args, 0));
  }

  /** With the old results in the form that `after` gives them. A narrower type in its signature widens the tolerance. */
  function baselineFor(after: Module): Baseline {
    const mapped = (outcome: Outcome): Outcome => withResults(outcome, (result) => convention.resultFor(after, result));
    const want = mapped(old);
    const isChanged = convention.changesIn(after).length > 0;
    const passed = isChanged ? [...argumentsOf(after), ...want.values()] : [];
    const precision = precisionOf(before, tupleLiteral(passed));
    const wobbles = wobblesOf(want, (nudge) => {
      const outcome = nudgedOutcomeOf(before, trial, precision, nudge, options);
      return outcome instanceof HloError ? outcome : resultOrFault(() => mapped(outcome));
    });
    return { want, precision, wobbles };
  }

  const usual = baselineFor(before);
  return (after) => {
    const got = outcomeOf(after, trial, options);
    if (got instanceof HloError) return stopped("left a module that does not run", got);
    const baseline = convention.changesIn(after).length > 0 ? resultOrFault(() => baselineFor(after)) : usual;
    if (baseline instanceof HloError) return stopped("left a module that cannot be compared", baseline);
    const { want, precision } = baseline;
    const { atol, rtol = defaultRtol(precision) } = options;
    const newWobbles = wobblesOf(got, (nudge) => nudgedOutcomeOf(after, trial, precision, nudge, options));
    const both: Wobbles = (name) => [...baseline.wobbles(name), ...newWobbles(name)];
    const exactly = options.needsNumbers ? judgeNumbersExactly : judgeExactly;
    const { difference, proven } = compareOutcomes(got, want, isExact ? exactly : judgeWithin(rtol, atol, both));
    return {
      difference: difference && `changed a result on ${trial.label} arguments: ${difference}`,
      proven,
      arrays: [...arraysByName(want).keys()],
    };
  };
}
