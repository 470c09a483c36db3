// What a module's attributes, and those of its entry's arguments and results, say in HLO's header.
import type { HeaderDraft } from "../../../assembler/module.js";
import { FrontendAttributes } from "../../../ir/annotations/frontend-attributes.js";
import { HloError, resultOrFault } from "../../../ir/error.js";
import { layoutDetails } from "../../../ir/layout.js";
import { LIMITS } from "../../../ir/limits.js";
import { at } from "../../../ir/lists.js";
import type { InputOutputAlias } from "../../../ir/module.js";
import {
  arrayShape,
  elementsOf,
  isArray,
  minorToMajor,
  oneOrTuple,
  printShape,
  type Shape,
  type Signature,
} from "../../../ir/shape.js";
import { parseShape } from "../../../parser/index.js";
import { ENTRY_PREFIX, HOST_MEMORY_SPACE } from "../names.js";
import { frontendAttributesIn } from "./annotations.js";
import type { Attribute, Attributes } from "./attributes.js";
import { inLayouts, inTiles } from "./layouts.js";
import { withoutName } from "./shardings.js";
import type { Declared, Symbols } from "./symbols.js";

const HOST_MEMORY_KINDS = ["pinned_host", "unpinned_host"];

function readCount(attribute: Attribute | undefined): number {
  const count = attribute?.integer() ?? 1;
  if (count < 1 || count > LIMITS.devices) attribute?.fail(`expected a count from 1 to ${LIMITS.devices}`);
  return count;
}

export function readModuleHeader({ module, meshes, reading }: Symbols, header: HeaderDraft): void {
  const attributes = module?.attributes ?? reading.noAttributes;
  header.replicaCount = readCount(attributes.get("mhlo.num_replicas"));
  header.partitionCount = readCount(attributes.get("mhlo.num_partitions"));
  const declared = [...meshes].map(([name, mesh]) => `${name} = #sdy.mesh${withoutName(mesh)}`).sort();
  header.frontendAttributes = FrontendAttributes.of({
    ...frontendAttributesIn(attributes),
    ...(declared.length > 0 && { "xla.sdy.meshes": `{${declared.join(", ")}}` }),
  });
}

export function readEntryHeader(symbols: Symbols, main: Declared, signature: Signature, header: HeaderDraft): void {
  const { noAttributes } = symbols.reading;
  const { argumentAttributes, results } = main;
  const resultShapes = results.length === 1 ? [signature.result] : elementsOf(signature.result);
  // What the module says of its entry is not true of another function.
  const isMain = main.name === "main" || !symbols.functions.has("main");
  const ofModule = (isMain && symbols.module?.attributes) || noAttributes;
  const parameterShapes = asListed(signature.parameters, ofModule, "parameter_layouts", "parameter_tiles");
  const listedResults = asListed(resultShapes, ofModule, "result_layout", "result_tiles");
  header.entryLayout = {
    parameters: parameterShapes.map((shape, i) => laidOut(shape, argumentAttributes[i] ?? noAttributes)),
    result: oneOrTuple(listedResults.map((shape, i) => laidOut(shape, at(results, i).attributes))),
  };
  const aliases = ofModule.get("mhlo.input_output_alias")?.list().map(readAlias) ?? [];
  const donors = [];
  for (const [parameter, attributes] of argumentAttributes.entries()) {
    if (attributes.flag("jax.buffer_donor")) donors.push({ parameter, parameterIndex: [] });
    const output = attributes.get("tf.aliasing_output")?.integer();
    if (output === undefined) continue;
    const outputIndex = results.length === 1 ? [] : [output];
    aliases.push({ outputIndex, parameter, parameterIndex: [], kind: "may-alias" });
  }
  header.aliases = aliases.sort((a, b) => (a.outputIndex[0] ?? 0) - (b.outputIndex[0] ?? 0));
  header.donors = donors;
}

/** The entry's parameters or results, in the layouts that the module lists under these keys. */
function asListed(
  shapes: readonly Shape[],
  attributes: Attributes,
  layoutKey: string,
  tileKey: string,
): readonly Shape[] {
  const layouts = attributes.get(`${ENTRY_PREFIX}_${layoutKey}`);
  const tiles = attributes.get(`${ENTRY_PREFIX}_${tileKey}`);
  const ordered = layouts ? inLayouts(shapes, layouts) : shapes;
  return tiles ? inTiles(ordered, tiles) : ordered;
}

function readAlias(attribute: Attribute): InputOutputAlias {
  const entry = attribute.record();
  const alias = entry.need("alias").record();
  return {
    outputIndex: entry.integers("output_index"),
    parameter: alias.need("parameter_number").integer(),
    parameterIndex: alias.integers("parameter_index"),
    kind: alias.get("kind")?.string() === "must_alias" ? "must-alias" : "may-alias",
  };
}

/** An argument or a result as its caller is to hold it. */
function laidOut(shape: Shape, attributes: Attributes): Shape {
  const mode = attributes.get("mhlo.layout_mode");
  const chosen = mode?.string().startsWith("{")
    ? resultOrFault(() => parseShape(printShape(shape) + mode.string()))
    : shape;
  if (chosen instanceof HloError) return attributes.need("mhlo.layout_mode").fail(`in this layout: ${chosen.message}`);
  const isOnHost = HOST_MEMORY_KINDS.includes(attributes.get("mhlo.memory_kind")?.string() ?? "");
  if (!isOnHost || !isArray(chosen)) return chosen;
  const details = layoutDetails({ ...chosen.layout?.details, memorySpace: HOST_MEMORY_SPACE });
  return arrayShape(chosen.type, chosen.dims, { minorToMajor: minorToMajor(chosen), details }, chosen.dynamic);
}
