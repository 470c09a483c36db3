import { checkArguments, evaluate } from "../../interp/index.js";
import { copyOf } from "../../interp/strided.js";
import { fail } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import { type Literal, tupleLiteral } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { isDynamic, leavesOf } from "../../ir/shape.js";
import type { CompileOptions, Executable, KernelProfile } from "../executable.js";

/** Memory is planned before the run, which takes shapes whose sizes are known. */
export function hasStaticShapes(module: Module): boolean {
  return module.computations.every((computation) => computation.instructions().every(isStatic));
}

function isStatic({ shape, opcode }: Instruction): boolean {
  return opcode !== "set-dimension-size" && !isDynamic(shape) && leavesOf(shape).every(({ type }) => type !== "buffer");
}

function deepCopy(value: Literal): Literal {
  if (value.kind === "tuple") return tupleLiteral(value.elements.map(deepCopy));
  return value.kind === "array" ? copyOf(value) : value;
}

/** The interpreter, behind the interface of a compiled module. */
export function interpreted(module: Module, options: CompileOptions): Executable {
  let profile: KernelProfile[] = [];
  let isDisposed = false;
  const run = (args: readonly Literal[]): Literal => {
    if (isDisposed) fail("the executable has been disposed");
    const start = performance.now();
    const result = deepCopy(evaluate(module, args, options));
    if (options.profile) {
      const seconds = (performance.now() - start) / 1000;
      const instructions = module.entry.instructions().map(({ name }) => name);
      profile = [{ kernel: "interpreter", target: "wasm", instructions, fellBack: true, calls: 1, seconds }];
    }
    return result;
  };
  return {
    bytes: 0,
    run,
    bind(args) {
      checkArguments(module, args);
      const kept = args.map(deepCopy);
      return { run: () => run(kept) };
    },
    profile: () => profile,
    dispose() {
      isDisposed = true;
    },
  };
}
