// One module put through one pass and the check.
import { cloneModule } from "../../ir/copy.js";
import { HloError } from "../../ir/error.js";
import type { Module } from "../../ir/module.js";
import { printModule } from "../../ir/print/module.js";
import { parseModule } from "../../parser/index.js";
import { runPasses } from "../../pipeline/run-passes.js";
import { withRuleMonitor, type Search } from "../../rewrite/monitor.js";
import type { Pass } from "../../rewrite/pass.js";
import { checkPasses, type CheckOptions } from "../check/index.js";
import { runsBriefly } from "../reduce/runs.js";

/** What is wrong with a pass. Faults with the same `key` are taken for one. */
export interface Fault {
  readonly key: string;
  readonly rule?: string | undefined;
  readonly message: string;
}

export interface Outcome {
  readonly fired: ReadonlySet<string>;
  readonly isChanged: boolean;
  /** Whether every change was compared, and held. */
  readonly isCompared: boolean;
  /** The names of the ops of the entry that it removed or replaced. */
  readonly gone: readonly string[];
  readonly fault?: Fault | undefined;
}

/** A pass may refuse a module that it says it cannot handle, or one that does not run. */
function faultOfThrown(pass: Pass, module: Module, error: unknown): Fault | undefined {
  if (error instanceof HloError && (error.kind === "unsupported" || !runsBriefly(module))) return undefined;
  const reason = error instanceof HloError ? error.message : String(error);
  const rule = /the rule (\S+), at /.exec(reason)?.[1];
  return { key: rule ?? "crash", rule, message: `${pass.name} crashed: ${reason}` };
}

export class Judge {
  constructor(
    readonly pass: Pass,
    readonly seeks: (searches: readonly Search[]) => void,
  ) {}

  /** The module is read from its text, as it will be in a test. */
  outcomeOf(module: Module, options: CheckOptions): Outcome {
    const fired = new Set<string>();
    const copy = parseModule(printModule(module));
    const ops = copy.entry.instructions().filter(({ operands }) => operands.length > 0);
    try {
      const verdicts = this.#watching(fired, () => checkPasses(copy, [this.pass], options));
      const { pass, rule, message } = verdicts.find(({ status }) => status === "failed") ?? {};
      const isChanged = verdicts.length > 0;
      const isCompared = isChanged && verdicts.every(({ status }) => status === "passed");
      const fault = message === undefined ? undefined : { key: rule ?? `in ${pass}`, rule, message };
      const gone = ops.filter(({ isLive }) => !isLive).map(({ name }) => name);
      return { fired, isChanged, isCompared, gone, fault };
    } catch (error) {
      return { fired, isChanged: false, isCompared: false, gone: [], fault: faultOfThrown(this.pass, module, error) };
    }
  }

  /** Whether the rule fires, with nothing compared. A crash counts, so that the module goes on to be judged. */
  fires(rule: string, module: Module, options: CheckOptions): boolean {
    const fired = new Set<string>();
    try {
      this.#watching(fired, () => runPasses(cloneModule(module), [this.pass], options));
      return fired.has(rule);
    } catch {
      return true;
    }
  }

  #watching<T>(fired: Set<string>, action: () => T): T {
    return withRuleMonitor({ allows: () => true, fired: (rule) => fired.add(rule), seeks: this.seeks }, action);
  }
}
