import { fail } from "../../../ir/error.js";
export const readStablehlo = (_input: unknown, _options: unknown): never => fail("readStablehlo is to come");
