import type { Schema, Values } from "../attributes.js";
import type { ArrayShape, Shape } from "../shape.js";

/** A fact about an opcode that generic code asks for, in place of keeping a list of opcodes. */
export type Trait =
  /** Each element of the result depends on the operands' elements at its own index, or on scalar operands. */
  | "elementwise"
  | "commutative"
  /** Copies or selects elements, and computes none. */
  | "data-movement"
  /** Makes, holds, passes on or reinterprets values in the types it is given; it has no type to compute in. */
  | "type-agnostic"
  /** Runs even if unused, and is never merged or duplicated. */
  | "side-effect"
  /** Needs, or names, other devices. */
  | "collective"
  /** A start, update or done, whose link to its neighbours must stay direct. */
  | "async"
  /** Exists to stop the optimizer, or has a meaning that we cannot see. */
  | "barrier";

/** The operands' names. A last name that starts with `...` stands for any number. */
export type Arity = readonly string[];
export type PerOperand<N extends Arity, T> = N extends readonly [...infer Fixed, `...${string}`]
  ? readonly [...{ [I in keyof Fixed]: T }, ...T[]]
  : { readonly [I in keyof N]: T };
type OperandShapes<N extends Arity, Any extends boolean> = PerOperand<N, Any extends true ? Shape : ArrayShape>;

interface Op<N extends Arity, S extends Schema, Any extends boolean> {
  readonly operands: N;
  /** Set where an operand may be a tuple or a token. */
  readonly anyShapes?: Any;
  /** Set where the result may not differ from the inferred shape even in float precision. */
  readonly keepsPrecision?: boolean;
  readonly attrs?: S;
  readonly traits?: readonly Trait[];
  /** For an op whose attributes decide whether it has a side effect. */
  effectful?(attrs: Values<S>): boolean;
  /** Constraints that XLA's verifier lacks, so its tests break them, but without which the op means nothing. */
  checkRunnable?(operands: OperandShapes<N, Any>, attrs: Values<S>): void;
}

export interface InferredOp<N extends Arity, S extends Schema, Any extends boolean> extends Op<N, S, Any> {
  /** `declared` is the shape that the instruction claims, if any: a dot takes its element type from it. */
  infer(operands: OperandShapes<N, Any>, attrs: Values<S>, declared: Shape | undefined): Shape;
}

export interface ShapedOp<N extends Arity, S extends Schema, Any extends boolean> extends Op<N, S, Any> {
  check(operands: OperandShapes<N, Any>, attrs: Values<S>, result: Shape): void;
}

/** An op whose result shape follows from its operands and attributes. */
export const defineOp = <const N extends Arity, S extends Schema = {}, Any extends boolean = false>(
  op: InferredOp<N, S, Any>,
): InferredOp<N, S, Any> => op;

/** An op whose result shape is itself an input: broadcast, reshape, convert, parameter. */
export const defineShapedOp = <const N extends Arity, S extends Schema = {}, Any extends boolean = false>(
  op: ShapedOp<N, S, Any>,
): ShapedOp<N, S, Any> => op;
