import type { Attribute, Given, Schema, Values } from "../attributes.js";
import type { Computation } from "../computation.js";
import { fail, plural } from "../error.js";
import { isArray, printShape, sameShape, sameShapeUpToPrecision, type Shape } from "../shape.js";
import { asyncOps } from "./async.js";
import { collectiveOps } from "./collectives.js";
import { contractionOps } from "./contractions.js";
import { controlOps } from "./control.js";
import type { Arity, AsyncRole, CallKind, FlopsOfCallee, Trait } from "./define.js";
import { effectOps } from "./effects.js";
import { elementwiseOps } from "./elementwise.js";
import type { Factors } from "./factors.js";
import { indexingOps } from "./indexing.js";
import { movementOps } from "./movement.js";
import { numericOps } from "./numerics.js";
import { reductionOps } from "./reductions.js";
import { valueOps } from "./values.js";

export const families = {
  values: valueOps,
  elementwise: elementwiseOps,
  movement: movementOps,
  indexing: indexingOps,
  reductions: reductionOps,
  contractions: contractionOps,
  numerics: numericOps,
  control: controlOps,
  effects: effectOps,
  collectives: collectiveOps,
  async: asyncOps,
};
type Families = typeof families;
type Intersection<U> = (U extends unknown ? (each: U) => void : never) extends (all: infer I) => void ? I : never;

export type Ops = Intersection<Families[keyof Families]>;
/** The name of an operation, spelled as in HLO text. */
export type Opcode = keyof Ops;
type SchemaOf<K extends Opcode> = NonNullable<Ops[K]["attrs"]>;
/** An opcode's attributes, keyed as in HLO text. */
export type Attrs<K extends Opcode> = Values<SchemaOf<K>>;
export type GivenAttrs<K extends Opcode> = Given<SchemaOf<K>>;
/** The opcodes whose operands are all arrays. */
export type ArrayOpcode = { [K in Opcode]: true extends Ops[K]["anyShapes"] ? never : K }[Opcode];

/** Attributes as generic code sees them. */
export type AnyAttrs = Readonly<Record<string, unknown>>;

interface Declaration {
  readonly operands: Arity;
  readonly anyShapes?: boolean;
  readonly keepsPrecision?: boolean;
  readonly attrs?: Schema;
  readonly traits?: readonly Trait[];
  readonly calls?: CallKind;
  readonly async?: AsyncRole;
  factors?(operands: readonly Shape[], attrs: AnyAttrs, results: readonly Shape[]): Factors;
  flops?(operands: readonly Shape[], attrs: AnyAttrs, result: Shape, ofCallee: FlopsOfCallee): number;
  bytes?(operands: readonly Shape[], attrs: AnyAttrs, result: Shape): number;
  effectful?(this: void, attrs: AnyAttrs): boolean;
  checkRunnable?(operands: readonly Shape[], attrs: AnyAttrs): void;
  infer?(operands: readonly Shape[], attrs: AnyAttrs, declared: Shape | undefined): Shape;
  check?(operands: readonly Shape[], attrs: AnyAttrs, result: Shape): void;
}

const isNoArray = (shape: Shape): boolean => !isArray(shape);

const NO_CALLEES: readonly Computation[] = [];

/** An op with its types erased, for the code that treats all ops alike: parser, printer, verifier, CSE. */
export class AnyOp {
  readonly attributes: ReadonlyMap<string, Attribute>;
  /** Every attribute in order, so that all instructions of an op share one object layout. */
  readonly defaults: AnyAttrs;
  readonly requiredAttributes: readonly string[];
  /** Those that print after the annotations. */
  readonly lateAttributes: readonly (readonly [string, Attribute])[];
  readonly traits: ReadonlySet<Trait>;
  /** The trait that is asked for most. */
  readonly commutes: boolean;
  readonly isVariadic: boolean;
  readonly calls: CallKind | undefined;
  readonly async: AsyncRole | undefined;
  readonly #calleeAttributes: readonly string[];
  readonly #isEffectful: ((attrs: AnyAttrs) => boolean) | undefined;

  constructor(
    readonly opcode: Opcode,
    readonly declaration: Declaration,
    /** Its place in `OPCODES`. */
    readonly index: number,
  ) {
    const entries = Object.entries(declaration.attrs ?? {});
    this.attributes = new Map(entries);
    this.defaults = Object.fromEntries(entries.map(([name, { fallback }]) => [name, fallback]));
    this.requiredAttributes = entries.filter(([, attribute]) => !("fallback" in attribute)).map(([name]) => name);
    this.lateAttributes = entries.filter(([, { printed }]) => printed === "after-annotations");
    this.#calleeAttributes = entries.filter(([, { syntax }]) => syntax.startsWith("computation")).map(([name]) => name);
    this.calls = declaration.calls;
    this.async = declaration.async;
    this.traits = new Set<Trait>([...(declaration.traits ?? []), ...(this.async ? ["async" as const] : [])]);
    this.commutes = this.traits.has("commutative");
    this.#isEffectful = this.traits.has("side-effect") ? () => true : declaration.effectful;
    this.isVariadic = declaration.operands.at(-1)?.startsWith("...") ?? false;
  }

  ensureArity(count: number): void {
    const least = this.declaration.operands.length - Number(this.isVariadic);
    if (count === least || (this.isVariadic && count > least)) return;
    fail(`${this.opcode} takes ${this.isVariadic ? "at least " : ""}${plural(least, "operand")}, not ${count}`);
  }

  /** Checks every constraint, and gives `declared` or else the inferred shape. */
  resultShape(operands: readonly Shape[], attrs: AnyAttrs, declared: Shape | undefined): Shape {
    const { declaration } = this;
    this.ensureArity(operands.length);
    if (!declaration.anyShapes) {
      const misfit = operands.find(isNoArray);
      if (misfit) fail(`an operand must be an array, but is ${printShape(misfit)}`);
    }
    if (!declaration.infer) {
      if (!declared) fail(`${this.opcode} needs its result shape`);
      declaration.check?.(operands, attrs, declared);
      return declared;
    }
    const inferred = declaration.infer(operands, attrs, declared);
    const fits = declaration.keepsPrecision ? sameShape : sameShapeUpToPrecision;
    if (declared && !fits(declared, inferred)) {
      fail(`the result must be ${printShape(inferred)}, but is ${printShape(declared)}`);
    }
    return declared ?? inferred;
  }

  isEffectful(attrs: AnyAttrs): boolean {
    return this.#isEffectful?.(attrs) ?? false;
  }

  calleesIn(attrs: AnyAttrs): readonly Computation[] {
    if (this.#calleeAttributes.length === 0) return NO_CALLEES;
    // Every walk of the call graph comes through here, and `flatMap` is slow.
    const callees: Computation[] = [];
    for (const name of this.#calleeAttributes) {
      const value = attrs[name] as Computation | Computation[];
      if (Array.isArray(value)) for (const callee of value) callees.push(callee);
      else callees.push(value);
    }
    // The copy sheds the spare room of a grown array.
    return callees.slice();
  }

  /** `attrs` with each callee swapped. */
  mapCallees(attrs: AnyAttrs, change: (callee: Computation) => Computation): AnyAttrs {
    if (this.#calleeAttributes.length === 0) return attrs;
    const changed = { ...attrs };
    for (const name of this.#calleeAttributes) {
      const value = attrs[name] as Computation | Computation[];
      changed[name] = Array.isArray(value) ? value.map((callee) => change(callee)) : change(value);
    }
    return changed;
  }
}

const table = new Map<string, AnyOp>(
  Object.values(families)
    .flatMap((family) => Object.entries(family as Record<string, Declaration>))
    .map(([opcode, declaration], index) => [opcode, new AnyOp(opcode as Opcode, declaration, index)]),
);

/** Every opcode. */
export const OPCODES = [...table.keys()] as readonly Opcode[];
export const findOp = (name: string): AnyOp | undefined => table.get(name);
export const opOf = (opcode: Opcode): AnyOp => table.get(opcode) ?? fail(`unknown opcode "${opcode}"`);

/** The opcodes that have a trait, as for `anyOp(...opcodesWith("elementwise"))`. */
export const opcodesWith = (trait: Trait): Opcode[] => OPCODES.filter((opcode) => opOf(opcode).traits.has(trait));
