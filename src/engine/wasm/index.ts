// A typed assembler for WebAssembly. It knows nothing of HLO.
export type { Block, Build } from "./block.js";
export { features } from "./features.js";
export {
  Assembler,
  FRAME_BYTES,
  type Func,
  PAGE_BYTES,
  type Translator,
  call,
  callFor,
  exportedFunction,
} from "./module.js";
export * from "./scalar.js";
export * from "./simd.js";
export { i32ArgsOf, isLocal, v128ArgsOf } from "./tree.js";
export type { Body, Expression, F64, I32, I64, Local, Statement, V128, Value } from "./tree.js";
export { nativeOnly, wide } from "./wide.js";
