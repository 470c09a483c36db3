import { Builder } from "../builder/builder.js";
import { Computation } from "../ir/computation.js";
import type { CustomCallTarget, CustomCallTrait } from "../ir/custom-call.js";
import { ensure } from "../ir/error.js";
import { operandShapes, type Instruction } from "../ir/instruction.js";
import type { Literal } from "../ir/literal.js";
import { calleesFirst } from "../ir/module.js";
import { printShape, sameShape } from "../ir/shape.js";

type Call = Instruction<"custom-call">;

/** What `defineCustomCall` takes. To run, a target needs `expand` or `kernel`. */
export interface CustomCallDefinition<Config> {
  /** The values of `custom_call_target` that it stands for. */
  readonly targets: readonly string[];
  readonly traits?: readonly CustomCallTrait[];
  /** Reads the call's settings, as from `instr.backendConfig?.json`. The other functions get what it returns. */
  config?(instr: Call): Config;
  /** Throws an `HloError` if the shapes do not fit. One of kind "unknown-target" says that this call cannot be computed. */
  check?(instr: Call, config: Config): void;
  /** Arithmetic in one call. By default, that of the expansion. */
  flops?(instr: Call, config: Config): number;
  /** The same as plain HLO, which both engines run at full speed. A list makes a tuple. */
  expand?(
    operands: readonly Instruction[],
    config: Config,
    b: Builder,
    instr: Call,
  ): Instruction | readonly Instruction[];
  /** Computes it. It must not change its operands, and must give a value of the instruction's shape. */
  kernel?(operands: readonly Literal[], config: Config, instr: Call): Literal;
}

/** Declares a custom-call target. Export it from a plugin, or hand it to `module.declare`. */
export function defineCustomCall<Config = undefined>(definition: CustomCallDefinition<Config>): CustomCallTarget;
export function defineCustomCall(definition: CustomCallDefinition<unknown>): CustomCallTarget {
  const { targets: names, traits = [] } = definition;
  ensure(Array.isArray(names) && names.length > 0, () => "a custom call needs a list of `targets`");
  const configOf = remembering((instr) => definition.config?.(instr));
  return {
    names,
    traits,
    isRunnable: definition.expand !== undefined || definition.kernel !== undefined,
    check(instr) {
      const config = configOf(instr);
      definition.check?.(instr, config);
    },
    flops: (instr) => definition.flops?.(instr, configOf(instr)),
    expansion: remembering((instr) => definition.expand && expansionOf(definition, instr, configOf(instr))),
    kernel: definition.kernel && ((operands, instr) => definition.kernel!(operands, configOf(instr), instr)),
  };
}

/** Until the instruction is next touched. */
function remembering<T>(compute: (instr: Call) => T): (instr: Call) => T {
  const known = new WeakMap<Call, { readonly at: number; readonly value: T }>();
  return (instr) => {
    const earlier = known.get(instr);
    if (earlier?.at === instr.touchedAt) return earlier.value;
    const value = compute(instr);
    known.set(instr, { at: instr.touchedAt, value });
    return value;
  };
}

function expansionOf(definition: CustomCallDefinition<unknown>, instr: Call, config: unknown): Computation {
  const b = new Builder(instr.name);
  const { graph } = b;
  graph.executionThread = instr.parent.executionThread;
  const built = definition.expand!(operandShapes(instr).map(b.parameterOf), config, b, instr);
  graph.setRoot(b.convertLike(built, instr.shape));
  ensure(
    sameShape(graph.root.shape, instr.shape),
    () => `its target gives ${printShape(graph.root.shape)}, not ${printShape(instr.shape)}`,
  );
  const borrowed = new Set(calleesFirst(instr.callees));
  for (const made of calleesFirst([graph]).filter((each) => !borrowed.has(each))) {
    // It is not part of the module, so it must not count as a caller of what is.
    made.dispose();
    for (const inner of made.instructions()) inner.offset = instr.offset;
  }
  return graph;
}
