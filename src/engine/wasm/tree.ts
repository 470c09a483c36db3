// Functions as trees of WebAssembly's instructions. `module.ts` encodes them, and `x86` translates them.
import type { Code } from "./encoding.js";

export type ValueType = "i32" | "i64" | "f32" | "f64" | "v128";

/** An instruction with its operands. Each use evaluates it again; `Block.let` evaluates it once. */
export interface Expression<T extends ValueType | undefined = ValueType | undefined> {
  readonly type: T;
  /** The function that made it, such as `i32.add`. */
  readonly op: object;
  readonly args: readonly Value[];
  /** The numbers that the function was given, such as an offset and a lane. */
  readonly immediates: readonly number[];
  /** Its own bytes, which follow those of `args`. */
  readonly code: Code;
}

export type Value<T extends ValueType = ValueType> = Expression<T>;
export type Effect = Expression<undefined>;
export type I32 = Value<"i32">;
export type I64 = Value<"i64">;
export type F64 = Value<"f64">;
export type V128 = Value<"v128">;

const NONE: readonly number[] = [];

export function expression<T extends ValueType | undefined>(
  type: T,
  op: object,
  args: readonly Value[],
  code: Code,
  immediates = NONE,
): Expression<T> {
  return { type, op, args, immediates, code };
}

export interface Local<T extends ValueType = ValueType> extends Value<T> {
  readonly index: number;
  /** Whether it is set again after its first value. */
  isVariable: boolean;
}

export const i32ArgsOf = ({ args }: Expression): I32[] => args.filter((arg): arg is I32 => arg.type === "i32");
export const v128ArgsOf = ({ args }: Expression): V128[] => args.filter((arg): arg is V128 => arg.type === "v128");

export const isLocal = (value: Expression): value is Local => "index" in value;

export type Statement =
  | { readonly kind: "do"; readonly effect: Effect }
  | { readonly kind: "set"; readonly local: Local; readonly value: Value }
  | {
      readonly kind: "if";
      readonly condition: I32;
      readonly ifTrue: readonly Statement[];
      readonly ifFalse: readonly Statement[];
    }
  | { readonly kind: "doWhile"; readonly body: readonly Statement[]; readonly condition: I32 }
  | { readonly kind: "while"; readonly conditions: readonly I32[]; readonly body: readonly Statement[] };

export interface Body {
  /** How many groups of 128 bits its vectors have; see `wide`. */
  readonly groups: number;
  readonly parameters: readonly Local[];
  readonly locals: readonly Local[];
  readonly statements: readonly Statement[];
  readonly result: Value | undefined;
}
