import {
  anyOp,
  at,
  defineExpander,
  gatherIndexing,
  hasWholeNumbers,
  operandsOf,
  pick,
  scatterIndexing,
  sorted,
  type Builder,
  type Indexing,
  type Instruction,
} from "../../toolkit/index.js";
import { canReform } from "./forms.js";
import { indexTypeFor } from "./windows.js";

type Lookup = Instruction<"gather" | "scatter">;

const indexingOf = (instr: Lookup): Indexing =>
  instr.opcode === "gather" ? gatherIndexing(instr.attrs) : scatterIndexing(instr.attrs);

/** XLA's verifier lets a dimension be both indexed and batching, which no one index can say. */
export const canUnbatch = ({ indexMap, inputBatching }: Indexing): boolean =>
  !inputBatching.some((d) => indexMap.includes(d));

export const batchedGatherScatterNormalizer = defineExpander({
  name: "batched_gather_scatter_normalizer",
  summary: "Turn the batching dimensions of each gather and scatter into indices that count along them.",
  // Without batching dimensions a scatter may count as a long sum, which is rounded less often.
  exact: false,
  pattern: anyOp("gather", "scatter").where(
    (instr) => indexingOf(instr).inputBatching.length > 0 && canUnbatch(indexingOf(instr)) && canReform(instr),
  ),
  emits: ["gather", "scatter", "iota", "reshape", "concatenate"],
  expand: ({ root }, b) => normalize(b, root),
});

function normalize(b: Builder, instr: Lookup): Instruction {
  const given = operandsOf(instr);
  const place = given.length >> 1;
  const { indices, indexMap, collapsed } = unbatched(b, at(given, place), indexingOf(instr));
  const operands = given.with(place, indices);
  if (instr.opcode === "gather") {
    const numbers = { start_index_map: indexMap, collapsed_slice_dims: collapsed };
    const unset = { operand_batching_dims: [], start_indices_batching_dims: [], indices_are_sorted: false };
    return b.graph.clone(instr, { operands, attrs: { ...numbers, ...unset } });
  }
  const numbers = { scatter_dims_to_operand_dims: indexMap, inserted_window_dims: collapsed };
  const unset = { input_batching_dims: [], scatter_indices_batching_dims: [], indices_are_sorted: false };
  return b.graph.clone(instr, { operands, attrs: { ...numbers, ...unset } });
}

interface Unbatched extends Pick<Indexing, "indexMap" | "collapsed"> {
  readonly indices: Instruction;
}

/** Each index vector gets its own place in the batch in front. */
export function unbatched(b: Builder, given: Instruction, indexing: Indexing): Unbatched {
  const { indexVectorDim, indexMap, collapsed, inputBatching, indicesBatching } = indexing;
  if (inputBatching.length === 0) return { indices: given, indexMap, collapsed };
  const longest = Math.max(1, ...pick(given.dims, indicesBatching));
  const type = hasWholeNumbers(given.type, 0n, BigInt(longest - 1)) ? given.type : indexTypeFor(longest);
  const vectorsOf = (length: number): number[] => given.dims.toSpliced(indexVectorDim, 1, length);
  const places = indicesBatching.map((d) => b.iota(type, vectorsOf(1), d));
  const starts = b.reshape(b.convert(given, type), vectorsOf(indexMap.length));
  return {
    indices: b.concatenate([...places, starts], indexVectorDim),
    indexMap: [...inputBatching, ...indexMap],
    collapsed: sorted([...collapsed, ...inputBatching]),
  };
}
