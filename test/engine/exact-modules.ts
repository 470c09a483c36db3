// Random modules whose results are exact: every float sum is of small integers, so its order cannot matter.
import { builderOf } from "../../src/builder/builder.js";
import { isFloat, isInteger } from "../../src/ir/element-type.js";
import { allInstructions } from "../../src/ir/module.js";
import { randomModule } from "../../src/testing/index.js";

const TYPES = ["f32", "f32", "f32", "f32", "s32", "bf16", "f16", "f64", "u8", "s64", "u32", "s16"];

const ARITHMETIC = ["add", "subtract", "multiply", "maximum", "minimum", "negate"];
const MOVES = ["broadcast", "transpose", "reshape", "reverse", "slice", "pad", "concatenate"];
const INDEXING = ["dynamic-slice", "dynamic-update-slice", "gather", "scatter"];
const SUMS = ["reduce", "normalized", "argmax", "reduce-window", "dot", "dot", "dot", "convolution"];
const OTHERS = ["binary", "convert", "compare", "select", "iota", "sort", "while", "conditional"];
const ALL = [...ARITHMETIC, ...MOVES, ...INDEXING, ...SUMS, ...OTHERS];
/** Those that keep to rows, so that kernels chain into stages, and some that must not be chained. */
const ROWS = [
  ...ARITHMETIC.slice(0, 3),
  "normalized",
  "normalized",
  "normalized",
  "transpose",
  "reshape",
  "pad",
  "while",
];

const SCALES = {
  small: { sizes: [1, 1, 2, 3, 4, 5, 7, 8, 9, 13, 17], mostElements: 3000, only: ALL },
  large: { sizes: [1, 3, 8, 16, 33, 64, 67, 129, 256, 301], mostElements: 150_000, only: ALL },
  sorting: { sizes: [3, 64, 129, 301], mostElements: 20_000, only: ["sort", "sort", "transpose", "convert"] },
  wide: { sizes: [20, 257, 259, 320, 384], mostElements: 160_000, only: ROWS },
};

/** Whole numbers from -3 to 3. */
const summable = (b, x) => b.convert(b.clamp(-3, b.convert(b.mul(x, 3), "s32"), 3), x.type);

/** Seeded indices are all small. These reach from a little below zero to a little beyond `size`. */
function spread(b, indices, size) {
  const wide = b.convert(indices, "s32");
  const steps = wide.dims.length > 0 ? b.mul(b.iota("s32", wide.dims), 7) : 0;
  return b.convert(b.rem(b.add(b.mul(b.sub(wide, 1), 37), steps), size + 2), indices.type);
}

function makeExact(instr) {
  const graph = instr.parent;
  const b = builderOf(graph);
  const { opcode, operands } = instr;
  const change = (test, make) => operands.forEach((x, i) => test(x, i) && graph.setOperand(instr, i, make(x)));
  const firstIndex = { gather: 1, scatter: 1, "dynamic-slice": 1, "dynamic-update-slice": 2 }[opcode];
  const isIndex = (x, i) => (opcode === "scatter" ? i === 1 : i >= firstIndex) && isInteger(x.type);
  if (firstIndex) change(isIndex, (indices) => spread(b, indices, Math.max(0, ...operands[0].dims)));
  if (!isFloat(operands[0]?.shape.type)) return;
  const combines = instr.callKind === "elements" && instr.callees[0].root.opcode;
  // The engine has approximations of its own for these, and a long product of floats rounds.
  if (["exponential", "power", "remainder"].includes(opcode)) graph.replaceUses(instr, b.neg(operands[0]));
  else if (combines === "multiply")
    change(
      (x) => isFloat(x.type),
      (x) => b.sign(summable(b, x)),
    );
  else if (instr.hasTrait("contraction") || ["add", "subtract", "compare"].includes(combines)) {
    change(
      (x) => isFloat(x.type),
      (x) => summable(b, x),
    );
  }
}

export function exactModule(seed, scale) {
  const module = randomModule(seed, { ...SCALES[scale], types: TYPES, steps: 2 + (seed % 14), effects: false });
  for (const instr of allInstructions(module)) makeExact(instr);
  return module;
}
