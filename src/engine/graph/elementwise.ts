import { byteWidth, isFloat, widerType, type ElementType } from "../../ir/element-type.js";
import type { Instruction } from "../../ir/instruction.js";
import { QUIETED, comparison, reducePrecision, reinterpret, selection, totalOrderKey } from "../scalar/operations.js";
import { arithmeticType, isComputable, isHalf } from "../scalar/types.js";
import { type GraphBuilder, supported } from "./builder.js";
import type { Lowerings } from "./lowering.js";
import type { ArrayNode } from "./nodes.js";

/** Where a NaN's bits may be read it becomes quiet, which widening a half by a shift leaves undone. */
function converted(b: GraphBuilder, x: ArrayNode, type: ElementType): ArrayNode {
  const result = b.convert(x, type);
  return b.settlesNaNs && isHalf(x.type) && type === "f32" ? b.apply(QUIETED, result) : result;
}

/** Operands of mixed precision meet in the widest type among them and `also`. */
function widened(b: GraphBuilder, args: readonly ArrayNode[], ...also: ElementType[]): ArrayNode[] {
  const types = [...args.map((arg) => arg.type), ...also];
  const type = types.reduce(widerType);
  supported(isComputable(type));
  const isMixed = types.some((each) => each !== type);
  return args.map((arg) => (isMixed ? converted(b, arg, arithmeticType(type)) : b.convert(arg, arithmeticType(type))));
}

/** An elementwise op without attributes. Its result is still to be rounded to the instruction's type. */
export function lowerArithmetic(b: GraphBuilder, { opcode, type }: Instruction, args: readonly ArrayNode[]): ArrayNode {
  const operands = widened(b, args, ...(isFloat(type) ? [type] : []));
  return b.apply(b.arithmetic(opcode, operands[0]!.type), ...operands);
}

export function bitsAs(b: GraphBuilder, input: ArrayNode, type: ElementType): ArrayNode {
  if (input.type === type) return input;
  supported([input.type, type].every((each) => isComputable(each) && each !== "pred"));
  supported(byteWidth(input.type) === byteWidth(type));
  return b.apply(reinterpret(type), input);
}

export const inTotalOrder = (b: GraphBuilder, x: ArrayNode): ArrayNode =>
  isFloat(x.type) ? b.apply(totalOrderKey(x.type), x) : x;

export const elementwiseLowerings: Lowerings<
  "compare" | "select" | "clamp" | "convert" | "bitcast-convert" | "reduce-precision" | "map"
> = {
  compare({ b }, { attrs }, args) {
    const operands = widened(b, args).map((arg) => (attrs.type === "TOTALORDER" ? inTotalOrder(b, arg) : arg));
    return b.apply(comparison(attrs.direction, operands[0]!.type), ...operands);
  },

  select: ({ b }, { type }, [predicate, ...branches]) =>
    b.apply(selection(type), predicate!, ...branches.map((branch) => converted(b, branch, type))),

  clamp({ b }, _, args) {
    const [min, x, max] = widened(b, args);
    const raised = b.apply(b.arithmetic("maximum", x!.type), x!, min!);
    return b.apply(b.arithmetic("minimum", x!.type), raised, max!);
  },

  convert: ({ b }, { type }, [x]) => converted(b, x!, type),

  "bitcast-convert": ({ b }, { type }, [x]) => bitsAs(b, x!, type),

  "reduce-precision"({ b }, { attrs }, [x]) {
    supported((x!.type === "f32" || x!.type === "bf16") && attrs.mantissa_bits > 0);
    return b.apply(reducePrecision(attrs.exponent_bits, attrs.mantissa_bits), b.convert(x!, "f32"));
  },

  map({ b, scalarFunction }, { attrs }, args) {
    const f = scalarFunction(attrs.to_apply);
    const inputs = args.map((arg, i) => b.convert(arg, f.parameters[i]!.type));
    return b.map(f, 0, inputs);
  },
};
