import { isComplex, typeInfo } from "../../../../ir/element-type.js";
import { fail } from "../../../../ir/error.js";
import type { Instruction } from "../../../../ir/instruction.js";
import { at } from "../../../../ir/lists.js";
import { opOf, type Opcode } from "../../../../ir/ops/index.js";
import { readWhole } from "../../../../ir/text/cursor.js";
import { readResultAccuracy } from "../../../../parser/options.js";
import { PLAIN_OPS } from "../../names.js";
import type { Attribute } from "../attributes.js";
import type { Lowering, Lowerings, Site } from "../site.js";
import { stemOf } from "../syntax.js";
import { QUANTIZED } from "../types.js";

function readAccuracy(attribute: Attribute): string | undefined {
  const fields = attribute.record();
  const mode = fields.get("mode")?.word(["DEFAULT", "HIGHEST", "TOLERANCE"]) ?? "DEFAULT";
  const tolerance = ["atol", "rtol", "ulps"].map((name) => `${name}=${fields.get(name)?.float() ?? 0}`).join();
  const text = mode === "TOLERANCE" ? `{tolerance={${tolerance}}}` : `{mode=${mode}}`;
  return text.match(/NaN|Infinity/)
    ? attribute.fail("expected finite tolerances")
    : readWhole(text, readResultAccuracy);
}

function plain(opcode: Opcode): Lowering {
  if (!opOf(opcode).attributes.has("result_accuracy")) return (site) => site.emit(opcode);
  return (site) => {
    const accuracy = site.attributes.get("result_accuracy");
    return site.emit(opcode, accuracy && { result_accuracy: readAccuracy(accuracy) });
  };
}

export function compare(site: Site, operands: Instruction[] = site.operands): Instruction {
  const { attributes } = site;
  const direction = attributes.need("comparison_direction").word(["EQ", "NE", "LT", "LE", "GT", "GE"]);
  const type = attributes.get("compare_type")?.word(["NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"]);
  // The other kinds follow from the element type.
  const isTotal = type === "TOTALORDER" && typeInfo[site.operand(0).type].kind === "float";
  return site.emit("compare", { direction, type: isTotal ? type : undefined }, operands);
}

function reducePrecision(site: Site): Instruction {
  const { attributes } = site;
  const format = attributes.get("format");
  if (!format) {
    const exponent_bits = attributes.need("exponent_bits").integer();
    return site.emit("reduce-precision", { exponent_bits, mantissa_bits: attributes.need("mantissa_bits").integer() });
  }
  const bits = /^e(\d{1,9})m(\d{1,9})$/.exec(format.written) ?? format.fail('expected a format such as "e5m10"');
  return site.emit("reduce-precision", { exponent_bits: Number(at(bits, 1)), mantissa_bits: Number(at(bits, 2)) });
}

function convert(site: Site): Instruction {
  const x = site.operand(0);
  const dropsImaginary = isComplex(x.type) && !isComplex(site.shape.type);
  return site.emit("convert", {}, dropsImaginary ? [site.body.add("real", [x])] : site.operands);
}

const hasScalarOperand = ({ operands, shape }: Site): boolean =>
  operands.length === 3 && operands.some(({ dims }) => dims.length < shape.dims.length);

const refuseQuantized: Lowering = () => fail(QUANTIZED);

export const elementwiseOps: Lowerings = {
  // MHLO has the ops of CHLO that HLO has.
  ...Object.fromEntries([...PLAIN_OPS].map(([opcode, name]) => [name.replace("chlo.", ""), plain(opcode)])),
  ...Object.fromEntries([...PLAIN_OPS].map(([opcode, name]) => [stemOf(name), plain(opcode)])),
  "chlo.tan": plain("tan"),
  copy: plain("copy"),
  stochastic_convert: plain("stochastic-convert"),
  compare: (site) => compare(site),
  reduce_precision: reducePrecision,
  convert,
  select: (site) =>
    hasScalarOperand(site) ? site.b.select(site.operand(0), site.operand(1), site.operand(2)) : site.emit("select"),
  clamp: (site) =>
    hasScalarOperand(site) ? site.b.clamp(site.operand(0), site.operand(1), site.operand(2)) : site.emit("clamp"),
  uniform_quantize: refuseQuantized,
  uniform_dequantize: refuseQuantized,
};
