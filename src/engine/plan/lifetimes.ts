import type { Graph, ArrayNode, Region } from "../graph/nodes.js";
import type { FusedKernel, Step } from "./stages.js";

/** When a step begins and ends, and for a loop when its body hands back its results. */
export interface Period {
  readonly start: number;
  readonly end: number;
}

/** Numbers everything that runs, and finds when each array in memory is last read. */
export class Lifetimes {
  readonly periods = new Map<Step, Period>();
  readonly times = new Map<FusedKernel, number>();
  private readonly births = new Map<ArrayNode, number>();
  private readonly lastReads = new Map<ArrayNode, number>();
  /** The loops being visited, and what each reads from outside itself. */
  private readonly loops: { start: number; captured: Set<ArrayNode> }[] = [];
  private now = 0;

  constructor({ main }: Graph, steps: readonly Step[]) {
    this.visitRegion(main, steps);
    for (const result of main.results) this.lastReads.set(result, Infinity);
  }

  lastRead(node: ArrayNode): number {
    return this.lastReads.get(node) ?? 0;
  }

  private visitRegion({ results }: Region, steps: readonly Step[]): void {
    for (const step of steps) {
      const start = this.tick();
      this.visit(step);
      this.periods.set(step, { start, end: this.now });
    }
    this.tick();
    for (const result of results) this.read(result);
  }

  private visit(step: Step): void {
    if (step.kind === "stage") {
      for (const member of step.members) {
        const { root } = member.fusion;
        this.times.set(member, this.tick());
        for (const target of root.kind === "update" ? root.targets : []) this.read(target);
        for (const { buffer } of member.kernel.reads) this.read(buffer);
        for (const { buffer } of member.kernel.writes) this.write(buffer);
      }
      return;
    }
    for (const { node } of step.statement.operands) this.read(node);
    if (step.kind === "conditional") {
      step.branches.forEach((steps, i) => this.visitRegion(step.statement.branches[i]!, steps));
    }
    if (step.kind === "while") {
      this.loops.push({ start: this.tick(), captured: new Set() });
      for (const node of step.statement.state) this.write(node);
      this.visitRegion(step.statement.condition, step.condition);
      this.visitRegion(step.statement.body, step.body);
      this.tick();
      for (const node of this.loops.pop()!.captured) this.read(node);
    }
    for (const result of step.statement.results) this.write(result);
  }

  private tick(): number {
    this.now++;
    return this.now;
  }

  private write(node: ArrayNode): void {
    this.births.set(node, this.now);
    this.lastReads.set(node, this.now);
  }

  /** What a loop reads from outside must last through all its iterations. */
  private read(node: ArrayNode): void {
    const loop = this.loops.at(-1);
    if (loop && (this.births.get(node) ?? 0) < loop.start) loop.captured.add(node);
    else this.lastReads.set(node, this.now);
  }
}
