import type { Metadata } from "../../../ir/annotations/metadata.js";
import type { CodeLocation, StackFrame } from "../../../ir/annotations/stack-frame.js";
import { remembered } from "../../../ir/remembered.js";
import { quote } from "./syntax.js";

function rangeOf({ file, line, column, endLine, endColumn }: CodeLocation): string {
  const start = `${quote(file)}:${Math.max(line, 0)}:${Math.max(column, 0)}`;
  if (endLine <= 0 || (endLine === line && endColumn === column)) return start;
  return `${start} to ${endLine === line ? "" : endLine}:${Math.max(endColumn, 0)}`;
}

/** The locations of a module, each defined once under an alias, and nested as XLA takes them apart. */
export class Locations {
  readonly #aliases = new Map<string, string>();
  readonly #stacks = new Map<StackFrame, string>();
  readonly #suffixes = new Map<Metadata, string>();

  /** ` loc(#loc3)`, or nothing if the metadata says nothing that a location can. */
  suffix(metadata: Metadata): string {
    return remembered(this.#suffixes, metadata, () => {
      const alias = this.#aliasFor(metadata);
      return alias ? ` loc(${alias})` : "";
    });
  }

  /** A line for each alias, after those that it uses. */
  definitions(): string[] {
    return Array.from(this.#aliases, ([text, alias]) => `${alias} = loc(${text})`);
  }

  #aliasFor(metadata: Metadata): string | undefined {
    const { opType } = metadata;
    const named = this.#named(metadata);
    return opType ? this.#alias(quote(`${opType}:`) + (named ? `(${named})` : "")) : named;
  }

  #named(metadata: Metadata): string | undefined {
    const { opName, frame } = metadata;
    // Without a name of its own, even an empty one, an op would be named after its function.
    if (frame) return this.#alias(`${quote(opName ?? "")}(${this.#stack(frame)})`);
    const { source } = metadata;
    if (!source) return opName && this.#alias(quote(opName));
    const place = this.#alias(`${quote(source.file)}:${Math.max(source.line, 0)}:0`);
    // A name right around a file would be read as a stack frame.
    return opName ? this.#alias(`fused[${quote(opName)}, ${place}]`) : place;
  }

  #stack(innermost: StackFrame): string {
    const unseen: StackFrame[] = [];
    let known: StackFrame | undefined = innermost;
    for (; known && !this.#stacks.has(known); known = known.parent) unseen.push(known);
    let stack = (known && this.#stacks.get(known)) ?? "";
    for (const frame of unseen.reverse()) {
      const own = this.#alias(`${quote(frame.location.functionName)}(${this.#alias(rangeOf(frame.location))})`);
      stack = stack ? this.#alias(`callsite(${own} at ${stack})`) : own;
      this.#stacks.set(frame, stack);
    }
    return stack;
  }

  #alias(text: string): string {
    return remembered(this.#aliases, text, () => `#loc${this.#aliases.size + 1}`);
  }
}
