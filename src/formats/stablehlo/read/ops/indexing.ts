import { ensure } from "../../../../ir/error.js";
import type { Instruction } from "../../../../ir/instruction.js";
import { at, range } from "../../../../ir/lists.js";
import { constantIn } from "../body.js";
import type { Lowerings, Site } from "../site.js";
import { promoted } from "./reductions.js";

/** Sizes that are computed follow from the result, as all but those of 1 are among its dimensions. */
function sliceSizesOf(site: Site, offsetDims: readonly number[], dropped: readonly number[]): number[] {
  if (site.operands.length < 3) return site.attributes.need("slice_sizes").integers();
  if (constantIn(site.operand(2))) return site.integersAt(2);
  let next = 0;
  return site.operand(0).dims.map((_, d) => (dropped.includes(d) ? 1 : at(site.array.dims, at(offsetDims, next++))));
}

function gather(site: Site): Instruction {
  const numbers = site.attributes.need("dimension_numbers").record();
  const offset_dims = numbers.integers("offset_dims");
  const collapsed_slice_dims = numbers.integers("collapsed_slice_dims");
  const operand_batching_dims = numbers.integers("operand_batching_dims");
  const attrs = {
    offset_dims,
    collapsed_slice_dims,
    operand_batching_dims,
    start_index_map: numbers.integers("start_index_map"),
    start_indices_batching_dims: numbers.integers("start_indices_batching_dims"),
    index_vector_dim: numbers.get("index_vector_dim")?.integer() ?? 0,
    slice_sizes: sliceSizesOf(site, offset_dims, [...collapsed_slice_dims, ...operand_batching_dims]),
    indices_are_sorted: site.attributes.flag("indices_are_sorted"),
  };
  return site.emit("gather", attrs, [site.operand(0), site.operand(1)]);
}

function scatter(site: Site): Instruction {
  const { attributes, operands } = site;
  const numbers = attributes.need("scatter_dimension_numbers").record();
  const count = operands.length >> 1;
  const attrs = {
    update_window_dims: numbers.integers("update_window_dims"),
    inserted_window_dims: numbers.integers("inserted_window_dims"),
    scatter_dims_to_operand_dims: numbers.integers("scatter_dims_to_operand_dims"),
    input_batching_dims: numbers.integers("input_batching_dims"),
    scatter_indices_batching_dims: numbers.integers("scatter_indices_batching_dims"),
    index_vector_dim: numbers.get("index_vector_dim")?.integer() ?? 0,
    indices_are_sorted: attributes.flag("indices_are_sorted"),
    unique_indices: attributes.flag("unique_indices"),
    to_apply: site.computation(),
  };
  const inputs = promoted(site, operands.slice(0, count));
  return site.emit("scatter", attrs, [...inputs, site.operand(count), ...promoted(site, operands.slice(count + 1))]);
}

/** Takes slices along one dimension. The first `batch_dims` are common to the input and the indices. */
function indexSelect(site: Site): Instruction {
  const { dims } = site.operand(0);
  const indexRank = site.operand(1).dims.length;
  const given = site.attributes.need("dim").integer();
  const dimension = given < 0 ? given + dims.length : given;
  const batches = site.attributes.need("batch_dims").integer();
  ensure(
    batches >= 0 && batches <= dimension && dimension < dims.length,
    () => "dim must be a dimension of the input, and no batch dimension",
  );
  const after = dimension + indexRank - batches;
  return site.emit("gather", {
    offset_dims: [...range(batches, dimension), ...range(after, site.array.dims.length)],
    collapsed_slice_dims: [dimension],
    start_index_map: [dimension],
    operand_batching_dims: range(batches),
    start_indices_batching_dims: range(batches),
    index_vector_dim: indexRank,
    slice_sizes: dims.map((size, d) => (d < batches || d === dimension ? Math.min(size, 1) : size)),
  });
}

export const indexingOps: Lowerings = { gather, dynamic_gather: gather, scatter, torch_index_select: indexSelect };
