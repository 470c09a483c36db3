import {
  anyOp,
  arrayShape,
  Builder,
  defineExpander,
  isDynamic,
  isIdentity,
  omit,
  pick,
  product,
  range,
  type Instruction,
} from "../../toolkit/index.js";

// Merging dimensions would mix a dynamic one's padding into the sum, and a fusion around a dot is a chosen kernel.
const decomposableDot = anyOp("dot").where(
  (dot) => !isCanonical(dot) && !dot.operands.some(({ shape }) => isDynamic(shape)) && !dot.parent.isCalledBy("fusion"),
);

export const dotDecomposer = defineExpander({
  name: "dot_decomposer",
  summary: "Give each dot leading batch dimensions, one contracting dimension and at most one other on each side.",
  pattern: decomposableDot,
  emits: ["dot", "transpose", "reshape"],
  expand: ({ root }, b) => expandDot(b, root),
});

function isCanonical({ operands, attrs }: Instruction<"dot">): boolean {
  return (
    attrs.lhs_contracting_dims.length === 1 &&
    isIdentity(attrs.lhs_batch_dims) &&
    isIdentity(attrs.rhs_batch_dims) &&
    operands.every(({ dims }) => dims.length <= attrs.lhs_batch_dims.length + 2)
  );
}

/** [batch…, rows, depth] times [batch…, depth, columns]; a side with no free dimension stays a vector. */
function expandDot(b: Builder, dot: Instruction<"dot">): Instruction {
  const [lhs, rhs] = dot.operands;
  const { lhs_batch_dims, lhs_contracting_dims, rhs_batch_dims, rhs_contracting_dims } = dot.attrs;
  const lhsFree = omit(range(lhs.dims.length), [...lhs_batch_dims, ...lhs_contracting_dims]);
  const rhsFree = omit(range(rhs.dims.length), [...rhs_batch_dims, ...rhs_contracting_dims]);
  const merged = (x: Instruction, free: readonly number[]): number[] =>
    free.length > 0 ? [product(pick(x.dims, free))] : [];
  const rows = merged(lhs, lhsFree);
  const columns = merged(rhs, rhsFree);
  const batch = pick(lhs.dims, lhs_batch_dims);
  const depth = product(pick(lhs.dims, lhs_contracting_dims));

  const left = b.transpose(lhs, [...lhs_batch_dims, ...lhsFree, ...lhs_contracting_dims]);
  const right = b.transpose(rhs, [...rhs_batch_dims, ...rhs_contracting_dims, ...rhsFree]);
  const canonical = b.emit(
    "dot",
    [b.reshape(left, [...batch, ...rows, depth]), b.reshape(right, [...batch, depth, ...columns])],
    {
      ...dot.attrs,
      lhs_batch_dims: range(batch.length),
      rhs_batch_dims: range(batch.length),
      lhs_contracting_dims: [batch.length + rows.length],
      rhs_contracting_dims: [batch.length],
    },
    arrayShape(dot.type, [...batch, ...rows, ...columns]),
  );
  b.graph.annotate(canonical, { backend_config: dot.backendConfig, frontend_attributes: dot.frontendAttributes });
  return b.reshape(canonical, dot.dims);
}
