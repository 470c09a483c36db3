// The attributes that any op, argument or module may carry, as HLO's annotations.
import { FrontendAttributes } from "../../../ir/annotations/frontend-attributes.js";
import type { Instruction } from "../../../ir/instruction.js";
import type { Sharding } from "../../../ir/sharding/sharding.js";
import type { Attribute, Attributes } from "./attributes.js";
import { fitted } from "./shardings.js";

/** XLA passes on a truth value as a word, and a string as it is. */
const textOf = (value: Attribute): string => (value.startsWith('"') ? value.string() : value.spelling);

export function frontendAttributesIn(attributes: Attributes): Record<string, string> | undefined {
  const given = attributes.get("mhlo.frontend_attributes")?.record().all;
  return given && Object.fromEntries([...given].map(([key, value]) => [key, textOf(value)]));
}

export function addFrontendAttributes(instr: Instruction, added: Readonly<Record<string, string>>): void {
  instr.parent.annotate(instr, { frontend_attributes: FrontendAttributes.of(added, instr.frontendAttributes) });
}

export function setSharding(instr: Instruction, sharding: Sharding | undefined): void {
  if (sharding) instr.parent.annotate(instr, { sharding: fitted(sharding, instr.shape) });
}
