// Ops that apply a computation across elements. In StableHLO, what meets in a region has one type.
import type { WindowDimension } from "../../../../ir/attributes.js";
import type { Computation } from "../../../../ir/computation.js";
import type { ElementType } from "../../../../ir/element-type.js";
import { operandsOf, type Instruction } from "../../../../ir/instruction.js";
import { at, range, sameList } from "../../../../ir/lists.js";
import { scatterIndexing } from "../../../../ir/ops/indexing.js";
import type { reductionOps } from "../../../../ir/ops/reductions.js";
import { combinerOf } from "../../../../ir/reducers.js";
import {
  arrayShape,
  asArray,
  leavesOf,
  mapArrays,
  withType,
  type ArrayShape,
  type Shape,
} from "../../../../ir/shape.js";
import { scatterExpander } from "../../../../passes/expand/scatter-expander.js";
import { selectAndScatterExpander } from "../../../../passes/expand/select-and-scatter-expander.js";
import { topkDecomposer } from "../../../../passes/expand/topk-decomposer.js";
import { expandedBy } from "../expansions/expansion.js";
import { commonType } from "../expansions/precision.js";
import { scanAsLoop } from "../expansions/scan.js";
import type { Region, Site, Writers } from "../site.js";
import { i64, i64Array, list, matrix, record, type Attributes } from "../syntax.js";
import { declare, functionType, nest, typesOf, type Leaf, type Value } from "../values.js";
import { plainName } from "./elementwise.js";
import { indexesBatch } from "./movement.js";

const PRED = arrayShape("pred");

const typeOf = ({ shape }: Leaf): ElementType => asArray(shape).type;
const scalars = (types: readonly ElementType[]): ArrayShape[] => types.map((type) => arrayShape(type));

export const converted = ({ body }: Site, leaf: Leaf, type: ElementType): Leaf =>
  body.cast(leaf, withType(asArray(leaf.shape), type));

/** A region that folds scalars of these types. */
export function reducer(callee: Computation, types: readonly ElementType[]): Region {
  return { callee, takes: scalars([...types, ...types]), gives: scalars(types) };
}

/** The instruction's shape with these types for its arrays. */
function retyped({ shape }: Instruction, types: readonly ElementType[]): Shape {
  let next = 0;
  return mapArrays(shape, (array) => withType(array, at(types, next++)));
}

/** The operands of a reduction, each rounded as its reducer takes it, in a type that suits accumulator and element. */
function reduction(site: Site, { parameters }: Computation): { types: ElementType[]; inputs: Leaf[]; shape: Shape } {
  const count = parameters.length / 2;
  const types = range(count).map((i) => commonType([at(parameters, i).type, at(parameters, count + i).type]));
  const inputs = site.inputs.map((input, i) => {
    const taken = converted(site, input, at(parameters, (i + count) % (2 * count)).type);
    return converted(site, taken, at(types, i % count));
  });
  return { types, inputs, shape: retyped(site.instr, types) };
}

/** Whether `applies stablehlo.add` says all that a reducer does. */
const isOneOp = (graph: Computation): boolean =>
  graph.size === 3 &&
  combinerOf(graph) !== undefined &&
  !graph.root.frontendAttributes &&
  sameList(operandsOf(graph.root), graph.parameters) &&
  graph.parameters.every(({ type }) => type === graph.root.type);

function reduce({ attrs: { to_apply, dimensions } }: Instruction<"reduce">, site: Site): Value {
  const { body } = site;
  const { types, inputs, shape } = reduction(site, to_apply);
  const count = types.length;
  const pairs = range(count).map((i) => `(${at(inputs, i).name} init: ${at(inputs, count + i).name})`);
  const applies = isOneOp(to_apply) ? ` applies ${plainName(to_apply.root)}` : "";
  const head = `stablehlo.reduce${pairs.join(", ")}${applies} across dimensions = ${list(dimensions)}`;
  if (applies) return site.pretty(head, { inputs, shape });

  const { prefix, results, attributes } = site.open(leavesOf(shape));
  const { takes, gives } = reducer(to_apply, types);
  const args = body.arguments(takes);
  body.line(`${prefix}${head}${attributes} : ${functionType(inputs, results)}`);
  body.line(
    ` reducer${range(count)
      .map((i) => `(${declare([at(args, i), at(args, count + i)])})`)
      .join(" ")} {`,
  );
  site.fill(to_apply, args, gives);
  body.line(`}${body.location}`);
  return nest(shape, results);
}

const windowAttributes = (window: readonly WindowDimension[]): Attributes => ({
  window_dimensions: i64Array(window.map(({ size }) => size)),
  window_strides: i64Array(window.map(({ stride }) => stride)),
  padding: matrix(
    window.map(({ padLow, padHigh }) => [padLow, padHigh]),
    2,
  ),
});

function selectAndScatter(instr: Instruction<"select-and-scatter">, site: Site): Value {
  const { window, select, scatter } = instr.attrs;
  if (window.some(({ baseDilation, windowDilation }) => baseDilation > 1 || windowDilation > 1)) {
    return site.inline(expandedBy(selectAndScatterExpander(), instr));
  }
  const type = commonType(site.inputs.map(typeOf));
  const details = { inputs: site.inputs.map((input) => converted(site, input, type)), shape: retyped(instr, [type]) };
  const regions = [{ ...reducer(select, [type]), gives: [PRED] }, reducer(scatter, [type])];
  return site.generic("stablehlo.select_and_scatter", windowAttributes(window), details, regions);
}

function scatter(instr: Instruction<"scatter">, site: Site): Value {
  const { attrs } = instr;
  if (indexesBatch(scatterIndexing(attrs))) return site.inline(expandedBy(scatterExpander(), instr));
  const count = site.inputs.length >> 1;
  const types = range(count).map((i) => commonType([site.input(i), site.input(count + 1 + i)].map(typeOf)));
  const inputs = site.inputs.map((input, i) =>
    i === count ? input : converted(site, input, at(types, i % (count + 1))),
  );
  const properties = {
    indices_are_sorted: String(attrs.indices_are_sorted),
    unique_indices: String(attrs.unique_indices),
    scatter_dimension_numbers: record("stablehlo.scatter", {
      update_window_dims: attrs.update_window_dims,
      inserted_window_dims: attrs.inserted_window_dims,
      input_batching_dims: attrs.input_batching_dims,
      scatter_indices_batching_dims: attrs.scatter_indices_batching_dims,
      scatter_dims_to_operand_dims: attrs.scatter_dims_to_operand_dims,
      index_vector_dim: attrs.index_vector_dim,
    }),
  };
  const details = { inputs, shape: retyped(instr, types) };
  return site.generic("stablehlo.scatter", properties, details, [reducer(attrs.to_apply, types)]);
}

export const reductionWriters: Writers<keyof typeof reductionOps | "scatter"> = {
  reduce,
  scatter,
  "select-and-scatter": selectAndScatter,

  "reduce-window"({ attrs: { window, to_apply } }, site) {
    const { types, inputs, shape } = reduction(site, to_apply);
    const properties = {
      ...windowAttributes(window),
      base_dilations: i64Array(window.map(({ baseDilation }) => baseDilation)),
      window_dilations: i64Array(window.map(({ windowDilation }) => windowDilation)),
    };
    return site.generic("stablehlo.reduce_window", properties, { inputs, shape }, [reducer(to_apply, types)]);
  },

  map({ attrs, dims, type }, site) {
    const region = { callee: attrs.to_apply, takes: scalars(site.inputs.map(typeOf)), gives: scalars([type]) };
    return site.generic("stablehlo.map", { dimensions: i64Array(range(dims.length)) }, {}, [region]);
  },

  sort(instr, site) {
    const { dimensions, is_stable, to_apply } = instr.attrs;
    const types = site.inputs.map(typeOf);
    const region = { callee: to_apply, takes: scalars(types.flatMap((type) => [type, type])), gives: [PRED] };
    const properties = { dimension: i64(at(dimensions, 0)), is_stable: String(is_stable) };
    return site.generic("stablehlo.sort", properties, { shape: retyped(instr, types) }, [region]);
  },

  topk(instr, site) {
    if (!instr.attrs.largest) return site.inline(expandedBy(topkDecomposer(), instr));
    const head = `chlo.top_k(${site.names}, k = ${instr.attrs.k})`;
    return site.pretty(head, undefined, (inputs, results) => `${typesOf(inputs)} -> (${typesOf(results)})`);
  },

  scan: (instr, site) => site.expand(scanAsLoop(instr)),
};
