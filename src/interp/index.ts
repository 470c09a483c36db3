export { checkArguments, randomArguments } from "./arguments.js";
export { compareLiterals, type Comparison, type Difference, type Tolerance } from "./compare.js";
export type { Caller, Context, EvaluateOptions, Observer } from "./context.js";
export { createContext, evaluate, evaluateInstruction } from "./evaluate.js";
