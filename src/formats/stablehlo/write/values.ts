// StableHLO passes the arrays of a tuple one by one, so a tuple exists only while we write.
import { fail } from "../../../ir/error.js";
import { at } from "../../../ir/lists.js";
import { ShapeTree } from "../../../ir/shape-tree.js";
import type { Shape } from "../../../ir/shape.js";

/** Where one array lies among the devices, in Shardy's notation or in XLA's. */
export interface Placement {
  readonly dialect: "sdy" | "mhlo";
  readonly text: string;
}

/** A value of the text, such as `%3` or `%4#1`. */
export interface Leaf {
  readonly name: string;
  readonly shape: Shape;
  readonly type: string;
  /** What the text has already said of it. */
  readonly placement?: Placement | undefined;
  /** What the function that returns it is to say of it. */
  readonly resultPlacement?: Placement | undefined;
}

/** What stands for the result of an instruction. */
export type Value = Leaf | readonly Value[];

export const isLeaf = (value: Value): value is Leaf => "name" in value;
export const asLeaf = (value: Value): Leaf => (isLeaf(value) ? value : fail("expected an array, got a tuple"));
export const elementAt = (value: Value, index: number): Value =>
  isLeaf(value) ? fail("expected a tuple, got an array") : at(value, index);

export function flatten(value: Value, leaves: Leaf[] = []): Leaf[] {
  if (isLeaf(value)) leaves.push(value);
  else for (const element of value) flatten(element, leaves);
  return leaves;
}

/** The inverse of `flatten`. */
export const nest = (shape: Shape, leaves: readonly Leaf[]): Value =>
  shape.type === "tuple" ? new ShapeTree<Value>(shape, leaves).close((elements) => elements) : at(leaves, 0);

export const namesOf = (leaves: readonly Leaf[]): string => leaves.map(({ name }) => name).join(", ");
export const typesOf = (leaves: readonly Leaf[]): string => leaves.map(({ type }) => type).join(", ");
export const shapesOf = (leaves: readonly Leaf[]): Shape[] => leaves.map(({ shape }) => shape);

/** `%a: tensor<f32>, %b: tensor<f32>` */
export const declare = (leaves: readonly Leaf[]): string =>
  leaves.map(({ name, type }) => `${name}: ${type}`).join(", ");

/** ` %a, %b : tensor<f32>, tensor<f32>`, or nothing if there are none. */
export const withTypes = (leaves: readonly Leaf[]): string =>
  leaves.length > 0 ? ` ${namesOf(leaves)} : ${typesOf(leaves)}` : "";

export const functionType = (inputs: readonly Leaf[], results: readonly Leaf[]): string =>
  `(${typesOf(inputs)}) -> ${results.length === 1 ? typesOf(results) : `(${typesOf(results)})`}`;
