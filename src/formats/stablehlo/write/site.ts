import type { BackendConfig } from "../../../ir/annotations/backend-config.js";
import type { AnnotationValues } from "../../../ir/annotations/index.js";
import type { Metadata } from "../../../ir/annotations/metadata.js";
import type { Computation } from "../../../ir/computation.js";
import { operandsOf, type Instruction } from "../../../ir/instruction.js";
import { at } from "../../../ir/lists.js";
import type { Opcode } from "../../../ir/ops/index.js";
import { leavesOf, tupleShape, type Shape } from "../../../ir/shape.js";
import { isShardyKey } from "../../../ir/sharding/shardy.js";
import { frontendAttributes, frontendOf, opSharding, type Frontend } from "./annotations.js";
import type { Definition, Stem } from "./block.js";
import type { Body } from "./body.js";
import { expansionOf, type Expand } from "./expansions/expansion.js";
import { after, dictionary, type Attributes } from "./syntax.js";
import {
  declare,
  flatten,
  functionType,
  isLeaf,
  namesOf,
  nest,
  withTypes,
  type Leaf,
  type Placement,
  type Value,
} from "./values.js";

/** How to write each of some opcodes. A writer gives what stands for the instruction's result. */
export type Writers<K extends Opcode> = { readonly [P in K]: (instr: Instruction<P>, site: Site) => Value };

/** What an op has that its instruction does not tell. */
export interface Details {
  /** By default, the arrays of the instruction's operands. */
  readonly inputs?: readonly Leaf[];
  /** By default, the instruction's. A tuple is a result for each of its arrays. */
  readonly shape?: Shape;
  readonly attributes?: Attributes;
  /** Changes to the instruction's frontend attributes. */
  readonly frontend?: Frontend;
  /** Set if the op is not to carry the sharding, which is then stated of each result. */
  readonly isPlacedApart?: boolean;
}

/** A statement whose results have names, but which is not yet written. */
export interface Opened extends Definition {
  /** ` {…}`, with the instruction's annotations; or nothing. */
  readonly attributes: string;
  readonly placements: readonly Placement[] | undefined;
}

/** A computation in the region of an op. */
export interface Region {
  readonly callee: Computation;
  /** The shapes of the block's arguments, and of what it returns. */
  readonly takes: readonly Shape[];
  readonly gives: readonly Shape[];
  /** The callee's arguments, where they come from outside the region. */
  readonly captures?: readonly Value[];
}

/** One instruction while it is written. */
export class Site {
  /** Whether a statement carries its sharding. */
  isPlaced = false;
  #inputs: readonly Leaf[] | undefined;

  constructor(
    readonly body: Body,
    readonly instr: Instruction,
    readonly operands: readonly Value[],
    /** From the fusion, the async op or the expanded instruction that it is part of. */
    readonly inherited: AnnotationValues | undefined,
  ) {}

  /** The arrays and tokens of its operands. */
  get inputs(): readonly Leaf[] {
    return (this.#inputs ??= flatten(this.operands));
  }

  /** `%0, %1` */
  get names(): string {
    return namesOf(this.inputs);
  }

  get metadata(): Metadata | undefined {
    return this.instr.metadata ?? this.inherited?.metadata;
  }

  get backendConfig(): BackendConfig | undefined {
    return this.instr.backendConfig ?? this.inherited?.backend_config;
  }

  operand(index: number): Value {
    return at(this.operands, index);
  }

  input(index: number): Leaf {
    return at(this.inputs, index);
  }

  /** Names the results of the op that stands for the instruction. */
  open(shapes: readonly Shape[], { attributes, frontend, isPlacedApart }: Details = {}, stem?: Stem): Opened {
    const { instr, body } = this;
    this.isPlaced = !isPlacedApart;
    const given = instr.frontendAttributes ?? this.inherited?.frontend_attributes;
    const [only] = shapes;
    const count = shapes.length === 1 && only ? leavesOf(only).length : shapes.length;
    const placements = instr.sharding || given ? body.program.placements.of(instr, count) : undefined;
    const carried = isPlacedApart ? undefined : placements;
    const { prefix, results } = body.define(shapes, carried, stem);
    if (!attributes && !frontend && !given && !placements) return { prefix, results, attributes: "", placements };
    const all = {
      ...attributes,
      ...opSharding(carried),
      ...frontendAttributes({ ...frontendOf(given), ...frontend }, placements?.[0]),
    };
    return { prefix, results, attributes: after(" ", dictionary(all)), placements };
  }

  /** `head {attributes} : types`, where the types are those of a function unless `typesOf` says otherwise. */
  pretty(head: string, details: Details = {}, typesOf = functionType): Value {
    const { inputs = this.inputs, shape = this.instr.shape } = details;
    const { prefix, results, attributes } = this.open(leavesOf(shape), details);
    this.body.line(`${prefix}${head}${attributes} : ${typesOf(inputs, results)}${this.body.location}`);
    return nest(shape, results);
  }

  /** `"name"(inputs) <{properties}> (regions) {attributes} : type` */
  generic(name: string, properties: Attributes, details: Details = {}, regions: readonly Region[] = []): Value {
    const { body } = this;
    const { inputs = this.inputs, shape = this.instr.shape } = details;
    const { prefix, results, attributes } = this.open(leavesOf(shape), details);
    const inherent = dictionary(properties);
    const head = `${prefix}"${name}"(${namesOf(inputs)})${inherent && ` <${inherent}>`}`;
    regions.forEach((region, i) => {
      body.line(i === 0 ? `${head} ({` : "}, {");
      const args = body.arguments(region.takes);
      if (args.length > 0) body.line(`^bb0(${declare(args)}):`);
      this.fill(region.callee, region.captures ?? args, region.gives);
    });
    body.line(`${regions.length > 0 ? "})" : head}${attributes} : ${functionType(inputs, results)}${body.location}`);
    return nest(shape, results);
  }

  /** The statements of a region, up to its return. */
  fill(callee: Computation, args: readonly Value[], gives: readonly Shape[], terminator = "stablehlo.return"): void {
    const { body } = this;
    body.indented(() => {
      const results = body.castAll(body.inline(callee, args), gives);
      body.line(terminator + withTypes(results) + body.location);
    });
  }

  /** Writes the instructions of `callee` in the place of this one. */
  inline(callee: Computation, args = this.operands): Value {
    const { instr, inherited } = this;
    // Shardy's attributes are about one instruction's own operands and results.
    const own = instr.frontendAttributes?.filter((key) => !isShardyKey(key));
    return this.body.inline(callee, args, {
      metadata: this.metadata,
      frontend_attributes: own ?? inherited?.frontend_attributes,
      backend_config: instr.opcode === "async-start" ? instr.backendConfig : undefined,
    });
  }

  /** Writes the plainer HLO that `expand` builds from the operands. */
  expand(expand: Expand): Value {
    const shapes = operandsOf(this.instr).map(({ shape }) => shape);
    return this.inline(expansionOf(this.instr, shapes, expand));
  }
}

/** The arguments of a computation, from the leaves that stand for them. */
export function argumentsFor({ signature }: Computation, leaves: readonly Leaf[]): readonly Value[] {
  const args = nest(tupleShape(signature.parameters), leaves);
  return isLeaf(args) ? [args] : args;
}

/** The type alone if the inputs and the result all have it, as StableHLO's elementwise ops print. */
export function briefType(inputs: readonly Leaf[], results: readonly Leaf[]): string {
  const { type } = at(results, 0);
  return inputs.every((input) => input.type === type) ? type : functionType(inputs, results);
}
