// Compares two terms by running the region in which they differ.
import { gridOf } from "../../../devices/grid.js";
import { HloError, resultOrFault } from "../../../ir/error.js";
import type { DeviceGrid } from "../../../ir/groups.js";
import type { ArrayLiteral } from "../../../ir/literal.js";
import { allInstructions, type Module } from "../../../ir/module.js";
import { memoized, remembered } from "../../../ir/remembered.js";
import { arraysIn, elementCount } from "../../../ir/shape.js";
import { componentType, isFloat } from "../../../ir/element-type.js";
import { verifyModule } from "../../../ir/verify/index.js";
import { Convention } from "../../convention.js";
import { runBoth, type Comparison } from "../runs.js";
import type { Trial, TrialOptions } from "../trials.js";
import { workOf } from "../work.js";
import { edgeTrials, largeTrial } from "./arguments.js";
import { Cutter, inputsOf, instructionOf, keyOf, type Region } from "./cut.js";
import { isCounter, valuesOfCounter } from "./folding.js";
import type { Loops } from "./loops.js";
import { modulesOf, type Pair } from "./modules.js";
import { sample } from "./sample.js";
import { shrink } from "./shrink.js";
import type { Term } from "./terms.js";

/** What came of comparing one change. */
export interface Finding extends Comparison {
  /** For a failure: the change at its own size, and as it was run. */
  readonly examples?: readonly Pair[];
}

/** How many more levels of its inputs a region that differs is tried with. */
const WIDENINGS = [1, 2, 4, 8, 16];
/** The most times that a region with few elements is run on other values. It takes more to clear one that has differed. */
const ROUNDS = 6;
const ROUNDS_TO_ACQUIT = 32;
const VALUES_PER_ROUND = 8;
const WORK_PER_ROUND = 50_000;
const SEEDS_PER_ROUND = 1000;
/** About a second in the interpreter. */
const MOST_WORK = 100_000_000;

const unchecked = (message: string): Finding => ({ status: "unchecked", message });

export class RegionJudge {
  readonly cutter: Cutter;
  readonly #byTerms = new Map<string, Finding>();
  readonly #byRegion = new Map<string, Finding>();
  #grid: DeviceGrid | undefined;

  constructor(
    readonly module: Module,
    firstNewId: number,
    readonly loops: Loops,
    readonly isExact: boolean,
    readonly options: TrialOptions,
  ) {
    this.cutter = new Cutter(module, firstNewId, options.customCalls);
  }

  /** Only a thorough comparison makes sure that a difference can arise from what the inputs really are. */
  compare(old: Term, now: Term, care: "quickly" | "thoroughly"): Finding {
    return remembered(this.#byTerms, `${old.id} ${now.id} ${care}`, () => {
      const region = this.cutter.between(old, now);
      const finding = this.#judge(region, ROUNDS);
      if (finding.status !== "failed" || care === "quickly") return finding;
      const message = finding.message.replace("changed a result", `changed ${describe(old)}, run alone,`);
      return this.#inContext(region, { ...finding, message });
    });
  }

  #inContext(region: Region, failure: Finding): Finding {
    const examples = [...(failure.examples ?? [])];
    let hidden = this.cutter.hiddenIn(region);
    for (const depth of WIDENINGS) {
      const wider = this.cutter.widened(region, depth);
      const finding = this.#judge({ ...wider, counters: this.#countersOf(wider) }, ROUNDS_TO_ACQUIT);
      if (finding.status === "passed") return finding;
      if (finding.status === "unchecked" && depth === WIDENINGS[0]) return finding;
      if (finding.status === "unchecked") break;
      if (region.now.isConstant) hidden ??= this.cutter.hiddenIn(wider);
      examples.push(...(finding.examples ?? []));
    }
    return hidden ? unchecked(`it replaces ${describe(hidden)}, which cannot be run alone`) : { ...failure, examples };
  }

  #countersOf(region: Region): Map<Term, ArrayLiteral> {
    return new Map(
      inputsOf(region).flatMap((term) => {
        const values = this.#valuesOf(term);
        return values ? [[term, values]] : [];
      }),
    );
  }

  readonly #valuesOf = memoized((term: Term): ArrayLiteral | undefined => {
    const loop = isCounter(term) ? this.loops.ownerOf(term) : undefined;
    return loop && valuesOfCounter(this.module, loop, term);
  });

  #judge(region: Region, rounds: number): Finding {
    const unknown = inputsOf(region).find((term) => this.cutter.isNew(term));
    if (unknown) return unchecked(`it makes ${describe(unknown)}, which cannot be run alone`);
    return remembered(this.#byRegion, `${rounds} ${keyOf(region)}`, () => {
      const finding = resultOrFault(() =>
        this.#run(modulesOf(region, this.module, (this.#grid ??= gridOf(this.module))), rounds),
      );
      return finding instanceof HloError ? unchecked(`a change cannot be run alone: ${finding.message}`) : finding;
    });
  }

  #run(pair: Pair, rounds: number): Finding {
    const shrunk = shrink(pair);
    const finding = this.#runBoth(shrunk, pair, rounds);
    if (finding.status !== "failed" || !shrunk.hasShorterSum) return finding;
    return this.#runBoth(shrink(pair, { keepsSums: true }), pair, rounds);
  }

  #runBoth(shrunk: Pair, original: Pair, mostRounds: number): Finding {
    const pair = workOf(shrunk.before) + workOf(shrunk.after) <= MOST_WORK ? shrunk : sample(shrunk);
    const { before, after } = pair;
    verifyModule(before);
    verifyModule(after);
    const isExact = this.isExact || ![before, after].some(mayRound);
    const inputs = { convention: new Convention(before), elided: undefined };
    const { customCalls, atol, rtol } = this.options;
    const fewest = before.entry.parameters.reduce((least, { shape }) => Math.min(least, elementCount(shape)), Infinity);
    const rounds = mostRounds * Math.min(1, VALUES_PER_ROUND / fewest, WORK_PER_ROUND / workOf(before));
    let best: Comparison | undefined;
    for (let round = 0; round === 0 || round < rounds; round++) {
      const seed = (this.options.seed ?? 0) + SEEDS_PER_ROUND * round;
      const moreTrials = (usual: Trial): Trial[] => [
        // The user's `atol` is for numbers of the usual size.
        ...(isExact || atol === undefined ? [largeTrial(usual, pair, seed)] : []),
        ...(round === 0 ? edgeTrials(usual, pair, { withFloats: isExact }) : []),
      ];
      const { comparison } = runBoth(before, after, isExact, inputs, { seed, customCalls, atol, rtol, moreTrials });
      if (comparison.status === "failed") return { ...comparison, examples: [shrunk, original] };
      if (best?.status !== "passed") best = comparison;
    }
    return best!;
  }
}

/** Where nothing rounds, an inexact pass has no excuse for any difference. */
const mayRound = (module: Module): boolean =>
  allInstructions(module).some(
    (instr) =>
      !instr.hasTrait("resident") &&
      !instr.hasTrait("view") &&
      !instr.hasTrait("data-movement") &&
      [instr, ...instr.operands].some(({ shape }) => arraysIn(shape).some(({ type }) => isFloat(componentType(type)))),
  );

/** The instruction that a term comes from, or failing that its first operand does. */
export function describe(term: Term): string {
  let source: Term | undefined = term;
  while (source && !instructionOf(source)) source = source.operands[0];
  const instr = source && instructionOf(source);
  return instr ? `${instr.opcode} %${instr.name}` : term.form.kind === "outcome" ? "a loop" : "an argument";
}
