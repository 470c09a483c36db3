import type { Computation } from "./computation.js";
import type { Literal } from "./literal.js";
import type { Shape } from "./shape.js";

/** One dimension of `window={…}`. */
export interface WindowDimension {
  readonly size: number;
  readonly stride: number;
  readonly padLow: number;
  readonly padHigh: number;
  /** `lhs_dilate` */
  readonly baseDilation: number;
  /** `rhs_dilate` */
  readonly windowDilation: number;
  /** `rhs_reversal` */
  readonly reversed: boolean;
}

/** `dim_labels=b01f_01io->b01f`, as dimension numbers. */
export interface DimLabels {
  readonly inputBatch: number;
  readonly inputFeature: number;
  readonly inputSpatial: readonly number[];
  readonly kernelInput: number;
  readonly kernelOutput: number;
  readonly kernelSpatial: readonly number[];
  readonly outputBatch: number;
  readonly outputFeature: number;
  readonly outputSpatial: readonly number[];
}

/** `[start:limit:stride]` */
export interface SliceDimension {
  readonly start: number;
  readonly limit: number;
  readonly stride: number;
}

/** `low_high_interior` */
export interface PaddingDimension {
  readonly low: number;
  readonly high: number;
  readonly interior: number;
}

/** The ids that take part in a collective together; no groups means one of all. */
export interface ReplicaGroups {
  readonly groups: readonly (readonly number[])[];
  /** The iota or mesh form that the groups were written in, and print in. */
  readonly spelling?: string;
  /** Of groups with a `spelling`, which hold each id once and are listed only when `groups` is read. */
  readonly extent?: { readonly count: number; readonly size: number };
}

/** `{outputIndex}: (operand, {operandIndex})` */
export interface Aliasing {
  readonly outputIndex: readonly number[];
  readonly operand: number;
  readonly operandIndex: readonly number[];
}

/** Every spelling that an attribute's value has in HLO text, and what it denotes. */
export interface Syntaxes {
  int: number;
  /** An integer that may not fit a double. */
  bigint: bigint;
  float: number;
  bool: boolean;
  word: string;
  /** The text between the quotes, its escapes in XLA's form. */
  string: string;
  ints: readonly number[];
  intLists: readonly (readonly number[])[];
  bools: readonly boolean[];
  /** Printed only if one is not `default`. */
  precisions: readonly string[];
  /** These three are records that no pass reads, kept as text. */
  resultAccuracy: string;
  sparsity: string;
  domain: string;
  shape: Shape;
  shapes: readonly Shape[];
  literal: Literal;
  computation: Computation;
  computations: readonly Computation[];
  window: readonly WindowDimension[];
  dimLabels: DimLabels;
  slice: readonly SliceDimension[];
  padding: readonly PaddingDimension[];
  replicaGroups: ReplicaGroups;
  aliasing: readonly Aliasing[];
  /** Text around the callees of an instruction that we do not know. */
  fragments: readonly string[];
}
export type Syntax = keyof Syntaxes;

/** When the printer writes `, name=value`. "never" is for what stands between the parentheses. */
export type Printed = "always" | "unless-default" | "after-annotations" | "never";

export interface Attribute<T = unknown> {
  readonly syntax: Syntax;
  readonly printed: Printed;
  /** The choices of a `word`. */
  readonly words?: readonly string[];
  /** Present, though perhaps as `undefined`, if the attribute may be left out. */
  readonly fallback?: T;
}
export interface Defaulted<T> extends Attribute<T> {
  readonly fallback: T;
}

/** An op's attributes, keyed and ordered as in HLO text. */
export type Schema = Readonly<Record<string, Attribute>>;
type ValueOf<A> = A extends Defaulted<infer T> ? T : A extends Attribute<infer T> ? T : never;
export type Values<S extends Schema> = { readonly [N in keyof S]: ValueOf<S[N]> };
type OptionalNames<S> = { [N in keyof S]: S[N] extends Defaulted<unknown> ? N : never }[keyof S];
/** The values that a caller must give, and those it may. */
export type Given<S extends Schema> = Omit<Values<S>, OptionalNames<S>> & Partial<Values<S>>;

/** A required attribute of the given syntax. */
export const required = <S extends Syntax>(syntax: S): Attribute<Syntaxes[S]> => ({ syntax, printed: "always" });
export const int = required("int");
export const ints = required("ints");
export const computation = required("computation");

export const oneOf = <const W extends string>(...words: W[]): Attribute<W> => ({
  syntax: "word",
  printed: "always",
  words,
});

/** May be left out, and is when it equals `fallback`. */
export const optional = <T>(attribute: Attribute<T>, fallback: NoInfer<T>): Defaulted<T> => ({
  ...attribute,
  printed: "unless-default",
  fallback,
});
/** May be left out, and then is `undefined`. */
export const maybe = <T>(attribute: Attribute<T>): Defaulted<T | undefined> =>
  optional<T | undefined>(attribute, undefined);
/** May be left out, but always prints. */
export const defaulted = <T>(attribute: Attribute<T>, fallback: NoInfer<T>): Defaulted<T> => ({
  ...attribute,
  fallback,
});
export const late = <A extends Attribute>(attribute: A): A => ({ ...attribute, printed: "after-annotations" });
export const unlisted = <A extends Attribute>(attribute: A): A => ({ ...attribute, printed: "never" });

export const flag = optional(required("bool"), false);
export const optionalInts = optional(ints, []);
export const optionalWindow = optional(required("window"), []);
