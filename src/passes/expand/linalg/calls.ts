import {
  anyOp,
  componentType,
  isArray,
  isFloat,
  type ArrayShape,
  type Instruction,
  type Pattern,
} from "../../../toolkit/index.js";
import { isStatic } from "../forms.js";

export type Call = Instruction<"custom-call">;

/** The custom calls whose first operand is a stack of matrices, and that `fit` it. Others are left as they are. */
export const matrixCall = (fits: (call: Call, matrices: ArrayShape) => boolean): Pattern<"custom-call", {}> =>
  anyOp("custom-call").where((call) => {
    const shape = call.operands[0]?.shape;
    if (!shape || !isArray(shape) || shape.dims.length < 2 || !isFloat(componentType(shape.type))) return false;
    return isStatic(call) && !call.hasSideEffect && fits(call, shape);
  });
