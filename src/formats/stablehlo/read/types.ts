import type { ElementType } from "../../../ir/element-type.js";
import { suggestion } from "../../../ir/error.js";
import { LIMITS } from "../../../ir/limits.js";
import { product } from "../../../ir/lists.js";
import { arrayShape, bufferShape, TOKEN, tupleShape, type ArrayShape, type Shape } from "../../../ir/shape.js";
import { Cursor } from "../../../ir/text/cursor.js";
import { TYPE_NAMES } from "../names.js";
import { readIdentifier } from "./text.js";

const ELEMENT_TYPES = new Map<string, ElementType>([["index", "s64"]]);
for (const [type, name] of TYPE_NAMES) {
  ELEMENT_TYPES.set(name, type);
  if (type.startsWith("s")) ELEMENT_TYPES.set(`si${type.slice(1)}`, type);
}

const COMMON_TENSOR = /tensor<\w+>/y;
const SIZE = /(?:\d+|[?*])(?=\s*x)/y;
const ELEMENT = /complex<\w+>|[a-z]\w*/y;
const BOUNDS = /#(?:stablehlo|mhlo)\.(?:bounds<|type_extensions<\s*bounds\s*=\s*\[)/y;

const POLYMORPHIC =
  "this shape is polymorphic, and HLO needs sizes; lower the function for concrete shapes, " +
  "or fix them with stablehlo-opt --stablehlo-refine-arguments";
export const QUANTIZED =
  "HLO has no quantized types; lower them to integers with stablehlo-opt --stablehlo-legalize-quant-to-math";

/** What an op or a function takes and gives. */
export interface FunctionType {
  readonly inputs: readonly Shape[];
  readonly results: readonly Shape[];
}

/** Reads types as shapes, and gives equal spellings one object. A future stands for the value that it will be. */
export class TypeReader {
  readonly #known = new Map<string, Shape>();

  constructor(readonly cursor: Cursor) {}

  /** `!name = type` */
  readAlias(name: string): void {
    this.#known.set(name, this.read());
  }

  read(depth = 0): Shape {
    const { cursor } = this;
    if (!cursor.looksAt(COMMON_TENSOR)) return this.#readAny(depth);
    const spelling = cursor.text.slice(cursor.offset, COMMON_TENSOR.lastIndex);
    const known = this.#known.get(spelling);
    if (known) {
      cursor.offset += spelling.length;
      return known;
    }
    const shape = this.#readAny(depth);
    this.#known.set(spelling, shape);
    return shape;
  }

  /** `a, b` */
  readSeveral(): Shape[] {
    const types = [this.read()];
    while (this.cursor.eat(",")) types.push(this.read());
    return types;
  }

  /** `a` or `(a, b)` */
  readResults(): Shape[] {
    return this.cursor.sees("(") ? this.cursor.list("(", ")", this.#readOne) : [this.read()];
  }

  /** `(a, b) -> results` */
  readFunction(): FunctionType {
    const inputs = this.cursor.list("(", ")", this.#readOne);
    this.cursor.expect("->");
    return { inputs, results: this.readResults() };
  }

  readonly #readOne = (): Shape => this.read();

  #readAny(depth: number): Shape {
    const { cursor } = this;
    const start = cursor.position();
    if (depth > LIMITS.nesting) cursor.fail(`types nest deeper than the limit of ${LIMITS.nesting}`);
    const name = (cursor.eat("!") ? "!" : "") + readIdentifier(cursor, "a type");
    const readInner = (): Shape[] => cursor.list("<", ">", () => this.read(depth + 1));
    switch (name) {
      case "tensor":
        return this.#readArray();
      case "memref":
        return bufferShape(this.#readArray());
      case "tuple":
        return tupleShape(readInner());
      case "!stablehlo.token":
      case "!mhlo.token":
        return TOKEN;
      case "!stablehlo.future": {
        const types = readInner();
        return (types.length === 1 && types[0]) || tupleShape(types);
      }
      default:
        return this.#known.get(name) ?? cursor.fail(describeForeignType(name), start);
    }
  }

  #readArray(): ArrayShape {
    const { cursor } = this;
    cursor.expect("<");
    const start = cursor.position();
    const sizes: string[] = [];
    for (let size = cursor.take(SIZE); size; size = cursor.take(SIZE)) {
      if (sizes.push(size) > LIMITS.nesting) cursor.fail(`the rank is above the limit of ${LIMITS.nesting}`, start);
      cursor.expect("x");
    }
    const type = this.#readElementType();
    const bounds = cursor.eat(",") ? this.#readBounds() : [];
    cursor.expect(">");
    const dynamic = sizes.map((size) => size === "?" || size === "*");
    const dims = sizes.map((size, d) => (dynamic[d] ? (bounds[d] ?? cursor.fail(POLYMORPHIC, start)) : Number(size)));
    if (![...dims, product(dims)].every(Number.isSafeInteger)) cursor.fail("this array is too large", start);
    return arrayShape(type, dims, undefined, dynamic);
  }

  #readElementType(): ElementType {
    const { cursor } = this;
    const start = cursor.position();
    if (cursor.eat("!")) cursor.fail(describeForeignType(`!${readIdentifier(cursor, "a type")}`), start);
    const name = cursor.take(ELEMENT) ?? cursor.expected("an element type");
    const hint = (): string => suggestion(name, ELEMENT_TYPES.keys());
    return ELEMENT_TYPES.get(name) ?? cursor.fail(`HLO has no element type "${name}"${hint()}`, start);
  }

  #readBounds(): (number | undefined)[] {
    const { cursor } = this;
    if (!cursor.take(BOUNDS)) cursor.fail("HLO has no such encoding of a tensor; make it dense");
    const bounds = [];
    do {
      const bound = cursor.eat("?") ? -1 : cursor.integer();
      bounds.push(bound < 0 ? undefined : bound);
    } while (cursor.eat(","));
    cursor.eat("]");
    cursor.expect(">");
    return bounds;
  }
}

function describeForeignType(name: string): string {
  if (name.startsWith("!quant.")) return QUANTIZED;
  if (name.includes(".")) return describeForeign(name.slice(1));
  return `expected a type such as tensor<2x3xf32>, found "${name}"`;
}

/** For an op or a type of a dialect that has no translation. */
export function describeForeign(name: string): string {
  const dialect = name.slice(0, name.indexOf("."));
  if (dialect === "vhlo") {
    return `${name} is StableHLO's versioned form; convert it with stablehlo-opt --stablehlo-deserialize`;
  }
  return `${name} belongs to MLIR's ${dialect} dialect, which has no form in HLO; lower the program to StableHLO first`;
}
