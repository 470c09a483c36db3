import { BackendConfig } from "../../../../ir/annotations/backend-config.js";
import type { Aliasing } from "../../../../ir/attributes.js";
import { ensure, fail, HloError, resultOrFault } from "../../../../ir/error.js";
import type { Instruction } from "../../../../ir/instruction.js";
import { at } from "../../../../ir/lists.js";
import { elementsOf, sameShape, tupleShape, type Shape } from "../../../../ir/shape.js";
import { readWhole } from "../../../../ir/text/cursor.js";
import { escapeString } from "../../../../ir/text/strings.js";
import { parseShape } from "../../../../parser/index.js";
import type { Attribute, Attributes } from "../attributes.js";
import { inLayouts } from "../layouts.js";
import type { Lowered, Site } from "../site.js";
import { groupsIn } from "./collectives.js";

const API_VERSIONS = [
  "API_VERSION_UNSPECIFIED",
  "API_VERSION_ORIGINAL",
  "API_VERSION_STATUS_RETURNING",
  "API_VERSION_STATUS_RETURNING_UNIFIED",
  "API_VERSION_TYPED_FFI",
] as const;

/** JAX puts a dictionary beside the attribute that once took only strings. */
const configIn = (attributes: Attributes): Attribute | undefined =>
  attributes.get("mhlo.backend_config") ?? attributes.get("backend_config");

function readConfig(config: Attribute): BackendConfig | undefined {
  if (config.startsWith("{")) return BackendConfig.of(config.record().spelling);
  return readWhole(`"${config.escaped()}"`, (cursor) => BackendConfig.read(cursor));
}

/** `xla_shape` may add tiles, or say that the target gives its one result in a tuple. */
function resultShapeOf({ attributes, shape }: Site): Shape {
  const text = attributes.get("xla_shape")?.string();
  const stated = text === undefined ? undefined : resultOrFault(() => parseShape(text));
  const fits = (other: Shape): boolean => sameShape(other, shape) || sameShape(other, tupleShape([shape]));
  if (stated && !(stated instanceof HloError) && fits(stated)) return stated;
  const layouts = attributes.get("result_layouts");
  if (!layouts) return shape;
  const shapes = inLayouts(elementsOf(shape), layouts);
  return shape.type === "tuple" ? tupleShape(shapes) : at(shapes, 0);
}

function readAliasing(attribute: Attribute): Aliasing {
  const fields = attribute.record();
  return {
    outputIndex: fields.integers("output_tuple_indices"),
    operand: fields.get("operand_index")?.integer() ?? 0,
    operandIndex: fields.integers("operand_tuple_indices"),
  };
}

/** The exact answer, which is what XLA gives wherever it has no faster one. */
function approximateTopK(site: Site, config: Attributes): Lowered {
  const { body, operands, operation } = site;
  const dimension = config.need("reduction_dim").integer();
  const comparator = at(site.attributes.need("called_computations").list(), 0);
  const inputs = operands.slice(0, operands.length >> 1);
  const main = body.add("sort", inputs, { dimensions: [dimension], to_apply: body.translation.callee(comparator) });
  const results = body.unpack(main, inputs.length).map((sorted, i) => {
    const slice = at(operation.results, i).type.dims.map((limit) => ({ start: 0, limit, stride: 1 }));
    return body.add("slice", [sorted], { slice });
  });
  return { main: at(results, 0), results };
}

function raggedAllToAll(site: Site, config: Attributes): Instruction {
  const channel_id = config.get("channel_id")?.integer() || undefined;
  return site.emit("ragged-all-to-all", { channel_id, replica_groups: groupsIn(config.need("replica_groups"), site) });
}

export function customCall(site: Site, target: string): Instruction | Lowered {
  const { attributes, body, operands } = site;
  const config = configIn(attributes);
  const settings = (): Attributes => config?.record() ?? fail(`${target} needs its backend_config`);
  if (target === "ApproxTopK") return approximateTopK(site, settings());
  if (target === "ragged_all_to_all") return raggedAllToAll(site, settings());

  const version = attributes.get("mhlo.backend_config") ? 4 : (attributes.get("api_version")?.integer() ?? 1);
  const layouts = attributes.get("operand_layouts");
  const given = attributes.get("mhlo.literal");
  const literal = given?.literal(given.denseType());
  ensure(!given || literal !== undefined, () => "its literal was elided when the module was printed");
  const attrs = {
    custom_call_target: escapeString(target),
    operand_layout_constraints:
      layouts &&
      inLayouts(
        operands.map(({ shape }) => shape),
        layouts,
      ),
    custom_call_has_side_effect: attributes.flag("has_side_effect"),
    literal,
    output_to_operand_aliasing: attributes.get("output_operand_aliases")?.list().map(readAliasing) ?? [],
    api_version: API_VERSIONS[version] ?? fail(`there is no api_version ${version}`),
    called_computations:
      attributes
        .get("called_computations")
        ?.list()
        .map((name) => body.translation.callee(name)) ?? [],
  };
  const main = body.add("custom-call", operands, attrs, resultShapeOf(site));
  if (config) body.graph.annotate(main, { backend_config: readConfig(config) });
  return sameShape(main.shape, site.shape) ? main : { main, results: [body.element(main, 0)] };
}
