// Compares two terms by the region in which they differ, and by wider ones if that shows a difference.
import { HloError, resultOrFault } from "../../../ir/error.js";
import type { Module } from "../../../ir/module.js";
import { memoized, remembered } from "../../../ir/remembered.js";
import type { TrialOptions } from "../trials.js";
import { Cutter, inputsOf, instructionOf, keyOf, type Region } from "./cut.js";
import { counterOf, isCounter, type Counter } from "./folding.js";
import type { Loops } from "./loops.js";
import { RegionRunner, type Purpose, type RegionComparison } from "./runner.js";
import type { Term } from "./terms.js";

/** What came of comparing one change. */
export interface Finding extends RegionComparison {
  /** Unless it passed: the names of the computations that it lies in. */
  readonly places?: readonly string[];
}

/** How many more levels of its inputs a region that differs is tried with. */
const WIDENINGS = [1, 2, 4, 8, 16];

const unchecked = (message: string): Finding => ({ status: "unchecked", message });

export class RegionJudge {
  readonly cutter: Cutter;
  readonly #byTerms = new Map<string, Finding>();
  readonly #byRegion = new Map<string, Finding>();
  readonly #runner: RegionRunner;

  constructor(
    readonly module: Module,
    firstNewId: number,
    readonly loops: Loops,
    readonly isExact: boolean,
    options: TrialOptions,
  ) {
    this.cutter = new Cutter(module, firstNewId, options.customCalls);
    this.#runner = new RegionRunner(module, isExact, options);
  }

  /** Only a thorough comparison makes sure that a difference can arise from what the inputs really are. */
  compare(old: Term, now: Term, care: "quickly" | "thoroughly"): Finding {
    return remembered(this.#byTerms, `${old.id} ${now.id} ${care}`, () => {
      const region = this.cutter.between(old, now);
      const finding = this.#judge(region, "first");
      if (finding.status === "passed" || care === "quickly") return finding;
      const places = [...region.inner].flatMap((term) => instructionOf(term)?.parent.name ?? []);
      if (finding.status === "unchecked") return { ...finding, places };
      const message = finding.message.replace("changed a result", `changed ${describe(old)}, run alone,`);
      return { ...this.#inContext(region, { ...finding, message }), places };
    });
  }

  #inContext(region: Region, failure: Finding): Finding {
    const examples = [...(failure.examples ?? [])];
    let hidden = this.cutter.hiddenIn(region);
    for (const depth of WIDENINGS) {
      const wider = this.cutter.widened(region, depth);
      const counters = this.#countersOf(wider);
      const finding = this.#judge({ ...wider, counters }, "acquittal");
      if (finding.status === "passed") {
        const hinge = [...counters.values()].some(({ isComplete }) => !isComplete)
          ? "the counter of a loop that is too long, or has no known end"
          : finding.isOneSided && "a test for equality that no trial could tip";
        return hinge ? unchecked(`its change to ${describe(region.old)} hinges on ${hinge}`) : finding;
      }
      if (finding.status === "unchecked" && depth === WIDENINGS[0]) return finding;
      if (finding.status === "unchecked") break;
      if (region.now.isConstant) hidden ??= this.cutter.hiddenIn(wider);
      examples.push(...(finding.examples ?? []));
    }
    return hidden ? unchecked(`it replaces ${describe(hidden)}, which cannot be run alone`) : { ...failure, examples };
  }

  #countersOf(region: Region): Map<Term, Counter> {
    return new Map(
      inputsOf(region).flatMap((term) => {
        const counter = this.#counterOf(term);
        return counter ? [[term, counter]] : [];
      }),
    );
  }

  readonly #counterOf = memoized((term: Term): Counter | undefined => {
    const loop = isCounter(term) ? this.loops.ownerOf(term) : undefined;
    return loop && counterOf(this.module, loop, term);
  });

  #judge(region: Region, purpose: Purpose): Finding {
    const unknown = inputsOf(region).find((term) => this.cutter.isNew(term));
    if (unknown && this.cutter.isComputable(unknown))
      return unchecked(`it changes too many instructions in a row, from ${describe(unknown)} on`);
    if (unknown) return unchecked(`it makes ${describe(unknown)}, which cannot be run alone`);
    return remembered(this.#byRegion, `${purpose} ${keyOf(region)}`, () => {
      const finding = resultOrFault(() => this.#runner.run(region, purpose));
      return finding instanceof HloError ? unchecked(`a change cannot be run alone: ${finding.message}`) : finding;
    });
  }
}

/** The instruction that a term comes from, or failing that its first operand does. */
export function describe(term: Term): string {
  let source: Term | undefined = term;
  while (source && !instructionOf(source)) source = source.operands[0];
  const instr = source && instructionOf(source);
  return instr ? `${instr.opcode} %${instr.name}` : term.form.kind === "outcome" ? "a loop" : "an argument";
}
