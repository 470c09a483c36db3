// How the engine holds and computes each element type.
import { byteWidth, isFloat, isInteger, typeInfo, type ElementType } from "../../ir/element-type.js";

export type HalfType = "bf16" | "f16";

export const isHalf = (type: ElementType): type is HalfType => type === "bf16" || type === "f16";
export const isWide = (type: ElementType): boolean => byteWidth(type) === 8;
export const fitsLanes = (type: ElementType): boolean => byteWidth(type) <= 8;

/** Whether the engine does arithmetic on it. Other types it only moves. */
export function isComputable(type: ElementType): boolean {
  if (isFloat(type)) return typeInfo[type].bits >= 16;
  return type === "pred" || (isInteger(type) && typeInfo[type].bits >= 8);
}

/** The type in which arithmetic on `type` is done, before the result is rounded back. */
export const arithmeticType = (type: ElementType): ElementType => (isHalf(type) ? "f32" : type);
