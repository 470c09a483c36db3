// What each array of a module is, as an expression. Equal expressions are one object, in both versions of the module.
import { hashLiteral, InternTable, isLiteral } from "../../../analysis/equivalence.js";
import { Computation } from "../../../ir/computation.js";
import { ensure } from "../../../ir/error.js";
import type { Instruction } from "../../../ir/instruction.js";
import { sameLiteral, type Literal } from "../../../ir/literal.js";
import type { ShapeTree } from "../../../ir/shape-tree.js";
import { printShape, type Shape } from "../../../ir/shape.js";

/** How a term comes from its operands. */
export type Form =
  /** An instruction on the arrays of its operands, with their tuples opened. */
  | { readonly kind: "op"; readonly instr: Instruction }
  /** One array of an op that gives a tuple. */
  | { readonly kind: "leaf"; readonly index: number }
  /** What a conditional gives: its selector, and the value in each branch. */
  | { readonly kind: "choice" }
  | { readonly kind: "convert" }
  /** What a loop or a side effect gives. Its operands only tell it from others. */
  | { readonly kind: "outcome" }
  /** A value that may be anything: a parameter, an elided constant, a loop's state on some trip. */
  | { readonly kind: "given" };

export interface Term {
  /** Above those of its operands. */
  readonly id: number;
  /** The same for terms that differ only in their operands. */
  readonly label: number;
  readonly form: Form;
  readonly shape: Shape;
  readonly operands: readonly Term[];
  /** Whether it comes from constants and iotas alone. */
  readonly isConstant: boolean;
  /** What else it depends on: the result of a reducer, or the next value of a loop's state. */
  needs: readonly Term[];
}

/** The terms of an instruction's arrays and tokens. */
export type Value = ShapeTree<Term>;

/** With calls inlined. Calls that fan out at every level would double that with each. */
const MOST_TERMS = 3_000_000;

export class Terms {
  readonly #terms = new Map<string, Term>();
  readonly #labels = new Map<string, number>();
  readonly #shapeTexts = new WeakMap<Shape, string>();
  readonly #attributeTexts = new WeakMap<object, string>();
  readonly #literals = new InternTable<Literal>(sameLiteral);
  readonly #literalNumbers = new Map<Literal, number>();
  #requests = 0;

  get count(): number {
    return this.#terms.size;
  }

  /** The limit on size is for each version of the module. */
  startVersion(): void {
    this.#requests = 0;
  }

  /** `what` tells apart all that has the same shape and operands. */
  of(what: string, form: Form, shape: Shape, operands: readonly Term[]): Term {
    ensure(++this.#requests <= MOST_TERMS, () => `with its calls inlined it has over ${MOST_TERMS} instructions`);
    const text = `${what} ${this.#shapeText(shape)}`;
    let label = this.#labels.get(text);
    if (label === undefined) this.#labels.set(text, (label = this.#labels.size));
    let key = String(label);
    for (const operand of operands) key += ` ${operand.id}`;
    let term = this.#terms.get(key);
    if (term) return term;
    const isConstant =
      form.kind !== "given" && form.kind !== "outcome" && operands.every((operand) => operand.isConstant);
    term = { id: this.#terms.size, label, form, shape, operands, isConstant, needs: [] };
    this.#terms.set(key, term);
    return term;
  }

  /** `term` in the element type of `shape`. */
  converted(term: Term, shape: Shape): Term {
    return term.shape.type === shape.type ? term : this.of("convert", { kind: "convert" }, shape, [term]);
  }

  /** The attributes as text, but for the computations among them. */
  attributeText(instr: Instruction): string {
    const { anyAttrs } = instr;
    let text = this.#attributeTexts.get(anyAttrs);
    if (text !== undefined) return text;
    text = JSON.stringify(anyAttrs, (_, value: unknown) => {
      if (value instanceof Computation) return "";
      if (typeof value === "bigint") return String(value);
      return typeof value === "object" && value !== null && isLiteral(value) ? this.#numberOf(value) : value;
    });
    this.#attributeTexts.set(anyAttrs, text);
    return text;
  }

  #numberOf(literal: Literal): number {
    const first = this.#literals.intern(literal, hashLiteral(literal));
    if (!this.#literalNumbers.has(first)) this.#literalNumbers.set(first, this.#literalNumbers.size);
    return this.#literalNumbers.get(first)!;
  }

  #shapeText(shape: Shape): string {
    let text = this.#shapeTexts.get(shape);
    if (text === undefined) this.#shapeTexts.set(shape, (text = printShape(shape)));
    return text;
  }
}

/** `starts` and all that they depend on, which includes what they `standFor`. */
export function termsBehind(starts: Iterable<Term>, standFor: (term: Term) => readonly Term[]): Set<Term> {
  const found = new Set(starts);
  for (const term of found) {
    for (const sources of [term.operands, term.needs, standFor(term)]) for (const source of sources) found.add(source);
  }
  return found;
}
