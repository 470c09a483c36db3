// Makes the arrays of two modules smaller in the same way. Along a parallel factor an op does the same at each position,
// so a few positions show what all would.
import { factorsOf } from "../../../analysis/factors.js";
import { Computation, type Changes } from "../../../ir/computation.js";
import { operandsOf, type Instruction } from "../../../ir/instruction.js";
import { at, product, sameList, sorted, sum } from "../../../ir/lists.js";
import type { Module } from "../../../ir/module.js";
import type { ArrayFactors, Factor } from "../../../ir/ops/factors.js";
import { ShapeTree } from "../../../ir/shape-tree.js";
import { arrayShape, isArray, isDynamic, tupleShape, type Shape } from "../../../ir/shape.js";
import { Extent } from "./extents.js";
import type { Pair } from "./modules.js";

/** An extent for each dimension of each array. */
type Extents = ShapeTree<readonly Extent[]>;

export interface Shrunk extends Pair {
  /** Which sums got shorter. Where only one side has such a sum, the other may have its length as a constant. */
  readonly shorterSums: "none" | "alike" | "unlike";
}

/** Whether sums shrink like all else, stay as long as is affordable, or keep their length. */
type Sums = "short" | "long" | "whole";
/** The size that an extent with no parts gets. */
type Sizer = (atom: Extent) => number;

/** The sizes to try for an extent that may shrink, until the arrays are small. */
const CAPS = [Infinity, 16, 8, 5, 3, 2];
const FEW_ELEMENTS = 20_000;
const LONG_SUM_CAPS = [Infinity, 2 ** 16, 2 ** 13, 2 ** 10, 2 ** 8, 2 ** 6, 2 ** 5, 2 ** 4];
const LONG_SUM_ELEMENTS = 1_000_000;

const leafAt = (extents: Extents, leaf: number): readonly Extent[] => at(extents.leaves, leaf);

class Shrinker {
  readonly #extents = new Map<Instruction, Extents>();
  readonly #summed: { readonly graph: Computation; readonly extent: Extent }[] = [];

  constructor(readonly pair: Pair) {
    const { before, after } = pair;
    for (const { entry } of [before, after]) for (const instr of entry.instructions()) this.#add(instr);
    before.entry.parameters.forEach((parameter, i) => this.#unify(parameter, at(after.entry.parameters, i)));
    this.#unify(before.entry.root, after.entry.root);
  }

  shrunk(sums: Sums): Shrunk {
    const sizer = this.#sizerFor(sums);
    const { before, after } = this.pair;
    const shortenedIn = ({ entry }: Module): number[] =>
      sorted(
        this.#summed.flatMap(({ graph, extent }) =>
          graph === entry && sizeOf(extent, sizer) < extent.size ? extent.size : [],
        ),
      );
    const old = shortenedIn(before);
    const shorterSums = !sameList(old, shortenedIn(after)) ? "unlike" : old.length > 0 ? "alike" : "none";
    return { before: this.#resized(before, sizer), after: this.#resized(after, sizer), shorterSums };
  }

  #sizerFor(sums: Sums): Sizer {
    const summed = new Set(this.#summed.flatMap(({ extent }) => extent.atoms));
    const capped =
      (cap: number, sumCap: number): Sizer =>
      (atom) =>
        atom.isPinned ? atom.size : Math.min(atom.size, summed.has(atom) ? sumCap : cap);
    const sizers =
      sums === "long"
        ? LONG_SUM_CAPS.map((cap) => capped(2, cap))
        : CAPS.map((cap) => capped(cap, sums === "whole" ? Infinity : cap));
    const most = sums === "long" ? LONG_SUM_ELEMENTS : FEW_ELEMENTS;
    return sizers.find((sizer) => this.#elementsWith(sizer) <= most) ?? at(sizers, sizers.length - 1);
  }

  #elementsWith(sizer: Sizer): number {
    const arrays = [...this.#extents.values()].flatMap(({ leaves }) => leaves);
    return sum(arrays.map((dims) => product(dims.map((extent) => sizeOf(extent, sizer)))));
  }

  #unify(a: Instruction, b: Instruction): void {
    const others = this.#extents.get(b)!.leaves.flat();
    this.#extents
      .get(a)!
      .leaves.flat()
      .forEach((extent, i) => Extent.unify([extent], [at(others, i)]));
  }

  #add(instr: Instruction): void {
    const operands = operandsOf(instr).map((operand) => this.#extents.get(operand)!);
    if (instr.opcode === "get-tuple-element")
      return void this.#extents.set(instr, at(operands, 0).at(instr.attrs.index));
    const own = ShapeTree.of(instr.shape, ({ dims }) => dims.map((size) => new Extent(size)));
    this.#extents.set(instr, own);
    if (instr.opcode === "parameter" && !isDynamic(instr.shape)) return;
    const factors = isDynamic(instr.shape) ? undefined : factorsOf(instr);
    if (!factors) {
      for (const { leaves } of [own, ...operands]) for (const extent of leaves.flat()) extent.pin();
      return;
    }
    const ofFactor = new Map<Factor, Extent>();
    const extentOf = (factor: Factor): Extent => {
      if (!ofFactor.has(factor)) ofFactor.set(factor, new Extent(factor.size));
      const extent = ofFactor.get(factor)!;
      if (!mayShrink(factor)) extent.pin();
      else if (factor.kind === "reduced") this.#summed.push({ graph: instr.parent, extent });
      return extent;
    };
    const tie = (dims: readonly Extent[], array: ArrayFactors): void =>
      dims.forEach((extent, d) => {
        const parts = at(array, d);
        if (parts.some(mayShrink)) Extent.unify([extent], parts.map(extentOf));
        else extent.pin();
      });
    factors.operands.forEach((array, i) => tie(leafAt(at(operands, i), 0), array));
    factors.results.forEach((array, i) => tie(leafAt(own, i), array));
  }

  #resized(module: Module, sizer: Sizer): Module {
    const graph = new Computation(module.entry.name);
    const copies = new Map<Instruction, Instruction>();
    for (const instr of module.entry.instructions()) {
      const shape = this.#extents
        .get(instr)!
        .map((dims, leaf) =>
          withSizes(
            leaf,
            dims.map((extent) => sizeOf(extent, sizer)),
          ),
        )
        .close((elements) => tupleShape(elements));
      const operands = operandsOf(instr).map((operand) => copies.get(operand)!);
      copies.set(instr, graph.clone(instr, { shape, operands, ...resizedAttributes(instr, operands) }));
    }
    graph.setRoot(copies.get(module.entry.root)!);
    return module.withEntry(graph);
  }
}

const mayShrink = ({ kind }: Factor): boolean => kind === "parallel" || kind === "reduced";

const sizeOf = ({ atoms }: Extent, sizer: Sizer): number => product(atoms.map(sizer));

const withSizes = (leaf: Shape, dims: readonly number[]): Shape =>
  isArray(leaf) ? arrayShape(leaf.type, dims, leaf.layout, leaf.dynamic) : leaf;

/** An op that takes a part of its input names that part's size, also where it is the whole. */
function resizedAttributes(instr: Instruction, [input]: readonly Instruction[]): Changes {
  const old = operandsOf(instr)[0]?.dims ?? [];
  const resized = (size: number, d: number): number => (size === old[d] ? (input?.dims[d] ?? size) : size);
  if (instr.opcode === "dynamic-slice")
    return { attrs: { dynamic_slice_sizes: instr.attrs.dynamic_slice_sizes.map(resized) } };
  if (instr.opcode === "gather") return { attrs: { slice_sizes: instr.attrs.slice_sizes.map(resized) } };
  if (instr.opcode !== "slice") return {};
  return { attrs: { slice: instr.attrs.slice.map((range, d) => ({ ...range, limit: resized(range.limit, d) })) } };
}

export const shrink = (pair: Pair, sums: Sums): Shrunk => new Shrinker(pair).shrunk(sums);
