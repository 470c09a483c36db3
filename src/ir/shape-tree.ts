import { ensure } from "./error.js";
import { at } from "./lists.js";
import { tupleLiteral, type Literal } from "./literal.js";
import { asTuple, printShape, subshape, tupleShape, type Shape, type TupleShape } from "./shape.js";

/** The tuple indices that lead to a part of a value, outermost first. */
export type ShapeIndex = readonly number[];

const leafStarts = new WeakMap<TupleShape, readonly number[]>();

/** For each element of a tuple, how many leaves come before it; and last, how many there are. */
function startsOf(shape: TupleShape): readonly number[] {
  const known = leafStarts.get(shape);
  if (known) return known;
  const starts = [0];
  for (const element of shape.elements) starts.push(at(starts, starts.length - 1) + leafCount(element));
  leafStarts.set(shape, starts);
  return starts;
}

const leafCount = (shape: Shape): number => (shape.type === "tuple" ? at(startsOf(shape), shape.elements.length) : 1);

/** A `T` for each leaf of a shape: each array or token that is left when all its tuples are opened. */
export class ShapeTree<T> {
  /** `leaves` are in the order in which the shape prints. */
  constructor(
    readonly shape: Shape,
    readonly leaves: readonly T[],
  ) {
    ensure(leaves.length === leafCount(shape), () => `${printShape(shape)} does not have ${leaves.length} leaves`);
  }

  static of<T>(shape: Shape, valueAt: (leaf: Shape, index: ShapeIndex) => T): ShapeTree<T> {
    const leaves: T[] = [];
    const visit = (part: Shape, index: ShapeIndex): void => {
      if (part.type === "tuple") part.elements.forEach((element, i) => visit(element, [...index, i]));
      else leaves.push(valueAt(part, index));
    };
    visit(shape, []);
    return new ShapeTree(shape, leaves);
  }

  /** Opens a value of this shape, given how to take an element out of one of its tuples. */
  static open<T>(shape: Shape, value: T, elementOf: (tuple: T, index: number) => T): ShapeTree<T> {
    const leaves: T[] = [];
    const visit = (part: Shape, held: T): void => {
      if (part.type === "tuple") part.elements.forEach((element, i) => visit(element, elementOf(held, i)));
      else leaves.push(held);
    };
    visit(shape, value);
    return new ShapeTree(shape, leaves);
  }

  /** The tree of a tuple of these. */
  static tuple<T>(elements: readonly ShapeTree<T>[]): ShapeTree<T> {
    const shape = tupleShape(elements.map((element) => element.shape));
    return new ShapeTree(
      shape,
      elements.flatMap((element) => element.leaves),
    );
  }

  /** The part that these tuple indices lead to. */
  at(...index: ShapeIndex): ShapeTree<T> {
    let shape = this.shape;
    let start = 0;
    for (const i of index) {
      const element = subshape(shape, [i]);
      start += at(startsOf(asTuple(shape)), i);
      shape = element;
    }
    return new ShapeTree(shape, this.leaves.slice(start, start + leafCount(shape)));
  }

  map<U>(change: (value: T, leaf: Shape, index: ShapeIndex) => U): ShapeTree<U> {
    const values = this.leaves.values();
    return ShapeTree.of(this.shape, (leaf, index) => change(values.next().value!, leaf, index));
  }

  /** Puts the leaves together again, from the inside out. */
  close(makeTuple: (elements: T[], shape: TupleShape) => T): T {
    const values = this.leaves.values();
    const build = (part: Shape): T =>
      part.type === "tuple" ? makeTuple(part.elements.map(build), part) : values.next().value!;
    return build(this.shape);
  }
}

/** The arrays and tokens of a value. */
export const literalTree = (value: Literal): ShapeTree<Literal> =>
  ShapeTree.open(value.shape, value, (tuple, i) => (tuple.kind === "tuple" ? at(tuple.elements, i) : tuple));

/** The inverse of `literalTree`. */
export const literalOfTree = (tree: ShapeTree<Literal>): Literal => tree.close((elements) => tupleLiteral(elements));
