import { isFloat, type ElementType } from "../../ir/element-type.js";
import { invert, omit, pick, product, range } from "../../ir/lists.js";
import type { Opcode } from "../../ir/ops/index.js";
import type { Point } from "../kernel/affine.js";
import { type Term, constantOf } from "../kernel/terms.js";
import type { Tracer } from "../kernel/tracer.js";
import { operation, productWithHoles } from "../scalar/operations.js";
import { isComputable, isWide } from "../scalar/types.js";
import { paysToTile } from "../target.js";
import { type GraphBuilder, readFrom, supported } from "./builder.js";
import { blockLength, fold, monoid } from "./folds.js";
import type { Lowerings } from "./lowering.js";
import type { Contraction, ArrayNode, Operand, Role } from "./nodes.js";
import { fromPanels } from "./panels.js";

interface Product extends Pick<Contraction, "type" | "dims" | "roles" | "depthDims" | "factors" | "holesIn"> {
  /** What each factor is made of. */
  readonly inputs: readonly ArrayNode[];
  /** Whether the larger input lies in memory along the result rather than along the depth. */
  readonly readsAcross?: boolean;
  /** One term of the sum, where that costs less than marking the holes in a factor. */
  readonly term?: ((t: Tracer, point: Point, depth: Point) => Term) | undefined;
}

/** The type that products are summed in. Integers wrap, so the low bits of a wider sum are right. */
export function sumType(result: ElementType, inputs: readonly ArrayNode[]): ElementType {
  const types = [result, ...inputs.map((input) => input.type)];
  supported(types.every((type) => isComputable(type) && type !== "pred") && (isFloat(result) || !types.some(isFloat)));
  if (isFloat(result)) return types.includes("f64") ? "f64" : "f32";
  return isWide(result) ? "s64" : "s32";
}

/** Tiles are summed a slab of depth at a time, and the slabs in turn. This keeps them to a few hundred. */
const DEEPEST_TILED = 2 ** 16;

export function contract(b: GraphBuilder, parts: Product): ArrayNode {
  const { type, dims, roles, depthDims, factors, holesIn, inputs } = parts;
  const extent = (role: Role): number => product(dims.filter((_, d) => roles[d] === role));
  const depth = product(depthDims);
  const innermost = roles.findLast((role, d) => role !== "batch" && dims[d]! > 1);
  const size = { rows: extent("row"), columns: extent("column"), depth };
  // Vectors run along the columns, so those should be the side that the result is contiguous in.
  const isSwapped = innermost === "row";
  if (!paysToTile(isSwapped ? { rows: size.columns, columns: size.rows, depth } : size)) return sumOfProducts(b, parts);
  if (isSwapped) return contract(b, swapped(parts));
  if (isFloat(type) && depth > 2 * DEEPEST_TILED) {
    return fold(b, contract(b, inBlocksOfDepth(parts)), b.number(type, 0), [0], monoid(b, "add", type));
  }
  const repeated = inputs.map((node): Operand => ({ node, access: "repeated" }));
  const isPaired = type === "s32" && inputs.every((input) => FIT_S16.includes(input.type));
  const sum = { type, dims, roles, operands: repeated, ...(isPaired ? inPairs(parts) : { depthDims, factors }) };
  const read = fromPanels(b, sum, size) ?? sum;
  const manner = { isPaired, holesIn, settlesNaNs: b.settlesNaNs && isFloat(type) };
  const place = b.place(read.operands);
  return b.add({ kind: "contraction", ...sum, ...place, size: product(dims), ...manner, factors: read.factors });
}

const OPPOSITE_ROLE = { batch: "batch", row: "column", column: "row" } as const;
const OTHER_FACTOR = [1, 0] as const;

function swapped(parts: Product): Product {
  return {
    ...parts,
    inputs: parts.inputs.toReversed(),
    roles: parts.roles.map((role) => OPPOSITE_ROLE[role]),
    holesIn: parts.holesIn === undefined ? undefined : OTHER_FACTOR[parts.holesIn],
    factors(t, point, depth) {
      const [first, second] = parts.factors(t, point, depth);
      return [second, first];
    },
  };
}

/** The sums over parts of the depth, along a new first dimension. */
function inBlocksOfDepth(parts: Product): Product {
  const { type, dims, roles, depthDims } = parts;
  const axis = depthDims.findIndex((size) => size > 1);
  const length = depthDims[axis]!;
  const steps = blockLength(length, (DEEPEST_TILED * length) / product(depthDims));
  return {
    ...parts,
    dims: [Math.ceil(length / steps), ...dims],
    roles: ["batch", ...roles],
    depthDims: depthDims.with(axis, steps),
    term: undefined,
    factors(t, [block, ...point], depth) {
      const index = block!.times(steps).plus(depth[axis]!);
      const [first, second] = parts.factors(t, point, depth.with(axis, index));
      const inside = (factor: Term): Term =>
        t.terms.orElse(t.terms.within(index, length), () => factor, constantOf(type, 0));
      return [inside(first), inside(second)];
    },
  };
}

const FIT_S16: readonly ElementType[] = ["s8", "u8", "s16"];

/** Halves the depth, with two neighbours in each factor: one instruction then does eight products. */
function inPairs({ depthDims, factors }: Product): Pick<Product, "depthDims" | "factors"> {
  const axis = depthDims.indexOf(Math.max(...depthDims));
  const length = depthDims[axis]!;
  return {
    depthDims: depthDims.with(axis, Math.ceil(length / 2)),
    factors(t, point, depth) {
      const { terms } = t;
      const even = depth[axis]!.times(2);
      const low = factors(t, point, depth.with(axis, even));
      const high = factors(t, point, depth.with(axis, even.plus(1)));
      const withNumber = (opcode: Opcode, term: Term, value: number): Term =>
        terms.apply(operation(opcode, "s32"), term, terms.number("s32", value));
      const pair = (side: 0 | 1): Term => {
        const second = terms.choose(
          terms.within(even.plus(1), length),
          () => withNumber("shift-left", high[side], 16),
          () => terms.number("s32", 0),
        );
        return terms.apply(operation("or", "s32"), withNumber("and", low[side], 0xffff), second);
      };
      return [pair(0), pair(1)];
    },
  };
}

/** Matrix-vector shapes, depthwise convolutions and tiny matrices are plain reductions. */
function sumOfProducts(b: GraphBuilder, parts: Product): ArrayNode {
  const { type, dims, depthDims, factors, holesIn, inputs, readsAcross } = parts;
  const plain = b.arithmetic("multiply", type);
  const multiply = holesIn === undefined ? plain : productWithHoles(plain, holesIn);
  const term = parts.term ?? ((t, point, depth): Term => t.terms.apply(multiply, ...factors(t, point, depth)));
  const all = readsAcross ? [...depthDims, ...dims] : [...dims, ...depthDims];
  const reduced = range(depthDims.length).map((d) => d + (readsAcross ? 0 : dims.length));
  const { id } = b.place([]);
  const products = b.formula(
    `products ${id}`,
    { type, dims: all },
    inputs.map((input) => readFrom(input, product(all))),
    (t, point) => term(t, omit(point, reduced), pick(point, reduced)),
  );
  return fold(b, products, b.number(type, 0), reduced, monoid(b, "add", type));
}

/** The product computed in another order of dimensions, which costs nothing. */
export function transposeContraction(b: GraphBuilder, node: Contraction, permutation: readonly number[]): ArrayNode {
  const inverse = invert(permutation);
  return contract(b, {
    type: node.type,
    dims: pick(node.dims, permutation),
    roles: pick(node.roles, permutation),
    depthDims: node.depthDims,
    holesIn: node.holesIn,
    inputs: node.operands.map((operand) => operand.node),
    factors: (t, point, depth) => node.factors(t, pick(point, inverse), depth),
  });
}

/** The point whose dimension `dims[i]` has `indices[i]`. */
export const placed = (dims: readonly number[], indices: Point): Point => pick(indices, invert(dims));

/** One operand of a dot. */
interface Side {
  readonly input: ArrayNode;
  readonly free: readonly number[];
  /** Its batch, free and contracting dimensions. */
  readonly order: readonly number[];
  readonly isAcross: boolean;
}

function sideOf(input: ArrayNode, batch: readonly number[], depth: readonly number[]): Side {
  const free = omit(range(input.dims.length), [...batch, ...depth]);
  const isAcross = !depth.includes(input.dims.findLastIndex((size) => size > 1));
  return { input, free, order: [...batch, ...free, ...depth], isAcross };
}

export const dotLowerings: Lowerings<"dot"> = {
  dot({ b }, { dims, attrs, type: resultType }, inputs) {
    const type = sumType(resultType, inputs);
    const lhs = sideOf(inputs[0]!, attrs.lhs_batch_dims, attrs.lhs_contracting_dims);
    const rhs = sideOf(inputs[1]!, attrs.rhs_batch_dims, attrs.rhs_contracting_dims);
    const roles = [
      ...attrs.lhs_batch_dims.map((): Role => "batch"),
      ...lhs.free.map((): Role => "row"),
      ...rhs.free.map((): Role => "column"),
    ];
    return contract(b, {
      type,
      dims,
      roles,
      depthDims: pick(lhs.input.dims, attrs.lhs_contracting_dims),
      inputs,
      holesIn: undefined,
      readsAcross: (lhs.input.size > rhs.input.size ? lhs : rhs).isAcross,
      factors(t, point, depth) {
        const own = (other: Role): Point => [...point.filter((_, d) => roles[d] !== other), ...depth];
        return [
          t.terms.convert(t.read(lhs.input, placed(lhs.order, own("column"))), type),
          t.terms.convert(t.read(rhs.input, placed(rhs.order, own("row"))), type),
        ];
      },
    });
  },
};
