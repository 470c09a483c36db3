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
import { frontendAttributesIn } from "./annotations.js";
import type { Attribute, Attributes } from "./attributes.js";
import { withoutName } from "./shardings.js";
import type { Declared, Symbols } from "./symbols.js";

/** The memory spaces that XLA's layouts have for JAX's kinds of memory. */
const MEMORY_SPACES = new Map([
  ["pinned_host", 5],
  ["unpinned_host", 5],
]);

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
  header.entryLayout = {
    parameters: signature.parameters.map((shape, i) => laidOut(shape, argumentAttributes[i] ?? noAttributes)),
    result: oneOrTuple(resultShapes.map((shape, i) => laidOut(shape, at(results, i).attributes))),
  };
  const aliases = symbols.module?.attributes.get("mhlo.input_output_alias")?.list().map(readAlias) ?? [];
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
  const memorySpace = MEMORY_SPACES.get(attributes.get("mhlo.memory_kind")?.string() ?? "");
  if (!memorySpace || !isArray(chosen)) return chosen;
  const details = layoutDetails({ ...chosen.layout?.details, memorySpace });
  return arrayShape(chosen.type, chosen.dims, { minorToMajor: minorToMajor(chosen), details }, chosen.dynamic);
}
