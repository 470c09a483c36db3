import { fail } from "../../../ir/error.js";
export const writeStablehlo = (_input: unknown, _options: unknown): never => fail("writeStablehlo is to come");
