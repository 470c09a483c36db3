// Decides which arrays take memory, and in which kernel every other one is computed.
//
// Items are visited last to first, so all uses of a formula are known when its turn comes. Movements go wherever they
// are used. Arithmetic is done once: it joins its only user, or the first of several, which then stores it in passing.
import {
  type Contraction,
  type Formula,
  type Item,
  type ArrayNode,
  type Operand,
  type Ranking,
  type Reduction,
  type Region,
  type Statement,
  type Update,
  isMovement,
  movementSizeOf,
  mustRun,
} from "../graph/nodes.js";
import { remembered } from "../../ir/remembered.js";

/** The items that make one kernel. */
export interface Fusion {
  /** The last of them. The kernel runs in its place. */
  readonly root: Formula | Contraction | Reduction | Update | Ranking;
  readonly fused: Set<ArrayNode>;
  /** Those of `fused` that are stored. */
  readonly outputs: ArrayNode[];
  /** The matrix product that the outputs are the epilogue of. */
  product: Contraction | undefined;
  size: number;
}

interface Use {
  readonly fusion: Fusion;
  /** The movements between the kernel's loops and the node. Along equal paths the same element is read. */
  readonly path: string;
  readonly isRepeated: boolean;
}

/** The path of a node whose elements the kernel visits once each, in order. */
const IN_ORDER = "";
/** Bounds a kernel's code, and with it the depth of recursion while tracing. */
const LARGEST_FUSION = 400;

function weightOf(node: Formula | Contraction): number {
  const own = node.kind === "formula" && node.operation ? Math.min(node.operation.cost, 40) / 8 : 40;
  return node.operands.reduce((weight, operand) => weight + movementSizeOf(operand.node) / 2, own);
}

export class FusionPlan {
  readonly fusions = new Map<Item, Fusion>();
  /** The loops, conditionals and fallbacks that have to run. */
  readonly live = new Set<Item>();
  private readonly uses = new Map<ArrayNode, Map<string, Use>>();
  /** The first position at which a node must be in memory. */
  private readonly storedBy = new Map<ArrayNode, number>();
  /** Where an update would like to overwrite a node. */
  private readonly overwrittenAt = new Map<ArrayNode, number>();

  constructor(main: Region) {
    this.visitRegion(main, Infinity);
  }

  private visitRegion({ items, results }: Region, end: number): void {
    for (const result of results) this.store(result, end);
    for (const item of items.toReversed()) {
      if (item.kind === "formula" || item.kind === "contraction") this.visitNode(item);
      else if (mustRun(item) || item.results.some((result) => this.isNeeded(result))) this.visitStatement(item);
    }
  }

  private isNeeded(node: ArrayNode): boolean {
    return this.uses.has(node) || this.storedBy.has(node);
  }

  private visitStatement(statement: Statement): void {
    const { position } = statement;
    if (statement.kind === "update") {
      for (const target of statement.targets) this.overwrittenAt.set(target, position);
    }
    if (statement.kind === "reduction" || statement.kind === "update" || statement.kind === "ranking") {
      this.passOn(statement, this.begin(statement));
      return;
    }
    if (statement.kind === "while") {
      this.visitRegion(statement.body, position);
      this.visitRegion(statement.condition, position);
    }
    if (statement.kind === "conditional") {
      for (const branch of statement.branches) this.visitRegion(branch, position);
    }
    this.live.add(statement);
    for (const { node } of statement.operands) this.store(node, position);
  }

  private visitNode(node: Formula | Contraction): void {
    const uses = [...(this.uses.get(node)?.values() ?? [])];
    const storedBy = this.storedBy.get(node);
    this.uses.delete(node);
    if (uses.length === 0 && storedBy === undefined) return;
    const isStale = uses.some(({ fusion }) => this.outlivesOperand(node, fusion));
    const expands = node.operands.every((operand) => 2 * operand.node.size <= node.size);
    if (isMovement(node) && !isStale && (storedBy === undefined || expands)) {
      for (const use of uses) this.fuse(node, use);
      if (storedBy === undefined) return;
    } else if (uses.length > 0 && !isStale) {
      const first = uses.reduce((a, b) => (b.fusion.root.position < a.fusion.root.position ? b : a));
      const isOnlyUse = uses.length === 1 && storedBy === undefined;
      const isFirstOfAll =
        first.fusion.root.position < (storedBy ?? Infinity) &&
        uses.every((use) => use === first || use.fusion !== first.fusion);
      if (this.accepts(first, node) && (isOnlyUse || (isFirstOfAll && first.path === IN_ORDER))) {
        this.fuse(node, first);
        if (!isOnlyUse) first.fusion.outputs.push(node);
        return;
      }
    }
    const own = this.begin(node);
    own.fusion.outputs.push(node);
    this.fuse(node, own);
  }

  /** Reading a small part of an array late would cost a copy of all of it, if an update overwrites it before. */
  private outlivesOperand(node: ArrayNode, { root }: Fusion): boolean {
    return node.operands.some(
      ({ node: operand }) =>
        2 * node.size <= operand.size && (this.overwrittenAt.get(operand) ?? Infinity) <= root.position,
    );
  }

  private accepts({ fusion, path, isRepeated }: Use, node: Formula | Contraction): boolean {
    if (isRepeated || fusion.root.region !== node.region || fusion.size + weightOf(node) > LARGEST_FUSION) return false;
    return node.kind === "formula" || (path === IN_ORDER && fusion.root.kind === "formula" && !fusion.product);
  }

  private begin(root: Fusion["root"]): Use {
    const fusion: Fusion = { root, fused: new Set(), outputs: [], product: undefined, size: 0 };
    this.fusions.set(root, fusion);
    return { fusion, path: IN_ORDER, isRepeated: false };
  }

  private fuse(node: Formula | Contraction, use: Use): void {
    use.fusion.fused.add(node);
    if (!isMovement(node)) use.fusion.size += weightOf(node);
    if (node.kind === "contraction") use.fusion.product = node;
    this.passOn(node, use);
  }

  private passOn({ id, operands }: Item, use: Use): void {
    operands.forEach((operand, slot) => {
      if (operand.access === "stored") return this.store(operand.node, use.fusion.root.position);
      const next = through(use, operand, `${id}.${slot}`);
      const uses = remembered(this.uses, operand.node, () => new Map<string, Use>());
      uses.set(`${use.fusion.root.id}${next.path}`, next);
    });
  }

  private store(node: ArrayNode, position: number): void {
    this.storedBy.set(node, Math.min(position, this.storedBy.get(node) ?? Infinity));
  }
}

function through(use: Use, { node, access }: Operand, step: string): Use {
  const { fusion } = use;
  if (access === "same") return use;
  // One element is computed before the loops, however often they use it.
  if (node.size === 1) return { fusion, path: "/scalar", isRepeated: false };
  return { fusion, path: `${use.path}/${step}`, isRepeated: use.isRepeated || access === "repeated" };
}
