import type { Schema, Values } from "../attributes.js";
import { Computation } from "../computation.js";
import type { ShapeIndex } from "../shape-tree.js";
import type { ArrayShape, Shape } from "../shape.js";
import type { Factors } from "./factors.js";

/** A fact about an opcode that generic code asks for, in place of keeping a list of opcodes. */
export type Trait =
  /** Each element of the result depends on the operands' elements at its own index, or on scalar operands. */
  | "elementwise"
  | "commutative"
  /** Gives one of its real operands, perhaps with another sign, and so never rounds. */
  | "keeps-digits"
  /** Copies or selects elements, and computes none. */
  | "data-movement"
  /** Makes, holds, passes on or reinterprets values in the types it is given; it has no type to compute in. */
  | "type-agnostic"
  /** Every element of the result is one of the first operand's. */
  | "picks-from-first"
  /** Reads no more of its first operand than it gives. */
  | "reads-part"
  /** Gives its first operand with a part changed, and so can work in that operand's memory. */
  | "updates-part"
  /** Gives the value of its first operand. */
  | "identity"
  /** Its result is its operands' memory, so it takes no time and no room. */
  | "view"
  /** Gives its operand's bits, which may then stand for other values: in another type, or in another order. */
  | "reinterprets"
  /** Makes or uses random bits, as many as its types are wide. */
  | "random-bits"
  /** Gives values that come from outside the program. */
  | "reads-outside"
  /** Its value is in memory before anything runs. */
  | "resident"
  /** Sums products in its result's type, so narrower operands are no mix of precisions. */
  | "contraction"
  /** An element takes long enough that storing it beats computing it again. */
  | "costly"
  /** Runs even if unused, and is never merged or duplicated. */
  | "side-effect"
  /** Needs, or names, other devices. */
  | "collective"
  /** A collective that passes data between devices, and ends when that has arrived. */
  | "exchange"
  /** A start, update or done, whose link to its neighbours must stay direct. */
  | "async"
  /** Exists to stop the optimizer, or has a meaning that we cannot see. */
  | "barrier";

/** How an op runs the computations that it names. */
export type CallKind =
  /** As steps of the program: a call, a loop or a branch. */
  | "steps"
  /** As one kernel, which belongs to it alone. */
  | "fused"
  /** Beside the rest of the program. The computation belongs to it alone. */
  | "async"
  /** For each element or slice: a reducer or a comparator. */
  | "elements"
  /** In a way that we cannot see. */
  | "opaque";

/** What the start and the done of one kind of async operation share. */
export interface AsyncFamily {
  /** The op that does the same at once, if there is one. */
  readonly synchronous?: string;
  /** Where the start's shape holds its operands, and where the result. */
  readonly operandsAt?: ShapeIndex;
  readonly resultAt?: ShapeIndex;
  /** What XLA demands between a start and its done. A transfer may pass through a loop's state. */
  readonly link: "direct" | "direct-or-tuple" | "any";
}

/** The part that an op plays in an async operation. */
export interface AsyncRole {
  readonly role: "start" | "update" | "done";
  readonly family: AsyncFamily;
}

/** The arithmetic in one run of a computation. */
export type FlopsOfCallee = (callee: Computation) => number;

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
  /** An op with an `async` role has that trait without naming it. */
  readonly traits?: readonly Trait[];
  /** Every op with a computation among its attributes says this. */
  readonly calls?: CallKind;
  readonly async?: AsyncRole;
  /** Which dimensions go together. An elementwise op need not say; of any other that does not, none do. */
  factors?(operands: OperandShapes<N, Any>, attrs: NoInfer<Values<S>>, results: readonly Shape[]): Factors;
  /** Arithmetic in one run, a multiply-add counting as two. By default, one for each element of an elementwise op. */
  flops?(operands: OperandShapes<N, Any>, attrs: NoInfer<Values<S>>, result: Shape, ofCallee: FlopsOfCallee): number;
  /** Bytes read and written in one run, where those are not all of its operands and its result. */
  bytes?(operands: OperandShapes<N, Any>, attrs: NoInfer<Values<S>>, result: Shape): number;
  /** For an op whose attributes decide whether it has a side effect. */
  effectful?(attrs: NoInfer<Values<S>>): boolean;
  /** Constraints that XLA's verifier lacks, so its tests break them, but without which the op means nothing. */
  checkRunnable?(operands: OperandShapes<N, Any>, attrs: NoInfer<Values<S>>): void;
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
