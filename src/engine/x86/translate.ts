// Compiles functions of WebAssembly's instructions to x86-64, for the System V calling convention.
import type { Body, Translator } from "../wasm/index.js";
import { allocate } from "./allocate.js";
import { loadConstants } from "./constants.js";
import { splitLongLives } from "./split.js";
import { MachineCode } from "./encode.js";
import { general } from "./forms.js";
import { Frame } from "./frame.js";
import { RAX, RCX, RDI, RDX, UNTRANSLATED, constant64, instruction, label, memory } from "./machine.js";
import { schedule } from "./schedule.js";
import { Selector } from "./selector.js";

export class X86Translator implements Translator {
  private readonly code = new MachineCode();

  constructor(private readonly hasVnni: boolean) {}

  add(body: Body): number | undefined {
    try {
      const selector = new Selector(body, this.hasVnni);
      const lines = loadConstants(splitLongLives(schedule(selector.lines), body.groups), body.groups);
      const vectorRegisters = body.groups === 4 ? 32 : 16;
      const frame = new Frame(allocate(lines, vectorRegisters), selector.outgoing, body.groups, vectorRegisters);
      return this.code.add(frame.around(lines));
    } catch (error) {
      if (error === UNTRANSLATED) return undefined;
      throw error;
    }
  }

  /** Adds `enter(frame)`, which runs the function that a frame names, for a memory at `base`. */
  link(base: bigint): { bytes: Uint8Array; entry: number } {
    const entry = this.code.add([
      instruction(general.move, [RAX, RDI]),
      instruction(general.move64, [RDI, constant64(base)]),
      instruction(general.lea64, [RDX, memory(RDI, 4, RAX)]),
      instruction(general.move, [RAX, memory(RDX, -4)]),
      instruction(general.lea64, [RCX, label(0)]),
      instruction(general.add64, [RAX, RCX]),
      instruction(general.jumpTo64, [RAX]),
    ]);
    return { bytes: Uint8Array.from(this.code.bytes), entry };
  }
}
