import {
  anyOp,
  defineExpander,
  integerType,
  isFloat,
  isInteger,
  typeInfo,
  type Builder,
  type ElementType,
  type Instruction,
} from "../../toolkit/index.js";
import { isStatic } from "./forms.js";

const bitsOf = (type: ElementType): number => typeInfo[type].bits;
const wordFor = (type: ElementType): ElementType => integerType("unsigned", bitsOf(type));
const hasWord = ({ type }: Instruction): boolean => (isInteger(type) || isFloat(type)) && bitsOf(type) !== 6;

const changesWidth = (cast: Instruction<"bitcast-convert">): boolean =>
  [cast, ...cast.operands].every(hasWord) && bitsOf(cast.type) !== bitsOf(cast.operands[0].type);

export const bitcastDtypesExpander = defineExpander({
  name: "bitcast_dtypes_expander",
  summary: "Turn each bitcast-convert between types of different widths into shifts and ones that keep the width.",
  pattern: anyOp("bitcast-convert").where((cast) => changesWidth(cast) && isStatic(cast)),
  emits: ["bitcast-convert", "broadcast", "iota", "multiply", "shift-left", "shift-right-logical", "reduce", "or"],
  expand({ root }, b) {
    const [x] = root.operands;
    const regroup = bitsOf(x.type) > bitsOf(root.type) ? split : join;
    return b.bitcastConvert(regroup(b, b.bitcastConvert(x, wordFor(x.type)), root), root.type);
  },
});

/** Where each of the parts lies in its word. The first is the least significant. */
const shiftsOf = (b: Builder, parts: Instruction, word: ElementType): Instruction =>
  b.mul(b.iota(word, parts.dims, parts.dims.length - 1), bitsOf(parts.type));

function split(b: Builder, words: Instruction, parts: Instruction): Instruction {
  const shifted = b.shiftRightLogical(words, shiftsOf(b, parts, words.type), [...words.dims.keys()]);
  return b.convert(shifted, wordFor(parts.type));
}

function join(b: Builder, parts: Instruction, words: Instruction): Instruction {
  const type = wordFor(words.type);
  const shifted = b.shiftLeft(b.convert(parts, type), shiftsOf(b, parts, type));
  return b.reduce(shifted, 0, [words.dims.length], (c, x, y) => c.or(x, y));
}
