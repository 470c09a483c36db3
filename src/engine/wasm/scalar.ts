// Scalar, memory and atomic instructions, named as in WebAssembly's text format.
import { bytesOf, signed, signed64 } from "./encoding.js";
import { atomic, binary, comparison, load, plain, store, unary } from "./forms.js";
import { type Effect, type F64, type I32, type I64, type Value, type ValueType, expression } from "./tree.js";

function i32Constant(value: number): I32 {
  return expression("i32", i32Constant, [], [0x41, signed(value | 0)], [value | 0]);
}

function i64Constant(value: bigint): I64 {
  return expression("i64", i64Constant, [], [0x42, signed64(BigInt.asIntN(64, value))]);
}

function f64Constant(value: number): F64 {
  return expression("f64", f64Constant, [], [0x44, bytesOf(Float64Array.of(value))]);
}

export const i32 = {
  const: i32Constant,
  load: load("i32", 0x28),
  store: store("i32", 0x36),
  eqz: unary("i32", "i32", 0x45),
  clz: unary("i32", "i32", 0x67),
  popcnt: unary("i32", "i32", 0x69),
  eq: comparison("i32", 0x46),
  ne: comparison("i32", 0x47),
  ltS: comparison("i32", 0x48),
  ltU: comparison("i32", 0x49),
  gtS: comparison("i32", 0x4a),
  gtU: comparison("i32", 0x4b),
  leU: comparison("i32", 0x4d),
  geU: comparison("i32", 0x4f),
  add: binary("i32", 0x6a),
  sub: binary("i32", 0x6b),
  mul: binary("i32", 0x6c),
  divS: binary("i32", 0x6d),
  divU: binary("i32", 0x6e),
  remS: binary("i32", 0x6f),
  remU: binary("i32", 0x70),
  and: binary("i32", 0x71),
  or: binary("i32", 0x72),
  xor: binary("i32", 0x73),
  shl: binary("i32", 0x74),
  shrS: binary("i32", 0x75),
  shrU: binary("i32", 0x76),
  wrapI64: unary("i64", "i32", 0xa7),
  atomicLoad: load("i32", atomic(0x10), 2),
  atomicStore: store("i32", atomic(0x17), 2),
  atomicRmwAdd: plain<[address: I32, value: I32], "i32">("i32", [atomic(0x1e), 2, 0]),
};

export const i64 = {
  const: i64Constant,
  load: load("i64", 0x29),
  store: store("i64", 0x37),
  clz: unary("i64", "i64", 0x79),
  popcnt: unary("i64", "i64", 0x7b),
  eq: comparison("i64", 0x51),
  ltU: comparison("i64", 0x54),
  add: binary("i64", 0x7c),
  sub: binary("i64", 0x7d),
  divS: binary("i64", 0x7f),
  divU: binary("i64", 0x80),
  remS: binary("i64", 0x81),
  remU: binary("i64", 0x82),
  or: binary("i64", 0x84),
  shl: binary("i64", 0x86),
  shrS: binary("i64", 0x87),
  shrU: binary("i64", 0x88),
  extendI32U: unary("i32", "i64", 0xad),
  truncSatF64S: unary("f64", "i64", [0xfc, 6]),
  truncSatF64U: unary("f64", "i64", [0xfc, 7]),
  atomicLoad: load("i64", atomic(0x11), 3),
  atomicStore: store("i64", atomic(0x18), 3),
  atomicRmwCmpxchg: plain<[address: I32, expected: I64, replacement: I64], "i64">("i64", [atomic(0x49), 3, 0]),
};

export const f64 = { const: f64Constant };

export const memory = {
  copy: plain<[to: I32, from: I32, bytes: I32], undefined>(undefined, [0xfc, 10, 0, 0]),
  fill: plain<[to: I32, byte: I32, bytes: I32], undefined>(undefined, [0xfc, 11, 0]),
  atomicNotify: plain<[address: I32, count: I32], "i32">("i32", [atomic(0), 2, 0]),
  atomicWait32: plain<[address: I32, expected: I32, nanoseconds: I64], "i32">("i32", [atomic(1), 2, 0]),
};

/** Evaluates all three operands. */
export function select<T extends ValueType>(condition: I32, ifTrue: Value<T>, ifFalse: Value<T>): Value<T> {
  return expression(ifTrue.type, select, [ifTrue, ifFalse, condition], 0x1b);
}

export const drop: (value: Value) => Effect = plain(undefined, 0x1a);
export const returning: (value: Value) => Effect = plain(undefined, 0x0f);

/** `value + constant`, and below `value * constant`, with no code for what changes nothing. */
export function plus(value: I32, constant: number): I32 {
  return constant === 0 ? value : i32.add(value, i32.const(constant));
}

export function times(value: I32, constant: number): I32 {
  return constant === 1 ? value : i32.mul(value, i32.const(constant));
}

export function minU(a: I32, b: I32): I32 {
  return select(i32.ltU(a, b), a, b);
}
