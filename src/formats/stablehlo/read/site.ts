// One operation while it is translated.
import type { Builder } from "../../../builder/builder.js";
import type { Computation } from "../../../ir/computation.js";
import { ensure, fail, plural } from "../../../ir/error.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at } from "../../../ir/lists.js";
import type { GivenAttrs, Opcode } from "../../../ir/ops/index.js";
import { asArray, elementCount, oneOrTuple, type ArrayShape, type Shape } from "../../../ir/shape.js";
import { integersOf, type Attributes } from "./attributes.js";
import { Body, constantIn, instructionOf, packedShape } from "./body.js";
import type { Operation, Region, Value } from "./syntax.js";

/** Where the operation's results are not just that instruction, or the elements of its tuple. */
export interface Lowered {
  /** What takes the operation's sharding. */
  readonly main: Instruction;
  readonly results: readonly Instruction[];
}

export type Lowering = (site: Site) => Instruction | Lowered;
/** By the `stemOf` the ops' names. */
export type Lowerings = Readonly<Record<string, Lowering>>;

/** How a region gets its values, if not as a parameter for each argument. */
export interface Passing {
  /** They come in one parameter: its arguments, and then these from outside. */
  readonly outer: readonly Value[];
  /** Whether it returns those again, as a loop's body does. */
  readonly handsOn?: boolean;
}

export class Site {
  readonly operands: Instruction[];
  readonly shape: Shape;

  constructor(
    readonly operation: Operation,
    readonly body: Body,
    readonly translate: (operation: Operation, body: Body) => void,
    readonly attributes: Attributes = operation.attributes,
  ) {
    const { results } = operation;
    this.operands = operation.operands.map(instructionOf);
    this.shape = results.length === 1 ? at(results, 0).type : oneOrTuple(results.map(({ type }) => type));
  }

  get b(): Builder {
    return this.body.builder;
  }

  /** The shape of its one result. */
  get array(): ArrayShape {
    return asArray(this.shape);
  }

  operand(index: number): Instruction {
    return this.operands[index] ?? fail(`it needs at least ${plural(index + 1, "operand")}`);
  }

  /** The op with the same result, and by default the same operands. */
  emit<K extends Opcode>(opcode: K, attrs?: GivenAttrs<K>, operands = this.operands): Instruction {
    return this.body.add(opcode, operands, attrs, this.shape);
  }

  /** The values of an operand that HLO needs as an attribute. */
  integersAt(index: number): number[] {
    const operand = this.operand(index);
    const literal = constantIn(operand)?.attrs.literal;
    ensure(
      literal?.kind === "array",
      () => `HLO needs operand ${index} to be a constant; stablehlo-opt --stablehlo-refine-shapes may make it one`,
    );
    return integersOf(literal, elementCount(operand.shape));
  }

  region(index: number): Region {
    return this.operation.regions[index] ?? fail(`it needs ${plural(index + 1, "region")}`);
  }

  callee(attribute: string): Computation {
    return this.body.translation.callee(this.attributes.need(attribute));
  }

  /** The computation for one of its regions. */
  computation(index = 0, passing?: Passing, name = "region"): Computation {
    const region = this.region(index);
    const { translation, graph } = this.body;
    const inner = new Body(translation, translation.nextName(name), region.offset, graph.executionThread);
    const borrowed = [...new Set([...region.captures, ...(passing?.outer ?? [])])];
    const outside = borrowed.map(instructionOf);
    if (passing) this.#receive(inner, region, passing);
    else inner.bindArguments(region.arguments);
    const constants = inner.copyConstants(region);
    const returned = inner.run(region, this.translate);
    const values = passing?.handsOn ? [...returned.operands, ...passing.outer] : returned.operands;
    const computation = inner.finish(values.map(instructionOf), returned);
    // Those that only a region further in uses have been copied again.
    computation.prune(constants);
    borrowed.forEach((value, i) => (value.instr = outside[i]));
    return computation;
  }

  #receive(inner: Body, region: Region, { outer }: Passing): void {
    const given = region.arguments.length === 0 ? [] : this.operands;
    ensure(
      given.length === region.arguments.length,
      () => `its region takes ${plural(region.arguments.length, "argument")}, not ${given.length}`,
    );
    const values = [...region.arguments, ...outer];
    const parameter = inner.parameter(packedShape([...given, ...outer.map(instructionOf)]));
    inner.unpack(parameter, values.length).forEach((instr, i) => (at(values, i).instr = instr));
    inner.place({ offset: region.offset, location: -1 });
  }
}
