import { ffiAttributesIn } from "../../../../custom-calls/ffi.js";
import { hasTargetTrait } from "../../../../custom-calls/index.js";
import type { Aliasing } from "../../../../ir/attributes.js";
import { ensure } from "../../../../ir/error.js";
import { operandShapes, type Instruction } from "../../../../ir/instruction.js";
import { at } from "../../../../ir/lists.js";
import type { Attrs } from "../../../../ir/ops/index.js";
import { elementsOf, type Shape } from "../../../../ir/shape.js";
import { unescapeString } from "../../../../ir/text/strings.js";
import { denseElements } from "../constants.js";
import { isRowMajor, layoutOf } from "../entry.js";
import type { Site } from "../site.js";
import { i32, isDictionary, list, quote, requote, symbol, typeOf, type Attributes } from "../syntax.js";
import { functionType, namesOf, type Value } from "../values.js";

type Call = Instruction<"custom-call">;

const API_VERSIONS: Readonly<Record<Attrs<"custom-call">["api_version"], number>> = {
  API_VERSION_UNSPECIFIED: 0,
  API_VERSION_ORIGINAL: 1,
  API_VERSION_STATUS_RETURNING: 2,
  API_VERSION_STATUS_RETURNING_UNIFIED: 3,
  API_VERSION_TYPED_FFI: 4,
};

/** What only a call that stands for a convolution or a dot has. */
const UNSPELLED = ["window", "dim_labels", "padding_type", "algorithm"] as const;

function configOf({ attrs }: Call, { backendConfig: config }: Site): string | undefined {
  if (!config) return undefined;
  if (attrs.api_version !== "API_VERSION_TYPED_FFI") {
    return config.text.startsWith('"') ? requote(config.text.slice(1, -1)) : quote(config.text);
  }
  const settings = ffiAttributesIn(config).trim();
  ensure(isDictionary(settings), () => "StableHLO takes only an MLIR dictionary as the config of a typed FFI call");
  return settings;
}

const isTuple = ({ type }: Shape): boolean => type === "tuple";

function layoutsOf(instr: Call, site: Site): Attributes {
  const { module } = site.body.program;
  const { operand_layout_constraints: constraints } = instr.attrs;
  const operands = constraints ?? operandShapes(instr);
  const results = elementsOf(instr.shape);
  const arePlain = [...operands, ...results].every(isRowMajor);
  // Once a backend has assigned layouts, the target relies on them as if it had asked for them.
  const areRead = module.header.isScheduled || hasTargetTrait(module, instr, "reads-layouts");
  if (!constraints && (arePlain || !areRead)) return {};
  if ([...operands, ...results].some(isTuple)) {
    ensure(arePlain, () => "StableHLO cannot hold the layouts of a custom call's tuples");
    return {};
  }
  return { operand_layouts: list(operands.map(layoutOf)), result_layouts: list(results.map(layoutOf)) };
}

const aliasOf = ({ outputIndex, operand, operandIndex }: Aliasing): string =>
  `#stablehlo.output_operand_alias<output_tuple_indices = ${list(outputIndex)}, operand_index = ${operand}, ` +
  `operand_tuple_indices = ${list(operandIndex)}>`;

function literalOf({ attrs: { literal } }: Call): string | undefined {
  if (!literal) return undefined;
  ensure(literal.kind === "array", () => "StableHLO takes only an array as the literal of a custom call");
  return `${denseElements(literal)} : ${typeOf(literal.shape)}`;
}

export function customCall(instr: Call, site: Site): Value {
  const { body } = site;
  const { attrs, shape } = instr;
  for (const name of UNSPELLED) ensure(attrs[name] === undefined, () => `a custom call of StableHLO has no ${name}`);
  ensure(
    attrs.feature_group_count === 1 && attrs.batch_group_count === 1 && attrs.operand_precision.length === 0,
    () => "a custom call of StableHLO has no group counts and no precision",
  );
  const shapes = operandShapes(instr);
  const inputs = site.operands.map((operand, i) => body.pack(operand, at(shapes, i)));
  const callees = attrs.called_computations.map((callee) => body.program.symbolOf(callee, "outside"));
  const aliases = attrs.output_to_operand_aliasing;
  const own = {
    ...layoutsOf(instr, site),
    api_version: attrs.api_version !== "API_VERSION_ORIGINAL" && i32(API_VERSIONS[attrs.api_version]),
    backend_config: configOf(instr, site),
    called_computations: callees.length > 0 && list(callees),
    has_side_effect: attrs.custom_call_has_side_effect && "true",
    output_operand_aliases: aliases.length > 0 && list(aliases.map(aliasOf)),
    "mhlo.literal": literalOf(instr),
  };
  // The target sees how its results nest, and a lone result would be read as no tuple.
  const isSpread = shape.type === "tuple" && shape.elements.length !== 1;
  const { prefix, results, attributes } = site.open(isSpread ? shape.elements : [shape], { attributes: own });
  const head = `stablehlo.custom_call ${symbol(unescapeString(attrs.custom_call_target))}(${namesOf(inputs)})`;
  body.line(`${prefix}${head}${attributes} : ${functionType(inputs, results)}${body.location}`);
  const values = results.map((result) => body.unpack(result));
  return isSpread ? values : at(values, 0);
}
