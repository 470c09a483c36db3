// A typed assembler for WebAssembly. It knows nothing of HLO.
export { Block, type Local } from "./block.js";
export type { Code, F64, I32, I64, V128, Value, ValueType } from "./encoding.js";
export { features } from "./features.js";
export { Assembler, type Func, PAGE_BYTES, call, callFor, exportedFunction } from "./module.js";
export * from "./scalar.js";
export * from "./simd.js";
