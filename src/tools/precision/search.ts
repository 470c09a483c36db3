// Finds the cheapest mix of precisions that meets a limit on the error.
import { Workload } from "../../analysis/workload.js";
import { randomArguments } from "../../interp/index.js";
import { converted } from "../../interp/map-elements.js";
import { typeInfo, type ElementType } from "../../ir/element-type.js";
import { ensure, fail, plural } from "../../ir/error.js";
import { at, range, sorted } from "../../ir/lists.js";
import { arraysOf, sameLiteral, type Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { formatGeneral } from "../../ir/print/numbers.js";
import { printShape } from "../../ir/shape.js";
import { nudged } from "../check/tolerance.js";
import { Conversion, type Converted } from "./conversion.js";
import {
  chosenOutputs,
  ensureComparable,
  errorsIn,
  relativeError,
  voidOutputs,
  warnOfNans,
  type Output,
  type OutputChoice,
} from "./error.js";
import { chooseNarrow, type Judge } from "./narrowing.js";
import { errorsOrInfinite, resultInTime, settingsFor, withEngine, type Run, type MeasureOptions } from "./runs.js";
import { changedLines, narrowShares, type ChangedLine } from "./summary.js";
import { twinOf } from "./twin.js";
import type { Unit } from "./units.js";

/** What to search for. */
export interface PrecisionOptions extends MeasureOptions, OutputChoice {
  /** The most that an output may differ from the f64 twin's, relative and in norm. */
  readonly maxError: number;
  /** The type to lower a wide module to. Without it, a narrow module is raised. */
  readonly lower?: ElementType | undefined;
  /** The default is seeded ones. */
  readonly args?: readonly Literal[] | undefined;
}

/** The errors of one output. */
export interface OutputPrecision {
  readonly name: string;
  readonly shape: string;
  readonly before: number;
  readonly after: number;
  /** The worst after, on arguments that the search did not see; nothing if none were found that the twin can take. */
  readonly confirmed: number | undefined;
}

/** A module that meets the limit, and how it was made. */
export interface PrecisionResult extends Converted {
  /** The type that the changed instructions now compute in. */
  readonly type: ElementType;
  readonly outputs: readonly OutputPrecision[];
  /** The names of the instructions that changed, and how many could have. */
  readonly changed: readonly string[];
  readonly candidates: number;
  /** The source lines that hold them. */
  readonly lines: readonly ChangedLine[];
  /** The shares, from 0 to 1, of the float arithmetic and of its bytes that are narrow. */
  readonly narrow: { readonly flops: number; readonly bytes: number };
}

/** Some arguments, and what the twin makes of them. */
interface Case {
  readonly args: readonly Literal[];
  readonly want: Literal;
}

const CONFIRMATIONS = 2;
/** The part of the error allowed that each attempt aims for. The last leaves nothing narrow that causes any. */
const AIMS = [0.98, 0.85, 0.6, 0.3, 0];
/** Moving each number by two units of bf16 draws every rounding error anew. A delicate problem gets a smaller move. */
const NUDGE_PRECISIONS = [7, 11];

const MOST_OUTPUTS_NAMED = 5;

/** What a search runs. */
interface Bench {
  readonly twin: Run;
  /** The module with just these units narrow. */
  mixed(narrow: readonly Unit[], args: readonly Literal[]): Literal;
  /** How to run a converted module. */
  readonly settings: MeasureOptions;
}

class Search {
  readonly #workload: Workload;
  /** The cases that choices are made on. One that shows a choice to be wrong joins them. */
  readonly #cases: Case[];
  readonly #before: readonly number[];
  #draws = 0;

  constructor(
    readonly conversion: Conversion,
    readonly outputs: readonly Output[],
    readonly bench: Bench,
    first: { readonly args: readonly Literal[]; readonly result: Literal },
    readonly options: PrecisionOptions,
  ) {
    const want = bench.twin(first.args);
    ensureComparable(want, outputs);
    warnOfNans(want, outputs, options.warn);
    this.#workload = new Workload(conversion.module);
    this.#cases = [{ args: first.args, want }];
    this.#before = errorsIn(first.result, want, outputs);
  }

  async run(): Promise<PrecisionResult> {
    const { units, lower } = this.conversion;
    const isGoodAlready = !lower && this.#meets(this.#before);
    let result = isGoodAlready ? await this.#confirm(units) : undefined;
    for (const aim of AIMS) {
      if (result) break;
      const judge = this.#judge(aim);
      result = await this.#confirm(aim === 0 ? [] : chooseNarrow(units, judge));
    }
    return (
      result ?? fail(`no mix of precisions keeps the error within ${this.options.maxError} on other arguments too`)
    );
  }

  #meets(errors: readonly number[]): boolean {
    return errors.every((error) => error <= this.options.maxError);
  }

  #judge(aim: number): Judge {
    const { maxError, lower } = this.options;
    const errorsOf = (narrow: readonly Unit[], { args, want }: Case): number[] =>
      errorsOrInfinite(() => this.bench.mixed(narrow, args), want, this.outputs);
    const floors = this.#cases.map((each) => this.#withinReach(errorsOf([], each), each));
    // What is left when all is wide is nobody's fault, and the rest adds to it in squares.
    const strain = (error: number, floor: number): number =>
      error <= floor ? 0 : Math.sqrt((error ** 2 - floor ** 2) / (maxError ** 2 - floor ** 2)) / aim;
    const known = new Map<string, number>([["", 0]]);
    return {
      strainOf: (narrow) => {
        const key = sorted(narrow.map(({ index }) => index)).join();
        const strains = (): number[] =>
          this.#cases.flatMap((each, c) =>
            errorsOf(narrow, each).map((error, i) => strain(error, at(at(floors, c), i))),
          );
        if (!known.has(key))
          known.set(
            key,
            strains().reduce((a, b) => Math.max(a, b)),
          );
        return known.get(key)!;
      },
      worthOf: ({ instr }) => {
        const { flops, bytes } = this.#workload.costOf(instr);
        return lower || instr.hasTrait("contraction") ? 1 + flops + bytes : 1;
      },
    };
  }

  /** `floors` are the errors with all that can be wide so. */
  #withinReach(floors: readonly number[], example: Case): readonly number[] {
    const { maxError, lower } = this.options;
    const hopeless = this.outputs.flatMap((output, i) =>
      at(floors, i) > maxError ? [{ output, floor: at(floors, i) }] : [],
    );
    if (hopeless.length === 0) return floors;
    const wanted = arraysOf(example.want);
    const reasons = hopeless.slice(0, MOST_OUTPUTS_NAMED).map(({ output: { index, name, shape }, floor }) => {
      const want = at(wanted, index);
      const rounding = relativeError(converted(want, shape.type), want);
      if (rounding > maxError)
        return `${name} is ${shape.type}, and rounding to that alone is off by ${formatGeneral(rounding, 3)}`;
      return `${name} is off by ${formatGeneral(floor, 3)} ${lower ? "as it is" : `with all in ${this.conversion.to} that can be`}`;
    });
    const more = hopeless.length - reasons.length;
    const where = example === this.#cases[0] ? "" : " on other arguments";
    const all = [...reasons, ...(more > 0 ? [`and ${plural(more, "more output")}`] : [])].join("; ");
    return fail(`an error of ${maxError} is out of reach${where}: ${all}`, { kind: "out-of-reach" });
  }

  /** Arguments that the search has not seen: others from the seed, or the user's with each float moved a little. */
  *#freshArguments(): Generator<readonly Literal[]> {
    const { args: given, seed = 0 } = this.options;
    for (const precision of NUDGE_PRECISIONS) {
      const draw = ++this.#draws;
      const nudge = { units: 2, mixer: Math.imul(0x9e3779b1, 2 * draw + 1) };
      yield (
        given?.map((value) => nudged(value, precision, nudge)) ?? randomArguments(this.conversion.module, seed + draw)
      );
    }
  }

  /** Arguments on which the twin itself fails, as on a matrix that is no longer definite, confirm nothing. */
  #freshCase(): Case | undefined {
    const { args: seen } = at(this.#cases, 0);
    for (const args of this.#freshArguments()) {
      if (args.every((value, i) => sameLiteral(value, at(seen, i)))) continue;
      const want = resultInTime(() => this.bench.twin(args));
      if (want && voidOutputs(want, this.outputs).length === 0) return { args, want };
    }
    return undefined;
  }

  /** Converts the module for real, and gives that if it is good on every case and on fresh ones. */
  async #confirm(narrow: readonly Unit[]): Promise<PrecisionResult | undefined> {
    const { conversion, outputs } = this;
    const changed = conversion.changedFor(narrow);
    const { module, pipeline } = conversion.convert(changed);
    const fresh = range(CONFIRMATIONS).flatMap(() => this.#freshCase() ?? []);
    const errors = await withEngine(module, this.bench.settings, (run) =>
      [...this.#cases, ...fresh].map(({ args, want }) => errorsOrInfinite(() => run(args), want, outputs)),
    );
    const unseen = errors.slice(this.#cases.length);
    if (!errors.every((each) => this.#meets(each))) {
      const counterexample = fresh.find((_, i) => !this.#meets(at(unseen, i)));
      if (counterexample) this.#cases.push(counterexample);
      return undefined;
    }
    if (fresh.length === 0 && conversion.module.entry.parameters.length > 0)
      this.options.warn?.("the result is not confirmed: other arguments are no different, or fail even in f64");
    const { to, lower, units } = conversion;
    return {
      module,
      pipeline,
      type: to,
      outputs: outputs.map(({ name, shape }, i) => ({
        name,
        shape: printShape(shape),
        before: at(this.#before, i),
        after: at(at(errors, 0), i),
        confirmed: unseen.length > 0 ? Math.max(...unseen.map((each) => at(each, i))) : undefined,
      })),
      changed: changed.map(({ instr }) => instr.name),
      candidates: units.length,
      lines: changedLines(units, changed),
      narrow: narrowShares(module, typeInfo[to].bits + (lower ? 1 : 0)),
    };
  }
}

/**
 * Finds few instructions of a narrow module to compute in f32, or with `lower` many of a wide one to compute narrow, so
 * that every output stays within `maxError`. It leaves `module` as it is, and throws if that error is out of reach.
 */
export async function searchPrecision(module: Module, options: PrecisionOptions): Promise<PrecisionResult> {
  ensure(options.maxError > 0, () => `maxError must be above 0, not ${options.maxError}`);
  const outputs = chosenOutputs(module.entry.root.shape, options);
  const conversion = new Conversion(module, options.lower);
  const start = performance.now();
  const first = await withEngine(module, { ...options, onCallback: undefined }, (run) => {
    const args = options.args ?? randomArguments(module, options.seed);
    return { args, result: run(args) };
  });
  const elapsed = performance.now() - start;
  const twin = twinOf(module, options);
  const switchable = conversion.switchable();
  const settings = settingsFor(switchable, options, elapsed);
  return withEngine(twin.module, settingsFor(twin, options, elapsed), (runTwin) =>
    withEngine(switchable.module, settings, (run) => {
      const mixed: Bench["mixed"] = (narrow, args) => switchable.switches.during(narrow, () => run(args));
      return new Search(conversion, outputs, { twin: runTwin, mixed, settings }, first, options).run();
    }),
  );
}
