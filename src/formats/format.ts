import { ensure } from "../ir/error.js";
import type { Literal } from "../ir/literal.js";
import type { Module } from "../ir/module.js";
import type { ParseOptions } from "../parser/index.js";

export const FORMATS = ["hlo", "stablehlo", "pb", "pbtxt"] as const;

/** HLO text, StableHLO text, or one of XLA's protobufs, in binary or as text. */
export type Format = (typeof FORMATS)[number];

/** For callers in JavaScript, whom no compiler tells. */
export function ensureFormat(format: Format | undefined): void {
  const isKnown = format === undefined || FORMATS.includes(format);
  ensure(isKnown, () => `there is no format "${format}"; the formats are ${FORMATS.join(", ")}`);
}

/** How to read a module of any format. */
export interface ReadOptions extends ParseOptions {
  /** By default the content tells. */
  readonly format?: Format | undefined;
  /** Which module to take from a text that has several: its place, counted from 1, or its name. */
  readonly module?: number | string | undefined;
  /** The function of StableHLO to make the entry. The default is `main`, or else the only public one. */
  readonly entry?: string | undefined;
}

/** A module, and what its file recorded of a run of it. */
export interface Snapshot {
  readonly module: Module;
  /** A list for each device. */
  readonly arguments?: readonly (readonly Literal[])[] | undefined;
  readonly result?: Literal | undefined;
  /** What the user's program calls each array of the result, depth first. */
  readonly resultNames?: readonly string[] | undefined;
}
