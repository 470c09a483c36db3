// Which instructions do the same thing, and which computations, whatever their names and metadata.
import { sameSettings } from "../ir/annotations/index.js";
import { Computation } from "../ir/computation.js";
import { hashText, mix } from "../ir/hash.js";
import { isElided, operandsOf, type Instruction } from "../ir/instruction.js";
import { at } from "../ir/lists.js";
import { arraysOf, bytesOf, sameLiteral, type Literal } from "../ir/literal.js";
import type { AnyAttrs } from "../ir/ops/index.js";
import { identicalShape } from "../ir/shape.js";
import { shardingKey } from "../ir/sharding/sharding.js";

const literalHashes = new WeakMap<Literal, number>();

export function hashLiteral(literal: Literal): number {
  let hash = literalHashes.get(literal);
  if (hash !== undefined) return hash;
  hash = 1;
  for (const bytes of arraysOf(literal).map(bytesOf))
    for (let i = 0; i < bytes.length; i++) hash = mix(hash, bytes[i]!);
  literalHashes.set(literal, hash);
  return hash;
}

/** Hashes the operands by `numberOf`, in either order if the op commutes. */
export function hashOperands(instr: Instruction, numberOf: (operand: Instruction) => number): number {
  const commutes = instr.op.commutes;
  let hash = 0;
  const operands = operandsOf(instr);
  for (let i = 0; i < operands.length; i++) {
    const number = numberOf(operands[i]!);
    hash = commutes ? (hash + mix(7, number)) | 0 : mix(hash + 1, number);
  }
  return hash;
}

const isRecord = (value: unknown): value is Readonly<Record<string, unknown>> =>
  typeof value === "object" && value !== null;
export const isLiteral = (value: object): value is Literal => "kind" in value && "shape" in value;

interface Entry<T> {
  readonly item: T;
  readonly next: Entry<T> | undefined;
}

/** Keeps the first of each kind of item. */
export class InternTable<T> {
  readonly #buckets = new Map<number, Entry<T>>();

  constructor(readonly same: (a: T, b: T) => boolean) {}

  /** An earlier item that is the same, or else `item`. */
  intern(item: T, hash: number): T {
    // Small integers make the fastest keys.
    const key = hash >> 1;
    const newest = this.#buckets.get(key);
    let first: Entry<T> | undefined;
    for (let entry = newest; entry; entry = entry.next) if (this.same(entry.item, item)) first = entry;
    if (first) return first.item;
    this.#buckets.set(key, { item, next: newest });
    return item;
  }
}

interface Kind {
  readonly first: Computation;
  /** Its instructions in post-order. */
  readonly order: readonly Instruction[];
  readonly hash: number;
}

/** Compares by structure. Edits that change what a computation does make it stale. */
export class Equivalence {
  readonly #kinds = new Map<Computation, Kind>();
  readonly #attributeHashes = new Map<AnyAttrs, number>();
  readonly #table = new InternTable<Kind>((a, b) => this.#sameComputation(a, b));

  /** The first computation asked about that does what `graph` does. */
  representative(graph: Computation): Computation {
    return this.#kindOf(graph).first;
  }

  /** Equal where `sameOperation` holds and the dimensions agree. */
  hashOperation(instr: Instruction): number {
    let hash = mix(instr.op.index, hashText(instr.shape.type));
    const { dims } = instr;
    for (let i = 0; i < dims.length; i++) hash = mix(hash, dims[i]!);
    const { sharding, frontend_attributes, backend_config } = instr.notes;
    if (sharding) hash = mix(hash, hashText(shardingKey(sharding)));
    if (frontend_attributes) hash = mix(hash, hashText(frontend_attributes.text));
    if (backend_config) hash = mix(hash, hashText(backend_config.key));
    return instr.op.attributes.size === 0 ? hash : mix(hash, this.#hashAttributes(instr.anyAttrs));
  }

  /** The same opcode, attributes and meaningful annotations. Operands and shapes are not compared. */
  sameOperation(a: Instruction, b: Instruction): boolean {
    return (
      a.opcode === b.opcode && sameSettings(a.notes, b.notes) && !isElided(a) && this.#same(a.anyAttrs, b.anyAttrs)
    );
  }

  /** Copies share their attributes, and so do instructions that were spelled alike. */
  #hashAttributes(attrs: AnyAttrs): number {
    let hash = this.#attributeHashes.get(attrs);
    if (hash !== undefined) return hash;
    hash = this.#hash(attrs);
    this.#attributeHashes.set(attrs, hash);
    return hash;
  }

  #hash(value: unknown): number {
    if (typeof value === "number") return value | 0;
    if (typeof value === "string") return hashText(value);
    if (!isRecord(value)) return value ? 1 : 0;
    if (value instanceof Computation) return this.#kindOf(value).hash;
    let hash = 0;
    if (Array.isArray(value)) for (const item of value) hash = mix(hash + 1, this.#hash(item));
    else if (isLiteral(value)) hash = hashLiteral(value);
    else for (const key in value) hash = (hash + mix(key.length << 20, this.#hash(value[key]))) | 0;
    return hash;
  }

  #same(a: unknown, b: unknown): boolean {
    if (Object.is(a, b)) return true;
    if (!isRecord(a) || !isRecord(b)) return false;
    if (a instanceof Computation) return b instanceof Computation && this.#kindOf(a).first === this.#kindOf(b).first;
    if (isLiteral(a)) return isLiteral(b) && sameLiteral(a, b);
    if (Array.isArray(a)) {
      if (!Array.isArray(b) || a.length !== b.length) return false;
      for (let i = 0; i < a.length; i++) if (!this.#same(a[i], b[i])) return false;
      return true;
    }
    for (const key in a) if (!this.#same(a[key], b[key])) return false;
    return Object.keys(a).length === Object.keys(b).length;
  }

  #kindOf(graph: Computation): Kind {
    const known = this.#kinds.get(graph);
    if (known) return known;
    if (!graph.links.sites) return this.#classify(graph);
    const stack = [graph];
    for (;;) {
      const kind = this.#kinds.get(graph);
      if (kind) return kind;
      const top = at(stack, stack.length - 1);
      const height = stack.length;
      for (const site of this.#kinds.has(top) ? [] : top.callSites()) {
        for (const callee of site.callees) if (!this.#kinds.has(callee)) stack.push(callee);
      }
      if (stack.length > height) continue;
      stack.pop();
      if (!this.#kinds.has(top)) this.#classify(top);
    }
  }

  #classify(graph: Computation): Kind {
    const hashes = new Array<number>(graph.idLimit);
    const hashOf = ({ id }: Instruction): number => hashes[id]!;
    // A computation with an elided constant equals no other, and must not crowd a bucket.
    let isUnique = false;
    const order = graph.postOrder();
    for (const instr of order) {
      hashes[instr.id] = this.hashOperation(instr) ^ hashOperands(instr, hashOf);
      isUnique ||= isElided(instr);
    }
    const hash = mix(graph.size, hashOf(graph.root));
    const kind = isUnique
      ? { first: graph, order, hash: mix(hash, this.#kinds.size) }
      : this.#table.intern({ first: graph, order, hash }, hash);
    this.#kinds.set(graph, kind);
    return kind;
  }

  #sameComputation({ first: a, order }: Kind, { first: b, order: others }: Kind): boolean {
    if (order.length !== others.length || a.executionThread !== b.executionThread) return false;
    const partners = new Array<Instruction>(a.idLimit);
    for (let i = 0; i < order.length; i++) {
      const instr = order[i]!;
      const other = others[i]!;
      partners[instr.id] = other;
      const isAlike =
        identicalShape(instr.shape, other.shape) &&
        this.sameOperation(instr, other) &&
        correspond(operandsOf(instr), operandsOf(other), partners) &&
        correspond(instr.controlPredecessors, other.controlPredecessors, partners);
      if (!isAlike) return false;
    }
    return partners[a.root.id] === b.root;
  }
}

function correspond(xs: readonly Instruction[], ys: readonly Instruction[], partners: readonly Instruction[]): boolean {
  if (xs.length !== ys.length) return false;
  for (let i = 0; i < xs.length; i++) if (partners[xs[i]!.id] !== ys[i]) return false;
  return true;
}
