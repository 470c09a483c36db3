// For a change that cannot shrink: two modules that compute only some elements of its result, from only those that they need.
import { Builder } from "../../../builder/builder.js";
import { randomWords } from "../../../interp/ciphers.js";
import { copyInstructions } from "../../../ir/copy.js";
import { fail } from "../../../ir/error.js";
import { operandsOf, type Instruction } from "../../../ir/instruction.js";
import { at, invert, pick, product, range, sum } from "../../../ir/lists.js";
import { literalOf } from "../../../ir/literal.js";
import type { Module } from "../../../ir/module.js";
import { remembered } from "../../../ir/remembered.js";
import { arrayShape, coordinatesOf, isDynamic, leavesOf, printShape, stridesOf } from "../../../ir/shape.js";
import { dependencyOrder } from "../../../ir/traversal.js";
import type { Pair } from "./modules.js";

/** The coordinates of each element that is wanted. */
type Points = readonly (readonly number[])[];

const SAMPLES = 2048;
/** An array of up to this many elements can be computed whole. */
const FEW_ELEMENTS = 2 ** 17;
/** Each path through data movement asks for other elements, so a graph becomes a tree. */
const MOST_DEMANDS = 500;

const isSmall = ({ shape }: Instruction): boolean => leavesOf(shape).every(({ dims }) => product(dims) <= FEW_ELEMENTS);
const flat = (point: readonly number[], dims: readonly number[]): number =>
  sum(stridesOf(dims).map((stride, d) => stride * at(point, d)));

/** Where each element of an op's result stands in its first operand, if attributes alone decide that. */
function sourceIn(instr: Instruction): ((point: readonly number[]) => readonly number[]) | undefined {
  const dims = operandsOf(instr)[0]?.dims ?? [];
  if (instr.opcode === "broadcast")
    return (point) => pick(point, instr.attrs.dimensions).map((i, d) => (dims[d] === 1 ? 0 : i));
  if (instr.opcode === "reshape") return (point) => coordinatesOf(flat(point, instr.dims), dims);
  if (instr.opcode === "transpose") return (point) => pick(point, invert(instr.attrs.dimensions));
  if (instr.opcode === "slice")
    return (point) => instr.attrs.slice.map(({ start, stride }, d) => start + stride * at(point, d));
  if (instr.opcode !== "reverse") return undefined;
  return (point) => point.map((i, d) => (instr.attrs.dimensions.includes(d) ? at(dims, d) - 1 - i : i));
}

class Sampler {
  readonly b = new Builder("change");
  readonly #known = new Map<Points, Map<Instruction, Instruction>>();
  readonly #whole = new Map<Instruction, Instruction>();
  #demands = 0;

  /** `places` gives each element of a large parameter that either side reads a place in a small one. */
  constructor(
    module: Module,
    readonly places: readonly Map<number, number>[],
  ) {
    module.entry.parameters.forEach((parameter, i) => {
      const shape = isSmall(parameter)
        ? parameter.shape
        : arrayShape(parameter.type, [Math.max(1, at(places, i).size)]);
      this.#whole.set(parameter, this.b.parameterOf(shape));
    });
  }

  /** A vector of the elements at `points`. */
  valuesOf(instr: Instruction, points: Points): Instruction {
    const known = remembered(this.#known, points, () => new Map<Instruction, Instruction>());
    return remembered(
      known,
      instr,
      () => (++this.#demands <= MOST_DEMANDS && this.#compute(instr, points)) || tooLarge(instr),
    );
  }

  #compute(instr: Instruction, points: Points): Instruction | undefined {
    const { b } = this;
    const offsets = (): number[] => points.map((point) => flat(point, instr.dims));
    if (instr.opcode === "parameter" && !isSmall(instr)) {
      const places = at(this.places, instr.attrs.number);
      return this.#picked(
        this.#whole.get(instr)!,
        offsets().map((offset) => remembered(places, offset, () => places.size)),
      );
    }
    if (isSmall(instr) && dependencyOrder([instr]).every(isSmall)) return this.#picked(this.#copied(instr), offsets());
    if (instr.opcode === "iota")
      return b.convert(this.#vector(points.map((point) => at(point, instr.attrs.iota_dimension))), instr.type);
    if (instr.opcode === "get-dimension-size" && !isDynamic(instr.operands[0].shape))
      return b.splat(arrayShape("s32", [points.length]), at(instr.operands[0].dims, at(instr.attrs.dimensions, 0)));
    if (instr.opcode === "pad") return this.#padded(instr, points);
    if (instr.opcode === "concatenate") return this.#joined(instr, points);
    const source = sourceIn(instr);
    if (source) return b.convert(this.valuesOf(at(operandsOf(instr), 0), points.map(source)), instr.type);
    if (!instr.hasTrait("elementwise")) return undefined;
    const operands = operandsOf(instr).map((x) => this.valuesOf(x, x.dims.length > 0 ? points : points.map(() => [])));
    return b.like(instr, operands, [points.length]);
  }

  #padded(pad: Instruction<"pad">, points: Points): Instruction {
    const [x, value] = pad.operands;
    const sources = points.map((point) =>
      pad.attrs.padding.map(({ low, interior }, d) => (at(point, d) - low) / (interior + 1)),
    );
    return this.#inside(
      x,
      sources,
      this.valuesOf(
        value,
        points.map(() => []),
      ),
    );
  }

  #joined({ attrs, operands, type }: Instruction<"concatenate">, points: Points): Instruction {
    const d = at(attrs.dimensions, 0);
    let start = 0;
    let joined = this.b.splat(arrayShape(type, [points.length]), 0);
    for (const part of operands) {
      joined = this.#inside(
        part,
        points.map((point) => point.with(d, at(point, d) - start)),
        joined,
      );
      start += at(part.dims, d);
    }
    return joined;
  }

  /** The elements of `x` at those points that lie in it, and those of `others` elsewhere. */
  #inside(x: Instruction, points: Points, others: Instruction): Instruction {
    const isIn = points.map((point) => point.every((i, d) => Number.isInteger(i) && i >= 0 && i < at(x.dims, d)));
    const anyIn = points[isIn.indexOf(true)];
    if (!anyIn) return others;
    const values = this.valuesOf(
      x,
      points.map((point, i) => (isIn[i] ? point : anyIn)),
    );
    return this.b.select(
      this.b.constant(literalOf("pred", [points.length], isIn)),
      this.b.convert(values, others.type),
      others,
    );
  }

  #copied(instr: Instruction): Instruction {
    const cone = dependencyOrder([instr]);
    const copyOf = copyInstructions(cone, this.b.graph, { substitute: (original) => this.#whole.get(original) });
    for (const original of cone) this.#whole.set(original, copyOf(original));
    return copyOf(instr);
  }

  #vector(numbers: readonly number[]): Instruction {
    return this.b.constant(literalOf("s64", [numbers.length], numbers));
  }

  #picked(array: Instruction, offsets: readonly number[]): Instruction {
    const attrs = {
      offset_dims: [],
      collapsed_slice_dims: [0],
      start_index_map: [0],
      index_vector_dim: 1,
      slice_sizes: [1],
    };
    return this.b.emit("gather", [this.b.reshape(array, [product(array.dims)]), this.#vector(offsets)], attrs);
  }
}

const tooLarge = ({ opcode, shape }: Instruction): never => fail(`its ${opcode} of ${printShape(shape)} is too large`);

/** Half of the coordinates are at an end, or beside where some array of the change would end, as at a pad's border. */
function pointsIn({ before, after }: Pair): Points {
  const { dims } = before.entry.root;
  const instructions = [before, after].flatMap(({ entry }) => entry.instructions());
  const lows = instructions.flatMap((instr) =>
    instr.opcode === "pad" ? instr.attrs.padding.map(({ low }) => low) : [],
  );
  const marks = [...new Set([0, ...lows, ...instructions.flatMap((instr) => instr.dims)])];
  const words = randomWords(0, [], SAMPLES * dims.length, 0);
  const coordinates = dims.map((size) => {
    const edges = marks.flatMap((mark) => [mark - 1, mark, size - mark - 1, size - mark]);
    return [...new Set(edges)].filter((i) => i >= 0 && i < size);
  });
  return range(SAMPLES).map((sample) =>
    dims.map((size, d) => {
      if (sample < 2 ** Math.min(dims.length, 8)) return (sample >> d) & 1 ? size - 1 : 0;
      const word = 2 * (sample * dims.length + d);
      const unit = words[word]! / 2 ** 32;
      const edges = at(coordinates, d);
      return words[word + 1]! & 1 ? at(edges, Math.floor(unit * edges.length)) : Math.floor(unit * size);
    }),
  );
}

/** Throws if an element needs too many others, as a long sum does. */
export function sample(pair: Pair): Pair {
  const points = pointsIn(pair);
  const places = pair.before.entry.parameters.map(() => new Map<number, number>());
  function sampled(module: Module): Module {
    const sampler = new Sampler(module, places);
    sampler.b.graph.setRoot(sampler.valuesOf(module.entry.root, points));
    return module.withEntry(sampler.b.graph);
  }
  // The first time only finds out how large the parameters must be.
  sampled(pair.before);
  sampled(pair.after);
  return { before: sampled(pair.before), after: sampled(pair.after) };
}
