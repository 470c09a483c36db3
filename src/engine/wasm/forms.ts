// The shapes that instructions come in. Each takes an opcode and returns a typed constructor of expression trees.
import { type Code, type I32, type V128, type Value, type ValueType, unsigned } from "./encoding.js";

export const simd = (opcode: number): Code => [0xfd, unsigned(opcode)];
export const atomic = (opcode: number): Code => [0xfe, opcode];

export type Unary<A extends ValueType, R extends ValueType = A> = (a: Value<A>) => Value<R>;
export type Binary<A extends ValueType, R extends ValueType = A> = (a: Value<A>, b: Value<A>) => Value<R>;
export type Load<R extends ValueType> = (address: I32, offset?: number) => Value<R>;
export type Store<A extends ValueType> = (address: I32, value: Value<A>, offset?: number) => Code;

export function unary<A extends ValueType, R extends ValueType>(_from: A, type: R, opcode: Code): Unary<A, R> {
  return (a) => ({ type, code: [a.code, opcode] });
}

export function binary<T extends ValueType>(type: T, opcode: Code): Binary<T> {
  return (a, b) => ({ type, code: [a.code, b.code, opcode] });
}

export function comparison<T extends ValueType>(_of: T, opcode: Code): Binary<T, "i32"> {
  return (a, b) => ({ type: "i32", code: [a.code, b.code, opcode] });
}

/** `alignment` is a power of two's exponent. Only atomic accesses need it to be true. */
export function load<R extends ValueType>(type: R, opcode: Code, alignment = 0): Load<R> {
  return (address, offset = 0) => ({ type, code: [address.code, opcode, alignment, unsigned(offset)] });
}

export function store<A extends ValueType>(_of: A, opcode: Code, alignment = 0): Store<A> {
  return (address, value, offset = 0) => [address.code, value.code, opcode, alignment, unsigned(offset)];
}

export const lanewise1 = (opcode: number): Unary<"v128"> => unary("v128", "v128", simd(opcode));
export const lanewise2 = (opcode: number): Binary<"v128"> => binary("v128", simd(opcode));

export function lanewise3(opcode: number): (a: V128, b: V128, c: V128) => V128 {
  return (a, b, c) => ({ type: "v128", code: [a.code, b.code, c.code, simd(opcode)] });
}

export function shift(opcode: number): (a: V128, count: I32) => V128 {
  return (a, count) => ({ type: "v128", code: [a.code, count.code, simd(opcode)] });
}

export function extract<R extends ValueType>(type: R, opcode: number): (a: V128, lane: number) => Value<R> {
  return (a, lane) => ({ type, code: [a.code, simd(opcode), lane] });
}

export function replace<A extends ValueType>(_of: A, opcode: number): (a: V128, lane: number, b: Value<A>) => V128 {
  return (a, lane, b) => ({ type: "v128", code: [a.code, b.code, simd(opcode), lane] });
}

export function storeLane(opcode: number): (address: I32, vector: V128, lane: number, offset?: number) => Code {
  return (address, vector, lane, offset = 0) => [address.code, vector.code, simd(opcode), 0, unsigned(offset), lane];
}

export function loadLane(opcode: number): (address: I32, vector: V128, lane: number, offset?: number) => V128 {
  const encode = storeLane(opcode);
  return (address, vector, lane, offset) => ({ type: "v128", code: encode(address, vector, lane, offset) });
}
