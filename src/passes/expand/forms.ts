// What the passes share that keep an op and change its form.
import {
  inlineCall,
  isDynamic,
  operandsOf,
  type Builder,
  type Computation,
  type Instruction,
  type Shape,
} from "../../toolkit/index.js";

export const isStatic = (instr: Instruction): boolean =>
  [instr, ...operandsOf(instr)].every(({ shape }) => !isDynamic(shape));

/** A reshape would mix a dynamic dimension's padding with its elements, and a fusion is a chosen kernel. */
export const canReform = (instr: Instruction): boolean => isStatic(instr) && !instr.parent.isCalledBy("fusion");

/** Gives `made` what `old` tells a backend. */
export function withSettingsOf(old: Instruction, made: Instruction): Instruction {
  made.parent.annotate(made, { backend_config: old.backendConfig, frontend_attributes: old.frontendAttributes });
  return made;
}

/** As `b.computation`, but what `body` calls is copied in. */
export function flatComputation(
  b: Builder,
  name: string,
  parameters: readonly Shape[],
  body: (c: Builder, ...parameters: Instruction[]) => Instruction,
): Computation {
  const graph = b.computation(name, parameters, body);
  for (const site of graph.callSites()) if (site.opcode === "call") inlineCall(site);
  return graph;
}
