// How ops are written in the pretty form, as far as that differs from operands, then attributes, then types.

/** The rule of the grammar that reads an op. Most have the plain one. */
export type Rule = "plain" | "module" | "function" | "mesh" | "pass-through" | "while" | "reduce" | "scan" | "isolated";

export interface Form {
  readonly rule: Rule;
  /** The names of the attributes that are written with no key, in their order. */
  readonly unnamed: readonly string[];
  /** For each key that it may have, the attribute's name in the generic form. `a x b` gives two attributes. */
  readonly keys: ReadonlyMap<string, string>;
  /** Which results a list of types without an arrow gives. */
  readonly results: "last" | "all" | "none";
}

interface Written extends Partial<Omit<Form, "keys">> {
  readonly keys?: Readonly<Record<string, string>>;
}

const form = ({ rule = "plain", unnamed = [], keys = {}, results = "last" }: Written): Form => ({
  rule,
  unnamed,
  keys: new Map(Object.entries(keys)),
  results,
});
const unnamed = (...names: string[]): Form => form({ unnamed: names });
const keyed = (keys: Readonly<Record<string, string>>): Form => form({ keys });
const same = (...names: string[]): Record<string, string> => Object.fromEntries(names.map((name) => [name, name]));

export const PLAIN = form({});
const RETURN = form({ rule: "pass-through", results: "none" });
const SCAN = form({ rule: "scan", keys: same("dimension") });
const SHARDINGS = same("in_shardings", "out_shardings");
const RESHARDING = form({ unnamed: ["operation", "axes"], keys: { out_sharding: "sharding" } });

export const SHARDY_COLLECTIVES = [
  "all_gather",
  "all_reduce",
  "all_slice",
  "all_to_all",
  "collective_permute",
  "reduce_scatter",
  "replicated_to_unreduced",
  "sharded_to_unreduced",
].map((name) => `sdy.${name}`);

/** By the `stemOf` their names. */
export const FORMS: ReadonlyMap<string, Form> = new Map<string, Form>([
  ["module", form({ rule: "module" })],
  ["builtin.module", form({ rule: "module" })],
  ["func", form({ rule: "function" })],
  ["func.func", form({ rule: "function" })],
  ["return", RETURN],
  ["func.return", RETURN],
  ["call", unnamed("callee")],
  ["func.call", unnamed("callee")],
  ["arith.constant", unnamed("value")],

  ["broadcast", keyed({ sizes: "broadcast_sizes" })],
  ["broadcast_in_dim", keyed({ dims: "broadcast_dimensions" })],
  ["cholesky", keyed(same("lower"))],
  ["compare", unnamed("comparison_direction", "compare_type")],
  ["composite", unnamed("name")],
  ["concatenate", keyed({ dim: "dimension" })],
  ["constant", unnamed("value")],
  ["convolution", keyed({ dim_numbers: "dimension_numbers", window: "window" })],
  ["custom_call", unnamed("call_target_name")],
  ["dot", keyed({ precision: "precision_config" })],
  [
    "dot_general",
    keyed({
      batching_dims: "lhs_batching_dimensions x rhs_batching_dimensions",
      contracting_dims: "lhs_contracting_dimensions x rhs_contracting_dimensions",
      precision: "precision_config",
      algorithm: "algorithm",
    }),
  ],
  ["dynamic_broadcast_in_dim", keyed({ dims: "broadcast_dimensions" })],
  ["dynamic_iota", keyed({ dim: "iota_dimension" })],
  ["dynamic_slice", keyed({ sizes: "slice_sizes" })],
  ["einsum", keyed({ config: "einsum_config" })],
  ["fft", keyed({ type: "fft_type", length: "fft_length" })],
  ["get_dimension_size", keyed({ dim: "dimension" })],
  ["get_tuple_element", unnamed("index")],
  ["iota", keyed({ dim: "iota_dimension" })],
  ["optimization_barrier", form({ rule: "pass-through", results: "all" })],
  ["pad", keyed({ low: "edge_padding_low", high: "edge_padding_high", interior: "interior_padding" })],
  ["reduce", form({ rule: "reduce", keys: same("dimensions") })],
  ["reduce_precision", keyed(same("format"))],
  ["reverse", keyed({ dims: "dimensions" })],
  ["rng", keyed({ distribution: "rng_distribution" })],
  ["rng_bit_generator", keyed({ algorithm: "rng_algorithm" })],
  ["scan", SCAN],
  ["set_dimension_size", keyed({ dim: "dimension" })],
  ["slice", unnamed("ranges")],
  ["topk", keyed(same("k", "largest", "is_stable"))],
  ["transpose", keyed({ dims: "permutation" })],
  ["unary_einsum", keyed({ config: "einsum_config" })],
  ["while", form({ rule: "while", results: "all" })],

  ["chlo.constant", unnamed("value")],
  ["chlo.scan", SCAN],
  ["chlo.top_k", keyed(same("k", "is_stable"))],

  ["sdy.constant", unnamed("value")],
  ["sdy.data_flow_edge", keyed(same("sharding"))],
  ["sdy.manual_computation", form({ rule: "isolated", keys: { ...SHARDINGS, ...same("manual_axes") } })],
  ["sdy.mesh", form({ rule: "mesh" })],
  ["sdy.named_computation", form({ rule: "isolated", unnamed: ["name"], keys: SHARDINGS })],
  ["sdy.propagation_barrier", keyed(same("allowed_direction"))],
  ["sdy.reshard", unnamed("sharding")],
  ["sdy.return", RETURN],
  ["sdy.sharding_constraint", unnamed("sharding")],
  ["sdy.sharding_group", form({ keys: same("group_id"), results: "none" })],
  ...SHARDY_COLLECTIVES.map((name) => [name, RESHARDING] as const),
]);
