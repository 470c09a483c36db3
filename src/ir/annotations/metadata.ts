// What an instruction says about the program that it came from.
import type { Instruction } from "../instruction.js";
import { Cursor, readWhole } from "../text/cursor.js";
import { escapeString, unescapeString } from "../text/strings.js";
import { FRAME_KEY, readFields, readSpelling, spell, splitAtOpName, type Fields } from "./metadata-text.js";
import { StackFrame } from "./stack-frame.js";

/** A place in the program that a module was compiled from. */
export interface SourcePosition {
  readonly file: string;
  /** 0 if unknown. */
  readonly line: number;
  readonly functionName?: string | undefined;
}

/** The parts of metadata that can be set. One that is given as `undefined` is removed. */
export interface MetadataChanges {
  readonly opType?: string | undefined;
  readonly opName?: string | undefined;
  readonly file?: string | undefined;
  readonly line?: number | undefined;
  readonly frame?: StackFrame | undefined;
}

/** XLA lets no name grow this long by inlining. */
const LONGEST_OP_NAME = 1024;

const quoted = (text = ""): string => text && `"${escapeString(text)}"`;

const withoutEndSlash = (name: string): string => (name.endsWith("/") ? name.slice(0, -1) : name);

/** An instruction's `metadata`. It is immutable, and decoded when first asked. */
export class Metadata {
  readonly #leading: string;
  readonly #trailing: string;
  #decoded: Fields | undefined;
  /** Its name as written, once it has stood before another. */
  #scope: string | undefined;
  /** The innermost frame of the stack at which the op was traced. */
  readonly frame: StackFrame | undefined;

  private constructor(leading: string, trailing: string, frame: StackFrame | undefined) {
    this.#leading = leading;
    this.#trailing = trailing;
    this.frame = frame;
  }

  static of({ opType, opName, file, line, frame }: MetadataChanges): Metadata {
    // A reader may make one for each instruction, so it is spelled at once.
    let leading = opType ? `op_type=${quoted(opType)}` : "";
    if (opName) leading += `${leading && " "}op_name=${quoted(opName)}`;
    if (file) leading += `${leading && " "}source_file=${quoted(file)}`;
    if (line && leading) leading += ` source_line=${line}`;
    return new Metadata(leading, "", frame);
  }

  /** @internal `frames` is the module's table, whose ids count from 1. */
  static read(cursor: Cursor, frames: readonly StackFrame[] = []): Metadata | undefined {
    const spelling = readSpelling(cursor);
    if (!spelling) return undefined;
    const { leading, trailing, frameId } = spelling;
    return new Metadata(leading, trailing, frameId > 0 ? frames[frameId - 1] : undefined);
  }

  get opType(): string | undefined {
    return this.#string("op_type");
  }

  /** The framework's name for the operation, such as `jit(loss)/dot_general`. */
  get opName(): string | undefined {
    return unescapeString(splitAtOpName(this.#leading).name) || undefined;
  }

  /** Where the operation was written: its own file and line, or else those of its innermost frame. */
  get source(): SourcePosition | undefined {
    const file = this.#string("source_file");
    if (file) return { file, line: Number(this.#fields.get("source_line") ?? 0) };
    const location = this.frame?.location;
    if (!location?.file) return undefined;
    return { file: location.file, line: location.line, functionName: location.functionName || undefined };
  }

  /** As XLA's text. A frame means nothing outside its module's tables, so its file and line stand for it. */
  get text(): string {
    return this.withoutFrame().print(0) ?? "{}";
  }

  equals(other: Metadata): boolean {
    return this.frame === other.frame && this.#leading === other.#leading && this.#trailing === other.#trailing;
  }

  with(changes: MetadataChanges): Metadata {
    const fields = new Map(this.#fields);
    if ("opType" in changes) fields.set("op_type", quoted(changes.opType));
    if ("opName" in changes) fields.set("op_name", quoted(changes.opName));
    if ("file" in changes) fields.set("source_file", quoted(changes.file));
    if ("line" in changes) fields.set("source_line", String(changes.line || ""));
    const spelling = spell(fields);
    return new Metadata(
      spelling?.leading ?? "",
      spelling?.trailing ?? "",
      "frame" in changes ? changes.frame : this.frame,
    );
  }

  /** @internal With this text for the fields that print after the frame's id. */
  withTrailing(fields: string): Metadata {
    return new Metadata(this.#leading, fields, this.frame);
  }

  /** The same, with the file and line of its frame in place of the stack. */
  withoutFrame(): Metadata {
    if (!this.frame) return this;
    const { source } = this;
    return this.with({ file: source?.file, line: source?.line, frame: undefined });
  }

  /** What an instruction with this metadata has once it is inlined at a call with `caller`'s: both names and stacks. */
  within(caller: Metadata): Metadata {
    const frame = caller.frame ? (this.frame?.under(caller.frame) ?? caller.frame) : this.frame;
    // Inlining does this to most of a module, so the names are joined as they are written.
    const scope = (caller.#scope ??= withoutEndSlash(splitAtOpName(caller.#leading).name));
    const { before, name: own, after } = splitAtOpName(this.#leading);
    const name = withoutEndSlash(own.startsWith("/") ? own.slice(1) : own);
    const keepsName = name.startsWith(scope) || scope.length + name.length >= LONGEST_OP_NAME;
    if (keepsName && frame === this.frame) return this;
    const leading = keepsName ? this.#leading : `${before}op_name="${scope}${name && "/"}${name}"${after}`;
    return new Metadata(leading, this.#trailing, frame);
  }

  /** @internal With the id that the printer has given its frame, or 0. Nothing if no field is left. */
  print(frameId: number): string | undefined {
    let text = this.#leading;
    if (frameId > 0) text += `${text && " "}${FRAME_KEY}=${frameId}`;
    if (this.#trailing) text += `${text && " "}${this.#trailing}`;
    return text ? `{${text}}` : undefined;
  }

  get #fields(): Fields {
    return (this.#decoded ??= readWhole(this.print(0) ?? "{}", readFields));
  }

  #string(key: string): string | undefined {
    const written = this.#fields.get(key);
    return written ? unescapeString(written.slice(1, -1)) : undefined;
  }
}

/** `file:line` of the code that an instruction came from, or the file alone if the line is unknown. */
export function describeSource({ metadata }: Instruction): string | undefined {
  const position = metadata?.source;
  return position && (position.line > 0 ? `${position.file}:${position.line}` : position.file);
}
