// Finds the first instruction at which two engines part. Exposing a value can change how an engine compiles, so each
// trial runs only the start of the program, and exposes only what the rest would read.
import { elementAt, numberIn } from "../../interp/kernels/kernel.js";
import { branchTaken } from "../../interp/machine.js";
import type { Computation } from "../../ir/computation.js";
import { cloneModule } from "../../ir/copy.js";
import { awaitedOrFault, HloError } from "../../ir/error.js";
import { continuesAsync, operandsOf, type Instruction } from "../../ir/instruction.js";
import { at, range } from "../../ir/lists.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { makerOf } from "../check/outputs.js";
import { siteOf, type StackEntry } from "../debug/call-stack.js";
import type { OutputError } from "../debug/compare.js";
import { extractItem } from "../extract.js";
import { outcomeOf, runBothEngines, runOn, withRunnable } from "./contest.js";
import type { Contest, DeviceArguments, Outcome, Runnable } from "./contest.js";

/** The first instruction whose value differs. */
export interface Parting {
  readonly instr: Instruction;
  /** If there are several. */
  readonly device: number | undefined;
  /** The tuple indices that lead to the array that differs, and its first element that does, in words. */
  readonly path: readonly number[];
  readonly mismatch: string;
  readonly got: Literal;
  readonly want: Literal;
  /** As the reference has them. */
  readonly operands: readonly Literal[];
  /** Whether the engines agree on it once it stands alone, with those operands as arguments. */
  readonly vanishesAlone: boolean;
  /** Innermost first. */
  readonly stack: readonly StackEntry[];
}

const MOST_ITERATIONS = 1000;

/** A copy with the same parameters that computes only `kept`, and gives a tuple of `outputs`. */
function cutDown(module: Module, kept: readonly Instruction[], outputs: readonly Instruction[]): Module {
  const { entry } = cloneModule(module);
  const all = entry.postOrder();
  const copies = new Map(all.map((instr) => [instr.name, instr]));
  const copyOf = ({ name }: Instruction): Instruction => copies.get(name)!;
  const needed = new Set([...kept, ...module.entry.parameters].map(copyOf));
  entry.setRoot(entry.emit("tuple", outputs.map(copyOf)));
  for (const instr of all.reverse()) if (!needed.has(instr)) entry.remove(instr);
  return module.withEntry(entry);
}

/** The instructions that `targets` need, in the order in which they run. */
function coneOf(module: Module, targets: readonly Instruction[]): Instruction[] {
  const cone = new Set(targets);
  for (const instr of cone) for (const operand of operandsOf(instr)) cone.add(operand);
  return module.executionOrder(module.entry).filter((instr) => cone.has(instr) && instr.opcode !== "parameter");
}

/** The lengths at which `order` can be cut: those that leave no async op half done. */
function cutsOf(order: readonly Instruction[]): number[] {
  let open = 0;
  return range(order.length + 1).filter((length) => {
    const role = order[length - 1]?.async?.role;
    open += Number(role === "start") - Number(role === "done");
    return open <= 0;
  });
}

interface Trial extends Outcome {
  readonly exposed: readonly Instruction[];
}

class Search {
  constructor(
    readonly contest: Contest,
    readonly module: Module,
    readonly args: DeviceArguments,
    readonly stack: readonly StackEntry[],
  ) {}

  /** `outcome` is that of the whole module. */
  async find(outcome: Outcome): Promise<Parting | undefined> {
    const { module } = this;
    const { root } = module.entry;
    module.settleNames();
    const target = makerOf(module, this.#pathIn(outcome.wrong?.output).slice(0, 1));
    const whole = module.executionOrder(module.entry).filter(({ opcode }) => opcode !== "parameter");
    const trial = (await this.#bisect(coneOf(module, [target]), target)) ?? (await this.#bisect(whole, root));
    return trial && this.#explain(trial);
  }

  #pathIn(output: OutputError | undefined): readonly number[] {
    return output?.path.slice(this.args.length > 1 ? 1 : 0) ?? [];
  }

  /** The shortest start of `order` that is found to differ. */
  async #bisect(order: readonly Instruction[], target: Instruction): Promise<Trial | undefined> {
    const cuts = cutsOf(order);
    let agreeing = 0;
    let differing = cuts.length - 1;
    let found = await this.#differenceAfter(order, order.length, target);
    while (found && differing - agreeing > 1) {
      const middle = (agreeing + differing) >> 1;
      const trial = await this.#differenceAfter(order, at(cuts, middle), target);
      if (trial) differing = middle;
      else agreeing = middle;
      found = trial ?? found;
    }
    return found;
  }

  async #differenceAfter(
    order: readonly Instruction[],
    length: number,
    target: Instruction,
  ): Promise<Trial | undefined> {
    const start = order.slice(0, length);
    const read = new Set([target, ...order.slice(length).flatMap(operandsOf)]);
    // The newest value comes first, so that it is the one to blame if several differ.
    const exposed = start.filter((instr) => read.has(instr) && !instr.someUser(continuesAsync)).reverse();
    const outcome = await awaitedOrFault(runBothEngines(this.contest, cutDown(this.module, start, exposed), this.args));
    return outcome instanceof HloError || !outcome.wrong ? undefined : { ...outcome, exposed };
  }

  /** For each device, as the reference has them. */
  async #valuesOf(instrs: readonly Instruction[]): Promise<DeviceArguments> {
    const cut = cutDown(this.module, coneOf(this.module, instrs), instrs);
    const results = await runOn(this.contest.reference, cut, this.args);
    return results.map((result) => instrs.map((_, i) => elementAt(result, i)));
  }

  async #explain({ wrong, exposed, got, want }: Trial): Promise<Parting> {
    const { output } = wrong!;
    const [index = 0, ...path] = this.#pathIn(output);
    const instr = at(exposed, index);
    const operands = continuesAsync(instr) ? this.args.map(() => []) : await this.#valuesOf(operandsOf(instr));
    const inside = await awaitedOrFault(this.#findInside(instr, operands));
    if (inside && !(inside instanceof HloError)) return inside;
    const device = this.args.length > 1 ? output.path[0] : undefined;
    return {
      instr,
      device,
      path,
      mismatch: output.firstMismatch ?? "",
      got: elementAt(at(got, device ?? 0), index),
      want: elementAt(at(want, device ?? 0), index),
      operands: at(operands, device ?? 0),
      vanishesAlone: (await awaitedOrFault(this.#agreesAlone(instr))) === true,
      stack: this.stack,
    };
  }

  async #agreesAlone(instr: Instruction): Promise<boolean> {
    const alone = extractItem(this.module, instr, 0);
    const byName = new Map(this.module.entry.instructions().map((each) => [each.name, each]));
    const inputs = alone.entry.parameters.flatMap(({ name }) => byName.get(name) ?? []);
    return !(await runBothEngines(this.contest, alone, await this.#valuesOf(inputs))).wrong;
  }

  async #findInside(site: Instruction, operands: DeviceArguments): Promise<Parting | undefined> {
    if (site.opcode === "while") return this.#findInLoop(site, operands);
    if (site.opcode === "call" || site.opcode === "fusion") return this.#findIn(site, at(site.callees, 0), operands);
    if (site.opcode !== "conditional") return undefined;
    const branches = site.attrs.branch_computations;
    const taken = branchTaken(at(at(operands, 0), 0), branches.length);
    if (operands.some((own) => branchTaken(at(own, 0), branches.length) !== taken)) return undefined;
    const args = operands.map((own) => [at(own, taken + 1)]);
    return this.#findIn(site, at(branches, taken), args);
  }

  async #findIn(
    site: Instruction,
    callee: Computation,
    args: DeviceArguments,
    iteration?: number,
  ): Promise<Parting | undefined> {
    const module = extractItem(this.module, callee);
    const outcome = await runBothEngines(this.contest, module, args);
    const stack = [{ ...siteOf(this.module, site), iteration }, ...this.stack];
    return outcome.wrong && new Search(this.contest, module, args, stack).find(outcome);
  }

  /** Each iteration starts from the reference's state, so that small errors do not add up. */
  #findInLoop(loop: Instruction<"while">, initial: DeviceArguments): Promise<Parting | undefined> {
    const { contest } = this;
    const body = extractItem(this.module, loop.attrs.body);
    const condition = extractItem(this.module, loop.attrs.condition);
    const iterate = async (tested: Runnable, trusted: Runnable, test: Runnable): Promise<Parting | undefined> => {
      let state = initial;
      for (const iteration of range(MOST_ITERATIONS)) {
        const goesOn = await test.run(state);
        if (!goesOn.every((value) => numberIn(value))) break;
        const results = { got: await tested.run(state), want: await trusted.run(state) };
        const { wrong } = await outcomeOf(contest, body, state, results);
        if (wrong) return this.#findIn(loop, loop.attrs.body, state, iteration);
        state = results.want.map((value) => [value]);
      }
      return undefined;
    };
    return withRunnable(contest.engine, body, (tested) =>
      withRunnable(contest.reference, body, (trusted) =>
        withRunnable(contest.reference, condition, (test) => iterate(tested, trusted, test)),
      ),
    );
  }
}

/** Nothing if the difference in `outcome` vanishes as soon as any value is exposed. */
export const findParting = (
  contest: Contest,
  module: Module,
  args: DeviceArguments,
  outcome: Outcome,
): Promise<Parting | undefined> => new Search(contest, module, args, []).find(outcome);
