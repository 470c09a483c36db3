import type { AnyPassFactory } from "../../rewrite/pass.js";
import { elementTypeConverter } from "./element-type-converter.js";

export const precisionPasses: readonly AnyPassFactory[] = [elementTypeConverter];
