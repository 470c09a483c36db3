// Finds the vector code for an elementwise opcode at a type.
import { isFloat, isInteger, typeInfo, type ElementType } from "../../ir/element-type.js";
import type { Attrs, Opcode } from "../../ir/ops/index.js";
import { i32, v128 } from "../wasm/index.js";
import { isHalf } from "./conversions.js";
import { floatOperation } from "./float-operations.js";
import { Integers, integerOperation } from "./integer-operations.js";
import { Reals } from "./reals.js";
import { type Operation, blend, isWide, lowHalves, maskFor, perPart } from "./vector.js";

export type Direction = Attrs<"compare">["direction"];

/** Whether the engine does arithmetic on it. Other types it only moves. */
export function isComputable(type: ElementType): boolean {
  if (isFloat(type)) return typeInfo[type].bits >= 16;
  return type === "pred" || (isInteger(type) && typeInfo[type].bits >= 8);
}

/** The type in which arithmetic on `type` is done, before the result is rounded back. */
export const arithmeticType = (type: ElementType): ElementType => (isHalf(type) ? "f32" : type);

export function findOperation(opcode: Opcode, type: ElementType): Operation | undefined {
  if (type === "f32" || type === "f64") return floatOperation(opcode, type);
  return isComputable(type) && !isFloat(type) ? integerOperation(opcode, type) : undefined;
}

/** For an operation that is known to exist. */
export function operation(opcode: Opcode, type: ElementType): Operation {
  const found = findOperation(opcode, type);
  if (!found) throw new Error(`the engine has no ${opcode} for ${type}`);
  return found;
}

export function selection(type: ElementType): Operation {
  return {
    name: `select ${type}`,
    type,
    cost: 2,
    emit: (_, [mask, onTrue, onFalse]) =>
      maskFor(type, mask!.parts[0]!).map((part, i) => blend(part, onTrue!.parts[i]!, onFalse!.parts[i]!)),
  };
}

/** A selection between a value and zero. */
export function masking(type: ElementType): Operation {
  return {
    name: `mask ${type}`,
    type,
    cost: 1,
    emit: (_, [mask, value]) => maskFor(type, mask!.parts[0]!).map((part, i) => v128.and(part, value!.parts[i]!)),
  };
}

const FLOAT_COMPARISONS = { EQ: "eq", NE: "ne", LT: "lt", LE: "le", GT: "gt", GE: "ge" } as const;

export function comparison(direction: Direction, type: ElementType): Operation {
  return {
    name: `${direction} ${type}`,
    type: "pred",
    cost: 1,
    direction,
    emit(site, args) {
      const n = new Integers(site.block, type);
      const masks = perPart(site.block, args, (a, b) => {
        if (isFloat(type)) return new Reals(site, isWide(type)).floats[FLOAT_COMPARISONS[direction]](a, b);
        if (direction === "EQ" || direction === "NE") return n.simd[FLOAT_COMPARISONS[direction]](a, b);
        const strictly = direction === "LT" || direction === "GE" ? n.less(a, b) : n.less(b, a);
        return direction === "LT" || direction === "GT" ? strictly : v128.not(strictly);
      });
      return isWide(type) ? [lowHalves(masks)] : masks;
    },
  };
}

/** Maps f32 or f64 to a signed integer that is ordered as IEEE 754's total order has it. */
export function totalOrderKey(type: ElementType): Operation {
  const key = isWide(type) ? "s64" : "s32";
  return {
    name: `total-order ${type}`,
    type: key,
    cost: 3,
    emit({ block }, args) {
      const { simd, bits } = new Integers(block, key);
      return perPart(block, args, (x) => v128.xor(x, simd.shrU(simd.shrS(x, i32.const(bits - 1)), i32.const(1))));
    },
  };
}
