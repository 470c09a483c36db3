// Arrays as NumPy and ml_dtypes hold them.
import { bytesOfLiteral, literalOfBytes } from "../formats/array-bytes.js";
import { typeInfo, type ElementType } from "../ir/element-type.js";
import { arrayLiteral, type ArrayLiteral } from "../ir/literal.js";
import type { ArrayShape } from "../ir/shape.js";

const KIND_NAMES = { signed: "int", unsigned: "uint", float: "float", complex: "complex" };

export function dtypeOf(type: ElementType): string {
  const { kind, bits } = typeInfo[type];
  if (kind === "pred") return "bool";
  if (type === "bf16") return "bfloat16";
  const format = /^f\d+(e.*)/.exec(type)?.[1];
  return `${KIND_NAMES[kind]}${bits}${format ? `_${format}` : ""}`;
}

const isPlain = ({ type }: ArrayShape): boolean => typeInfo[type].bits >= 8 || type === "pred";

export const contentOf = (array: ArrayLiteral): ArrayBufferView =>
  isPlain(array.shape) ? array.data : bytesOfLiteral(array);

/** Without a copy where it can, since results may fill half the memory. */
export const arrayOfContent = (shape: ArrayShape, content: ArrayBuffer): ArrayLiteral =>
  isPlain(shape)
    ? arrayLiteral(shape, new typeInfo[shape.type].Storage(content))
    : literalOfBytes(shape, new Uint8Array(content));
