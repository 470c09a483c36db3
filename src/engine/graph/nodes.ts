// The engine's own form of a module: arrays only, with calls inlined and tuples opened.
import type { ElementType } from "../../ir/element-type.js";
import type { Instruction } from "../../ir/instruction.js";
import type { ArrayLiteral } from "../../ir/literal.js";
import type { Index, Point } from "../kernel/affine.js";
import type { Constant, Term } from "../kernel/terms.js";
import type { Tracer } from "../kernel/tracer.js";
import type { Operation } from "../scalar/operations.js";

/** How an item reads an operand, which decides whether the operand may be computed on the spot. */
export type Access =
  /** Each element once, in row-major order. */
  | "same"
  /** Each element at most about once, in any order. */
  | "moved"
  | "repeated"
  /** From memory. */
  | "stored";

export interface Operand {
  readonly node: ArrayNode;
  readonly access: Access;
}

export interface Placed {
  readonly id: number;
  /** Rises in program order. */
  position: number;
  readonly region: Region;
  /** What it was made for. */
  readonly source: Instruction;
  readonly operands: readonly Operand[];
}

export interface ArrayType {
  readonly type: ElementType;
  readonly dims: readonly number[];
}

interface NodeBase extends Placed, ArrayType {
  /** In elements. */
  readonly size: number;
}

/** An array given by a rule for its elements. It takes memory only if the fusion plan says so. */
export interface Formula extends NodeBase {
  readonly kind: "formula";
  /** If it only moves or widens elements: how many such formulas and their inputs it is made of. Otherwise 0. */
  readonly movementSize: number;
  /** Set if it is this operation on its operands. */
  readonly operation?: Operation | undefined;
  /** Set if all its elements are this. */
  readonly constant?: Constant | undefined;
  element(t: Tracer, point: Point): Term;
}

export type Role = "batch" | "row" | "column";

/** A matrix product: each element is a sum of products over `depthDims`. */
export interface Contraction extends NodeBase {
  readonly kind: "contraction";
  readonly roles: readonly Role[];
  readonly depthDims: readonly number[];
  /** Whether each factor is two s16 in an s32, whose two products are both summed. */
  readonly isPaired: boolean;
  /** The factor in which -0 marks a hole, if any. A hole adds nothing, even where the other factor is not finite. */
  readonly holesIn: 0 | 1 | undefined;
  /** Whether a NaN must have the interpreter's bits. */
  readonly settlesNaNs: boolean;
  /** The first factor ignores the column dimensions, and the second the row dimensions. */
  readonly factors: (t: Tracer, point: Point, depth: Point) => readonly [Term, Term];
}

/** An array that is always in memory: a parameter, a literal, or the result of a statement. */
export interface Stored extends NodeBase {
  readonly kind: "stored";
  readonly literal?: ArrayLiteral | undefined;
}

export type ArrayNode = Formula | Contraction | Stored;

export const isMovement = (node: ArrayNode): boolean => node.kind === "formula" && node.movementSize > 0;
/** How much reading `node` adds to a kernel, if only movements are fused. */
export const movementSizeOf = (node: ArrayNode): number =>
  node.kind === "formula" ? Math.max(node.movementSize, 1) : 1;

/** A computation on scalars, such as a reducer. */
export interface ScalarFunction {
  readonly parameters: readonly ArrayNode[];
  readonly results: readonly ArrayNode[];
}

/** An operation that may be regrouped and reordered. */
export interface Monoid {
  readonly operation: Operation;
  readonly identity: Constant;
  /** Whether it adds floats, and so loses ever more of each term as the total grows. */
  readonly isFloatSum: boolean;
}

interface StatementBase extends Placed {
  readonly results: readonly Stored[];
}

export interface Reduction extends StatementBase {
  readonly kind: "reduction";
  readonly inputs: readonly ArrayNode[];
  readonly initials: readonly ArrayNode[];
  readonly reduced: readonly number[];
  readonly combiner: Monoid | ScalarFunction;
  /** Whether the results have the inputs' dimensions and hold every partial result. */
  readonly isRunning: boolean;
}

export interface Patch {
  /** The flat index to write at. */
  readonly index: Index;
  readonly values: readonly Term[];
  /** Nothing is written unless this holds. */
  readonly condition?: Term | undefined;
}

/** Each result is a target, with one patch written for each point of `dims`. */
export interface Update extends StatementBase {
  readonly kind: "update";
  readonly targets: readonly ArrayNode[];
  readonly dims: readonly number[];
  /** Whether patches may collide, and so must be written in row-major order. */
  readonly isOrdered: boolean;
  patch(t: Tracer, point: Point, results: readonly Stored[]): Patch;
}

/** For each row of `length` elements, the positions of its least elements in a stable order. */
export interface Ranking extends StatementBase {
  readonly kind: "ranking";
  readonly length: number;
  /** Compares two elements of each operand. Without it, the one operand holds u32 keys. */
  readonly comparator: ScalarFunction | undefined;
}

export interface While extends StatementBase {
  readonly kind: "while";
  readonly initials: readonly ArrayNode[];
  /** What the condition and the body see. What the body never changes is not part of it. */
  readonly state: readonly Stored[];
  readonly condition: Region;
  readonly body: Region;
}

/** Runs the branch that the first operand numbers: a u32 that is in range. */
export interface Conditional extends StatementBase {
  readonly kind: "conditional";
  readonly branches: readonly Region[];
}

/** Its source runs in the interpreter. Its operands and results are the arrays in the source's, in order. */
export interface Fallback extends StatementBase {
  readonly kind: "fallback";
}

export type Statement = Reduction | Update | Ranking | While | Conditional | Fallback;
export type Item = Formula | Contraction | Statement;

/** Whether it runs even if nothing reads its results. A loop does, since it may never end. */
export const mustRun = ({ kind, source }: Item): boolean =>
  kind === "while" || ((kind === "fallback" || kind === "conditional") && source.hasSideEffect);

/** A stretch of code that runs as a whole. It may read the nodes of the regions around it. */
export class Region {
  readonly items: Item[] = [];
  results: readonly ArrayNode[] = [];
}

export interface Graph {
  readonly parameters: readonly Stored[];
  readonly main: Region;
}
