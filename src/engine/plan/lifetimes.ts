import type { Graph, Node, Region } from "../graph/nodes.js";
import type { Pass, Step } from "./stages.js";

/** When a step begins and ends, and for a loop when its body hands back its results. */
export interface Period {
  readonly start: number;
  readonly end: number;
}

/** Numbers everything that runs, and finds when each array in memory is last read. */
export class Lifetimes {
  readonly periods = new Map<Step, Period>();
  readonly times = new Map<Pass, number>();
  private readonly births = new Map<Node, number>();
  private readonly lastReads = new Map<Node, number>();
  /** The loops being visited, and what each reads from outside itself. */
  private readonly loops: { start: number; captured: Set<Node> }[] = [];
  private now = 0;

  constructor({ main }: Graph, steps: readonly Step[]) {
    this.visitRegion(main, steps);
    for (const result of main.results) this.lastReads.set(result, Infinity);
  }

  lastRead(node: Node): number {
    return this.lastReads.get(node) ?? 0;
  }

  private visitRegion({ results }: Region, steps: readonly Step[]): void {
    for (const step of steps) {
      const start = ++this.now;
      this.visit(step);
      this.periods.set(step, { start, end: this.now });
    }
    this.now++;
    for (const result of results) this.read(result);
  }

  private visit(step: Step): void {
    if (step.kind === "stage") {
      for (const pass of step.passes) {
        const { root } = pass.fusion;
        this.times.set(pass, ++this.now);
        for (const target of root.kind === "update" ? root.targets : []) this.read(target);
        for (const { buffer } of pass.kernel.reads) this.read(buffer);
        for (const { buffer } of pass.kernel.writes) this.write(buffer);
      }
      return;
    }
    for (const { node } of step.statement.operands) this.read(node);
    if (step.kind === "conditional")
      step.branches.forEach((steps, i) => this.visitRegion(step.statement.branches[i]!, steps));
    if (step.kind === "while") {
      this.loops.push({ start: ++this.now, captured: new Set() });
      for (const node of step.statement.state) this.write(node);
      this.visitRegion(step.statement.condition, step.condition);
      this.visitRegion(step.statement.body, step.body);
      this.now++;
      for (const node of this.loops.pop()!.captured) this.read(node);
    }
    for (const result of step.statement.results) this.write(result);
  }

  private write(node: Node): void {
    this.births.set(node, this.now);
    this.lastReads.set(node, this.now);
  }

  /** What a loop reads from outside must last through all its iterations. */
  private read(node: Node): void {
    const loop = this.loops.at(-1);
    if (loop && (this.births.get(node) ?? 0) < loop.start) loop.captured.add(node);
    else this.lastReads.set(node, this.now);
  }
}
