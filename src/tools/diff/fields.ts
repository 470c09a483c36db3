// What is compared, as named pieces of text. Names, operands and callees are not among them.
import { hashLiteral } from "../../analysis/equivalence.js";
import { describeSource } from "../../ir/annotations/metadata.js";
import type { Attribute } from "../../ir/attributes.js";
import { byteWidth } from "../../ir/element-type.js";
import type { Instruction } from "../../ir/instruction.js";
import { range } from "../../ir/lists.js";
import { bytesOf, sameLiteral, type Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { printAttributeValue } from "../../ir/print/attributes.js";
import { printElement, printValues } from "../../ir/print/literal.js";
import { printDonors } from "../../ir/print/module.js";
import {
  coordinatesOf,
  elementCount,
  identicalShape,
  printShapeWithLayout,
  sameShape,
  type Shape,
} from "../../ir/shape.js";
import { shardingKey } from "../../ir/sharding/sharding.js";

/** One way in which a thing differs. A side is absent if it does not have the field. */
export interface Change {
  /** `opcode`, `shape`, `constant`, `operand 1`, `sharding`, an attribute's name, and so on. */
  readonly field: string;
  readonly before: string | undefined;
  readonly after: string | undefined;
}

/** A text to compare by, and the annotation whose own spelling is shown in its place. */
type Field = readonly [name: string, text: string | undefined, shown?: { readonly text: string }];
export type Fields = readonly Field[];

export function compareFields(before: Fields, after: Fields): Change[] {
  const byName = (fields: Fields): Map<string, Field> => new Map(fields.map((field) => [field[0], field]));
  const shown = (field: Field | undefined): string | undefined => field?.[2]?.text ?? field?.[1];
  const old = byName(before);
  const current = byName(after);
  return [...new Set([...old.keys(), ...current.keys()])]
    .filter((field) => old.get(field)?.[1] !== current.get(field)?.[1])
    .map((field) => ({ field, before: shown(old.get(field)), after: shown(current.get(field)) }));
}

export const namesCallees = ({ syntax }: Attribute): boolean => syntax.startsWith("computation");

function attributeText(instr: Instruction, name: string, attribute: Attribute): string | undefined {
  const value = instr.anyAttrs[name];
  // The header says whether a program is SPMD.
  if (value === undefined || namesCallees(attribute) || name === "is_spmd") return undefined;
  // The printer rounds a float, and keeps whichever spelling the groups came in.
  if (attribute.syntax === "float") return JSON.stringify(value);
  if (attribute.syntax === "replicaGroups") return printAttributeValue(attribute, { ...value, spelling: undefined });
  return printAttributeValue(attribute, value);
}

/** A constant's value is left to `compareConstants`. */
export function instructionFields(instr: Instruction): Fields {
  const fields: Field[] = [
    ["opcode", instr.opcode],
    ["shape", printShapeWithLayout(instr.shape)],
  ];
  if (instr.opcode !== "constant") {
    for (const [name, attribute] of instr.op.attributes) {
      fields.push([name === "opcode" ? "unknown opcode" : name, attributeText(instr, name, attribute)]);
    }
  }
  const { sharding, frontendAttributes, backendConfig } = instr;
  if (sharding) fields.push(["sharding", shardingKey(sharding), sharding]);
  if (frontendAttributes) fields.push(["frontend_attributes", frontendAttributes.text]);
  if (backendConfig) fields.push(["backend_config", backendConfig.key, backendConfig]);
  return fields;
}

export const metadataFields = (instr: Instruction): Fields => [
  ["op_name", instr.metadata?.opName],
  ["source", describeSource(instr)],
];

export function headerFields({ header }: Module): Fields {
  const aliases = header.aliases.map(
    ({ outputIndex, parameter, parameterIndex, kind }) =>
      [`input_output_alias {${outputIndex.join()}}`, `(${parameter}, {${parameterIndex.join()}}, ${kind})`] as const,
  );
  return [
    ["is_scheduled", String(header.isScheduled)],
    ["replica_count", String(header.replicaCount)],
    ["num_partitions", String(header.partitionCount)],
    ...aliases,
    ["buffer_donor", printDonors(header)],
    ["frontend_attributes", header.frontendAttributes?.text],
    ...header.otherFields,
  ];
}

/** How `entry_computation_layout` differs, where the instruction's own shape does not already say so. */
export function compareEntryLayouts(before: Module, after: Module): Change[] {
  const slots = ({ header, entry }: Module): (readonly [Shape | undefined, Shape])[] => [
    [header.entryLayout.result, entry.root.shape],
    ...entry.parameters.map(({ shape }, i) => [header.entryLayout.parameters[i], shape] as const),
  ];
  const others = slots(after);
  return slots(before).flatMap(([declared, own], i) => {
    const [otherDeclared, otherOwn] = others[i] ?? [];
    if (!declared || !otherDeclared || !otherOwn) return [];
    if (identicalShape(declared, otherDeclared) || !identicalShape(own, otherOwn)) return [];
    const field = `entry_computation_layout of ${i === 0 ? "the result" : `parameter ${i - 1}`}`;
    return [{ field, before: printShapeWithLayout(declared), after: printShapeWithLayout(otherDeclared) }];
  });
}

export const hashConstant = (instr: Instruction): number =>
  instr.opcode === "constant" && instr.attrs.literal ? hashLiteral(instr.attrs.literal) : 0;

const SHOWN_ELEMENTS = 10;

const isLong = (literal: Literal): boolean => elementCount(literal.shape) > SHOWN_ELEMENTS;

function summarize(literal: Literal | undefined): string {
  if (!literal) return "{...}";
  if (literal.kind !== "array" || !isLong(literal)) return printValues(literal);
  const first = range(SHOWN_ELEMENTS).map((i) => printElement(literal, i));
  return `{${first.join(", ")}, …}`;
}

/** Compares bit for bit. Of two long arrays it shows the first element that differs. */
export function compareConstants(before: Instruction, after: Instruction): Change[] {
  if (before.opcode !== "constant" || after.opcode !== "constant") return [];
  const [a, b] = [before.attrs.literal, after.attrs.literal];
  if (a === b || (a && b && sameLiteral(a, b))) return [];
  if (a?.kind === "array" && b?.kind === "array" && isLong(a) && sameShape(a.shape, b.shape)) {
    const [x, y] = [bytesOf(a), bytesOf(b)];
    const offset = Math.floor(x.findIndex((byte, i) => byte !== y[i]) / byteWidth(a.shape.type));
    const field = `constant[${coordinatesOf(offset, a.shape.dims).join()}]`;
    return [{ field, before: printElement(a, offset), after: printElement(b, offset) }];
  }
  const change = { field: "constant", before: summarize(a), after: summarize(b) };
  // The same values in another type or shape are a change of shape alone.
  return change.before === change.after && !sameShape(before.shape, after.shape) ? [] : [change];
}
