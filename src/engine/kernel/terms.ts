// What a kernel computes for one element: a graph of values over loop counters, in which equal values are one.
import { byteWidth, isSigned, type ElementType } from "../../ir/element-type.js";
import { clamp } from "../../ir/lists.js";
import { type ArrayLiteral, type Scalar, bytesOf, scalarAt, scalarLiteral } from "../../ir/literal.js";
import type { ArrayNode } from "../graph/nodes.js";
import { remembered } from "../../ir/remembered.js";
import { conversionSteps, roundTrip } from "../scalar/conversions.js";
import { type Operation, masking, operation, selection } from "../scalar/operations.js";
import { isWide } from "../scalar/types.js";
import { type Computed, Index } from "./affine.js";

export interface Constant {
  readonly type: ElementType;
  readonly bits: bigint;
  readonly value: number;
}

type Meaning =
  | { readonly kind: "constant"; readonly constant: Constant }
  | { readonly kind: "load"; readonly buffer: ArrayNode; readonly index: Index }
  /** The index itself, as an s32. */
  | { readonly kind: "index"; readonly index: Index }
  /** Whether 0 ≤ index < size. */
  | { readonly kind: "within"; readonly index: Index; readonly size: number }
  | { readonly kind: "apply"; readonly operation: Operation; readonly args: readonly Term[] }
  /** Given its value by the kernel, as an accumulator is. */
  | { readonly kind: "variable" };

export type Term = Meaning & { readonly id: number; readonly type: ElementType; readonly loops: number };
export type Within = Extract<Term, { kind: "within" }>;
export type Load = Extract<Term, { kind: "load" }>;

/** The loops of a term that must stay in the innermost loop. */
const ALL_LOOPS = -1;

/** The first element of a literal. */
export function firstConstant(literal: ArrayLiteral): Constant {
  const { type } = literal.shape;
  const bits = bytesOf(literal)
    .subarray(0, byteWidth(type))
    .reduceRight((high, byte) => (high << 8n) | BigInt(byte), 0n);
  const isNegativeInteger = isSigned(type) && scalarAt(literal, 0) < 0;
  return {
    type,
    bits: isNegativeInteger ? BigInt.asIntN(8 * byteWidth(type), bits) : bits,
    value: Number(scalarAt(literal, 0)),
  };
}

export const constantOf = (type: ElementType, value: Scalar): Constant => firstConstant(scalarLiteral(type, value));

export class Terms {
  private readonly known = new Map<string, Term>();
  private readonly atoms = new Map<Term, Computed>();

  constant(constant: Constant): Term {
    return this.intern(`${constant.type} ${constant.bits}`, constant.type, 0, { kind: "constant", constant });
  }
  number(type: ElementType, value: Scalar): Term {
    return this.constant(constantOf(type, value));
  }
  load(buffer: ArrayNode, index: Index): Term {
    return this.intern(`${buffer.id}[${index.key}]`, buffer.type, index.loops, { kind: "load", buffer, index });
  }
  /** A load from an array that the kernel also writes. */
  reload(buffer: ArrayNode, index: Index): Term {
    return this.intern(`${buffer.id}![${index.key}]`, buffer.type, ALL_LOOPS, { kind: "load", buffer, index });
  }
  variable(type: ElementType): Term {
    return this.intern(`variable ${this.known.size}`, type, ALL_LOOPS, { kind: "variable" });
  }
  fromIndex(index: Index): Term {
    return this.intern(`[${index.key}]`, "s32", index.loops, { kind: "index", index });
  }

  within(index: Index, size: number): Term {
    if (index.min >= 0 && index.max < size) return this.number("pred", 1);
    if (index.max < 0 || index.min >= size) return this.number("pred", 0);
    return this.intern(`[${index.key}]<${size}`, "pred", index.loops, { kind: "within", index, size });
  }

  apply(operation: Operation, ...args: readonly Term[]): Term {
    const [first] = args;
    if (first?.kind === "apply") {
      const both = roundTrip(first.operation, operation);
      if (both) return this.apply(both, ...first.args);
    }
    const key = `${operation.name}(${args.map((arg) => arg.id).join()})`;
    const loops = args.reduce((all, arg) => all | arg.loops, 0);
    return this.intern(key, operation.type, loops, { kind: "apply", operation, args });
  }

  convert(term: Term, type: ElementType): Term {
    return conversionSteps(term.type, type).reduce((value, step) => this.apply(step, value), term);
  }

  all(conditions: readonly Term[]): Term {
    return conditions.reduce((a, b) => this.both(a, b), this.number("pred", 1));
  }

  private both(a: Term, b: Term): Term {
    if (a.kind === "constant") return a.constant.value ? b : a;
    if (b.kind === "constant") return b.constant.value ? a : b;
    return this.apply(operation("and", "pred"), a, b);
  }

  /** Unless the condition is known, both are computed; so the one not taken may be read at any index. */
  choose(condition: Term, ifTrue: () => Term, ifFalse: () => Term): Term {
    if (condition.kind === "constant") return condition.constant.value ? ifTrue() : ifFalse();
    const taken = ifTrue();
    return this.apply(selection(taken.type), condition, taken, ifFalse());
  }

  /** `value` where the condition holds, and a constant elsewhere. */
  orElse(condition: Term, value: () => Term, otherwise: Constant): Term {
    if (condition.kind === "constant" || otherwise.bits !== 0n) {
      return this.choose(condition, value, () => this.constant(otherwise));
    }
    return this.apply(masking(otherwise.type), condition, value());
  }

  /** An integer brought into the range from 0 to `max`, in a type of at least 32 bits. */
  clamp(term: Term, max: number): Term {
    const wide = byteWidth(term.type) < 4 ? this.convert(term, "s32") : term;
    const { type } = wide;
    const raised = isSigned(type) ? this.apply(operation("maximum", type), wide, this.number(type, 0)) : wide;
    return this.apply(operation("minimum", type), raised, this.number(type, max));
  }

  /** An integer as an index, clamped to the range from 0 to `max`. */
  indexFrom(integer: Term, max: number): Index {
    if (integer.kind === "constant") return Index.of(clamp(0, integer.constant.value, max));
    const term = this.convert(this.clamp(integer, max), "s32");
    const atom: Computed = { kind: "computed", key: `t${term.id}`, loops: term.loops, min: 0, max, term };
    return Index.of(remembered(this.atoms, term, () => atom));
  }

  private intern(key: string, type: ElementType, loops: number, meaning: Meaning): Term {
    return remembered(this.known, key, () => Object.assign(meaning, { id: this.known.size, type, loops }));
  }
}

/** A power of f32 is computed in f64. */
const takesTwoRegisters = (term: Term): boolean =>
  isWide(term.type) || (term.kind === "apply" && term.operation.kind === "float" && term.operation.opcode === "power");

/** Everything that some terms and indices are made of. */
export class Survey {
  readonly indices: Index[] = [];
  readonly loads: Load[] = [];
  readonly conditions: Within[] = [];
  /** Roughly, instructions for four elements. */
  cost = 0;
  /** Whether some value takes two registers. */
  isWide = false;
  private readonly seen = new Set<Term | string>();

  constructor(terms: readonly Term[], indices: readonly Index[] = []) {
    for (const term of terms) this.visit(term);
    for (const index of indices) this.visitIndex(index);
  }

  private visit(term: Term): void {
    if (this.seen.has(term)) return;
    this.seen.add(term);
    if (term.loops !== 0) this.cost += term.kind === "apply" ? term.operation.cost : 2;
    if (term.loops !== 0 && takesTwoRegisters(term)) this.isWide = true;
    if (term.kind === "load") this.loads.push(term);
    if (term.kind === "within") this.conditions.push(term);
    if (term.kind === "apply") term.args.forEach((arg) => this.visit(arg));
    if ("index" in term) this.visitIndex(term.index);
  }

  private visitIndex(index: Index): void {
    if (this.seen.has(index.key)) return;
    this.seen.add(index.key);
    this.indices.push(index);
    for (const [atom] of index.summands) {
      if (atom.kind === "quotient") this.visitIndex(atom.dividend);
      if (atom.kind === "computed") this.visit(atom.term);
    }
  }
}
