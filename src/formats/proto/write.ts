import { typeInfo } from "../../ir/element-type.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { arraysOf, type ArrayLiteral } from "../../ir/literal.js";
import { holdsPayload } from "../../ir/nan-payloads.js";
import type { PrintOptions } from "../../ir/print/instruction.js";
import { encodeMessage } from "./binary.js";
import type { Proto } from "./schema.js";
import { printMessage } from "./text.js";
import { writeModuleProto } from "./write-module.js";

/** Whether a float that protobuf writes as a number is a NaN with bits of its own. Narrower ones are written as bytes. */
const hasNanPayload = (array: ArrayLiteral): boolean =>
  !typeInfo[array.shape.type].format && holdsPayload(array, "any");

function messageForText(module: Module, options: PrintOptions): Proto<"Module"> {
  const proto = writeModuleProto(module, options);
  for (const instr of allInstructions(module)) {
    const literal = "literal" in instr.attrs ? instr.attrs.literal : undefined;
    if (literal && arraysOf(literal).some(hasNanPayload)) {
      throw module.errorAt(instr, "a protobuf's text cannot hold the bits of its NaN; write the binary form");
    }
  }
  return proto;
}

/** An HloModuleProto. Of the options only `metadata` counts: constants are always whole. */
export const writeBinaryProto = (module: Module, options: PrintOptions = {}): Uint8Array =>
  encodeMessage("Module", writeModuleProto(module, options));

/** An HloModuleProto as text. */
export const writeTextProto = (module: Module, options: PrintOptions = {}): string =>
  printMessage("Module", messageForText(module, options));
