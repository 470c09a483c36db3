import { AsyncChains } from "../ir/async.js";
import type { Computation } from "../ir/computation.js";
import { suggestion } from "../ir/error.js";
import { LIMITS } from "../ir/limits.js";
import { Module } from "../ir/module.js";
import { sanitizeName } from "../ir/names.js";
import { sameShape } from "../ir/shape.js";
import type { ReadContext } from "./attributes.js";
import type { Cursor } from "./cursor.js";
import { HeaderReader } from "./header.js";
import { ReplicaGroupReader } from "./replica-groups.js";
import { ShapeReader } from "./shapes.js";

/** A module while its text is read. */
export class Assembly implements ReadContext {
  readonly shapes: ShapeReader;
  readonly replicaGroups: ReplicaGroupReader;
  readonly headerReader: HeaderReader;
  readonly chains = new AsyncChains();
  name: string | undefined;
  readonly #computations: Computation[] = [];
  readonly #byName = new Map<string, Computation>();
  #entry: Computation | undefined;
  #depth = 0;
  #isLoose = false;

  constructor(
    readonly cursor: Cursor,
    readonly allowUnknown: boolean,
    /** Parses the `{…}` of a computation that is written where it is called. */
    readonly parseInlineComputation: () => Computation,
  ) {
    this.shapes = new ShapeReader(cursor);
    this.replicaGroups = new ReplicaGroupReader(cursor);
    this.headerReader = new HeaderReader(this.shapes, allowUnknown);
  }

  readName(): void {
    this.name = this.cursor.name("the module's name");
    this.cursor.eat(":");
  }

  add(computation: Computation, role: "entry" | "plain"): void {
    const { name, offset } = computation;
    if (this.#byName.has(name)) this.cursor.fail(`computation ${name} is defined twice`, offset);
    if (role === "entry" && this.#entry) this.cursor.fail("a module has only one ENTRY", offset);
    if (role === "entry") this.#entry = computation;
    this.#byName.set(name, computation);
    this.#computations.push(computation);
  }

  /** Instructions outside any computation. XLA takes a single one as a scheduled module. */
  addLoose(computation: Computation, count: number): void {
    if (this.name === undefined && count === 1) this.headerReader.header.isScheduled = true;
    this.name ??= "_";
    this.add(computation, "entry");
    this.#isLoose = true;
  }

  findCallee(name: string): Computation | undefined {
    return this.#byName.get(name);
  }

  readCallee(): Computation {
    const { cursor } = this;
    if (cursor.sees("{")) {
      const inline = this.nested(this.parseInlineComputation);
      this.#computations.push(inline);
      return inline;
    }
    const start = cursor.offset;
    const name = cursor.name("a computation's name");
    return (
      this.#byName.get(name) ??
      cursor.fail(`computation ${name} is not defined before this use${suggestion(name, this.#byName.keys())}`, start)
    );
  }

  /** Runs a rule that recurses, as deep as the limit allows. */
  nested<T>(parse: () => T): T {
    if (++this.#depth > LIMITS.nesting) this.cursor.fail(`the text nests deeper than the limit of ${LIMITS.nesting}`);
    const result = parse();
    this.#depth--;
    return result;
  }

  finish(): Module {
    const entry = this.#entry ?? this.#computations.at(-1) ?? this.cursor.expected("a computation");
    const { header } = this.headerReader;
    if (!this.#entry && header.entryLayout && !sameShape(header.entryLayout.result, entry.root.shape)) {
      this.cursor.fail("there is no ENTRY, and the last computation does not fit the header; is the text cut short?");
    }
    const module = new Module(this.name ?? `module_${sanitizeName(entry.name)}`, entry, header, this.#computations);
    module.source = this.cursor.source;
    if (this.#isLoose) module.settleNames([entry]);
    module.settleNames();
    return module;
  }
}
