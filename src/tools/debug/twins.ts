// A module's twin does the same in f64 and c128.
import { builderOf } from "../../builder/builder.js";
import { usableExpansion } from "../../custom-calls/index.js";
import { unroundedLapack } from "../../custom-calls/lapack.js";
import type { Context } from "../../interp/context.js";
import { createContext, type EvaluateOptions } from "../../interp/index.js";
import { whyUnknown } from "../../interp/unknown-targets.js";
import { Computation } from "../../ir/computation.js";
import type { CustomCall } from "../../ir/custom-call.js";
import { changesTypeOfBits, isElided, operandsOf, type Instruction } from "../../ir/instruction.js";
import { mapLiteral } from "../../ir/literal.js";
import { calleesFirst, type Module } from "../../ir/module.js";
import { mapArrays, withType, type Shape } from "../../ir/shape.js";
import { widened, wideType } from "./compare.js";

/** Whether it means something else in another type, or must not run twice. The twin takes the module's value for it. */
const isBoundToItsTypes = (instr: Instruction): boolean =>
  instr.hasSideEffect ||
  instr.hasTrait("async") ||
  instr.hasTrait("random-bits") ||
  changesTypeOfBits(instr) ||
  isElided(instr);

const wideShape = (shape: Shape): Shape => mapArrays(shape, (array) => withType(array, wideType(array.type)));

export interface Twins {
  /** The f64 counterpart of each instruction that has one. */
  readonly twins: ReadonlyMap<Instruction, Instruction>;
  /** What runs them. */
  readonly context: Context;
}

export function twinsOf(module: Module, options: EvaluateOptions): Twins {
  const kernels = new Map<Instruction, CustomCall>();
  const twins = new Map<Instruction, Instruction>();
  const copies = new Map<Computation, Computation>();
  const bound = new Set<Computation>();

  function plainCopy(copy: Computation, instr: Instruction, operands: readonly Instruction[]): Instruction {
    const changes = { operands, shape: wideShape(instr.shape), callee: (callee: Computation) => copies.get(callee)! };
    if (instr.opcode !== "constant" || !instr.attrs.literal) return copy.clone(instr, changes);
    return copy.clone(instr, { ...changes, attrs: { literal: mapLiteral(instr.attrs.literal, widened) } });
  }

  /** A kernel is written for certain types, so only an expansion or a LAPACK routine can be widened. */
  function twinOfCall(
    copy: Computation,
    call: Instruction<"custom-call">,
    operands: readonly Instruction[],
  ): Instruction | undefined {
    const name = call.attrs.custom_call_target;
    if (Object.hasOwn(options.customCalls ?? {}, name) || whyUnknown(module, call) !== undefined) return undefined;
    const expansion = usableExpansion(module, call);
    if (expansion) {
      copyAll(calleesFirst([expansion]));
      if (bound.has(expansion)) return undefined;
      return builderOf(copy).emit("call", operands, { to_apply: copies.get(expansion)! }, wideShape(call.shape));
    }
    const kernel = module.targets.has(name) ? undefined : unroundedLapack(call);
    if (!kernel) return undefined;
    const twin = copy.clone(call, { operands, shape: wideShape(call.shape), attrs: { custom_call_target: "twin" } });
    kernels.set(twin, kernel);
    return twin;
  }

  function twinOf(copy: Computation, instr: Instruction, operands: readonly Instruction[]): Instruction | undefined {
    if (isBoundToItsTypes(instr) || instr.callees.some((callee) => bound.has(callee))) return undefined;
    return instr.opcode === "custom-call" ? twinOfCall(copy, instr, operands) : plainCopy(copy, instr, operands);
  }

  function copyAll(graphs: readonly Computation[]): void {
    for (const graph of graphs.filter((each) => !copies.has(each))) {
      const copy = new Computation(graph.name);
      const made = new Map<Instruction, Instruction>();
      for (const instr of graph.schedule()) {
        const operands = operandsOf(instr).map((operand) => made.get(operand)!);
        const twin = twinOf(copy, instr, operands);
        made.set(instr, twin ?? plainCopy(copy, instr, operands));
        if (twin) twins.set(instr, twin);
        else bound.add(graph);
      }
      copy.setRoot(made.get(graph.root)!);
      copies.set(graph, copy);
    }
  }

  copyAll(module.computations);
  const twin: CustomCall = (operands, instr) => kernels.get(instr)!(operands, instr);
  return { twins, context: createContext(module, { ...options, customCalls: { twin } }) };
}
