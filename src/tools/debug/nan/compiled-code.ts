// The pieces of a run that have been compiled. A piece runs on trial: its callbacks wait until its result is accepted.
import { declining, type CompileOptions, type Executable } from "../../../engine/index.js";
import type { Literal } from "../../../ir/literal.js";
import type { Module } from "../../../ir/module.js";

export interface CodeOptions extends Omit<CompileOptions, "infeed" | "outfeed" | "observe" | "follower"> {
  compile(module: Module, options: CompileOptions): Promise<Executable>;
}

export interface Trial {
  readonly result: Literal;
  /** What it fed out. */
  readonly outfeed: readonly Literal[];
  /** Makes the callbacks that were held back. */
  readonly accept: () => void;
}

export type Piece = (args: readonly Literal[]) => Trial;

export function attempt<T>(run: () => T): T | undefined {
  try {
    return run();
  } catch (error) {
    return declining(error);
  }
}

export class CompiledCode {
  readonly #executables: Executable[] = [];

  constructor(readonly options: CodeOptions) {}

  async compile(module: Module): Promise<Piece | undefined> {
    const { options } = this;
    const outfeed: Literal[] = [];
    let held: Parameters<NonNullable<CompileOptions["onCallback"]>>[] = [];
    const settings: CompileOptions = { ...options, outfeed, onCallback: (...call) => held.push(call) };
    const executable = await options.compile(module, settings).catch(declining);
    if (!executable) return undefined;
    const piece: Piece = (args) => {
      const calls: typeof held = (held = []);
      const result = executable.run(args);
      return {
        result,
        outfeed: outfeed.splice(0),
        accept: () => calls.forEach((call) => options.onCallback?.(...call)),
      };
    };
    this.#executables.push(executable);
    return piece;
  }

  dispose(): void {
    for (const executable of this.#executables.splice(0)) executable.dispose();
  }
}
