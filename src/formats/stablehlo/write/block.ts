import type { Metadata } from "../../../ir/annotations/metadata.js";
import { at, sameList } from "../../../ir/lists.js";
import { isArray, withType, type Shape } from "../../../ir/shape.js";
import { opSharding } from "./annotations.js";
import type { Program } from "./program.js";
import { after, dictionary } from "./syntax.js";
import { flatten, functionType, isLeaf, namesOf, type Leaf, type Placement, type Value } from "./values.js";

/** The results of a statement that is about to be written. */
export interface Definition {
  /** `%3:2 = `, or nothing. */
  readonly prefix: string;
  readonly results: readonly Leaf[];
}

/** What names start with, as in MLIR's own print. Most are bare numbers. */
export type Stem = "" | "arg" | "iterArg" | "c" | "cst";

/** The lines of one function's body, and the names in them. */
export class Block {
  readonly lines: string[] = [];
  /** Of the instruction that is being written. */
  metadata: Metadata | undefined;
  #indent = "    ";
  readonly #counts = new Map<Stem, number>();

  constructor(readonly program: Program) {}

  /** ` loc(…)` for its statements, or nothing. */
  get location(): string {
    return this.program.locationOf(this.metadata);
  }

  get isInRegion(): boolean {
    return this.#indent.length > 4;
  }

  line(text: string): void {
    this.lines.push(this.#indent + text);
  }

  indented(write: () => void): void {
    const outer = this.#indent;
    this.#indent += "  ";
    write();
    this.#indent = outer;
  }

  /** The arguments of a function or a region. */
  arguments(shapes: readonly Shape[], placements?: readonly Placement[], stem: Stem = "arg"): Leaf[] {
    return shapes.map((shape, i) => this.#leaf(this.#name(stem), shape, placements?.[i]));
  }

  define(shapes: readonly Shape[], placements?: readonly Placement[], stem: Stem = ""): Definition {
    if (shapes.length === 0) return { prefix: "", results: [] };
    const name = this.#name(stem);
    if (shapes.length === 1) return { prefix: `${name} = `, results: [this.#leaf(name, shapes[0]!, placements?.[0])] };
    const results = shapes.map((shape, i) => this.#leaf(`${name}#${i}`, shape, placements?.[i]));
    return { prefix: `${name}:${shapes.length} = `, results };
  }

  /** A statement with one result and no annotation, which only helps to write an instruction. */
  helper(shape: Shape, spell: (result: Leaf) => string, stem?: Stem): Leaf {
    const { prefix, results } = this.define([shape], undefined, stem);
    const result = at(results, 0);
    this.line(prefix + spell(result) + this.location);
    return result;
  }

  /** A leaf with the element type and the dynamic dimensions of `shape`. */
  cast(leaf: Leaf, shape: Shape): Leaf {
    if (leaf.shape === shape || !isArray(shape) || !isArray(leaf.shape)) return leaf;
    // Between the edges of a `shard_map`, a whole array stands for its shard.
    const wanted = sameList(shape.dims, leaf.shape.dims) ? shape : withType(leaf.shape, shape.type);
    if (this.program.typeOf(wanted) === leaf.type) return leaf;
    return this.helper(wanted, (result) => `stablehlo.convert ${leaf.name} : ${functionType([leaf], [result])}`);
  }

  /** HLO lets one float type stand for another, and a static dimension for a dynamic one. StableHLO does not. */
  coerce(value: Value, shape: Shape): Value {
    if (isLeaf(value)) return this.cast(value, shape);
    return shape.type === "tuple" ? value.map((element, i) => this.coerce(element, at(shape.elements, i))) : value;
  }

  castAll(value: Value, shapes: readonly Shape[]): Leaf[] {
    return flatten(value).map((leaf, i) => this.cast(leaf, at(shapes, i)));
  }

  /** The same array under a sharding, which needs an op to stand on. */
  place(leaf: Leaf, placement: Placement): Leaf {
    if (!isArray(leaf.shape) || leaf.placement?.text === placement.text || placement.text === "{unknown}") return leaf;
    // XLA would fold away any other op that changes nothing, and its sharding with it.
    const text =
      placement.dialect === "sdy"
        ? `sdy.sharding_constraint ${leaf.name} ${placement.text} : ${leaf.type}`
        : `stablehlo.custom_call @Sharding(${leaf.name}) ${dictionary(opSharding([placement]))} : ${functionType([leaf], [leaf])}`;
    return { ...this.helper(leaf.shape, () => text), placement };
  }

  /** A value as one of the text, for the few places that take a real tuple. */
  pack(value: Value, shape: Shape): Leaf {
    if (isLeaf(value)) return this.cast(value, shape);
    const shapes = shape.type === "tuple" ? shape.elements : [];
    const elements = value.map((element, i) => this.pack(element, at(shapes, i)));
    return this.helper(shape, ({ type }) => `stablehlo.tuple${after(" ", namesOf(elements))} : ${type}`);
  }

  /** The inverse of `pack`. */
  unpack(leaf: Leaf): Value {
    if (leaf.shape.type !== "tuple") return leaf;
    return leaf.shape.elements.map((shape, i) => {
      const read = (result: Leaf): string =>
        `stablehlo.get_tuple_element ${leaf.name}[${i}] : ${functionType([leaf], [result])}`;
      return this.unpack(this.helper(shape, read));
    });
  }

  #leaf(name: string, shape: Shape, placement: Placement | undefined): Leaf {
    return { name, shape, type: this.program.typeOf(shape), placement };
  }

  #name(stem: Stem): string {
    const count = this.#counts.get(stem) ?? 0;
    this.#counts.set(stem, count + 1);
    if (stem === "" || stem === "arg") return `%${stem}${count}`;
    return count === 0 ? `%${stem}` : `%${stem}_${count - 1}`;
  }
}
