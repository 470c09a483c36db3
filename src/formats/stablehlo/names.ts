// What StableHLO calls the things that HLO has too. The reader and the writer share these tables.
import { ELEMENT_TYPES, typeInfo, type ElementType } from "../../ir/element-type.js";
import type { Opcode } from "../../ir/ops/index.js";

function spellType(type: ElementType): string {
  const { kind, bits } = typeInfo[type];
  switch (kind) {
    case "pred":
      return "i1";
    case "signed":
      return bits === 1 ? "si1" : `i${bits}`;
    case "unsigned":
      return `ui${bits}`;
    case "complex":
      return `complex<f${bits / 2}>`;
    case "float":
      return bits > 8 ? type : `f${type.slice(1).toUpperCase()}`;
  }
}

/** MLIR's name for each element type. */
export const TYPE_NAMES: ReadonlyMap<ElementType, string> = new Map(
  ELEMENT_TYPES.map((type) => [type, spellType(type)]),
);

const SAME_NAME: readonly Opcode[] = [
  "abs",
  "add",
  "and",
  "atan2",
  "bitcast-convert",
  "cbrt",
  "ceil",
  "clamp",
  "complex",
  "convert",
  "cosine",
  "count-leading-zeros",
  "divide",
  "exponential",
  "exponential-minus-one",
  "floor",
  "imag",
  "is-finite",
  "log",
  "log-plus-one",
  "logistic",
  "maximum",
  "minimum",
  "multiply",
  "negate",
  "not",
  "or",
  "partition-id",
  "popcnt",
  "power",
  "real",
  "remainder",
  "replica-id",
  "reshape",
  "round-nearest-afz",
  "round-nearest-even",
  "rsqrt",
  "select",
  "shift-left",
  "shift-right-arithmetic",
  "shift-right-logical",
  "sign",
  "sine",
  "sqrt",
  "subtract",
  "tan",
  "tanh",
  "tuple",
  "xor",
];

const IN_CHLO: readonly Opcode[] = ["acos", "acosh", "asin", "asinh", "atanh", "cosh", "erf", "mulhi", "sinh"];

/** The ops that have the same operands and result in both, and no attribute but perhaps `result_accuracy`. */
export const PLAIN_OPS: ReadonlyMap<Opcode, string> = new Map([
  ...SAME_NAME.map((opcode) => [opcode, `stablehlo.${opcode.replaceAll("-", "_")}`] as const),
  ...IN_CHLO.map((opcode) => [opcode, `chlo.${opcode}`] as const),
]);

/** How the names start of the module's attributes that hold its entry's layouts. */
export const ENTRY_PREFIX = "mhlo.xla_entry_computation";

/** What XLA's layouts have for JAX's host memory. */
export const HOST_MEMORY_SPACE = 5;
