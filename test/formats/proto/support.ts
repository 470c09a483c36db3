import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { readBinaryProto, readTextProto } from "../../../src/formats/proto/read.js";
import { HloError, printModule } from "../../../src/index.js";

export const fixture = (name) => readFileSync(new URL(`../fixtures/proto/${name}`, import.meta.url));

export const read = (data, options?) => (typeof data === "string" ? readTextProto : readBinaryProto)(data, options);
export const printed = (data, options?) => printModule(read(data, options).module);

export function faultOf(action) {
  try {
    action();
  } catch (error) {
    expect(error).toBeInstanceOf(HloError);
    return error;
  }
  throw new Error("it did not fail");
}

export const F32 = "shape { element_type: F32 }";

/** A text protobuf whose entry has a parameter of id 1, and then, on line 5, its root with these fields. */
export const protoWith = (fields, { before = "", after = "" } = {}) => `name: "m" entry_computation_id: 9 ${before}
host_program_shape { parameters { element_type: F32 } result { element_type: F32 } }
computations { name: "main" id: 9 root_id: 2
  instructions { name: "p" opcode: "parameter" id: 1 ${F32} }
  instructions { name: "r" id: 2 ${fields} }
} ${after}`;

/** One field of the wire format: a varint for a number, and otherwise the parts with their length. */
export function field(number, ...parts) {
  const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);
  if (typeof parts[0] === "number") return Buffer.from([...varint(8 * number), ...varint(parts[0])]);
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from([...varint(8 * number + 2), ...varint(body.length)]), body]);
}

/** As `protoWith`, in binary, for a root that has this opcode and the parameter as its operand. */
export function binaryWith(opcode, ...fields) {
  const shape = field(2, 11);
  const parameter = field(2, field(1, "p"), field(2, "parameter"), field(3, shape), field(35, 1));
  const root = field(2, field(1, "r"), field(2, opcode), field(3, shape), field(35, 2), field(36, 1), ...fields);
  const computation = field(3, field(1, "main"), parameter, root, field(6, 2));
  return Buffer.concat([field(1, "m"), computation, field(4, field(1, shape), field(2, shape))]);
}
