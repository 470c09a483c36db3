// SIMD instructions, named as in WebAssembly's text format. Those called `relaxed` need `features().relaxedSimd`.
import { bytesOf } from "./encoding.js";
import {
  extract,
  laneAccess,
  lanewise1,
  lanewise2,
  lanewise3,
  load,
  replace,
  shift,
  simd,
  store,
  unary,
} from "./forms.js";
import { type V128, expression } from "./tree.js";

function constant(lanes: ArrayBufferView): V128 {
  const bytes = bytesOf(lanes);
  return expression("v128", constant, [], [simd(0x0c), bytes], bytes);
}

function shuffle(a: V128, b: V128, bytes: readonly number[]): V128 {
  return expression("v128", shuffle, [a, b], [simd(0x0d), bytes], bytes);
}

export const v128 = {
  const: constant,
  load: load("v128", simd(0x00)),
  load16x4S: load("v128", simd(0x03)),
  load16x4U: load("v128", simd(0x04)),
  load8Splat: load("v128", simd(0x07)),
  load16Splat: load("v128", simd(0x08)),
  load32Splat: load("v128", simd(0x09)),
  load64Splat: load("v128", simd(0x0a)),
  load32Zero: load("v128", simd(0x5c)),
  store: store("v128", simd(0x0b)),
  load8Lane: laneAccess("v128", 0x54),
  load16Lane: laneAccess("v128", 0x55),
  load32Lane: laneAccess("v128", 0x56),
  load64Lane: laneAccess("v128", 0x57),
  store8Lane: laneAccess(undefined, 0x58),
  store16Lane: laneAccess(undefined, 0x59),
  store32Lane: laneAccess(undefined, 0x5a),
  store64Lane: laneAccess(undefined, 0x5b),
  not: lanewise1(0x4d),
  and: lanewise2(0x4e),
  andnot: lanewise2(0x4f),
  or: lanewise2(0x50),
  xor: lanewise2(0x51),
  bitselect: lanewise3(0x52),
  anyTrue: unary("v128", "i32", simd(0x53)),
};

export const i8x16 = {
  shuffle,
  popcnt: lanewise1(0x62),
};

export const i16x8 = {
  extaddPairwiseI8x16U: lanewise1(0x7d),
  extendLowI8x16S: lanewise1(0x87),
  extendLowI8x16U: lanewise1(0x89),
};

export const i32x4 = {
  splat: unary("i32", "v128", simd(0x11)),
  extractLane: extract("i32", 0x1b),
  replaceLane: replace("i32", 0x1c),
  eq: lanewise2(0x37),
  ne: lanewise2(0x38),
  ltS: lanewise2(0x39),
  ltU: lanewise2(0x3a),
  gtS: lanewise2(0x3b),
  gtU: lanewise2(0x3c),
  leS: lanewise2(0x3d),
  leU: lanewise2(0x3e),
  geS: lanewise2(0x3f),
  geU: lanewise2(0x40),
  add: lanewise2(0xae),
  sub: lanewise2(0xb1),
  mul: lanewise2(0xb5),
  dotI16x8S: lanewise2(0xba),
  minS: lanewise2(0xb6),
  minU: lanewise2(0xb7),
  maxS: lanewise2(0xb8),
  maxU: lanewise2(0xb9),
  abs: lanewise1(0xa0),
  neg: lanewise1(0xa1),
  extaddPairwiseI16x8U: lanewise1(0x7f),
  extendLowI16x8S: lanewise1(0xa7),
  extendLowI16x8U: lanewise1(0xa9),
  truncSatF32x4S: lanewise1(0xf8),
  truncSatF32x4U: lanewise1(0xf9),
  shl: shift(0xab),
  shrS: shift(0xac),
  shrU: shift(0xad),
  relaxedLaneselect: lanewise3(0x10b),
};

export const i64x2 = {
  splat: unary("i64", "v128", simd(0x12)),
  extractLane: extract("i64", 0x1d),
  replaceLane: replace("i64", 0x1e),
  add: lanewise2(0xce),
  sub: lanewise2(0xd1),
  mul: lanewise2(0xd5),
  eq: lanewise2(0xd6),
  ne: lanewise2(0xd7),
  ltS: lanewise2(0xd8),
  gtS: lanewise2(0xd9),
  leS: lanewise2(0xda),
  geS: lanewise2(0xdb),
  abs: lanewise1(0xc0),
  neg: lanewise1(0xc1),
  extendLowI32x4S: lanewise1(0xc7),
  extendHighI32x4S: lanewise1(0xc8),
  extendLowI32x4U: lanewise1(0xc9),
  extendHighI32x4U: lanewise1(0xca),
  shl: shift(0xcb),
  shrS: shift(0xcc),
  shrU: shift(0xcd),
};

export const f32x4 = {
  splat: unary("f32", "v128", simd(0x13)),
  extractLane: extract("f32", 0x1f),
  replaceLane: replace("f32", 0x20),
  eq: lanewise2(0x41),
  ne: lanewise2(0x42),
  lt: lanewise2(0x43),
  gt: lanewise2(0x44),
  le: lanewise2(0x45),
  ge: lanewise2(0x46),
  add: lanewise2(0xe4),
  sub: lanewise2(0xe5),
  mul: lanewise2(0xe6),
  div: lanewise2(0xe7),
  min: lanewise2(0xe8),
  max: lanewise2(0xe9),
  pmin: lanewise2(0xea),
  pmax: lanewise2(0xeb),
  ceil: lanewise1(0x67),
  floor: lanewise1(0x68),
  trunc: lanewise1(0x69),
  nearest: lanewise1(0x6a),
  abs: lanewise1(0xe0),
  neg: lanewise1(0xe1),
  sqrt: lanewise1(0xe3),
  convertI32x4S: lanewise1(0xfa),
  convertI32x4U: lanewise1(0xfb),
  demoteF64x2Zero: lanewise1(0x5e),
  relaxedMadd: lanewise3(0x105),
};

export const f64x2 = {
  splat: unary("f64", "v128", simd(0x14)),
  extractLane: extract("f64", 0x21),
  replaceLane: replace("f64", 0x22),
  eq: lanewise2(0x47),
  ne: lanewise2(0x48),
  lt: lanewise2(0x49),
  gt: lanewise2(0x4a),
  le: lanewise2(0x4b),
  ge: lanewise2(0x4c),
  add: lanewise2(0xf0),
  sub: lanewise2(0xf1),
  mul: lanewise2(0xf2),
  div: lanewise2(0xf3),
  min: lanewise2(0xf4),
  max: lanewise2(0xf5),
  pmin: lanewise2(0xf6),
  pmax: lanewise2(0xf7),
  ceil: lanewise1(0x74),
  floor: lanewise1(0x75),
  trunc: lanewise1(0x7a),
  nearest: lanewise1(0x94),
  abs: lanewise1(0xec),
  neg: lanewise1(0xed),
  sqrt: lanewise1(0xef),
  convertLowI32x4S: lanewise1(0xfe),
  convertLowI32x4U: lanewise1(0xff),
  promoteLowF32x4: lanewise1(0x5f),
  relaxedMadd: lanewise3(0x107),
};

/** Picks four 32-bit lanes, where 0 to 3 are those of `a` and 4 to 7 those of `b`. */
export function shuffle32(a: V128, b: V128, lanes: readonly number[]): V128 {
  return i8x16.shuffle(
    a,
    b,
    lanes.flatMap((lane) => [4 * lane, 4 * lane + 1, 4 * lane + 2, 4 * lane + 3]),
  );
}

export function splat32(value: number): V128 {
  return v128.const(new Int32Array(4).fill(value));
}

export function splat64(value: bigint): V128 {
  return v128.const(new BigInt64Array(2).fill(value));
}
export const splatF32 = (value: number): V128 => v128.const(Float32Array.of(value, value, value, value));
export const splatF64 = (value: number): V128 => v128.const(Float64Array.of(value, value));
