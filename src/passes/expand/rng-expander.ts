import {
  anyOp,
  arrayShape,
  Builder,
  defineExpander,
  isFloat,
  literalOf,
  option,
  product,
  tupleShape,
  typeInfo,
  workingType,
  type ElementType,
  type Instruction,
} from "../../toolkit/index.js";

export const rngExpander = defineExpander({
  name: "rng-expander",
  summary: "Turn each rng into a step of the global state, a Philox rng-bit-generator and arithmetic on its bits.",
  options: { key: option.count("the key of the Philox generator", 0) },
  exact: false,
  pattern: anyOp("rng"),
  emits: [
    "rng-get-and-update-state",
    "rng-bit-generator",
    "add",
    "subtract",
    "multiply",
    "remainder",
    "maximum",
    "shift-right-logical",
    "compare",
    "select",
    "sqrt",
    "log",
    "cosine",
    "broadcast",
    "reshape",
    "slice",
    "concatenate",
  ],
  dissolvesFusions: true,
  expand: ({ root }, b, { key }) => expandRng(b, root, key),
});

/** Draws an array of random bits. */
type Draw = (type: "u32" | "u64", dims: readonly number[]) => Instruction;

function expandRng(b: Builder, rng: Instruction<"rng">, key: number): Instruction {
  const draw: Draw = (type, dims) => {
    // One counter for each element is at least as many as Philox uses, so no two draws overlap.
    const counter = b.emit("rng-get-and-update-state", [], { delta: BigInt(product(dims)) }, arrayShape("u64", [2]));
    // The step has no operands, but must still follow the side effects that the rng's operands came from.
    for (const operand of rng.operands) {
      if (operand.opcode !== "constant" && operand.opcode !== "parameter") b.graph.order(operand, counter);
    }
    const state = b.concatenate([b.constant(literalOf("u64", [1], [key])), counter]);
    const shape = tupleShape([state.shape, arrayShape(type, dims)]);
    return b.getTupleElement(b.emit("rng-bit-generator", [state], { algorithm: "rng_philox" }, shape), 1);
  };
  if (rng.attrs.distribution === "rng_normal") return normal(b, rng, draw);
  return (isFloat(rng.type) ? uniformFloats : uniformIntegers)(b, rng, draw);
}

/** Evenly spaced values in [0, 1), as many as an f32 or f64 can hold. */
function fractions(b: Builder, type: ElementType, dims: readonly number[], draw: Draw): Instruction {
  const { bits, mantissaBits } = typeInfo[type];
  const digits = b.shiftRightLogical(draw(bits === 64 ? "u64" : "u32", dims), bits - mantissaBits - 1);
  return b.mul(b.convert(digits, type), 2 ** -(mantissaBits + 1));
}

function uniformFloats(b: Builder, { operands, type, dims }: Instruction<"rng">, draw: Draw): Instruction {
  const wide = workingType(type);
  const low = b.convert(operands[0], type);
  const high = b.convert(operands[1], type);
  const u = fractions(b, wide, dims, draw);
  // Unlike high - low, these terms cannot overflow.
  const x = b.convert(b.add(b.mul(b.convert(low, wide), b.sub(1, u)), b.mul(b.convert(high, wide), u)), type);
  // Rounding may reach `high`. Those draws go to `low`, which rounding gives only half its share.
  return b.select(b.lt(x, high), b.max(x, low), low);
}

function uniformIntegers(b: Builder, { operands, type, dims }: Instruction<"rng">, draw: Draw): Instruction {
  const low = b.convert(operands[0], "u64");
  const high = b.convert(operands[1], "u64");
  // The range of a pred holds both of its ends.
  const span = type === "pred" ? b.add(b.sub(high, low), 1) : b.sub(high, low);
  return b.add(low, b.rem(draw("u64", dims), b.select(b.lt(operands[0], operands[1]), span, 1)));
}

/** Box and Muller's method. */
function normal(b: Builder, { operands: [mean, deviation], type, dims }: Instruction<"rng">, draw: Draw): Instruction {
  const { add, sub, mul, sqrt, log, cos, convert } = b;
  const wide = workingType(type);
  const both = fractions(b, wide, [2, ...dims], draw);
  const part = (k: number): Instruction => b.reshape(b.sliceInDim(both, k, k + 1), dims);
  const standard = mul(sqrt(mul(-2, log(sub(1, part(0))))), cos(mul(2 * Math.PI, part(1))));
  return add(convert(mean, wide), mul(convert(deviation, wide), standard));
}
