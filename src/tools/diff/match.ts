// Pairs the instructions of two computations. Hashes only guide it: what it pairs is then compared in full,
// so a poor pairing can make a report longer, but never hide a difference.
import { hashText, mix } from "../../ir/hash.js";
import { at, groupBy } from "../../ir/lists.js";
import { printShape, sameShape } from "../../ir/shape.js";
import type { Link, Outline, Vertex } from "./outline.js";

/** A vertex, or the place outside a computation that takes its root. */
type Junction = Pick<Vertex, "operands" | "links">;
type Step = (a: Junction, b: Junction) => void;
type Key = (vertex: Vertex) => number;

const exact: Key = (vertex) => vertex.exact;
const labelled: Key = (vertex) => (isParameter(vertex) ? vertex.exact : vertex.label.hash);
const loose: Key = (vertex) => vertex.loose;
const color: Key = (vertex) => vertex.color;
const byOpName: Key = (vertex) => mix(vertex.exact, hashText(vertex.instr.metadata?.opName ?? ""));
const byName: Key = ({ instr }) => hashText(instr.name);
/** A name outlives a pass, but in another dump it may be another instruction's. This tells the two apart. */
const byOrigin: Key = ({ instr }) => hashText(`${instr.opcode}[${instr.dims.join()}]${instr.metadata?.text}`);
const inputsAlone: Key = ({ operands, exact: own }) =>
  operands.length === 0 ? own : operands.slice(0, LOOKAHEAD).reduce((hash, operand) => mix(hash + 1, operand.exact), 0);
const outwardForm: Key = ({ instr }) => mix(hashText(printShape(instr.shape)), instr.operands.length);
const isFree = (vertex: Vertex): boolean => !vertex.partner;
const isParameter = (vertex: Vertex): boolean => vertex.instr.opcode === "parameter";

/** How many instructions in a row may have been inserted between two that are then still paired. */
const LOOKAHEAD = 8;

/** The groups of `as` and of `bs` that share a key. */
export function groupsByKey<T>(as: readonly T[], bs: readonly T[], key: (item: T) => number): [T[], T[]][] {
  if (as.length === 0 || bs.length === 0) return [];
  const others = groupBy(bs, key);
  const pairs: [T[], T[]][] = [];
  for (const [shared, group] of groupBy(as, key)) {
    const other = others.get(shared);
    if (other) pairs.push([group, other]);
  }
  return pairs;
}

/** Sets `partner` on the vertices that correspond. Every step is linear, and they go from the surest to a guess. */
export function matchVertices(a: Outline, b: Outline): void {
  new Matcher(a, b).run();
}

class Matcher {
  readonly #pairs: [Junction, Junction][];
  /** How many of the pairs each step has seen. */
  readonly #progress = new Map<Step, number>();
  #freeA: readonly Vertex[];
  #freeB: readonly Vertex[];

  constructor(a: Outline, b: Outline) {
    [this.#freeA, this.#freeB] = [a.vertices, b.vertices];
    const exit = ({ root }: Outline): Junction => ({ operands: [root], links: [] });
    this.#pairs = [[exit(a), exit(b)]];
  }

  run(): void {
    const sure = [exact, loose].flatMap((key) => [
      this.#operandsBy(key, agreesSoFar),
      this.#linksBy(key),
      this.#operandsBy(key),
    ]);
    const likely = [...sure, this.#operandsBy(inputsAlone, agreesSoFar), this.#bridge];
    const phases = [
      () => this.#pairParameters(),
      () => this.#pairUniqueCones(exact),
      () => this.#pairUniqueCones(labelled),
      () => this.#pairUniqueCones(loose),
      () => this.#spread(sure),
      () => this.#pairInterchangeable(exact),
      () => this.#pairUnique(this.#freeA, this.#freeB, byName, byOrigin),
      () => this.#spread(likely),
      () => this.#pairUnique(this.#freeA, this.#freeB, byOpName),
      () => this.#spread([...likely, this.#replaced, this.#linksBy(outwardForm)]),
      () => this.#pairUniqueCones(exact),
      () => this.#pairInterchangeable(loose),
    ];
    for (const phase of phases) {
      phase();
      [this.#freeA, this.#freeB] = [this.#freeA.filter(isFree), this.#freeB.filter(isFree)];
      if (this.#freeA.length === 0 || this.#freeB.length === 0) return;
    }
  }

  #pair(a: Vertex, b: Vertex | undefined): void {
    if (!b || a.partner || b.partner || isParameter(a) !== isParameter(b)) return;
    [a.partner, b.partner] = [b, a];
    a.color = b.color = mix(1, this.#pairs.push([a, b]));
    a.height = b.height = 0;
  }

  /** Among many thousands of hashes some agree by chance, so a second one, `check`, must agree too. */
  #pairUnique(as: readonly Vertex[], bs: readonly Vertex[], key: Key, check = exact): void {
    for (const [xs, ys] of groupsByKey(as, bs, key)) {
      if (xs.length === 1 && ys.length === 1 && check(at(xs, 0)) === check(at(ys, 0))) this.#pair(at(xs, 0), ys[0]);
    }
  }

  #pairParameters(): void {
    const [as, bs] = [this.#freeA.filter(isParameter), this.#freeB.filter(isParameter)];
    if (as.length === bs.length) as.forEach((a, number) => this.#pair(a, bs[number]));
    else this.#pairUnique(as, bs, byOpName);
  }

  /** Colours each free vertex by all that it depends on, back to the paired ones. */
  #colorCones(key: Key): void {
    for (const side of [this.#freeA, this.#freeB]) {
      for (const vertex of side) {
        const own = key(vertex) ^ Number(vertex.instr.isRoot);
        vertex.color = vertex.operands.reduce((hash, operand) => mix(hash + 1, operand.color), own);
        vertex.height = vertex.operands.reduce((height, operand) => Math.max(height, operand.height + 1), 0);
      }
    }
  }

  #pairUniqueCones(key: Key): void {
    this.#colorCones(key);
    this.#pairUnique(this.#freeA, this.#freeB, color, (vertex) => mix(key(vertex), vertex.height));
  }

  /** Shows every pair to every step, never to a later step while an earlier one has work. */
  #spread(steps: readonly Step[]): void {
    for (let tier = 0; tier < steps.length;) {
      const step = at(steps, tier);
      const seen = this.#progress.get(step) ?? 0;
      const pair = this.#pairs[seen];
      tier = pair ? 0 : tier + 1;
      if (!pair) continue;
      this.#progress.set(step, seen + 1);
      step(pair[0], pair[1]);
    }
  }

  #operandsBy(key: Key, accepts = (_x: Vertex, _y: Vertex): boolean => true): Step {
    return (a, b) => {
      if (a.operands.length === b.operands.length) {
        forFreeOperands(a, b, (x, y) => key(x) === key(y) && accepts(x, y) && this.#pair(x, y));
      } else {
        for (const [xs, ys] of groupsByKey(a.operands.filter(isFree), b.operands.filter(isFree), key)) {
          xs.forEach((x, i) => this.#pair(x, ys[i]));
        }
      }
    };
  }

  #linksBy(key: Key): Step {
    return (a, b) => {
      for (const [xs, ys] of linkGroups(a, b, key)) {
        if (xs.length === 1 && ys.length === 1) this.#pair(at(xs, 0).vertex, at(ys, 0).vertex);
      }
    };
  }

  /** Looks through instructions that one side has inserted above an operand. */
  readonly #bridge: Step = (a, b) =>
    forFreeOperands(a, b, (x, y) => {
      this.#pair(x, findAbove(y, x.exact));
      const other = findAbove(x, y.exact);
      if (other && isFree(x)) this.#pair(other, y);
    });

  /** Another operation in the same place. */
  readonly #replaced: Step = (a, b) =>
    forFreeOperands(a, b, (x, y) => {
      const sharesInput = x.operands.some((operand, i) => operand.partner && operand.partner === y.operands[i]);
      const isAlike = sharesInput || sameShape(x.instr.shape, y.instr.shape);
      if (x.operands.length === y.operands.length && isAlike) this.#pair(x, y);
    });

  /** Pairs duplicates that the root does not reach. Where inputs and users do not tell them apart, any choice will do. */
  #pairInterchangeable(key: Key): void {
    this.#colorCones(key);
    for (let round = 0; round < 2; round++) {
      for (const side of [this.#freeA, this.#freeB]) refineColors(side);
      this.#colorCones(color);
    }
    const firstNew = this.#pairs.length;
    const steps = [this.#operandsBy(color), this.#linksBy(color)];
    for (const step of steps) this.#progress.set(step, firstNew);
    // One choice settles others, so it is followed through before the next is made.
    const choose = (xs: readonly Vertex[], ys: Vertex[]): void => {
      for (const x of xs) {
        while (ys.at(-1)?.partner) ys.pop();
        this.#pair(x, ys.at(-1));
        this.#spread(steps);
      }
    };
    const ends = (links: readonly Link[]): Vertex[] => links.map(({ vertex }) => vertex);
    let seen = firstNew;
    for (const [xs, ys] of groupsByKey(this.#freeA.toReversed(), this.#freeB, color)) {
      for (const x of xs) {
        choose([x], ys);
        for (; seen < this.#pairs.length; seen++) {
          for (const [as, bs] of linkGroups(...at(this.#pairs, seen), color)) choose(ends(as), ends(bs));
        }
      }
    }
  }
}

/** Whether no operand of either is already paired with something else. */
const agreesSoFar = (x: Vertex, y: Vertex): boolean =>
  x.operands.slice(0, LOOKAHEAD).every((operand, i) => {
    const other = y.operands[i];
    return operand.partner ? operand.partner === other : !other?.partner;
  });

const hasFreeEnd = (link: Link): boolean => isFree(link.vertex);

const linkGroups = (a: Junction, b: Junction, key: Key): [Link[], Link[]][] =>
  a.links.some(hasFreeEnd)
    ? groupsByKey(a.links.filter(hasFreeEnd), b.links.filter(hasFreeEnd), ({ vertex, role }) => mix(key(vertex), role))
    : [];

/** Mixes each vertex's users and control edges into its colour. The order that they come in plays no part. */
function refineColors(vertices: readonly Vertex[]): void {
  const surround = (vertex: Vertex, include: (link: Link) => boolean): number =>
    vertex.links.reduce((total, link) => (include(link) ? total + mix(link.vertex.color, link.role) : total) | 0, 0);
  const ordering = vertices.map((vertex) => surround(vertex, ({ role }) => role < 0));
  for (let i = vertices.length - 1; i >= 0; i--) {
    const vertex = at(vertices, i);
    const users = surround(vertex, ({ role }) => role >= 0);
    vertex.color = mix(mix(vertex.color + 1, at(ordering, i)) + 1, users);
  }
}

function forFreeOperands(a: Junction, b: Junction, visit: (x: Vertex, y: Vertex) => void): void {
  if (a.operands.length !== b.operands.length) return;
  a.operands.forEach((x, i) => isFree(x) && isFree(at(b.operands, i)) && visit(x, at(b.operands, i)));
}

/** The nearest free vertex with this hash that `start` depends on. */
function findAbove(start: Vertex, hash: number): Vertex | undefined {
  const queue = [start];
  for (const vertex of queue) {
    if (vertex !== start && vertex.exact === hash) return vertex;
    if (queue.length <= LOOKAHEAD) queue.push(...vertex.operands.slice(0, LOOKAHEAD).filter(isFree));
  }
}
