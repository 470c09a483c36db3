// Where an instruction's message holds each attribute that an op declares.
import type { DimLabels, ReplicaGroups } from "../../ir/attributes.js";
import type { Computation } from "../../ir/computation.js";
import { ensure, fail } from "../../ir/error.js";
import { LIMITS } from "../../ir/limits.js";
import { isDistinct, sameList } from "../../ir/lists.js";
import type { AnyOp, Attrs, Opcode } from "../../ir/ops/index.js";
import { elementsOf, subshape, type Shape } from "../../ir/shape.js";
import { escapeBytes, escapeString, unescapeBytes } from "../../ir/text/strings.js";
import { readGroups, writeGroups } from "./devices.js";
import { ENUMS } from "./fields.js";
import { readLiteral, writeLiteral } from "./literals.js";
import { readAccuracy, readDomain, readSparsity, writeAccuracy, writeDomain, writeSparsity } from "./records.js";
import type { Proto } from "./schema.js";
import { readShape, writeShape } from "./shapes.js";
import { textOfEscaped } from "./strings.js";

type Message = Proto<"Instruction">;

/** What an attribute may need beside its instruction's message. */
export interface Surroundings {
  readonly operands: readonly Shape[];
  readonly callees: readonly Computation[];
  readonly groups: Map<string, ReplicaGroups>;
}

export interface Codec<T> {
  /** `undefined` for the op's default. */
  read(proto: Message, around: Surroundings): T | undefined;
  write(proto: Message, value: T, operands: readonly Shape[]): void;
}

/** A field of the message at `place`, as it is. An absent one stands for `zero`. */
const fieldsOf =
  <M>(place: (proto: Message) => M) =>
  <K extends keyof M>(name: K, zero?: M[K]): Codec<NonNullable<M[K]>> => ({
    read: (proto) => place(proto)[name] ?? zero ?? undefined,
    write(proto, value) {
      place(proto)[name] = value;
    },
  });

const own = fieldsOf((proto) => proto);
const gather = fieldsOf((proto) => (proto.gather_dimension_numbers ??= {}));
const scatter = fieldsOf((proto) => (proto.scatter_dimension_numbers ??= {}));
const precision = fieldsOf((proto) => (proto.precision_config ??= {}));
const solve = fieldsOf((proto) => (proto.triangular_solve_options ??= {}));
const raggedOf = (proto: Message): Proto<"RaggedDotDimensions"> => (proto.ragged_dot_dimension_numbers ??= {});
const ragged = fieldsOf(raggedOf);
const dot = fieldsOf(
  (proto) => ((proto.opcode === "ragged-dot" ? raggedOf(proto) : proto).dot_dimension_numbers ??= {}),
);

function converted<F, T>(stored: Codec<F>, read: (field: F) => T | undefined, write: (value: T) => F): Codec<T> {
  return {
    read(proto, around) {
      const field = stored.read(proto, around);
      return field === undefined ? undefined : read(field);
    },
    write: (proto, value, operands) => stored.write(proto, write(value), operands),
  };
}

/** An enum, of which text has each value in lower case and without its prefix, and has no word for `unset`. */
function lowered<E extends string>(stored: Codec<E>, names: readonly E[], prefix: string, unset?: E): Codec<string> {
  const wordOf = (name: E): string => name.slice(prefix.length).toLowerCase();
  return converted(
    stored,
    (name) => (name === unset ? undefined : wordOf(name)),
    (word) => names.find((name) => wordOf(name) === word) ?? fail(`a protobuf has no value for "${word}"`),
  );
}

/** A field whose zero means that the attribute is absent. */
const unless = <T>(zero: NoInfer<T>, stored: Codec<T>): Codec<T> =>
  converted(
    stored,
    (field) => (field === zero ? undefined : field),
    (value) => value,
  );

const firstDimension = converted(
  own("dimensions"),
  ([first]) => first,
  (value) => [value],
);
const escapedBytes = (stored: Codec<Uint8Array>): Codec<string> => converted(stored, escapeBytes, unescapeBytes);
const escapedText = (stored: Codec<string>): Codec<string> => converted(stored, escapeString, textOfEscaped);

/** The ids of callees are written with the operands'. */
const callee = (index: number): Codec<Computation> => ({ read: (_, { callees }) => callees[index], write() {} });
const allCallees: Codec<readonly Computation[]> = { read: (_, { callees }) => callees, write() {} };
/** It follows from the module's header. */
const implied: Codec<never> = { read: () => undefined, write() {} };
const unknown: Codec<never> = {
  read: () => undefined,
  write: () => fail("a protobuf cannot hold an opcode or an attribute that is unknown", { kind: "unknown-op" }),
};

function readLabels(proto: Proto<"ConvolutionDimensions">): DimLabels {
  const labels = {
    inputBatch: proto.input_batch_dimension ?? 0,
    inputFeature: proto.input_feature_dimension ?? 0,
    inputSpatial: proto.input_spatial_dimensions ?? [],
    kernelInput: proto.kernel_input_feature_dimension ?? 0,
    kernelOutput: proto.kernel_output_feature_dimension ?? 0,
    kernelSpatial: proto.kernel_spatial_dimensions ?? [],
    outputBatch: proto.output_batch_dimension ?? 0,
    outputFeature: proto.output_feature_dimension ?? 0,
    outputSpatial: proto.output_spatial_dimensions ?? [],
  };
  for (const dimensions of [
    [labels.inputBatch, labels.inputFeature, ...labels.inputSpatial],
    [labels.kernelInput, labels.kernelOutput, ...labels.kernelSpatial],
    [labels.outputBatch, labels.outputFeature, ...labels.outputSpatial],
  ]) {
    const fits =
      dimensions.length === labels.inputSpatial.length + 2 && dimensions.every((d) => d >= 0 && d < LIMITS.nesting);
    ensure(fits && isDistinct(dimensions), () => "convolution_dimension_numbers must name each dimension once");
  }
  return labels;
}

const writeLabels = (labels: DimLabels): Proto<"ConvolutionDimensions"> => ({
  input_batch_dimension: labels.inputBatch,
  input_feature_dimension: labels.inputFeature,
  input_spatial_dimensions: labels.inputSpatial,
  kernel_input_feature_dimension: labels.kernelInput,
  kernel_output_feature_dimension: labels.kernelOutput,
  kernel_spatial_dimensions: labels.kernelSpatial,
  output_batch_dimension: labels.outputBatch,
  output_feature_dimension: labels.outputFeature,
  output_spatial_dimensions: labels.outputSpatial,
});

/** The rank of each slice that an in-place collective-permute sends. */
function sliceRanks([input, , offsets]: readonly Shape[]): number[] {
  ensure(!!input && !!offsets, () => "with slice sizes it takes 4 operands");
  return elementsOf(input).flatMap(({ dims }, i) => {
    const starts = elementsOf(input.type === "tuple" ? subshape(offsets, [i]) : offsets);
    return starts[0]?.type === "tuple" ? starts.map(() => dims.length) : dims.length;
  });
}

/** The sizes of all those slices stand in one list, which only the operands tell how to cut. */
const permutedSlices: Codec<readonly (readonly number[])[]> = {
  read({ dynamic_slice_sizes: sizes }, { operands }) {
    if (!sizes) return undefined;
    let end = 0;
    const slices = sliceRanks(operands).map((rank) => sizes.slice(end, (end += rank)));
    ensure(end === sizes.length, () => `its operands need ${end} dynamic_slice_sizes, not ${sizes.length}`);
    return slices;
  },
  write(proto, slices, operands) {
    const ranks = slices.map(({ length }) => length);
    ensure(
      sameList(ranks, sliceRanks(operands)),
      () => "a protobuf cannot hold slice_sizes that do not fit the operands",
    );
    proto.dynamic_slice_sizes = slices.flat();
  },
};

type AttributeName = { [K in Opcode]: keyof Attrs<K> }[Opcode];
/** Words are any string here, and are checked against the op's when they are read. */
type Widened<T> = T extends string ? string : NonNullable<T>;
type ValueOf<N extends AttributeName> = {
  [K in Opcode]: N extends keyof Attrs<K> ? Widened<Attrs<K>[N]> : never;
}[Opcode];

const CODECS: { readonly [N in AttributeName]: Codec<ValueOf<N>> } = {
  number: own("parameter_number", 0),
  parameter_replication: fieldsOf((proto) => (proto.parameter_replication ??= {}))("replicated_at_leaf_buffers"),
  literal: converted(own("literal"), readLiteral, writeLiteral),
  index: own("tuple_index", 0),
  iota_dimension: firstDimension,
  inferred_dimension: firstDimension,
  dimensions: own("dimensions", []),
  domain: { read: readDomain, write: writeDomain },
  result_accuracy: converted(own("result_accuracy"), readAccuracy, writeAccuracy),
  direction: own("comparison_direction"),
  type: unless("", own("comparison_type")),
  exponent_bits: own("exponent_bits", 0),
  mantissa_bits: own("mantissa_bits", 0),

  slice: converted(
    own("slice_dimensions", []),
    (dimensions) => dimensions.map(({ start = 0, limit = 0, stride = 0 }) => ({ start, limit, stride })),
    (dimensions) => dimensions,
  ),
  dynamic_slice_sizes: own("dynamic_slice_sizes", []),
  padding: converted(
    own("padding_config"),
    ({ dimensions = [] }) =>
      dimensions.map(({ edge_padding_low: low = 0, edge_padding_high: high = 0, interior_padding: interior = 0 }) => ({
        low,
        high,
        interior,
      })),
    (padding) => ({
      dimensions: padding.map(({ low, high, interior }) => ({
        edge_padding_low: low,
        edge_padding_high: high,
        interior_padding: interior,
      })),
    }),
  ),
  offset_dims: gather("offset_dims", []),
  collapsed_slice_dims: gather("collapsed_slice_dims", []),
  start_index_map: gather("start_index_map", []),
  operand_batching_dims: gather("operand_batching_dims"),
  start_indices_batching_dims: gather("start_indices_batching_dims"),
  index_vector_dim: gather("index_vector_dim", 0),
  slice_sizes: own("gather_slice_sizes", []),
  indices_are_sorted: own("indices_are_sorted"),
  update_window_dims: scatter("update_window_dims", []),
  inserted_window_dims: scatter("inserted_window_dims", []),
  scatter_dims_to_operand_dims: scatter("scatter_dims_to_operand_dims", []),
  input_batching_dims: scatter("input_batching_dims"),
  scatter_indices_batching_dims: scatter("scatter_indices_batching_dims"),
  unique_indices: own("unique_indices"),

  window: converted(
    own("window"),
    ({ dimensions = [] }) =>
      dimensions.map((d) => ({
        size: d.size ?? 0,
        stride: d.stride ?? 0,
        padLow: d.padding_low ?? 0,
        padHigh: d.padding_high ?? 0,
        baseDilation: d.base_dilation ?? 0,
        windowDilation: d.window_dilation ?? 0,
        reversed: d.window_reversal ?? false,
      })),
    (window) => ({
      dimensions: window.map((d) => ({
        size: d.size,
        stride: d.stride,
        padding_low: d.padLow,
        padding_high: d.padHigh,
        base_dilation: d.baseDilation,
        window_dilation: d.windowDilation,
        window_reversal: d.reversed,
      })),
    }),
  ),
  // An XLA whose top-k is always stable says nothing, so here an absent field has the op's default, and false is written.
  is_stable: own("is_stable"),
  k: own("k", 0),
  largest: own("largest", false),
  num_carries: own("num_carries", 0),
  is_reverse: own("is_reverse"),
  is_associative: converted(
    own("is_associative"),
    (state) => state === "TRI_STATE_TRUE",
    (value) => (value ? "TRI_STATE_TRUE" : "TRI_STATE_FALSE"),
  ),

  lhs_batch_dims: dot("lhs_batch_dimensions"),
  rhs_batch_dims: dot("rhs_batch_dimensions"),
  lhs_contracting_dims: dot("lhs_contracting_dimensions"),
  rhs_contracting_dims: dot("rhs_contracting_dimensions"),
  lhs_ragged_dims: ragged("lhs_ragged_dimensions"),
  rhs_group_dims: ragged("rhs_group_dimensions"),
  operand_precision: converted(
    precision("operand_precision"),
    (names) => (names.every((name) => name === "DEFAULT") ? undefined : names.map((name) => name.toLowerCase())),
    (words) =>
      words.map(
        (word) => ENUMS.Precision.find((name) => name === word.toUpperCase()) ?? fail(`"${word}" is no precision`),
      ),
  ),
  algorithm: lowered(precision("algorithm"), ENUMS.DotAlgorithm, "ALG_", "ALG_UNSET"),
  dim_labels: converted(own("convolution_dimension_numbers"), readLabels, writeLabels),
  feature_group_count: unless(0, own("feature_group_count")),
  batch_group_count: unless(0, own("batch_group_count")),
  convolution_kind: lowered(own("conv_kind"), ENUMS.ConvolutionKind, "CONVOLUTION_KIND_", "CONVOLUTION_KIND_UNSET"),
  sparsity_config: converted(own("sparsity_config"), readSparsity, writeSparsity),
  fft_type: own("fft_type", "FFT"),
  fft_length: own("fft_length", []),
  left_side: solve("left_side"),
  lower: solve("lower"),
  unit_diagonal: solve("unit_diagonal"),
  transpose_a: unless("TRANSPOSE_INVALID", solve("transpose_a")),
  epsilon: converted(
    own("epsilon", 0),
    (value) => (Number.isFinite(value) ? value : fail("epsilon must be finite")),
    Math.fround,
  ),
  feature_index: own("feature_index", 0),

  to_apply: callee(0),
  calls: callee(0),
  select: callee(0),
  scatter: callee(1),
  body: callee(0),
  condition: callee(1),
  branch_computations: allCallees,
  called_computations: allCallees,
  is_composite: own("is_composite"),
  kind: own("fusion_kind"),
  output_to_operand_aliasing: {
    read: (proto) =>
      (proto.output_operand_aliasing ?? proto.custom_call_output_operand_aliasing)?.map((alias) => ({
        outputIndex: alias.output_shape_index ?? [],
        operand: alias.operand_index ?? 0,
        operandIndex: alias.operand_shape_index ?? [],
      })),
    write(proto, aliases) {
      proto.output_operand_aliasing = aliases.map(({ outputIndex, operand, operandIndex }) => ({
        output_shape_index: outputIndex,
        operand_index: operand,
        operand_shape_index: operandIndex,
      }));
    },
  },
  custom_call_target: escapedText(own("custom_call_target", "")),
  custom_call_has_side_effect: own("custom_call_has_side_effect"),
  padding_type: unless("PADDING_INVALID", own("padding_type")),
  operand_layout_constraints: {
    read: ({ constrain_layout, operand_shapes_with_layout: shapes = [] }) =>
      constrain_layout ? shapes.map((shape) => readShape(shape)) : undefined,
    write(proto, shapes) {
      proto.constrain_layout = true;
      proto.operand_shapes_with_layout = shapes.map(writeShape);
    },
  },
  schedule: own("custom_call_schedule"),
  api_version: own("custom_call_api_version", "API_VERSION_UNSPECIFIED"),
  async_execution_thread: converted(
    escapedText(own("async_execution_thread")),
    (thread) => thread || undefined,
    (thread) => (thread === "main" ? "" : thread),
  ),
  cross_program_prefetch_index: {
    ...own("cross_program_prefetch_index"),
    read: (proto) => proto.cross_program_prefetch_index ?? (proto.is_cross_program_prefetch ? 0 : undefined),
  },

  distribution: lowered(own("distribution"), ENUMS.Distribution, ""),
  delta: converted(
    own("delta", 0n),
    (delta) => delta,
    (delta) => (BigInt.asIntN(64, delta) === delta ? delta : fail(`a protobuf cannot hold delta=${delta}`)),
  ),
  infeed_config: escapedBytes(own("infeed_config")),
  outfeed_config: escapedBytes(own("outfeed_config")),
  outfeed_shape: converted(own("outfeed_shape"), (shape) => readShape(shape), writeShape),

  channel_id: {
    read: ({ channel_id = 0, all_reduce_id = 0 }) => [channel_id, all_reduce_id].find((id) => id > 0),
    write(proto, id) {
      ensure(
        id > 0,
        () => `a protobuf takes channel_id=${id} for no channel, which means something else; count from 1`,
      );
      proto.channel_id = id;
    },
  },
  is_spmd: implied,
  is_host_transfer: own("is_host_transfer"),
  replica_groups: { read: (proto, { groups }) => readGroups(proto, groups), write: writeGroups },
  constrain_layout: own("constrain_layout"),
  use_global_device_ids: own("use_global_device_ids"),
  has_dynamic_root: own("has_dynamic_root"),
  source_target_pairs: converted(
    own("source_target_pairs", []),
    (pairs) => pairs.map(({ source = 0, target = 0 }) => [source, target]),
    (pairs) => pairs.map(([source, target]) => ({ source, target })),
  ),

  unknown_attributes: unknown,
  opcode: unknown,
  fragments: unknown,
  callees: unknown,
};

/** The ops that keep an attribute of a common name in a field of their own. */
const EXCEPTIONS: { readonly [K in Opcode]?: { readonly [N in keyof Attrs<K>]?: Codec<Widened<Attrs<K>[N]>> } } = {
  scatter: { index_vector_dim: scatter("index_vector_dim", 0) },
  cholesky: { lower: fieldsOf((proto) => (proto.cholesky_options ??= {}))("lower") },
  "rng-bit-generator": { algorithm: lowered(own("rng_algorithm", "RNG_DEFAULT"), ENUMS.RngAlgorithm, "") },
  "collective-permute": { slice_sizes: permutedSlices },
  "collective-permute-start": { slice_sizes: permutedSlices },
};

/** A codec for each attribute of the op. */
export function codecsOf({ opcode, attributes }: AnyOp): (readonly [name: string, codec: Codec<unknown>])[] {
  return Object.entries<Codec<unknown>>({ ...CODECS, ...EXCEPTIONS[opcode] }).filter(([name]) => attributes.has(name));
}
