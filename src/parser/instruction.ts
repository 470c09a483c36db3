import { ensureSameChain } from "../assembler/async.js";
import {
  ANNOTATION_NAMES,
  isAnnotation,
  NO_ANNOTATIONS,
  overlaid,
  type AnnotationDraft,
} from "../ir/annotations/index.js";
import type { Attribute } from "../ir/attributes.js";
import { ensure, fail, suggestion } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import { findOp, OPCODES, opOf, type AnyAttrs, type AnyOp } from "../ir/ops/index.js";
import { elementsOf, subshape, type Shape } from "../ir/shape.js";
import { readAttribute, type ReadContext } from "./attributes.js";
import { readConstant } from "./literals.js";
import { OpaqueAttributes } from "./opaque.js";
import type { Scope } from "./scope.js";
import { constantShape, desugar, RETIRED, SPELLINGS, type Written } from "./spellings.js";

const UNKNOWN = opOf("unknown");

function findAttribute(op: AnyOp, name: string): Attribute | undefined {
  const own = op.attributes.get(name);
  if (own) return own.printed === "never" ? undefined : own;
  const extra = SPELLINGS.get(op.opcode)?.extra;
  return extra && Object.hasOwn(extra, name) ? extra[name] : undefined;
}

/** An instruction while its text is read. */
export class InstructionDraft {
  readonly #op: AnyOp;
  /** The op inside `negate-start` and its kin. */
  readonly #wrapped: AnyOp | undefined;
  #shape: Shape | undefined;
  #given: Record<string, unknown> | undefined;
  #annotations: AnnotationDraft | undefined;
  #predecessors: readonly Instruction[] | undefined;
  /** Set from the first attribute that we do not know. */
  #opaque: OpaqueAttributes | undefined;

  constructor(
    readonly context: ReadContext,
    readonly scope: Scope,
    readonly opcode: string,
    readonly opcodeOffset: number,
    shape: Shape | undefined,
    readonly operands: Instruction[] = [],
  ) {
    this.#shape = shape;
    const known = findOp(opcode);
    if (known && known !== UNKNOWN) {
      this.#op = known;
      return;
    }
    const retired = RETIRED.get(opcode);
    const sugar = desugar(opcode);
    this.#op = retired ? opOf(retired.opcode) : (sugar?.op ?? UNKNOWN);
    this.#given = retired?.attrs && { ...retired.attrs };
    this.#wrapped = sugar?.wrapped;
    if (this.#op !== UNKNOWN) return;
    if (context.allowUnknown) this.#opaque = new OpaqueAttributes();
    else {
      const others = OPCODES.filter((other) => other !== "unknown");
      context.cursor.fail(`unknown opcode "${opcode}"${suggestion(opcode, others)}`, opcodeOffset, "unknown-op");
    }
  }

  /** Reads what `parameter` and `constant` hold in place of operands. */
  readPayload(): void {
    const { cursor, shapes } = this.context;
    if (this.#op.opcode === "parameter") this.#given = { number: cursor.integer() };
    else if (this.#op.opcode === "constant") {
      this.#shape = constantShape(this.#shape ?? this.#fail("a constant needs its shape"));
      this.#given = { literal: readConstant(shapes, this.#shape) };
    } else return;
    if (!cursor.sees(")")) cursor.expected('")"');
  }

  readAttribute(name: string, offset: number): void {
    const { cursor } = this.context;
    if (isAnnotation(name)) {
      this.#annotations ??= overlaid(NO_ANNOTATIONS, NO_ANNOTATIONS);
      if (this.#annotations[name] !== undefined) cursor.fail(`${name} is given twice`, offset);
      this.context.annotations.read(cursor, name, this.#annotations);
    } else if (name === "control-predecessors") {
      if (this.#predecessors) cursor.fail(`${name} is given twice`, offset);
      this.#predecessors = cursor.list("{", "}", () => this.#readReference());
    } else {
      const attribute = this.#attribute(name);
      if (!attribute) return this.#readUnknownAttribute(name, offset);
      this.#given ??= {};
      if (Object.hasOwn(this.#given, name)) cursor.fail(`${name} is given twice`, offset);
      const value = readAttribute(this.context, attribute);
      this.#given[name] = value;
      if (this.#opaque && !this.#isLeaf) this.#opaque.addKnown(name, attribute, value);
    }
  }

  /** Adds the instruction to its computation. */
  finish(offset: number): Instruction {
    try {
      return this.#add(offset);
    } catch (error) {
      throw this.context.cursor.placed(error, this.opcodeOffset);
    }
  }

  /** A parameter or a constant stays one, whatever else it carries. */
  get #isLeaf(): boolean {
    return this.#op.traits.has("resident");
  }

  #attribute(name: string): Attribute | undefined {
    const wrapped = this.#wrapped;
    if (!wrapped) return findAttribute(this.#op, name);
    const ofWrapped = this.#op.opcode === "async-start" ? findAttribute(wrapped, name) : undefined;
    if (ofWrapped) return ofWrapped;
    return name === "calls" ? undefined : findAttribute(this.#op, name);
  }

  #readUnknownAttribute(name: string, offset: number): void {
    const { context } = this;
    if (!context.allowUnknown) {
      const names = [...(this.#wrapped ?? this.#op).attributes.keys(), ...ANNOTATION_NAMES, "control-predecessors"];
      const others = names.filter((other) => other !== name);
      const hint = suggestion(name, others);
      context.cursor.fail(`${this.opcode} has no attribute "${name}"${hint}`, offset, "unknown-op");
    }
    const find = this.#isLeaf ? (): undefined => undefined : (callee: string) => context.assembler.findCallee(callee);
    this.#becomeOpaque().addUnknown(name, context.cursor.opaqueValue(), find);
  }

  #becomeOpaque(): OpaqueAttributes {
    if (this.#opaque) return this.#opaque;
    const opaque = new OpaqueAttributes();
    for (const [name, value] of Object.entries(this.#isLeaf ? {} : (this.#given ?? {}))) {
      const attribute = this.#attribute(name);
      if (attribute) opaque.addKnown(name, attribute, value);
    }
    this.#opaque = opaque;
    return opaque;
  }

  #readReference(): Instruction {
    const { cursor } = this.context;
    const offset = cursor.position();
    return this.scope.find(cursor.name("an instruction's name"), offset);
  }

  #assemble(op: AnyOp, attrs: AnyAttrs | undefined, offset: number): Instruction {
    return this.scope.add({
      op,
      operands: this.operands,
      attrs,
      shape: this.#shape,
      annotations: this.#annotations,
      predecessors: this.#predecessors,
      offset,
    });
  }

  #add(offset: number): Instruction {
    const { operands } = this;
    const op = this.#op;
    if ((op.opcode === "async-update" || op.opcode === "async-done") && operands[0]) {
      if (operands[0].opcode === "unknown") this.#becomeOpaque();
      const start = this.context.assembler.chains.startOf(operands[0]);
      if (start) ensureSameChain(start, this.#wrapped, this.#given ?? {});
    }
    if (this.#opaque && !this.#isLeaf) {
      ensure(this.#shape !== undefined, () => `${this.opcode} needs its result shape`);
      const { fragments, callees } = this.#opaque;
      const opcode = RETIRED.has(this.opcode) ? op.opcode : this.opcode;
      return this.#assemble(UNKNOWN, { opcode, fragments, callees }, offset);
    }
    if (this.#opaque) this.#given = { ...this.#given, unknown_attributes: this.#opaque.fragments.join("") };
    if (this.#wrapped && op.opcode === "async-start") this.#given = this.#wrap(this.#wrapped);
    // XLA leaves the count of an rng's operands to its verifier.
    if (op.opcode !== "rng" || operands.length < 2) op.ensureArity(operands.length);

    const spelling = SPELLINGS.get(op.opcode);
    if (spelling?.settle) {
      this.#given ??= {};
      const written = { shape: this.#shape, operands: operands.map(({ shape }) => shape), given: this.#given };
      spelling.settle(written);
      this.#shape = written.shape;
    }
    return this.#assemble(op, this.#given, offset);
  }

  /** Moves the wrapped op's attributes into a computation of its own, and gives those of the start. */
  #wrap(inner: AnyOp): Record<string, unknown> {
    const shape = this.#shape ?? fail(`${this.opcode} needs its result shape`);
    const given = this.#given ?? {};
    const bound = this.operands.map((operand) => operand.shape);
    // The start's shape also lists any arguments that are bound later. For other ops, XLA takes them to be missing.
    const unbound = inner.opcode === "custom-call" ? elementsOf(subshape(shape, [0])).slice(bound.length) : [];
    const operands = [...bound, ...unbound];
    const written: Written = { shape: subshape(shape, [1]), operands, given: { ...given } };
    // An update may bind more, so the verifier counts them.
    if (operands.length === 0) inner.ensureArity(0);
    SPELLINGS.get(inner.opcode)?.settle?.(written);
    ensure(written.shape !== undefined, () => `${inner.opcode} cannot be started`);
    const calls = this.context.assembler.wrap(inner, operands, written.given, written.shape, this.opcodeOffset);
    const own = Object.entries(given).filter(([name]) => !inner.attributes.has(name));
    return { ...Object.fromEntries(own), calls };
  }

  #fail(message: string): never {
    return this.context.cursor.fail(message, this.opcodeOffset);
  }
}
