import {
  anyOp,
  arrayShape,
  at,
  Builder,
  defineExpander,
  elementCount,
  sizesOf,
  withSizes,
  type Instruction,
} from "../../toolkit/index.js";
import { indexTypeFor } from "./windows.js";

/** The position of padding. It loses to any element, and a scatter drops it. */
const NOWHERE = -1;

export const selectAndScatterExpander = defineExpander({
  name: "select_and_scatter_expander",
  summary: "Turn each select-and-scatter into a reduce-window that finds positions and a scatter to them.",
  // The scatter may count as a long sum, which is rounded less often.
  exact: false,
  pattern: anyOp("select-and-scatter"),
  emits: ["reduce-window", "scatter", "call", "iota", "broadcast", "reshape", "compare", "select", "and", "or"],
  dissolvesFusions: true,
  expand: ({ root }, b) => expandSelectAndScatter(b, root),
});

function expandSelectAndScatter(b: Builder, instr: Instruction<"select-and-scatter">): Instruction {
  const [input, source, init] = instr.operands;
  const count = elementCount(input.shape);
  const sizes = sizesOf(b, input);
  const initial = b.broadcast(b.convert(init, instr.type), [count]);
  if (count === 0 || elementCount(source.shape) === 0) return withSizes(b, b.reshape(initial, input.dims), sizes);

  const positions = withSizes(b, b.reshape(b.iota(indexTypeFor(count), [count]), input.dims), sizes);
  const flat = b.emit("scatter", [initial, selectedPositions(b, instr, positions), source], {
    update_window_dims: [],
    inserted_window_dims: [0],
    scatter_dims_to_operand_dims: [0],
    index_vector_dim: source.dims.length,
    to_apply: instr.attrs.scatter,
  });
  return withSizes(b, b.reshape(flat, input.dims), sizes);
}

/** For each window, the position of the element that `select` keeps. */
function selectedPositions(b: Builder, instr: Instruction<"select-and-scatter">, positions: Instruction): Instruction {
  const [input] = instr.operands;
  const { window, select } = instr.attrs;
  const pair = [arrayShape(input.type), arrayShape(positions.type)];
  const to_apply = b.computation("select", [...pair, ...pair], (c, best, bestAt, rival, rivalAt) => {
    const contestants = [best, rival].map((value, k) => c.convert(value, at(select.parameters, k).type));
    const bestWins = c.or(c.eq(rivalAt, NOWHERE), c.and(c.ne(bestAt, NOWHERE), c.call(contestants, select)));
    return c.tuple([c.select(bestWins, best, rival), c.select(bestWins, bestAt, rivalAt)]);
  });
  const inits = [b.scalar(input.type, 0), b.scalar(positions.type, NOWHERE)];
  return b.getTupleElement(b.emit("reduce-window", [input, positions, ...inits], { window, to_apply }), 1);
}
