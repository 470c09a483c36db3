import { isFloat, typeInfo, widerType, type ElementType } from "../../toolkit/index.js";

/** The type for the steps of a formula that stands for one op. Narrow floats would lose too much at each. */
export const workingType = (...types: readonly ElementType[]): ElementType =>
  types.map((type) => (isFloat(type) && typeInfo[type].bits < 32 ? "f32" : type)).reduce(widerType);
