import {
  anyOp,
  arraysIn,
  at,
  Builder,
  defineExpander,
  elementCount,
  ensure,
  integerType,
  isFloat,
  isInteger,
  printShape,
  product,
  typeInfo,
  type Instruction,
} from "../../toolkit/index.js";
import { joinWords, philox, threefry, type Pair } from "./ciphers.js";

export const rngBitGeneratorExpander = defineExpander({
  name: "rng-bit-generator-expander",
  summary: "Turn each rng-bit-generator into the integer arithmetic of Threefry or Philox, with the same bits.",
  pattern: anyOp("rng-bit-generator"),
  emits: [
    "add",
    "multiply",
    "or",
    "xor",
    "shift-left",
    "shift-right-logical",
    "compare",
    "bitcast-convert",
    "iota",
    "broadcast",
    "reshape",
    "slice",
    "concatenate",
  ],
  expand: ({ root }, b) => expandGenerator(b, root),
});

/** From the u64 scalars of the state, the key first: random words, and what replaces the entries after the key. */
type Generator = (
  b: Builder,
  state: readonly Instruction[],
  type: "u32" | "u64",
  dims: readonly number[],
) => { readonly words: Instruction; readonly counter: readonly Instruction[] };

function expandGenerator(
  b: Builder,
  { operands: [given], attrs, shape }: Instruction<"rng-bit-generator">,
): Instruction[] {
  const { type, dims } = at(arraysIn(shape), shape.type === "tuple" ? 1 : 0);
  const { bits } = typeInfo[type];
  const perEntry = 64 / typeInfo[given.type].bits;
  const length = elementCount(given.shape) / perEntry;
  ensure(
    Number.isInteger(length) && length >= 2,
    () => `the state must be u64[2] or u64[3], not ${printShape(given.shape)}`,
  );
  ensure(isInteger(type) || isFloat(type), () => `cannot generate ${type}`);

  const state = b.bitcastConvert(b.reshape(given, perEntry === 1 ? [length] : [length, perEntry]), "u64");
  const entries = [0, 1, 2].slice(0, length).map((k) => b.reshape(b.sliceInDim(state, k, k + 1), []));
  const generate = attrs.algorithm === "rng_three_fry" ? generateThreefry : generatePhilox;
  const { words, counter } = generate(b, entries, bits === 64 ? "u64" : "u32", dims);
  const random = b.bitcastConvert(b.convert(words, integerType("unsigned", bits)), type);
  if (shape.type !== "tuple") return [random];

  const unused = length > 1 + counter.length ? [b.sliceInDim(state, 1 + counter.length, length)] : [];
  const next = b.concatenate([b.sliceInDim(state, 0, 1), ...counter.map((half) => b.reshape(half, [1])), ...unused]);
  return [b.reshape(b.bitcastConvert(next, given.type), given.dims), random];
}

const generateThreefry: Generator = (b, state, type, dims) => {
  const key = at(state, 0);
  const start = at(state, 1);
  const encrypt = (count: number): Pair => threefry(b, key, b.add(b.iota("u64", [count]), start));
  if (type === "u64") {
    const count = product(dims);
    return { words: b.reshape(joinWords(b, encrypt(count)), dims), counter: [b.add(start, count)] };
  }
  // XLA halves the first even dimension, or else the largest, and a block's two words are neighbours along it.
  const even = dims.findIndex((size) => size % 2 === 0);
  const axis = even >= 0 ? even : Math.max(dims.indexOf(Math.max(...dims)), 0);
  const outer = product(dims.slice(0, axis));
  const size = dims[axis] ?? 1;
  const inner = product(dims.slice(axis + 1));
  const half = Math.ceil(size / 2);
  const halves = encrypt(outer * half * inner).map((word) => b.reshape(word, [outer * half, 1, inner]));
  const paired = b.reshape(b.concatenate(halves, 1), [outer, 2 * half, inner]);
  return { words: b.reshape(b.sliceInDim(paired, 0, size, 1), dims), counter: [b.add(start, outer * half * inner)] };
};

const generatePhilox: Generator = (b, state, type, dims) => {
  // A state with no room for the counter's upper half lends it the key.
  const key = at(state, 0);
  const low = at(state, 1);
  const high = state[2] ?? at(state, 0);
  const counterPlus = (step: Instruction): [Instruction, Instruction] => {
    const sum = b.add(low, step);
    return [sum, b.add(high, b.convert(b.lt(sum, low), "u64"))];
  };
  const count = product(dims);
  const perBlock = type === "u64" ? 2 : 4;
  const blocks = Math.ceil(count / perBlock);
  const pairs = philox(b, key, ...counterPlus(b.iota("u64", [blocks, 1])));
  const columns = type === "u64" ? pairs.map((pair) => joinWords(b, pair)) : pairs.flat();
  const stream = b.reshape(b.concatenate(columns, 1), [blocks * perBlock]);
  return {
    words: b.reshape(b.sliceInDim(stream, 0, count), dims),
    counter: counterPlus(b.scalar("u64", blocks)).slice(0, state.length - 1),
  };
};
