import type { Attribute, DimLabels, Syntax, Syntaxes, WindowDimension } from "../attributes.js";
import type { Instruction } from "../instruction.js";
import { at } from "../lists.js";
import { printShapeWithLayout } from "../shape.js";
import { printLiteralWithLayout } from "./literal.js";
import { formatGeneral } from "./numbers.js";

const braced = (items: readonly (number | string | boolean)[], separator = ","): string => `{${items.join(separator)}}`;

function printWindow(window: readonly WindowDimension[]): string {
  const field = (name: string, usual: string, print: (dimension: WindowDimension) => string | number): string[] => {
    const values = window.map((dimension) => String(print(dimension)));
    return values.every((value) => value === usual) ? [] : [`${name}=${values.join("x")}`];
  };
  const fields = [
    field("size", "", (d) => d.size),
    field("stride", "1", (d) => d.stride),
    field("pad", "0_0", (d) => `${d.padLow}_${d.padHigh}`),
    field("lhs_dilate", "1", (d) => d.baseDilation),
    field("rhs_dilate", "1", (d) => d.windowDilation),
    field("rhs_reversal", "0", (d) => Number(d.reversed)),
  ];
  return braced(fields.flat(), " ");
}

function printDimLabels(labels: DimLabels): string {
  const part = (letters: string, first: number, second: number, spatial: readonly number[]): string => {
    const names = new Map(spatial.map((d, i) => [d, String(i)]));
    names.set(first, letters.charAt(0)).set(second, letters.charAt(1));
    return Array.from({ length: Math.max(...names.keys()) + 1 }, (_, d) => names.get(d) ?? "?").join("");
  };
  const input = part("bf", labels.inputBatch, labels.inputFeature, labels.inputSpatial);
  const kernel = part("io", labels.kernelInput, labels.kernelOutput, labels.kernelSpatial);
  return `${input}_${kernel}->${part("bf", labels.outputBatch, labels.outputFeature, labels.outputSpatial)}`;
}

const printers: { readonly [S in Syntax]: (value: Syntaxes[S], sigil: string) => string } = {
  int: String,
  bigint: String,
  float: (value) => formatGeneral(value, 6),
  bool: String,
  word: String,
  string: (text) => `"${text}"`,
  sparsity: String,
  ints: (items) => braced(items),
  intLists: (lists) => braced(lists.map((list) => braced(list))),
  bools: (items) => braced(items),
  precisions: (items) => braced(items),
  resultAccuracy: String,
  domain: String,
  shape: printShapeWithLayout,
  shapes: (shapes) => braced(shapes.map(printShapeWithLayout), ", "),
  literal: printLiteralWithLayout,
  computation: ({ name }, sigil) => sigil + name,
  computations: (callees, sigil) =>
    braced(
      callees.map(({ name }) => sigil + name),
      ", ",
    ),
  window: printWindow,
  dimLabels: printDimLabels,
  slice(dimensions) {
    const isStrided = dimensions.some(({ stride }) => stride !== 1);
    return braced(
      dimensions.map(({ start, limit, stride }) => `[${start}:${limit}${isStrided ? `:${stride}` : ""}]`),
      ", ",
    );
  },
  padding(dimensions) {
    const hasInterior = dimensions.some(({ interior }) => interior !== 0);
    return dimensions.map(({ low, high, interior }) => `${low}_${high}${hasInterior ? `_${interior}` : ""}`).join("x");
  },
  replicaGroups: (value) => value.spelling ?? braced(value.groups.map((group) => braced(group))),
  aliasing: (pairs) =>
    braced(
      pairs.map((pair) => `${braced(pair.outputIndex)}: (${pair.operand}, ${braced(pair.operandIndex)})`),
      ", ",
    ),
  fragments: (fragments) => fragments.join(""),
};

/** A value of the attribute's syntax, as text. */
export function printAttributeValue({ syntax }: Attribute, value: unknown, sigil = "%"): string {
  return (printers[syntax] as (value: unknown, sigil: string) => string)(value, sigil);
}

const isDefault = ({ fallback }: Attribute, value: unknown): boolean =>
  value === fallback || (Array.isArray(fallback) && Array.isArray(value) && value.length === 0);

/** `, name=value` for each attribute that XLA would print before the annotations. */
export function printAttributes(instr: Instruction, sigil = "%"): string {
  if (instr.opcode === "unknown") {
    const { fragments, callees } = instr.attrs;
    return fragments.map((text, i) => (i > 0 ? sigil + at(callees, i - 1).name : "") + text).join("");
  }
  if (instr.opcode === "conditional" && instr.operands[0].shape.type === "pred") {
    const [onTrue, onFalse, ...others] = instr.attrs.branch_computations;
    if (onTrue && onFalse && others.length === 0) {
      return `, true_computation=${sigil}${onTrue.name}, false_computation=${sigil}${onFalse.name}`;
    }
  }
  let text = "";
  for (const [name, attribute] of instr.op.attributes) {
    const value = instr.anyAttrs[name];
    if (attribute.printed === "always" || (attribute.printed === "unless-default" && !isDefault(attribute, value))) {
      text += `, ${name}=${printAttributeValue(attribute, value, sigil)}`;
    }
  }
  const isLeaf = instr.opcode === "parameter" || instr.opcode === "constant";
  return isLeaf ? text + (instr.attrs.unknown_attributes ?? "") : text;
}

/** The attributes that XLA prints after the sharding and the control edges. */
export function printLateAttributes({ op, anyAttrs }: Instruction): string {
  let text = "";
  if (op.lateAttributes.length === 0) return text;
  for (const [name, attribute] of op.lateAttributes) {
    if (!isDefault(attribute, anyAttrs[name])) {
      text += `, ${name}=${printAttributeValue(attribute, anyAttrs[name])}`;
    }
  }
  return text;
}
