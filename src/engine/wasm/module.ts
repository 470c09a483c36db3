import { remembered } from "../../ir/remembered.js";
import { type Build, trace } from "./block.js";
import { END, encodeBody } from "./body.js";
import { type Code, TYPE_CODES, flatten, list, sized, text, unsigned } from "./encoding.js";
import { drop, i32 } from "./scalar.js";
import { type Body, type Effect, type I32, type Value, type ValueType, expression } from "./tree.js";

export interface Func {
  /** Its index. That of a defined function is a placeholder until `encode`, as imports are numbered first. */
  readonly reference: Code;
  readonly typeIndex: number;
  /** If all that it does is to call native code: where that begins. */
  readonly nativeOffset?: number;
}

export interface Translator {
  /** Adds a function to the native code and returns its offset, or nothing if it holds what has no translation. */
  add(body: Body): number | undefined;
}

export interface MemoryLimits {
  readonly pages: number;
  readonly shared: boolean;
}

export const PAGE_BYTES = 65536;
/** A thread calls native code by writing its offset and arguments to the thread's frame, which has this size. */
export const FRAME_BYTES = 512;

const SECTIONS = { type: 1, import: 2, function: 3, table: 4, export: 7, element: 9, code: 10 };
const HEADER = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
const CALL = 0x10;
const CALL_INDIRECT = 0x11;
const GLOBAL_GET = 0x23;

const nativeOffsetOf = ({ nativeOffset }: Func): number[] => (nativeOffset === undefined ? [] : [nativeOffset]);

export function call(callee: Func, ...args: readonly Value[]): Effect {
  return expression(undefined, call, args, [CALL, callee.reference], nativeOffsetOf(callee));
}

export function callFor<T extends ValueType>(type: T, callee: Func, ...args: readonly Value[]): Value<T> {
  return expression(type, call, args, [CALL, callee.reference], nativeOffsetOf(callee));
}

/** The address of this thread's frame, which is the module's only global. */
const frame = (): I32 => expression("i32", frame, [], [GLOBAL_GET, 0]);

const typesOf = (values: readonly Value[]): ValueType[] => values.map(({ type }) => type);

/**
 * Assembles a module, which imports its memory as `env.memory`, and `native.enter` and `native.frame` if it has a
 * translator. Functions with the same code are stored once.
 */
export class Assembler {
  private readonly types = new Map<string, { index: number; code: Code }>();
  private readonly imports = new Map<string, Func & { code: Code }>();
  private readonly functions = new Map<string, Func>();
  private readonly bodies: number[][] = [];
  private readonly exports: Code[] = [];
  private readonly table: Func[] = [];
  private readonly translated = new Map<string, Func>();

  constructor(private readonly translator?: Translator) {}

  import(module: string, name: string, parameters: readonly ValueType[], result?: ValueType): Func {
    return remembered(this.imports, `${module}.${name}`, () => {
      const typeIndex = this.typeIndex(parameters, result);
      const code = [text(module), text(name), 0, unsigned(typeIndex)];
      return { reference: unsigned(this.imports.size), typeIndex, code };
    });
  }

  function(build: Build): Func {
    const body = trace(build, 1);
    const typeIndex = this.typeIndex(typesOf(body.parameters), body.result?.type);
    const bytes = encodeBody(body);
    return remembered(this.functions, `${typeIndex} ${bytes.join()}`, () => {
      this.bodies.push(bytes);
      return { reference: [-this.bodies.length, 0, 0], typeIndex };
    });
  }

  /** Native code with vectors of `groups` groups, where that can be had. Otherwise `build` makes WebAssembly. */
  nativeFunction(groups: number, build: Build): Func {
    const { translator } = this;
    if (!translator || groups === 1) return this.function(build);
    const body = trace(build, groups);
    const count = body.parameters.length;
    return remembered(this.translated, `${groups} ${count} ${encodeBody(body).join()}`, () => {
      const offset = 4 * (1 + count) <= FRAME_BYTES ? translator.add(body) : undefined;
      return offset === undefined ? this.function(build) : { ...this.bridge(body, offset), nativeOffset: offset };
    });
  }

  private bridge({ parameters, result }: Body, offset: number): Func {
    const enter = this.import("native", "enter", ["i32"], "i32");
    return this.function((block) => {
      const words = [i32.const(offset), ...parameters.map(() => block.parameter("i32"))];
      words.forEach((word, i) => block.do(i32.store(frame(), word, 4 * i)));
      const returned = callFor("i32", enter, frame());
      return result ? returned : block.do(drop(returned));
    });
  }

  export(name: string, func: Func): void {
    this.exports.push([text(name), 0, func.reference]);
  }

  /** Gives `func` a slot by which `callSlot` reaches it. */
  addToTable(func: Func): number {
    return this.table.push(func) - 1;
  }

  callSlot(slot: I32, ...args: readonly Value[]): Effect {
    return expression(undefined, this, [...args, slot], [CALL_INDIRECT, unsigned(this.typeIndex(typesOf(args))), 0]);
  }

  encode({ pages, shared }: MemoryLimits): Uint8Array<ArrayBuffer> {
    const section = (id: number, items: readonly Code[]): Code => [id, sized(list(items))];
    const memory = [text("env"), text("memory"), 2, shared ? 3 : 1, unsigned(pages), unsigned(pages)];
    const globals = this.translator ? [[text("native"), text("frame"), 3, TYPE_CODES.i32, 0]] : [];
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
      section(SECTIONS.import, [...imports, memory, ...globals]),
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
