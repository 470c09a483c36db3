// A loop that multiplies by the same matrix at every step has it laid out once, in the order that the product reads.
import { byteWidth } from "../../ir/element-type.js";
import { pick, product, range } from "../../ir/lists.js";
import { Index, flatten, unflatten } from "../kernel/affine.js";
import { type ProductSize, panelBytes } from "../target.js";
import { type GraphBuilder, inMemory, readFrom } from "./builder.js";
import type { Contraction } from "./nodes.js";

type Factors = Pick<Contraction, "operands" | "factors">;
type Parts = Factors & Pick<Contraction, "type" | "dims" | "roles" | "depthDims">;

/** The product with its second factor read from panels of a few columns, or nothing if that does not pay. */
export function fromPanels(b: GraphBuilder, parts: Parts, size: ProductSize): Factors | undefined {
  const { type, dims, roles, depthDims, factors, operands } = parts;
  const input = operands[1]!.node;
  const width = (panelBytes(b.target, type, size) ?? Infinity) / byteWidth(type);
  const isOneMatrix = size.rows * size.columns === product(dims);
  if (!isOneMatrix || size.columns % width !== 0 || !b.isInvariant(input)) return undefined;
  const columnAxes = range(dims.length).filter((d) => roles[d] === "column");
  const columnDims = pick(dims, columnAxes);
  const array = { type, dims: [size.columns / width, ...depthDims, width] };
  const panels = b.beforeLoop(array, [readFrom(input, product(array.dims))], (t, [panel, ...rest]) => {
    const column = unflatten(panel!.times(width).plus(rest.at(-1)!), columnDims);
    const point = dims.map((_, d) => column[columnAxes.indexOf(d)] ?? Index.ZERO);
    return factors(t, point, rest.slice(0, -1))[1];
  });
  if (!panels) return undefined;
  return {
    operands: [operands[0]!, inMemory(panels)],
    factors(t, point, depth) {
      const column = flatten(pick(point, columnAxes), columnDims);
      return [factors(t, point, depth)[0], t.read(panels, [column.over(width), ...depth, column.modulo(width)])];
    },
  };
}
