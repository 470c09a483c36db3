// The shapes that instructions come in. Each takes an opcode and returns a typed constructor of expression trees.
import { type Code, unsigned } from "./encoding.js";
import { type Effect, type Expression, type I32, type V128, type Value, type ValueType, expression } from "./tree.js";

export const simd = (opcode: number): Code => [0xfd, unsigned(opcode)];
export const atomic = (opcode: number): Code => [0xfe, opcode];

export type Unary<A extends ValueType, R extends ValueType = A> = (a: Value<A>) => Value<R>;
export type Binary<A extends ValueType, R extends ValueType = A> = (a: Value<A>, b: Value<A>) => Value<R>;
export type Load<R extends ValueType> = (address: I32, offset?: number) => Value<R>;
export type Store<A extends ValueType> = (address: I32, value: Value<A>, offset?: number) => Effect;

/** An instruction without immediates, whose operands have the types `Args`. */
export function plain<Args extends readonly Value[], R extends ValueType | undefined>(
  type: R,
  opcode: Code,
): (...args: Args) => Expression<R> {
  return function op(...args) {
    return expression(type, op, args, opcode);
  };
}

export function unary<A extends ValueType, R extends ValueType>(_from: A, type: R, opcode: Code): Unary<A, R> {
  return function op(a) {
    return expression(type, op, [a], opcode);
  };
}

function onTwo<A extends ValueType, R extends ValueType>(type: R, opcode: Code): Binary<A, R> {
  return function op(a, b) {
    return expression(type, op, [a, b], opcode);
  };
}

export const binary = <T extends ValueType>(type: T, opcode: Code): Binary<T> => onTwo(type, opcode);
export const comparison = <T extends ValueType>(_of: T, opcode: Code): Binary<T, "i32"> => onTwo("i32", opcode);

/** `alignment` is a power of two's exponent. Only atomic accesses need it to be true. */
export function load<R extends ValueType>(type: R, opcode: Code, alignment = 0): Load<R> {
  return function op(address, offset = 0) {
    return expression(type, op, [address], [opcode, alignment, unsigned(offset)], [offset]);
  };
}

export function store<A extends ValueType>(_of: A, opcode: Code, alignment = 0): Store<A> {
  return function op(address, value, offset = 0) {
    return expression(undefined, op, [address, value], [opcode, alignment, unsigned(offset)], [offset]);
  };
}

export const lanewise1 = (opcode: number): Unary<"v128"> => unary("v128", "v128", simd(opcode));
export const lanewise2 = (opcode: number): Binary<"v128"> => binary("v128", simd(opcode));
export const lanewise3 = (opcode: number): ((a: V128, b: V128, c: V128) => V128) => plain("v128", simd(opcode));
export const shift = (opcode: number): ((a: V128, count: I32) => V128) => plain("v128", simd(opcode));

export function extract<R extends ValueType>(type: R, opcode: number): (a: V128, lane: number) => Value<R> {
  return function op(a, lane) {
    return expression(type, op, [a], [simd(opcode), lane], [lane]);
  };
}

export function replace<A extends ValueType>(_of: A, opcode: number): (a: V128, lane: number, b: Value<A>) => V128 {
  return function op(a, lane, b) {
    return expression("v128", op, [a, b], [simd(opcode), lane], [lane]);
  };
}

/** A load or a store of one lane. */
export function laneAccess<R extends "v128" | undefined>(
  type: R,
  opcode: number,
): (address: I32, vector: V128, lane: number, offset?: number) => Expression<R> {
  return function op(address, vector, lane, offset = 0) {
    return expression(type, op, [address, vector], [simd(opcode), 0, unsigned(offset), lane], [offset, lane]);
  };
}
