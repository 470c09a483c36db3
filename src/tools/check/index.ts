import { cloneModule } from "../../ir/copy.js";
import { HloError, resultOrFault, type ErrorKind } from "../../ir/error.js";
import type { Module } from "../../ir/module.js";
import { verifyModule } from "../../ir/verify/index.js";
import { runPasses, type Pipeline, type RunPassesOptions } from "../../pipeline/run-passes.js";
import { withoutRuleMonitors } from "../../rewrite/monitor.js";
import type { Pass } from "../../rewrite/pass.js";
import type { Instrument } from "../../rewrite/pipeline.js";
import { Convention } from "../convention.js";
import { Replays, retrace } from "./blame.js";
import { ElidedValues } from "./elided.js";
import { hasTolerance } from "./judge.js";
import { changeChecker, type Finding } from "./local/index.js";
import { isFailure, type Comparison } from "./runs.js";
import { hasArguments, WholeRuns, type WholeOptions } from "./whole.js";

/** How to run and check a pipeline. */
export interface CheckOptions extends WholeOptions, RunPassesOptions {}

/** What came of checking one run of a pass that changed the module. */
export interface Verdict {
  readonly pass: string;
  /** "unchecked" where a change could not be run, or the comparison would prove nothing. */
  readonly status: "passed" | "failed" | "unchecked";
  /** The rule to blame for a failure, if one is. */
  readonly rule?: string | undefined;
  /** The kind of the error that stopped a run, if one did. */
  readonly cause?: ErrorKind | undefined;
  /** All of that in a sentence, with the element that differs and both its values. */
  readonly message: string;
  /** How many of the pass's changes were proved to keep the results, were compared, and were neither. */
  readonly changes: Readonly<Record<"proved" | "compared" | "unchecked", number>>;
  /** @internal Why the run on the caller's own arguments showed nothing, if it did not. */
  readonly unusedArguments?: Comparison | undefined;
  /** @internal For a failure: the pass as a pipeline, and modules on which it may fail again, ending with the whole. */
  readonly evidence?: { readonly pipeline: string; readonly modules: readonly Module[] };
}

/** Runs a pipeline in place, and checks that each pass that changes the module keeps its results. */
export function checkPasses(module: Module, pipeline: Pipeline, options: CheckOptions = {}): Verdict[] {
  const verdicts: Verdict[] = [];
  const checker = checkInstrument(options, (verdict) => verdicts.push(verdict));
  runPasses(module, pipeline, { ...options, instruments: [checker, ...(options.instruments ?? [])] });
  return verdicts;
}

/** Reports a verdict after each pass that changes the module. */
export function checkInstrument(options: CheckOptions, report: (verdict: Verdict) => void): Instrument {
  let saved: { readonly version: number; readonly copy: Module } | undefined;
  let wholeRuns: WholeRuns | undefined;
  const elided = options.fillElided === false ? undefined : new ElidedValues(options.seed ?? 0);
  return (pass, module, run) => {
    const { version } = module;
    if (saved?.version !== version) saved = { version, copy: cloneModule(module) };
    const before = saved.copy;
    const runs = (wholeRuns ??= new WholeRuns({ convention: new Convention(module), elided }, options));
    run();
    if (module.version === version) return;
    report(withoutRuleMonitors(() => new PassCheck(pass, before, module, runs, options).verdict()));
  };
}

function verifierFault(module: Module): string | undefined {
  const fault = resultOrFault(() => verifyModule(module));
  return fault instanceof HloError ? fault.message : undefined;
}

const worstOf = (findings: readonly Finding[]): Finding | undefined =>
  findings.find(({ isCertain }) => isCertain) ?? findings.find(isFailure);

class PassCheck {
  readonly #findingsIn: (version: Module) => Finding[];

  constructor(
    readonly pass: Pass,
    readonly before: Module,
    readonly after: Module,
    readonly wholeRuns: WholeRuns,
    readonly options: CheckOptions,
  ) {
    this.#findingsIn = changeChecker(before, pass, options);
  }

  verdict(): Verdict {
    const { before, after } = this;
    const oldFault = verifierFault(before);
    if (oldFault) return this.#verdictOf([{ status: "unchecked", message: `its input does not verify: ${oldFault}` }]);
    const newFault = this.#faultOfForm(after);
    if (newFault)
      return this.#failure(
        { status: "failed", message: newFault },
        this.#ruleBehind(() => false),
      );
    return this.#verdictFrom(this.#checkChanges(after));
  }

  #verdictFrom(findings: readonly Finding[]): Verdict {
    const { before, after, pass, options } = this;
    const failure = worstOf(findings);
    const open = findings.filter(({ status }) => status !== "passed");
    const whole = this.wholeRuns.compare(before, after, pass.isExact, open);
    if (whole?.differs) return this.#failure({ ...failure, ...whole.comparison }, this.#ruleBehind(whole.differs));
    const isPassedWhole = whole?.comparison.status === "passed";
    const isUpToUser = !pass.isExact && (hasArguments(options) || hasTolerance(options));
    if (failure && (failure.isCertain || !isPassedWhole || !isUpToUser)) {
      const retraced = retrace(new Replays(pass, before, options), (version) => this.#checkChanges(version), options);
      if (retraced) {
        const fault = worstOf(retraced.findings);
        return fault ? this.#failure(fault, retraced.rule) : this.#verdictFrom(retraced.findings);
      }
      // A rule must keep the value that it replaces. Other edits may change one, and make up for that far away.
      if (!isPassedWhole || failure.isCertain) return this.#failure(failure, undefined);
    }
    const verdict = this.#verdictOf(
      findings.map((finding) => (finding.status === "passed" ? finding : (whole?.comparison ?? finding))),
    );
    return hasArguments(this.options) && !isPassedWhole ? { ...verdict, unusedArguments: whole?.comparison } : verdict;
  }

  #faultOfForm(version: Module): string | undefined {
    const undeclared = new Convention(this.before).undeclaredChangeIn(version);
    if (undeclared) return undeclared;
    const fault = verifierFault(version);
    return fault && `broke the module: ${fault}`;
  }

  #checkChanges(version: Module): Finding[] {
    if (new Convention(this.before).changesIn(version).length === 0) return this.#findingsIn(version);
    return [{ status: "unchecked", message: "it changes the signature of a module that is too large to run" }];
  }

  #verdictOf(comparisons: readonly Comparison[]): Verdict {
    const { name } = this.pass;
    const left = comparisons.filter(({ status }) => status !== "passed");
    const changes = {
      proved: Number(comparisons.length === 0),
      compared: comparisons.length - left.length,
      unchecked: left.length,
    };
    const [first] = left;
    if (!first) return { pass: name, status: "passed", message: `${name} kept the results`, changes };
    return {
      pass: name,
      status: "unchecked",
      cause: first.cause,
      message: `${name} is unchecked: ${first.message}`,
      changes,
    };
  }

  #ruleBehind(differs: (version: Module) => boolean): string | undefined {
    const replays = new Replays(this.pass, this.before, this.options);
    return replays.culprit((version) => this.#faultOfForm(version) !== undefined || differs(version))?.rule;
  }

  #failure({ message, cause, examples = [] }: Finding, rule: string | undefined): Verdict {
    const { pass, before } = this;
    return {
      pass: pass.name,
      status: "failed",
      rule,
      cause,
      message: `${pass.name}${rule ? `, in rule ${rule},` : ""} ${message}`,
      changes: { proved: 0, compared: 1, unchecked: 0 },
      evidence: { pipeline: pass.spelling ?? pass.name, modules: [...examples.map((pair) => pair.before), before] },
    };
  }
}
