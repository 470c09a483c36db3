import { isElementType, typeInfo } from "./element-type.js";
import { ensure } from "./error.js";
import { arrayLiteral, bytesOf, TOKEN_LITERAL, tupleLiteral, type Literal } from "./literal.js";
import { arrayShape, byteSize, printShape } from "./shape.js";

/** A literal as JSON. `data` is the base64 of its little-endian, row-major bytes. */
export type LiteralJSON =
  | { readonly tuple: readonly LiteralJSON[] }
  | { readonly type: string; readonly dims: readonly number[]; readonly data: string };

const codeUnits = new TextDecoder("utf-16le");

/** The JSON form of a value. */
export function literalToJSON(literal: Literal): LiteralJSON {
  if (literal.kind === "tuple") return { tuple: literal.elements.map(literalToJSON) };
  const { type, dims } = literal.shape;
  return {
    type,
    dims,
    data: literal.kind === "array" ? btoa(codeUnits.decode(new Uint16Array(bytesOf(literal)))) : "",
  };
}

/** Reads what `literalToJSON` writes. */
export function literalFromJSON(value: LiteralJSON): Literal {
  if ("tuple" in value) return tupleLiteral(value.tuple.map(literalFromJSON));
  const { type, dims } = value;
  if (type === "token") return TOKEN_LITERAL;
  ensure(isElementType(type), () => `unknown element type "${type}"`);
  const shape = arrayShape(type, dims);
  const binary = atob(value.data);
  ensure(
    binary.length === byteSize(shape),
    () => `${printShape(shape)} takes ${byteSize(shape)} bytes, not ${binary.length}`,
  );
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return arrayLiteral(shape, new typeInfo[type].Storage(bytes.buffer));
}
