import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { readStablehlo } from "../../../src/formats/stablehlo/read/index.js";
import { evaluate, HloError, printModule, valuesOf, verifyModule } from "../../../src/index.js";

export const fixturePath = (name) => `test/formats/stablehlo/fixtures/${name}`;
export const fixture = (name) => gunzipSync(readFileSync(fixturePath(`${name}.gz`))).toString();

/** `<2xf32>` is short for `tensor<2xf32>`. */
export const expand = (text) => text.replace(/(?<![\w>])<(?=(?:[\d?]+x)*(?:[uibf]+\d|complex|index))/g, "tensor<");

export function read(text, options) {
  const module = readStablehlo(expand(text), options);
  verifyModule(module);
  return module;
}

export function faultOf(text, options) {
  try {
    read(text, options);
  } catch (error) {
    if (error instanceof HloError) return error;
    throw error;
  }
}

/** A function whose arguments are `%a`, `%b` and so on, and which returns `%r`. */
export function program(types, body, result) {
  const list = types.map((type, i) => `%${"abcdefgh"[i]}: ${type}`).join(", ");
  return `func.func @main(${list}) -> ${result} {\n${body}\nreturn %r : ${result}\n}`;
}

/** The printed module less its names. */
export const outline = (module) => printModule(module).replace(/%[\w.-]+/g, "%");

export const resultOf = (text, args = []) => valuesOf(evaluate(read(text), args));
