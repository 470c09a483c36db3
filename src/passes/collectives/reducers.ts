import type { Computation } from "../../ir/computation.js";
import { operandsOf } from "../../ir/instruction.js";

const PLAIN_OPCODES = ["add", "multiply", "minimum", "maximum", "and", "or", "xor"] as const;
type PlainReduction = (typeof PLAIN_OPCODES)[number];

/** The op of a reducer that does nothing but apply it to its two parameters, as a collective library can. */
export function plainReduction({ root, parameters, size }: Computation): PlainReduction | undefined {
  const isPlain =
    size === 3 &&
    parameters.length === 2 &&
    parameters.every((parameter) => operandsOf(root).includes(parameter) && parameter.shape.type === root.shape.type);
  return isPlain ? PLAIN_OPCODES.find((opcode) => opcode === root.opcode) : undefined;
}
