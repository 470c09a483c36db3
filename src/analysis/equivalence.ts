// Which instructions do the same thing, and which computations, whatever their names and metadata.
import { sameSettings } from "../ir/annotations/index.js";
import { Computation } from "../ir/computation.js";
import { hashText, mix } from "../ir/hash.js";
import { isElided, operandsOf, type Instruction } from "../ir/instruction.js";
import { at } from "../ir/lists.js";
import { arraysOf, bytesOf, sameLiteral, type Literal } from "../ir/literal.js";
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
  const commutes = instr.hasTrait("commutative");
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

/** Keeps the first of each kind of item. */
export class InternTable<T> {
  readonly #buckets = new Map<number, T[]>();

  constructor(readonly same: (a: T, b: T) => boolean) {}

  /** An earlier item that is the same, or else `item`. */
  intern(item: T, hash: number): T {
    // Small integers make the fastest keys.
    const key = hash >> 1;
    const bucket = this.#buckets.get(key);
    const first = bucket?.find((other) => this.same(other, item));
    if (first) return first;
    if (bucket) bucket.push(item);
    else this.#buckets.set(key, [item]);
    return item;
  }
}

interface Kind {
  readonly first: Computation;
  readonly hash: number;
}

/** Compares by structure. Edits that change what a computation does make it stale. */
export class Equivalence {
  readonly #kinds = new Map<Computation, Kind>();
  readonly #table = new InternTable<Computation>((a, b) => this.#sameComputation(a, b));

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
    return instr.op.attributes.size === 0 ? hash : mix(hash, this.#hash(instr.anyAttrs));
  }

  /** The same opcode, attributes and meaningful annotations. Operands and shapes are not compared. */
  sameOperation(a: Instruction, b: Instruction): boolean {
    return (
      a.opcode === b.opcode && sameSettings(a.notes, b.notes) && !isElided(a) && this.#same(a.anyAttrs, b.anyAttrs)
    );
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
    if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((x, i) => this.#same(x, b[i]));
    const keys = Object.keys(a);
    return keys.length === Object.keys(b).length && keys.every((key) => this.#same(a[key], b[key]));
  }

  #kindOf(graph: Computation): Kind {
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

  #classify(graph: Computation): void {
    const hashes = new Int32Array(graph.idLimit);
    for (const instr of graph.schedule()) {
      hashes[instr.id] = this.hashOperation(instr) ^ hashOperands(instr, ({ id }) => at(hashes, id));
    }
    const hash = mix(graph.size, at(hashes, graph.root.id));
    // A computation with an elided constant equals no other, and must not crowd a bucket.
    const isUnique = graph.instructions().some(isElided);
    const first = isUnique ? graph : this.#table.intern(graph, hash);
    this.#kinds.set(graph, { first, hash: isUnique ? mix(hash, this.#kinds.size) : hash });
  }

  #sameComputation(a: Computation, b: Computation): boolean {
    if (a.size !== b.size || a.executionThread !== b.executionThread) return false;
    const others = b.postOrder();
    const partners = new Int32Array(a.idLimit).fill(-1);
    const correspond = (xs: readonly Instruction[], ys: readonly Instruction[]): boolean =>
      xs.length === ys.length && xs.every((x, i) => partners[x.id] === ys[i]?.id);
    const matches = a.postOrder().every((instr, i) => {
      const other = at(others, i);
      partners[instr.id] = other.id;
      return (
        identicalShape(instr.shape, other.shape) &&
        this.sameOperation(instr, other) &&
        correspond(operandsOf(instr), operandsOf(other)) &&
        correspond(instr.controlPredecessors, other.controlPredecessors)
      );
    });
    return matches && partners[a.root.id] === b.root.id;
  }
}
