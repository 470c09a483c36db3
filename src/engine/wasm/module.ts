import { remembered } from "../../ir/remembered.js";
import { Block } from "./block.js";
import {
  type Code,
  type I32,
  type Value,
  type ValueType,
  TYPE_CODES,
  flatten,
  list,
  sized,
  text,
  unsigned,
} from "./encoding.js";

export interface Func {
  /** Its index. That of a defined function is a placeholder until `encode`, as imports are numbered first. */
  readonly reference: Code;
  readonly typeIndex: number;
}

export interface MemoryLimits {
  readonly pages: number;
  readonly shared: boolean;
}

export const PAGE_BYTES = 65536;

const SECTIONS = { type: 1, import: 2, function: 3, table: 4, export: 7, element: 9, code: 10 };
const HEADER = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
const END = 0x0b;

export function call(callee: Func, ...args: readonly Value[]): Code {
  return [args.map((arg) => arg.code), 0x10, callee.reference];
}

export function callFor<T extends ValueType>(type: T, callee: Func, ...args: readonly Value[]): Value<T> {
  return { type, code: call(callee, ...args) };
}

/** Assembles a module, which imports its memory as `env.memory`. Functions with the same code are stored once. */
export class Assembler {
  private readonly types = new Map<string, { index: number; code: Code }>();
  private readonly imports = new Map<string, Func & { code: Code }>();
  private readonly functions = new Map<string, Func>();
  private readonly bodies: number[][] = [];
  private readonly exports: Code[] = [];
  private readonly table: Func[] = [];

  import(module: string, name: string, parameters: readonly ValueType[], result?: ValueType): Func {
    return remembered(this.imports, `${module}.${name}`, () => {
      const typeIndex = this.typeIndex(parameters, result);
      const code = [text(module), text(name), 0, unsigned(typeIndex)];
      return { reference: unsigned(this.imports.size), typeIndex, code };
    });
  }

  /** `build` declares the parameters, adds the statements and returns the result, if there is one. */
  function(build: (body: Block) => Value | void): Func {
    const body = new Block();
    const result = build(body) ?? undefined;
    const typeIndex = this.typeIndex(body.locals.parameters, result?.type);
    const bytes = flatten([body.locals.encode(), body.code, result?.code ?? [], END]);
    return remembered(this.functions, `${typeIndex} ${bytes.join()}`, () => {
      this.bodies.push(bytes);
      return { reference: [-this.bodies.length, 0, 0], typeIndex };
    });
  }

  export(name: string, func: Func): void {
    this.exports.push([text(name), 0, func.reference]);
  }

  /** Gives `func` a slot by which `callSlot` reaches it. */
  addToTable(func: Func): number {
    return this.table.push(func) - 1;
  }

  callSlot(slot: I32, ...args: readonly Value[]): Code {
    const typeIndex = this.typeIndex(args.map((arg) => arg.type));
    return [args.map((arg) => arg.code), slot.code, 0x11, unsigned(typeIndex), 0];
  }

  encode({ pages, shared }: MemoryLimits): Uint8Array<ArrayBuffer> {
    const section = (id: number, items: readonly Code[]): Code => [id, sized(list(items))];
    const memory = [text("env"), text("memory"), 2, shared ? 3 : 1, unsigned(pages), unsigned(pages)];
    const slots = list(this.table.map((func) => func.reference));
    const bodies = [
      flatten(unsigned(this.bodies.length)),
      ...this.bodies.flatMap((body) => [flatten(unsigned(body.length)), body]),
    ];
    const codeBytes = bodies.reduce((sum, piece) => sum + piece.length, 0);
    const types = Array.from(this.types.values(), (type) => type.code);
    const imports = Array.from(this.imports.values(), (func) => func.code);
    const signatures = Array.from(this.functions.values(), (func) => unsigned(func.typeIndex));
    const head = flatten([
      HEADER,
      section(SECTIONS.type, types),
      section(SECTIONS.import, [...imports, memory]),
      section(SECTIONS.function, signatures),
      section(SECTIONS.table, [[0x70, 0, unsigned(this.table.length)]]),
      section(SECTIONS.export, this.exports),
      section(SECTIONS.element, [[0, 0x41, 0, END, slots]]),
      [SECTIONS.code, unsigned(codeBytes)],
    ]);
    const bytes = new Uint8Array(head.length + codeBytes);
    let offset = 0;
    for (const piece of [head, ...bodies]) {
      bytes.set(piece, offset);
      for (let i = 0; i < piece.length; i++) {
        if (piece[i]! >= 0) continue;
        const index = this.imports.size - piece[i]! - 1;
        bytes.set([index | 0x80, (index >> 7) | 0x80, index >> 14], offset + i);
      }
      offset += piece.length;
    }
    return bytes;
  }

  private typeIndex(parameters: readonly ValueType[], result?: ValueType): number {
    const type = remembered(this.types, `${parameters.join()}:${result}`, () => {
      const code = [0x60, list(parameters.map((name) => TYPE_CODES[name])), list(result ? [TYPE_CODES[result]] : [])];
      return { index: this.types.size, code };
    });
    return type.index;
  }
}

export function exportedFunction(instance: WebAssembly.Instance, name: string): (...args: number[]) => unknown {
  const exported = instance.exports[name];
  if (typeof exported !== "function") throw new Error(`the module exports no function called ${name}`);
  return (...args) => exported(...args);
}
