import { fail, suggestion } from "../../../../ir/error.js";
import { Cursor } from "../../../../ir/text/cursor.js";
import { escapeString } from "../../../../ir/text/strings.js";
import { sanitizeName } from "../../../../ir/names.js";
import { Site, type Lowered, type Lowering } from "../site.js";
import type { Instruction } from "../../../../ir/instruction.js";
import { stemOf, type Operation } from "../syntax.js";
import type { Translation } from "../translation.js";
import { describeForeign } from "../types.js";
import { chloOps } from "./chlo.js";
import { collectiveOps } from "./collectives.js";
import { contractionOps } from "./contractions.js";
import { controlOps } from "./control.js";
import { customCall } from "./custom-call.js";
import { effectOps } from "./effects.js";
import { elementwiseOps } from "./elementwise.js";
import { indexingOps } from "./indexing.js";
import { movementOps } from "./movement.js";
import { numericOps } from "./numerics.js";
import { reductionOps } from "./reductions.js";
import { shardyOps } from "./shardy.js";

/** For a stable format, JAX writes the ops that StableHLO lacks as custom calls of their names. */
function callOrEncodedOp(site: Site): Instruction | Lowered {
  const { operation, body, translate, attributes } = site;
  const target = attributes.need("call_target_name");
  const name = target.startsWith("@") ? target.symbol() : target.string();
  const encoded = /^(?:mhlo|chlo)\./.test(name) && name !== "mhlo.custom_call" && LOWERINGS.get(stemOf(name));
  if (!encoded) return customCall(site, name);
  return encoded(new Site(operation, body, translate, attributes.get("mhlo.attributes")?.record()));
}

const LOWERINGS: ReadonlyMap<string, Lowering> = new Map(
  Object.entries({
    ...elementwiseOps,
    ...movementOps,
    ...indexingOps,
    ...reductionOps,
    ...contractionOps,
    ...numericOps,
    ...controlOps,
    ...effectOps,
    ...collectiveOps,
    ...chloOps,
    ...shardyOps,
    custom_call: callOrEncodedOp,
  }),
);

const isOurDialect = (name: string): boolean => /^(?:stablehlo|mhlo|chlo|sdy|func)\./.test(name);

function describeUnknown(name: string): string {
  if (!isOurDialect(name)) return name.includes(".") ? describeForeign(name) : `expected an operation, found "${name}"`;
  if (stemOf(name) === "return" || name.endsWith(".return")) return "a return must be the last op of its region";
  const names = [...LOWERINGS.keys()].map((stem) => (stem.includes(".") ? stem : `stablehlo.${stem}`));
  return `unknown op "${name}"${suggestion(name, names)}`;
}

export function ensureKnown(name: string, cursor: Cursor, offset: number): void {
  if (!name.includes(".") || !LOWERINGS.has(stemOf(name))) cursor.fail(describeUnknown(name), offset);
}

/** It keeps its attributes as one string, so that the module can be printed and read again. */
function carryUnknown(site: Site): Instruction {
  const { name, regions, attributes } = site.operation;
  if (regions.length > 0) fail("an unknown op with a region cannot be carried along");
  const fragment = attributes.all.size > 0 ? `, mlir_attributes="${escapeString(attributes.spelling)}"` : "";
  return site.emit("unknown", { opcode: sanitizeName(name), fragments: [fragment], callees: [] });
}

export function loweringOf({ name, offset }: Operation, { allowUnknown, reading }: Translation): Lowering {
  const lowering = LOWERINGS.get(stemOf(name));
  if (lowering) return lowering;
  return allowUnknown ? carryUnknown : reading.cursor.fail(describeUnknown(name), offset, "unknown-op");
}
