import { computation, required, type Attribute } from "../ir/attributes.js";
import { Computation } from "../ir/computation.js";
import { HloError, suggestion } from "../ir/error.js";
import { NO_ANNOTATIONS, type Instruction } from "../ir/instruction.js";
import { findOp, OPCODES, opOf, type AnyAttrs, type AnyOp } from "../ir/ops/index.js";
import { subshape, type Shape } from "../ir/shape.js";
import { ANNOTATION_NAMES, isAnnotation, readAnnotation, type AnnotationName } from "./annotations.js";
import { readAttribute, type ReadContext } from "./attributes.js";
import { readConstant } from "./literals.js";
import type { Scope } from "./scope.js";

/** Opcodes of older XLAs, and what they mean today. */
const RETIRED = new Map<string, [opcode: string, attrs?: AnyAttrs]>([
  ["cross-replica-sum", ["all-reduce"]],
  ["equal-to", ["compare", { direction: "EQ" }]],
  ["not-equal-to", ["compare", { direction: "NE" }]],
  ["less-than", ["compare", { direction: "LT" }]],
  ["less-than-or-equal-to", ["compare", { direction: "LE" }]],
  ["greater-than", ["compare", { direction: "GT" }]],
  ["greater-than-or-equal-to", ["compare", { direction: "GE" }]],
]);

/** Attributes that the text may carry but the IR holds in another form, or not at all. */
const TEXT_ONLY = new Map<string, ReadonlyMap<string, Attribute>>([
  ["conditional", new Map(Object.entries({ true_computation: computation, false_computation: computation }))],
  ["async-update", new Map(Object.entries({ calls: computation, async_execution_thread: required("string") }))],
  ["async-done", new Map(Object.entries({ calls: computation, async_execution_thread: required("string") }))],
]);

const ASYNC_SUGAR = /^(.+)-(start|update|done)$/;

/** An instruction while its text is read. */
export class InstructionDraft {
  readonly operands: Instruction[] = [];
  readonly op: AnyOp;
  /** The op inside `negate-start` and its kin. */
  readonly #wrapped: AnyOp | undefined;
  #given: Record<string, unknown> | undefined;
  #annotations: { [N in AnnotationName]?: string | undefined } | undefined;
  #predecessors: readonly Instruction[] | undefined;

  constructor(
    readonly context: ReadContext,
    readonly scope: Scope,
    opcode: string,
    readonly opcodeOffset: number,
    readonly shape: Shape | undefined,
  ) {
    const known = opcode === "unknown" ? undefined : findOp(opcode);
    if (known) {
      this.op = known;
      return;
    }
    const [current = "", implied] = RETIRED.get(opcode) ?? [];
    const [, inner = "", stage] = ASYNC_SUGAR.exec(opcode) ?? [];
    const op = findOp(findOp(inner) ? `async-${stage}` : current);
    this.op = op ?? this.#fail(`unknown opcode "${opcode}"${suggestion(opcode, OPCODES)}`);
    this.#wrapped = stage === "start" ? findOp(inner) : undefined;
    this.#given = implied && { ...implied };
  }

  /** Reads what `parameter` and `constant` hold in place of operands. */
  readPayload(): void {
    const { cursor, shapes } = this.context;
    if (this.op.opcode === "parameter") this.#given = { number: cursor.integer() };
    if (this.op.opcode === "constant") {
      this.#given = { literal: readConstant(shapes, this.shape ?? this.#fail("a constant needs its shape")) };
    }
  }

  readAttribute(name: string, offset: number): void {
    const { cursor } = this.context;
    if (isAnnotation(name)) {
      (this.#annotations ??= {})[name] = readAnnotation(cursor, name);
    } else if (name === "control-predecessors") {
      this.#predecessors = cursor.list("{", "}", () => this.scope.find(cursor.name(), cursor.offset));
    } else {
      const attribute =
        this.#wrapped?.attributes.get(name) ?? this.op.attributes.get(name) ?? TEXT_ONLY.get(this.op.opcode)?.get(name);
      if (!attribute || attribute.printed === "never") {
        const hint = suggestion(name, [...(this.#wrapped ?? this.op).attributes.keys(), ...ANNOTATION_NAMES]);
        cursor.fail(`${this.op.opcode} has no attribute "${name}"${hint}`, offset);
      } else if (this.#given && Object.hasOwn(this.#given, name)) cursor.fail(`${name} is given twice`, offset);
      else (this.#given ??= {})[name] = readAttribute(this.context, attribute);
    }
  }

  /** Adds the instruction to its computation. */
  finish(offset: number): Instruction {
    const { graph } = this.scope;
    const instr = this.#located(() => {
      const attrs = this.#attrs();
      this.op.ensureArity(this.operands.length);
      const shape =
        this.shape ??
        this.op.resultShape(
          this.operands.map((operand) => operand.shape),
          attrs,
          undefined,
        );
      return graph.add(this.op, shape, this.operands, attrs);
    });
    instr.offset = offset;
    instr.notes = this.#annotations ?? NO_ANNOTATIONS;
    if (this.#predecessors) for (const earlier of this.#predecessors) graph.order(earlier, instr);
    return instr;
  }

  #attrs(): AnyAttrs {
    const given = this.#given;
    if (this.#wrapped) return this.#wrap(this.#wrapped, given ?? {});
    if (given && this.op.opcode === "conditional" && !given.branch_computations) {
      for (const name of ["true_computation", "false_computation"])
        if (!given[name]) this.#fail(`conditional needs ${name}`);
      given.branch_computations = [given.true_computation, given.false_computation];
    }
    return this.#complete(this.op, given);
  }

  #complete(op: AnyOp, given: AnyAttrs | undefined): AnyAttrs {
    for (const name of op.requiredAttributes) if (given?.[name] === undefined) this.#fail(`${op.opcode} needs ${name}`);
    if (!given) return op.defaults;
    const attrs = { ...op.defaults };
    for (const name in given) if (op.attributes.has(name)) attrs[name] = given[name];
    return attrs;
  }

  #wrap(inner: AnyOp, given: AnyAttrs): AnyAttrs {
    const calls = new Computation("async_wrapped");
    const parameters = this.operands.map(({ shape }, number) => {
      const parameter = calls.emit("parameter", [], { number }, shape);
      parameter.name = "async_param";
      return parameter;
    });
    const result = subshape(this.shape ?? this.#fail("an async op needs its shape"), [1]);
    inner.ensureArity(parameters.length);
    calls.setRoot(calls.add(inner, result, parameters, this.#complete(inner, given)));
    calls.root.offset = this.opcodeOffset;
    const own = Object.entries(given).filter(([name]) => !inner.attributes.has(name));
    return this.#complete(opOf("async-start"), { ...Object.fromEntries(own), calls });
  }

  #located<T>(action: () => T): T {
    try {
      return action();
    } catch (error) {
      if (error instanceof HloError && error.line === undefined) this.#fail(error.message);
      throw error;
    }
  }

  #fail(message: string): never {
    return this.context.cursor.fail(message, this.opcodeOffset);
  }
}
