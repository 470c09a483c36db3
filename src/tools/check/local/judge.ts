// Compares two terms by running the region in which they differ.
import { gridOf } from "../../../devices/grid.js";
import { HloError, resultOrFault } from "../../../ir/error.js";
import type { DeviceGrid } from "../../../ir/groups.js";
import { allInstructions, type Module } from "../../../ir/module.js";
import { printModule } from "../../../ir/print/module.js";
import { arraysIn } from "../../../ir/shape.js";
import { componentType, isFloat } from "../../../ir/element-type.js";
import { verifyModule } from "../../../ir/verify/index.js";
import { Convention } from "../../convention.js";
import { runBoth, type Comparison } from "../runs.js";
import type { TrialOptions } from "../trials.js";
import { workOf } from "../work.js";
import { Cutter, inputsOf, instructionOf, keyOf, type Region } from "./cut.js";
import { modulesOf, type Pair } from "./modules.js";
import { shrink } from "./shrink.js";
import type { Term } from "./terms.js";

/** What came of comparing one change. */
export interface Finding extends Comparison {
  /** For a failure: the change at its own size, and as it was run. */
  readonly examples?: readonly Pair[];
}

/** How many more levels of its inputs a region that differs is tried with. */
const WIDENINGS = [1, 2, 4, 8, 16];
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
    readonly isExact: boolean,
    readonly options: TrialOptions,
  ) {
    this.cutter = new Cutter(module, firstNewId, options.customCalls);
  }

  /** Only a thorough comparison makes sure that a difference can arise from what the inputs really are. */
  compare(old: Term, now: Term, care: "quickly" | "thoroughly"): Finding {
    const key = `${old.id} ${now.id} ${care}`;
    let finding = this.#byTerms.get(key);
    if (finding) return finding;
    const region = this.cutter.between(old, now);
    finding = this.#judge(region);
    if (finding.status === "failed" && care === "thoroughly") finding = this.#inContext(region, finding);
    this.#byTerms.set(key, finding);
    return finding;
  }

  #inContext(region: Region, failure: Finding): Finding {
    let finding = failure;
    let { size } = region.inner;
    for (const depth of WIDENINGS) {
      const wider = this.cutter.widened(region, depth);
      if (wider.inner.size === size) break;
      size = wider.inner.size;
      const second = this.#judge(wider);
      if (second.status === "passed") return second;
      if (second.status === "unchecked") return depth === WIDENINGS[0] ? second : finding;
      finding = { ...failure, examples: [...(finding.examples ?? []), ...(second.examples ?? [])] };
    }
    return finding;
  }

  #judge(region: Region): Finding {
    const unknown = inputsOf(region).find((term) => this.cutter.isNew(term));
    if (unknown) return unchecked(`it makes ${describe(unknown)}, which cannot be run alone`);
    const key = keyOf(region);
    let finding = this.#byRegion.get(key);
    if (finding) return finding;
    const outcome = resultOrFault(() => this.#run(modulesOf(region, this.module, (this.#grid ??= gridOf(this.module)))));
    finding = outcome instanceof HloError ? unchecked(`a change cannot be run alone: ${outcome.message}`) : outcome;
    this.#byRegion.set(key, finding);
    return finding;
  }

  #run(pair: Pair): Finding {
    const shrunk = shrink(pair);
    const finding = this.#runBoth(shrunk, pair);
    if (finding.status !== "failed" || !shrunk.hasShorterSums) return finding;
    return this.#runBoth(shrink(pair, { keepsSums: true }), pair);
  }

  #runBoth(small: Pair, original: Pair): Finding {
    const { before, after } = small;
    const place = `%${original.before.entry.root.name}`;
    if (workOf(before) + workOf(after) > MOST_WORK) {
      if (process.env.DBG) console.error("LARGE", printModule(before), printModule(after));
      return unchecked(`the change to ${place} is too large to run alone`);
    }
    verifyModule(before);
    verifyModule(after);
    const inputs = { convention: new Convention(before), elided: undefined };
    const { seed, customCalls, atol, rtol } = this.options;
    const options = { seed, customCalls, atol, rtol, spreads: true };
    const { comparison } = runBoth(before, after, this.isExact || ![before, after].some(mayRound), inputs, options);
    if (process.env.DBG && comparison.status != "passed") console.error(comparison.message, printModule(before), printModule(after));
    return comparison.status === "failed" ? { ...comparison, examples: [small, original] } : comparison;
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

/** The instruction that a term which cannot be computed comes from. */
export function describe(term: Term): string {
  let source: Term | undefined = term;
  while (source && !instructionOf(source)) source = source.operands[0];
  const instr = source && instructionOf(source);
  return instr ? `${instr.opcode} %${instr.name}` : "a loop";
}
