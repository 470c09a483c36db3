import { checkArguments, evaluate } from "../../interp/index.js";
import { fail } from "../../ir/error.js";
import { type Literal, arrayLiteral, tupleLiteral } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { isDynamic, leavesOf } from "../../ir/shape.js";
import type { CompileOptions, Executable, KernelProfile } from "../executable.js";

/** Memory is planned before the run, which takes shapes whose sizes are known. */
export function hasStaticShapes(module: Module): boolean {
  return module.computations.every((computation) =>
    computation
      .instructions()
      .every(
        ({ shape, opcode }) =>
          opcode !== "set-dimension-size" &&
          !isDynamic(shape) &&
          leavesOf(shape).every(({ type }) => type !== "buffer"),
      ),
  );
}

function copyOf(value: Literal): Literal {
  if (value.kind === "tuple") return tupleLiteral(value.elements.map(copyOf));
  return value.kind === "array" ? arrayLiteral(value.shape, value.data.slice()) : value;
}

/** The interpreter, behind the interface of a compiled module. */
export function interpreted(module: Module, options: CompileOptions): Executable {
  let profile: KernelProfile[] = [];
  let isDisposed = false;
  const run = (args: readonly Literal[]): Literal => {
    if (isDisposed) fail("the executable has been disposed");
    const start = performance.now();
    const result = copyOf(evaluate(module, args, options));
    const instructions = module.entry.instructions().map(({ name }) => name);
    if (options.profile)
      profile = [
        { kernel: "interpreter", instructions, fellBack: true, calls: 1, seconds: (performance.now() - start) / 1000 },
      ];
    return result;
  };
  return {
    run,
    bind(args) {
      checkArguments(module, args);
      const kept = args.map(copyOf);
      return { run: () => run(kept) };
    },
    profile: () => profile,
    dispose: () => void (isDisposed = true),
  };
}
