import { anyOp, defineExpander, isFloat, workingType, type Builder, type Instruction } from "../../../toolkit/index.js";

type Formula = (b: Builder, x: Instruction) => Instruction;

/** Beside the square of this, 1 is nothing in any type. */
const HUGE = 2 ** 28;

const unlessHuge = (b: Builder, size: Instruction, usual: Instruction): Instruction =>
  b.select(b.gt(size, HUGE), b.add(b.log(size), Math.LN2), usual);

const otherLeg: Formula = (b, x) => b.sqrt(b.mul(b.sub(1, x), b.add(1, x)));

/** Half of e^|x| and of e^-|x|. The first is finite for as long as a hyperbolic function is. */
function halvesOf(b: Builder, x: Instruction): [Instruction, Instruction] {
  const root = b.exp(b.mul(0.5, b.abs(x)));
  const large = b.mul(b.mul(0.5, root), root);
  return [large, b.div(0.25, large)];
}

const FORMULAS = {
  asin: (b, x) => b.atan2(x, otherLeg(b, x)),
  acos: (b, x) => b.atan2(otherLeg(b, x), x),
  atanh: (b, x) => b.mul(0.5, b.sub(b.log1p(x), b.log1p(b.neg(x)))),
  cosh: (b, x) => b.add(...halvesOf(b, x)),
  sinh(b, x) {
    const grown = b.expm1(b.abs(x));
    const nearZero = b.mul(0.5, b.add(grown, b.div(grown, b.add(grown, 1))));
    return b.mul(b.sign(x), b.select(b.lt(b.abs(x), 1), nearZero, b.sub(...halvesOf(b, x))));
  },
  asinh(b, x) {
    const size = b.abs(x);
    const square = b.mul(x, x);
    const usual = b.log1p(b.add(size, b.div(square, b.add(1, b.sqrt(b.add(1, square))))));
    return b.mul(b.sign(x), unlessHuge(b, size, usual));
  },
  acosh(b, x) {
    const above = b.sub(x, 1);
    return unlessHuge(b, x, b.log1p(b.add(above, b.mul(b.sqrt(above), b.sqrt(b.add(x, 1))))));
  },
} satisfies Record<string, Formula>;

export const libraryFunctionExpander = defineExpander({
  name: "library-function-expander",
  summary: "Spell out the inverse and hyperbolic functions, which XLA:CPU does not compile.",
  exact: false,
  pattern: anyOp("asin", "acos", "atanh", "cosh", "sinh", "asinh", "acosh").where(({ shape }) => isFloat(shape.type)),
  expand({ root }, b) {
    const [x] = root.operands;
    return FORMULAS[root.opcode](b, b.convert(x, workingType(x.type, root.type)));
  },
});
