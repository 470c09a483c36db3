import { fail } from "../error.js";
import { haveOperandShapesOf, operandShapes, type Instruction } from "../instruction.js";
import type { AnyAttrs } from "../ops/index.js";
import { isArray, printShape, UNBOUNDED, type Shape } from "../shape.js";

const isUnbounded = (shape: Shape): boolean => isArray(shape) && !!shape.dynamic && shape.dims.includes(UNBOUNDED);

/** A module that was built, and not read, may have a shape object for each instruction. */
const MOST_SHAPES = 4096;

/** Checks the instructions of one module against their ops, but not those made of the very values of one that passed. */
export class Shapes {
  /** The last to pass with each shape and set of attributes. */
  readonly #passed = new Map<Shape, Map<AnyAttrs, Instruction>>();

  check(instr: Instruction): void {
    const { op, shape, anyAttrs } = instr;
    let ofShape = this.#passed.get(shape);
    const model = ofShape?.get(anyAttrs);
    if (model?.op === op && haveOperandShapesOf(instr.operands, model)) return;
    if (isUnbounded(shape)) fail(`${printShape(shape)} has a dimension without a bound`);
    op.resultShape(operandShapes(instr), anyAttrs, shape);
    if (this.#passed.size >= MOST_SHAPES) this.#passed.clear();
    if (!ofShape) this.#passed.set(shape, (ofShape = new Map()));
    ofShape.set(anyAttrs, instr);
  }
}
