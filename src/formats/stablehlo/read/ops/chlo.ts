// The ops of CHLO that HLO has no opcode for.
import type { Builder } from "../../../../builder/builder.js";
import { integerType, isComplex, isFloat, typeInfo } from "../../../../ir/element-type.js";
import { ensure, plural } from "../../../../ir/error.js";
import type { Instruction } from "../../../../ir/instruction.js";
import { at, range } from "../../../../ir/lists.js";
import { opOf } from "../../../../ir/ops/index.js";
import { PLAIN_OPS } from "../../names.js";
import { readScalar } from "../dense.js";
import type { Lowering, Lowerings, Site } from "../site.js";
import { besselI1e, digamma, erfc, erfInverse, logGamma, polygamma, zeta } from "../special-functions.js";
import { compare } from "./elementwise.js";

type Formula = (b: Builder, ...operands: Instruction[]) => Instruction;

/** Floats narrower than f32 are computed in it. */
const widened =
  (formula: Formula): Formula =>
  (b, ...operands) => {
    const { type } = at(operands, 0);
    ensure(isFloat(type), () => `it takes floats, not ${type}`);
    return b.convert(formula(b, ...operands.map((x) => b.convert(x, type === "f64" ? type : "f32"))), type);
  };

/** The next float after `x` on the way to `y`, by counting its bits up or down. */
function nextAfter(b: Builder, x: Instruction, y: Instruction): Instruction {
  const { bits } = typeInfo[x.type];
  ensure(isFloat(x.type) && bits >= 8, () => `it takes floats of whole bytes, not ${x.type}`);
  const unsigned = integerType("unsigned", bits);
  const signBit = 1n << BigInt(bits - 1);
  const from = b.bitcastConvert(x, unsigned);
  const to = b.bitcastConvert(y, unsigned);
  const fromSize = b.and(from, signBit - 1n);
  const toSize = b.and(to, signBit - 1n);
  const shrinks = b.or(b.gt(fromSize, toSize), b.ge(b.xor(from, to), signBit));
  const stepped = b.select(shrinks, b.sub(from, 1), b.add(from, 1));
  const offZero = b.select(b.eq(fromSize, 0), b.or(b.and(to, signBit), 1), stepped);
  const isThere = b.or(b.eq(from, to), b.eq(b.or(fromSize, toSize), 0));
  const next = b.bitcastConvert(b.select(isThere, to, offZero), x.type);
  return b.select(b.or(b.ne(x, x), b.ne(y, y)), NaN, next);
}

const conjugate: Formula = (b, x) =>
  isComplex(x.type) ? b.emit("complex", [b.emit("real", [x]), b.neg(b.emit("imag", [x]))]) : x;

/** Of a complex z it is atanh(iz) / i, which keeps the digits of a small imaginary part. */
function arctangent(b: Builder, x: Instruction): Instruction {
  if (!isComplex(x.type)) return b.atan2(x, 1);
  const turned = b.emit("atanh", [b.emit("complex", [b.neg(b.emit("imag", [x])), b.emit("real", [x])])]);
  return b.emit("complex", [b.emit("imag", [turned]), b.neg(b.emit("real", [turned]))]);
}

const UNARY: Readonly<Record<string, Formula>> = {
  atan: arctangent,
  bessel_i1e: widened(besselI1e),
  conj: conjugate,
  digamma: widened(digamma),
  erf_inv: widened(erfInverse),
  erfc: widened(erfc),
  is_inf: (b, x) => b.eq(b.abs(x), Infinity),
  is_neg_inf: (b, x) => b.eq(x, -Infinity),
  is_pos_inf: (b, x) => b.eq(x, Infinity),
  lgamma: widened(logGamma),
  square: (b, x) => b.mul(x, x),
};

const BINARY: Readonly<Record<string, Formula>> = {
  next_after: nextAfter,
  polygamma: widened(polygamma),
  zeta: widened(zeta),
};

/** Its operands at the dimensions of its result. Without `broadcast_dimensions`, they line up at the end, as in NumPy. */
function stretched({ b, operands, attributes, array: { dims } }: Site): Instruction[] {
  const given = attributes.get("broadcast_dimensions")?.integers();
  return operands.map((x) => {
    const trailing = range(dims.length - x.dims.length, dims.length);
    return b.broadcastInDim(x, dims, given?.length === x.dims.length ? given : trailing);
  });
}

function constantLike({ b, attributes, array }: Site): Instruction {
  const value = attributes.need("value");
  return b.broadcast(b.constant(value.read((cursor) => readScalar(cursor, array.type))), array.dims);
}

const broadcasting = [...PLAIN_OPS].flatMap(([opcode, name]): [string, Lowering][] =>
  opOf(opcode).traits.has("elementwise") && opOf(opcode).declaration.operands.length > 1
    ? [[name.replace("stablehlo.", "chlo.broadcast_"), (site) => site.emit(opcode, {}, stretched(site))]]
    : [],
);

const lowerings = (
  formulas: Readonly<Record<string, Formula>>,
  prefix: string,
  lower: (formula: Formula) => Lowering,
): Lowerings => Object.fromEntries(Object.entries(formulas).map(([name, formula]) => [prefix + name, lower(formula)]));

function applied(site: Site, formula: Formula, operands: readonly Instruction[], count: number): Instruction {
  ensure(operands.length === count, () => `it takes ${plural(count, "operand")}, not ${operands.length}`);
  return formula(site.b, ...operands);
}

export const chloOps: Lowerings = {
  ...Object.fromEntries(broadcasting),
  ...lowerings(UNARY, "chlo.", (formula) => (site) => applied(site, formula, site.operands, 1)),
  ...lowerings(BINARY, "chlo.", (formula) => (site) => applied(site, formula, site.operands, 2)),
  ...lowerings(BINARY, "chlo.broadcast_", (formula) => (site) => applied(site, formula, stretched(site), 2)),
  "chlo.broadcast_compare": (site) => compare(site, stretched(site)),
  "chlo.constant_like": constantLike,
};
