// The vector code for each kind of scalar operation.
import { isFloat, isSigned, typeInfo, type ElementType } from "../../ir/element-type.js";
import type { Direction, Operation } from "../scalar/operations.js";
import { isWide } from "../scalar/types.js";
import { type V128, i32, isLocal, v128 } from "../wasm/index.js";
import { convert, roundThrough, roundToOdd } from "./conversions.js";
import { floatArithmetic, isFinite, reducePrecision } from "./float-operations.js";
import { Integers, extended, integerArithmetic } from "./integer-operations.js";
import { settled, unlessHole } from "./nans.js";
import { Reals } from "./reals.js";
import { type Site, type Vector, areUniform, blend, lowHalves, maskFor, perPart } from "./vector.js";

export function applyOperation(site: Site, operation: Operation, args: readonly Vector[]): Vector {
  const parts = partsOf(site, operation, args).map((part) => (isLocal(part) ? part : site.block.let(part)));
  return { parts, isUniform: areUniform(args) };
}

function partsOf(site: Site, operation: Operation, args: readonly Vector[]): readonly V128[] {
  const { type } = operation;
  const { parts } = args[0]!;
  const partOf = (arg: number, i: number): V128 => args[arg]!.parts[i]!;
  switch (operation.kind) {
    case "float":
      return floatArithmetic(site, operation.opcode, type, args);
    case "integer":
      return integerArithmetic(site, operation.opcode, type, args);
    case "compare":
      return compare(site, operation.direction, operation.from, args);
    case "is-finite":
      return isFinite(site, operation.from, args);
    case "select":
      return maskFor(type, parts[0]!).map((mask, i) => blend(mask, partOf(1, i), partOf(2, i)));
    case "mask":
      return maskFor(type, parts[0]!).map((mask, i) => v128.and(mask, partOf(1, i)));
    case "total-order": {
      const { simd, bits } = new Integers(site.block, type);
      return perPart(site.block, args, (x) => v128.xor(x, simd.shrU(simd.shrS(x, i32.const(bits - 1)), i32.const(1))));
    }
    case "reduce-precision":
      return [reducePrecision(site, parts[0]!, operation.exponentBits, operation.mantissaBits)];
    case "convert":
      return convert(site, operation.from, type, parts);
    case "round":
      return [roundThrough(site, operation.through, parts[0]!)];
    case "round-to-odd":
      return [roundToOdd(site, parts)];
    case "reinterpret":
      return parts.map((part) => extended(part, typeInfo[type].bits, isSigned(type)));
    case "settled": {
      const r = new Reals(site, isWide(type));
      const operandsOf = (i: number): V128[] => args.map((arg) => arg.parts[i]!);
      return partsOf(site, operation.inner, args).map((part, i) => settled(r, part, operandsOf(i)));
    }
    case "holed": {
      const r = new Reals(site, isWide(type));
      return partsOf(site, operation.inner, args).map((part, i) => unlessHole(r, partOf(operation.side, i), part));
    }
  }
}

const FLOAT_COMPARISONS = { EQ: "eq", NE: "ne", LT: "lt", LE: "le", GT: "gt", GE: "ge" } as const;

function compare(site: Site, direction: Direction, type: ElementType, args: readonly Vector[]): V128[] {
  const n = new Integers(site.block, type);
  const masks = perPart(site.block, args, (a, b) => {
    if (isFloat(type)) return new Reals(site, isWide(type)).floats[FLOAT_COMPARISONS[direction]](a, b);
    if (direction === "EQ" || direction === "NE") return n.simd[FLOAT_COMPARISONS[direction]](a, b);
    const strictly = direction === "LT" || direction === "GE" ? n.less(a, b) : n.less(b, a);
    return direction === "LT" || direction === "GT" ? strictly : v128.not(strictly);
  });
  return isWide(type) ? [lowHalves(masks)] : masks;
}
