// A region becomes a computation. A region may use values from outside, which a computation must be given.
import { ComputationAssembler } from "../../../assembler/computation.js";
import { Builder } from "../../../builder/builder.js";
import { NO_ANNOTATIONS, overlaid } from "../../../ir/annotations/index.js";
import type { Computation } from "../../../ir/computation.js";
import { fail } from "../../../ir/error.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at } from "../../../ir/lists.js";
import { opOf, type GivenAttrs, type Opcode } from "../../../ir/ops/index.js";
import { tupleShape, type Shape } from "../../../ir/shape.js";
import type { Argument, Operation, Placed, Region, Value } from "./syntax.js";
import type { Translation } from "./translation.js";

export const instructionOf = ({ instr }: Value): Instruction => instr ?? fail("a function cannot use an outer value");

/** The constant that an instruction is, or is a broadcast of. */
export function constantIn(instr: Instruction): Instruction<"constant"> | undefined {
  const source = instr.opcode === "broadcast" && instr.operands[0].dims.length === 0 ? instr.operands[0] : instr;
  return source.opcode === "constant" ? source : undefined;
}

/** The captures that must be passed in. The others are constants, which are copied. */
export const variablesIn = (region: Region): Value[] =>
  [...region.captures].filter((value) => !constantIn(instructionOf(value)));

/** One stands alone, and any other number make a tuple. */
export const packedShape = (values: readonly Instruction[]): Shape =>
  values.length === 1 ? at(values, 0).shape : tupleShape(values.map(({ shape }) => shape));

const isPlumbing = ({ opcode }: Instruction): boolean =>
  opcode === "constant" || opcode === "tuple" || opcode === "get-tuple-element";

/** A computation while it is made. */
export class Body {
  readonly graph: Computation;
  readonly #assembler: ComputationAssembler;
  #builder: Builder | undefined;
  #placedBelow = 0;

  constructor(
    readonly translation: Translation,
    name: string,
    offset: number,
    thread = "main",
  ) {
    this.#assembler = new ComputationAssembler(translation.assembler, name, offset);
    this.graph = this.#assembler.graph;
    this.graph.executionThread = thread;
  }

  get builder(): Builder {
    return (this.#builder ??= new Builder(this.graph));
  }

  /** Adds an instruction, whose shape is left to the verifier if it is given. */
  add<K extends Opcode>(opcode: K, operands: Instruction[], attrs?: GivenAttrs<K>, shape?: Shape): Instruction {
    const op = opOf(opcode);
    op.ensureArity(operands.length);
    return this.#assembler.add({ op, operands, attrs, shape, offset: -1 });
  }

  element(tuple: Instruction, index: number): Instruction {
    return this.add("get-tuple-element", [tuple], { index });
  }

  pack(values: readonly Instruction[]): Instruction {
    return values.length === 1 ? at(values, 0) : this.add("tuple", [...values]);
  }

  /** The inverse of `pack`. */
  unpack(packed: Instruction, count: number): Instruction[] {
    return count === 1 ? [packed] : Array.from({ length: count }, (_, index) => this.element(packed, index));
  }

  parameter(shape: Shape, replication?: readonly boolean[]): Instruction {
    return this.add("parameter", [], { number: this.graph.parameterCount, parameter_replication: replication }, shape);
  }

  /** A parameter for each argument. */
  bindArguments(list: readonly Argument[]): void {
    for (const argument of list) {
      argument.instr = this.parameter(argument.type);
      this.place(argument);
    }
  }

  /** Gives what was added since the last call its name, its metadata and its place in the text, and returns it. */
  place(source: Placed): Instruction[] {
    const { translation, graph } = this;
    const { annotations, stem } = translation.originOf(source);
    const added = graph.appendedSince(this.#placedBelow);
    this.#placedBelow = graph.idLimit;
    for (const instr of added) {
      const own = instr.opcode === "parameter" ? `Arg_${instr.attrs.number}` : instr.opcode;
      instr.name = translation.nextName(isPlumbing(instr) ? own : (stem ?? own));
      instr.offset = source.offset;
      instr.notes = instr.notes === NO_ANNOTATIONS ? annotations : overlaid(annotations, instr.notes);
    }
    return added;
  }

  /** Translates all of a region but its return, which it gives. */
  run(region: Region, translate: (operation: Operation, body: Body) => void): Operation {
    const { operations } = region;
    const last = operations.at(-1);
    if (!last || !/^(?:\w+\.)?return$/.test(last.name)) {
      return this.translation.assembler.fail("a region must end in a return", last?.offset ?? region.offset);
    }
    for (let i = 0; i < operations.length - 1; i++) translate(at(operations, i), this);
    return last;
  }

  finish(results: readonly Instruction[], source: Placed): Computation {
    this.graph.setRoot(this.pack(results));
    this.place(source);
    this.translation.assembler.add(this.graph, "anonymous");
    return this.graph;
  }

  /** Lets the constants that a region uses from outside stand for copies of them in here. Gives those. */
  copyConstants(region: Region): Instruction[] {
    const copies = [];
    for (const value of region.captures) {
      const original = instructionOf(value);
      if (original.parent === this.graph) continue;
      const constant =
        constantIn(original) ??
        this.translation.assembler.fail("HLO lets this region use only constants from outside it", region.offset);
      const copy = this.graph.clone(constant);
      value.instr = constant === original ? copy : this.graph.clone(original, { operands: [copy] });
      copies.push(value.instr);
    }
    this.#placedBelow = this.graph.idLimit;
    return copies;
  }
}
