import { ModuleAssembler } from "../assembler/module.js";
import { AnnotationReader } from "../ir/annotations/index.js";
import { Computation } from "../ir/computation.js";
import { LIMITS } from "../ir/limits.js";
import { Module } from "../ir/module.js";
import { sameShape } from "../ir/shape.js";
import { Cursor } from "../ir/text/cursor.js";
import type { ReadContext } from "./attributes.js";
import { HeaderReader } from "./header.js";
import { LineReader } from "./lines.js";
import { ReplicaGroupReader } from "./replica-groups.js";
import { ShapeReader } from "./shapes.js";
import { StackFrameTables } from "./stack-frames.js";

/** One reading of a module's text: the readers of its values, and the assembler that gets what they read. */
export class Reading implements ReadContext {
  readonly assembler: ModuleAssembler;
  readonly shapes: ShapeReader;
  readonly replicaGroups: ReplicaGroupReader;
  readonly headerReader: HeaderReader;
  readonly tables = new StackFrameTables();
  readonly annotations = new AnnotationReader();
  readonly lines = new LineReader(this);
  #depth = 0;
  #isLoose = false;

  constructor(
    readonly cursor: Cursor,
    readonly allowUnknown: boolean,
    /** Parses the `{…}` of a computation that is written where it is called. */
    readonly parseInlineComputation: () => Computation,
  ) {
    this.assembler = new ModuleAssembler(cursor.source);
    this.shapes = new ShapeReader(cursor);
    this.replicaGroups = new ReplicaGroupReader(cursor);
    this.headerReader = new HeaderReader(this.assembler.header, this.shapes, allowUnknown);
  }

  readName(): void {
    this.assembler.name = this.cursor.name("the module's name");
    this.cursor.eat(":");
  }

  /** Instructions outside any computation. XLA takes a single one as a scheduled module. */
  addLoose(computation: Computation, count: number): void {
    const { assembler } = this;
    if (assembler.name === undefined && count === 1) assembler.header.isScheduled = true;
    assembler.name ??= "_";
    assembler.add(computation, "entry");
    this.#isLoose = true;
  }

  readCallee(): Computation {
    const { cursor, assembler } = this;
    const start = cursor.position();
    if (!cursor.sees("{")) return assembler.callee(cursor.name("a computation's name"), start);
    const inline = this.nested(this.parseInlineComputation);
    assembler.add(inline, "anonymous");
    return inline;
  }

  /** Runs a rule that recurses, as deep as the limit allows. */
  nested<T>(parse: () => T): T {
    this.#depth++;
    if (this.#depth > LIMITS.nesting) this.cursor.fail(`the text nests deeper than the limit of ${LIMITS.nesting}`);
    const result = parse();
    this.#depth--;
    return result;
  }

  finish(): Module {
    const { assembler, cursor } = this;
    const entry = assembler.entry ?? cursor.expected("a computation");
    const { entryLayout } = assembler.header;
    if (!assembler.hasMarkedEntry && entryLayout && !sameShape(entryLayout.result, entry.root.shape)) {
      cursor.fail("there is no ENTRY, and the last computation does not fit the header; is the text cut short?");
    }
    return assembler.finish(entry, this.#isLoose ? [entry] : []);
  }
}
