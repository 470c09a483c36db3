// What every reader does, whatever its format: it hands over parts, and gets a module.
import { AsyncChains } from "../ir/async.js";
import { Computation } from "../ir/computation.js";
import { fail, HloError, suggestion, type Span } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import { Module, type Header } from "../ir/module.js";
import { sanitizeName } from "../ir/names.js";
import { AnyOp, type AnyAttrs } from "../ir/ops/index.js";
import type { Shape } from "../ir/shape.js";
import { Source } from "../ir/text/source.js";
import { asyncWrapper, bindLate, passDown } from "./async.js";

/** A header while it is read. */
export type HeaderDraft = { -readonly [K in keyof Header]?: Header[K] };

/** A module while it is read. Its header comes first, and each computation before those that call it. */
export class ModuleAssembler {
  name: string | undefined;
  readonly header: HeaderDraft = {};
  readonly chains = new AsyncChains();
  readonly elided: Instruction[] = [];
  readonly #computations: Computation[] = [];
  readonly #byName = new Map<string, Computation>();
  readonly #wrappers = new Set<Computation>();
  #entry: Computation | undefined;

  /** Offsets point into `source`, which a binary format does not have. */
  constructor(readonly source: Source | undefined) {}

  /** The entry, or else the last computation so far. */
  get entry(): Computation | undefined {
    return this.#entry ?? this.#computations.at(-1);
  }

  get hasMarkedEntry(): boolean {
    return this.#entry !== undefined;
  }

  fail(message: string, offset: number): never {
    throw new HloError(message, { span: this.#spanAt(offset) });
  }

  /** Refuses something at `offset` of which there may be only one, and shows the first. */
  failAsSecond(message: string, offset: number, first: { readonly offset: number } | undefined): never {
    const span = first && this.#spanAt(first.offset);
    throw new HloError(message, {
      span: this.#spanAt(offset),
      notes: span && [{ message: "the first is here", span }],
    });
  }

  #spanAt(offset: number): Span | undefined {
    return offset < 0 ? undefined : this.source?.locate(offset);
  }

  /** Nothing can refer to an anonymous computation by its name. */
  add(computation: Computation, role: "entry" | "plain" | "anonymous"): void {
    const { name, offset } = computation;
    this.#computations.push(computation);
    if (role === "anonymous") return;
    const namesake = this.#byName.get(name);
    if (namesake) this.failAsSecond(`computation ${name} is defined twice`, offset, namesake);
    if (role === "entry" && this.#entry) this.failAsSecond("a module has only one ENTRY", offset, this.#entry);
    if (role === "entry") this.#entry = computation;
    this.#byName.set(name, computation);
  }

  findCallee(name: string): Computation | undefined {
    return this.#byName.get(name);
  }

  /** The computation that a name at `offset` refers to. */
  callee(name: string, offset: number): Computation {
    return (
      this.#byName.get(name) ??
      this.fail(`computation ${name} is not defined before this use${suggestion(name, this.#byName.keys())}`, offset)
    );
  }

  /** The computation for an `async-start` around one op. Later links of its chain may add operands and the result. */
  wrap(op: AnyOp, operands: readonly Shape[], attrs: AnyAttrs, shape: Shape, offset: number): Computation {
    const wrapper = asyncWrapper(op, operands, this.completeAttributes(op, attrs), shape, offset);
    this.#wrappers.add(wrapper);
    return wrapper;
  }

  /** Does what a new async op means for the computation that its chain wraps. */
  linkAsync(instr: Instruction): void {
    const start = this.chains.startOf(instr);
    if (start === instr) passDown(start);
    else if (start && this.#wrappers.has(start.attrs.calls)) bindLate(start.attrs.calls, instr);
  }

  completeAttributes(op: AnyOp, given: AnyAttrs | undefined): AnyAttrs {
    if (!given && op.requiredAttributes.length === 0) return op.defaults;
    for (const name of op.requiredAttributes) if (given?.[name] === undefined) fail(`${op.opcode} needs ${name}`);
    const attrs = { ...op.defaults };
    for (const name in given) if (op.attributes.has(name)) attrs[name] = given[name];
    if (attrs.channel_id !== undefined && "is_spmd" in attrs) attrs.is_spmd = (this.header.partitionCount ?? 1) > 1;
    return attrs;
  }

  /** `namedFirst` get to keep their names where those clash with others. */
  finish(entry: Computation, namedFirst: readonly Computation[] = []): Module {
    const module = new Module(
      this.name ?? `module_${sanitizeName(entry.name)}`,
      entry,
      this.header,
      this.#computations,
    );
    module.source = this.source;
    module.settleNames(namedFirst);
    module.settleNames();
    for (const { offset, name } of this.elided) this.source?.elidedNames.set(offset, name);
    return module;
  }
}
