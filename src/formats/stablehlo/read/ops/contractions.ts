import type { DimLabels } from "../../../../ir/attributes.js";
import { ensure, fail } from "../../../../ir/error.js";
import type { Instruction } from "../../../../ir/instruction.js";
import { LIMITS } from "../../../../ir/limits.js";
import { at, isDistinct, omit, pick, range } from "../../../../ir/lists.js";
import type { GivenAttrs } from "../../../../ir/ops/index.js";
import { arrayShape } from "../../../../ir/shape.js";
import { Cursor } from "../../../../ir/text/cursor.js";
import { addFrontendAttributes } from "../annotations.js";
import { rowsOf, type Attribute, type Attributes } from "../attributes.js";
import type { Lowerings, Site } from "../site.js";
import { windowOf } from "./windows.js";

const ALGORITHMS = /^dot_(?:any_f8_any_f8_f32(?:_fast_accum)?|(\w+)_\1_(?:\1|f32)(?:_x[369])?)$/;

/** HLO has a name for each algorithm that some device can run. */
function readAlgorithm(attribute: Attribute): string {
  const fields = attribute.record();
  const [lhs, rhs, sum] = ["lhs_precision_type", "rhs_precision_type", "accumulation_type"].map((name) =>
    fields.need(name).written.replace(/^f8.*/, "any_f8"),
  );
  const steps = fields.need("num_primitive_operations").integer();
  const speed = lhs === "any_f8" && fields.flag("allow_imprecise_accumulation") ? "_fast_accum" : "";
  const name = `dot_${lhs}_${rhs}_${sum}${steps === 1 ? "" : `_x${steps}`}${speed}`;
  return ALGORITHMS.test(name) ? name : attribute.fail("HLO has no such algorithm");
}

function precisionIn(attributes: Attributes): Pick<GivenAttrs<"dot">, "operand_precision" | "algorithm"> {
  const config = attributes.get("precision_config");
  const isPlain = !config || config.written === "[DEFAULT, DEFAULT]";
  const words = isPlain ? [] : config.list().map((item) => item.word(["DEFAULT", "HIGH", "HIGHEST", "PACKED_NIBBLE"]));
  const algorithm = attributes.get("algorithm");
  return {
    operand_precision: words.every((word) => word === "DEFAULT") ? [] : words.map((word) => word.toLowerCase()),
    algorithm: algorithm && readAlgorithm(algorithm),
  };
}

const dotDimensionsIn = (numbers: Attributes): GivenAttrs<"dot"> => ({
  lhs_batch_dims: numbers.integers("lhs_batching_dimensions"),
  rhs_batch_dims: numbers.integers("rhs_batching_dimensions"),
  lhs_contracting_dims: numbers.integers("lhs_contracting_dimensions"),
  rhs_contracting_dims: numbers.integers("rhs_contracting_dimensions"),
});

const dotAttrs = ({ attributes }: Site): GivenAttrs<"dot"> => ({
  ...dotDimensionsIn(attributes.get("dot_dimension_numbers")?.record() ?? attributes),
  ...precisionIn(attributes),
});

function raggedDot(site: Site): Instruction {
  const numbers = site.attributes.need("ragged_dot_dimension_numbers").record();
  return site.emit("ragged-dot", {
    ...dotDimensionsIn(numbers.get("dot_dimension_numbers")?.record() ?? numbers),
    lhs_ragged_dims: numbers.integers("lhs_ragged_dimensions"),
    rhs_group_dims: numbers.integers("rhs_group_dimensions"),
    ...precisionIn(site.attributes),
  });
}

/** `[b, 0, 1, f]`: the places of its two letters, and of its spatial dimensions. */
function readLabels(cursor: Cursor, first: string, second: string): [number, number, number[]] {
  const start = cursor.position();
  const labels = cursor.list("[", "]", () => cursor.name("a dimension's label"));
  const placeOf = (label: string): number =>
    labels.includes(label) ? labels.indexOf(label) : cursor.fail(`these dimensions lack "${label}"`, start);
  if (labels.length > LIMITS.nesting) cursor.fail(`the rank is above the limit of ${LIMITS.nesting}`, start);
  return [placeOf(first), placeOf(second), range(labels.length - 2).map((d) => placeOf(String(d)))];
}

function readDimLabels(cursor: Cursor): DimLabels {
  cursor.take(/#\w+\.conv</y);
  const [inputBatch, inputFeature, inputSpatial] = readLabels(cursor, "b", "f");
  cursor.expect("x");
  const [kernelInput, kernelOutput, kernelSpatial] = readLabels(cursor, "i", "o");
  cursor.expect("->");
  const [outputBatch, outputFeature, outputSpatial] = readLabels(cursor, "b", "f");
  const input = { inputBatch, inputFeature, inputSpatial };
  return { ...input, kernelInput, kernelOutput, kernelSpatial, outputBatch, outputFeature, outputSpatial };
}

function rawDimLabels(fields: Attributes): DimLabels {
  const one = (name: string): number => fields.get(`${name}_dimension`)?.integer() ?? 0;
  return {
    inputBatch: one("input_batch"),
    inputFeature: one("input_feature"),
    inputSpatial: fields.integers("input_spatial_dimensions"),
    kernelInput: one("kernel_input_feature"),
    kernelOutput: one("kernel_output_feature"),
    kernelSpatial: fields.integers("kernel_spatial_dimensions"),
    outputBatch: one("output_batch"),
    outputFeature: one("output_feature"),
    outputSpatial: fields.integers("output_spatial_dimensions"),
  };
}

function convolution(site: Site): Instruction {
  const { attributes } = site;
  const numbers = attributes.need("dimension_numbers");
  const dim_labels = numbers.written.includes("=") ? rawDimLabels(numbers.record()) : numbers.read(readDimLabels);
  const pretty = attributes.get("window")?.record();
  const find = (short: string, long: string): Attribute | undefined => pretty?.get(short) ?? attributes.get(long);
  const kernel = site.operand(1);
  const window = windowOf(pick(kernel.dims, dim_labels.kernelSpatial), {
    strides: find("stride", "window_strides")?.integers() ?? [],
    padding: site.operands.length > 2 ? rowsOf(site.integersAt(2), 2) : (find("pad", "padding")?.integerLists() ?? []),
    baseDilations: find("lhs_dilate", "lhs_dilation")?.integers() ?? [],
    windowDilations: find("rhs_dilate", "rhs_dilation")?.integers() ?? [],
    reversals: find("reverse", "window_reversal")?.integers() ?? [],
  });
  const attrs = {
    window,
    dim_labels,
    feature_group_count: attributes.get("feature_group_count")?.integer() ?? 1,
    batch_group_count: attributes.get("batch_group_count")?.integer() ?? 1,
    ...precisionIn(attributes),
  };
  return site.emit("convolution", attrs, [site.operand(0), kernel]);
}

/** An array, with a label for each dimension. */
interface Labelled {
  readonly value: Instruction;
  readonly labels: readonly string[];
}

/** `...` stands for as many labels as the rank leaves room for, numbered from the last. */
function labelsIn(term: string, rank: number): string[] {
  const [before = "", after] = term.split("...");
  const extra = after === undefined ? 0 : rank - before.length - after.length;
  const labels = [...before.split(""), ...range(extra).reverse().map(String), ...(after ?? "").split("")];
  ensure(labels.length === rank && isDistinct(labels), () => `"${term}" must name ${rank} different dimensions`);
  return labels;
}

/** Sums over the dimensions whose labels are not needed. */
function summed({ b }: Site, { value, labels }: Labelled, needed: readonly string[]): Labelled {
  const dropped = range(labels.length).filter((d) => !needed.includes(at(labels, d)));
  if (dropped.length === 0) return { value, labels };
  return { value: b.reduce(value, 0, dropped, (inner, x, y) => inner.add(x, y)), labels: omit(labels, dropped) };
}

function einsum(site: Site): Instruction {
  const config = site.attributes.need("einsum_config").string().replaceAll(" ", "");
  const [inputs = "", output = fail(`"${config}" needs a "->"`)] = config.split("->");
  const wanted = labelsIn(output, site.array.dims.length);
  const terms = inputs.split(",").map((term, i): Labelled => {
    const value = site.operand(i);
    return { value, labels: labelsIn(term, value.dims.length) };
  });
  const [, second] = terms;
  const lhs = summed(site, at(terms, 0), [...wanted, ...(second?.labels ?? [])]);
  const { value, labels } = second
    ? contracted(site, lhs, summed(site, second, [...wanted, ...lhs.labels]), wanted)
    : lhs;
  return site.emit("transpose", { dimensions: wanted.map((label) => labels.indexOf(label)) }, [value]);
}

function contracted(site: Site, lhs: Labelled, rhs: Labelled, wanted: readonly string[]): Labelled {
  const shared = lhs.labels.filter((label) => rhs.labels.includes(label));
  const batch = shared.filter((label) => wanted.includes(label));
  const summedOver = shared.filter((label) => !wanted.includes(label));
  const placesIn = ({ labels }: Labelled, chosen: readonly string[]): number[] =>
    chosen.map((label) => labels.indexOf(label));
  const labels = [...batch, ...[...lhs.labels, ...rhs.labels].filter((label) => !shared.includes(label))];
  const attrs = {
    lhs_batch_dims: placesIn(lhs, batch),
    rhs_batch_dims: placesIn(rhs, batch),
    lhs_contracting_dims: placesIn(lhs, summedOver),
    rhs_contracting_dims: placesIn(rhs, summedOver),
  };
  const dims = labels.map((label) => at(site.array.dims, wanted.indexOf(label)));
  const value = site.body.add("dot", [lhs.value, rhs.value], attrs, arrayShape(site.array.type, dims));
  // XLA marks the dot of every einsum so, for its backends' choice of kernel.
  addFrontendAttributes(value, { grad_x: "false", grad_y: "false" });
  return { value, labels };
}

export const contractionOps: Lowerings = {
  dot_general: (site) => site.emit("dot", dotAttrs(site)),
  scaled_dot: (site) => site.emit("scaled-dot", dotAttrs(site)),
  dot(site) {
    const lhs_contracting_dims = [site.operand(0).dims.length - 1];
    return site.emit("dot", { lhs_contracting_dims, rhs_contracting_dims: [0], ...precisionIn(site.attributes) });
  },
  ragged_dot: raggedDot,
  "chlo.ragged_dot": raggedDot,
  convolution,
  dynamic_conv: convolution,
  einsum,
  unary_einsum: einsum,
};
