// Puts kernels in order, and chains those that work on the same rows.
//
// A stage runs all its kernels on a few rows before it goes on to the next few. What one kernel writes is then still
// in the cache when the next reads it, and threads meet once for the whole stage. That is how a softmax or a layer
// norm, though several kernels, makes one trip through memory.
import { clamp, gcd } from "../../ir/lists.js";
import type { Conditional, Fallback, ArrayNode, Region, While } from "../graph/nodes.js";
import { contractionKernel } from "../kernel/contraction.js";
import { loopKernel, updateKernel } from "../kernel/elementwise.js";
import { type Kernel, type Setting, alignedRows } from "../kernel/kernel.js";
import { rankingKernel } from "../kernel/ranking.js";
import { reduceKernel } from "../kernel/reduce.js";
import type { Target } from "../target.js";
import type { Fusion, FusionPlan } from "./fusion.js";

/** A kernel, with the items that it computes. */
export interface FusedKernel {
  readonly kernel: Kernel;
  readonly fusion: Fusion;
}

export type Step =
  | Stage
  | {
      readonly kind: "while";
      readonly statement: While;
      readonly condition: readonly Step[];
      readonly body: readonly Step[];
    }
  | { readonly kind: "conditional"; readonly statement: Conditional; readonly branches: readonly (readonly Step[])[] }
  | { readonly kind: "fallback"; readonly statement: Fallback };

/** In instructions: a few microseconds, which is worth handing to a thread and keeps its data in the cache. */
const TASK_WORK = 50_000;
/** Taking a task costs up to a microsecond, so a large stage has larger ones, up to what the cache holds. */
const LARGEST_TASK = 8 * TASK_WORK;
/** Not by the number of threads: a task's size decides a kernel's target, and so how its sums round. */
const ENOUGH_TASKS = 48;
const MOST_TASKS = 2 ** 16;
const MOST_MEMBERS = 24;
/** A chain must leave at least this many rows to share out. */
const FEWEST_ROWS = 8;

export class Stage {
  readonly kind = "stage";
  readonly members: FusedKernel[] = [];
  /** Divides the rows of each kernel. */
  rows = 0;
  work = 0;
  /** For each buffer, the number of shares that all accesses to it keep to. */
  private readonly alignments = new Map<ArrayNode, number>();
  private readonly written = new Set<ArrayNode>();

  constructor(first: FusedKernel) {
    this.add(first, first.kernel.rows);
  }

  get rowsPerTask(): number {
    if (this.work < 2 * TASK_WORK) return this.rows;
    const multiple = Math.max(
      ...this.members.map(({ kernel }) => kernel.rowMultiple / gcd(kernel.rowMultiple, kernel.rows / this.rows)),
    );
    const taskWork = clamp(TASK_WORK, this.work / ENOUGH_TASKS, LARGEST_TASK);
    const wanted = this.rows / Math.min(MOST_TASKS, Math.floor(this.work / taskWork));
    return Math.min(this.rows, Math.ceil(wanted / multiple) * multiple);
  }

  get tasks(): number {
    return Math.ceil(this.rows / this.rowsPerTask);
  }

  /** Whether each task touches only its own rows of a buffer. */
  keepsToRows(buffer: ArrayNode): boolean {
    return (this.alignments.get(buffer) ?? 1) % this.rows === 0;
  }

  feeds({ reads }: Kernel): boolean {
    return reads.some(({ buffer }) => this.written.has(buffer));
  }

  /** Chains a kernel that reads the same rows as the stage writes or reads, if there is a gain in it. */
  tryToChain(member: FusedKernel): boolean {
    const { kernel } = member;
    if (this.work < TASK_WORK || this.members.length >= MOST_MEMBERS || kernel.rowLoops.length === 0) return false;
    if (this.members[0]!.kernel.rowLoops.length === 0) return false;
    const isLarge = (buffer: ArrayNode): boolean => buffer.size * 1000 >= this.work;
    const isFed = this.feeds(kernel);
    const shared = kernel.reads.filter(({ buffer }) =>
      isFed ? this.written.has(buffer) : this.alignments.has(buffer) && isLarge(buffer),
    );
    const rows = shared.reduce(
      (common, read) => gcd(gcd(common, this.alignments.get(read.buffer)!), alignedRows(read, kernel.rowLoops)),
      gcd(this.rows, kernel.rows),
    );
    if (shared.length === 0 || rows < FEWEST_ROWS) return false;
    this.add(member, rows);
    return true;
  }

  private add(member: FusedKernel, rows: number): void {
    const { reads, writes, rowLoops, work } = member.kernel;
    this.members.push(member);
    this.rows = rows;
    this.work += work;
    for (const { buffer } of writes) this.written.add(buffer);
    for (const touch of [...reads, ...writes]) {
      this.alignments.set(touch.buffer, gcd(this.alignments.get(touch.buffer) ?? 0, alignedRows(touch, rowLoops)));
    }
  }
}

function kernelFor({ root, fused, outputs, product }: Fusion, target: Target, threads: number): Kernel {
  const setting: Setting = { target, threads, isFused: (node) => fused.has(node) };
  if (product) return contractionKernel(product, outputs, setting);
  if (root.kind === "reduction") return reduceKernel(root, outputs, setting);
  if (root.kind === "update") return updateKernel(root, setting);
  return root.kind === "ranking" ? rankingKernel(root) : loopKernel(outputs, setting);
}

export function planSteps(region: Region, plan: FusionPlan, target: Target, threads: number): Step[] {
  const steps: Step[] = [];
  const inner = (nested: Region): Step[] => planSteps(nested, plan, target, threads);
  for (const item of region.items) {
    const fusion = plan.fusions.get(item);
    if (fusion) schedule(steps, { fusion, kernel: kernelFor(fusion, target, threads) });
    if (!plan.live.has(item)) continue;
    if (item.kind === "while") {
      steps.push({ kind: "while", statement: item, condition: inner(item.condition), body: inner(item.body) });
    } else if (item.kind === "conditional") {
      steps.push({ kind: "conditional", statement: item, branches: item.branches.map(inner) });
    } else if (item.kind === "fallback") {
      steps.push({ kind: "fallback", statement: item });
    }
  }
  return steps;
}

function schedule(steps: Step[], member: FusedKernel): void {
  const last = steps.at(-1);
  if (last?.kind === "stage" && last.tryToChain(member)) return;
  const { kernel, fusion } = member;
  // A small kernel goes before a stage that it does not depend on, so as not to end the chain.
  const isAside =
    last?.kind === "stage" &&
    last.work >= TASK_WORK &&
    kernel.work < TASK_WORK &&
    fusion.root.kind === "formula" &&
    !last.feeds(kernel);
  if (isAside) steps.splice(-1, 0, new Stage(member));
  else steps.push(new Stage(member));
}
