// A module's twin does the same in f64 and c128.
import { builderOf } from "../../builder/builder.js";
import { unroundedLapack } from "../../custom-calls/lapack.js";
import type { EvaluateOptions } from "../../interp/index.js";
import { cloneModule } from "../../ir/copy.js";
import type { CustomCall } from "../../ir/custom-call.js";
import type { Instruction } from "../../ir/instruction.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { convertKeeping } from "../../passes/precision/element-type-converter.js";
import { retypedShape, type Retyping } from "../../passes/precision/retyping.js";
import { stepInstructions } from "../../passes/precision/selection.js";
import { defuser } from "../../passes/structure/defuser.js";
import { asyncRemover } from "../../passes/structure/despecializer/async.js";
import { vendorOpExpander } from "../../passes/structure/despecializer/vendor-ops.js";
import { shardingRemover } from "../../passes/structure/sharding-remover.js";
import { mustStay } from "../../rewrite/guards.js";
import { runPipeline } from "../../rewrite/pipeline.js";
import { splice } from "../../rewrite/splice.js";
import { wideType } from "../debug/compare.js";

/** A module, and the kernels of the custom calls that were added to it. */
export interface Variant {
  readonly module: Module;
  readonly kernels: Readonly<Record<string, CustomCall>>;
}

export const TO_DOUBLES: Retyping = { typeOf: wideType, narrows: false, accumulates: false };

/** A copy without the fusions, library calls and marks that tie values to their types. */
export function openedUp(original: Module, { customCalls = {} }: EvaluateOptions): Module {
  const module = cloneModule(original);
  const keep = Object.keys(customCalls);
  runPipeline(module, [asyncRemover(), defuser(), shardingRemover(), vendorOpExpander({ keep })]);
  for (const site of allInstructions(module)) {
    if (mustStay(site)) site.parent.annotate(site, { frontend_attributes: undefined, backend_config: undefined });
    if (site.opcode !== "call" || !(site.attrs.is_composite || mustStay(site))) continue;
    site.parent.rebuild(site, { attrs: { is_composite: false, output_to_operand_aliasing: [] } });
  }
  module.settleNames();
  return module;
}

/** Makes an opened-up module its own twin, but for the `narrow` instructions. Random numbers and bits stay as they are. */
export function widen(module: Module, narrow: readonly Instruction[], options: EvaluateOptions): Variant {
  const { entry } = module;
  entry.setRoot(builderOf(entry).convertLike(entry.root, retypedShape(TO_DOUBLES, entry.root.shape)));
  module.changeSignature({});
  const kernels = widenLapack(module, options);
  module.settleNames();
  const draws = stepInstructions(module).filter(({ opcode }) => opcode === "rng");
  convertKeeping(module, TO_DOUBLES, { only: [], except: [...narrow, ...draws].map(({ name }) => `%${name}`) });
  return { module, kernels };
}

export const twinOf = (module: Module, options: EvaluateOptions): Variant =>
  widen(openedUp(module, options), [], options);

/** A kernel is written for certain types, but our LAPACK works in doubles whatever it is given. */
function widenLapack(module: Module, { customCalls = {} }: EvaluateOptions): Variant["kernels"] {
  const kernels = new Map<string, CustomCall>();
  for (const call of allInstructions(module)) {
    if (call.opcode !== "custom-call") continue;
    const name = call.attrs.custom_call_target;
    const kernel = Object.hasOwn(customCalls, name) || module.targets.has(name) ? undefined : unroundedLapack(call);
    if (!kernel) continue;
    const target = `hlo-opt.twin.${kernels.size}`;
    kernels.set(target, kernel);
    splice(call, (b) => {
      const operands = call.operands.map((x) => b.convertLike(x, retypedShape(TO_DOUBLES, x.shape)));
      return b.emit("custom-call", operands, { custom_call_target: target }, retypedShape(TO_DOUBLES, call.shape));
    });
  }
  return Object.fromEntries(kernels);
}
