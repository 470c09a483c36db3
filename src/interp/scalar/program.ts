// Reducers, comparators and map bodies, run on many elements at once and with no literal for each.
import type { Computation } from "../../ir/computation.js";
import { isFloat, typeInfo, type ElementType } from "../../ir/element-type.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import { arrayLiteral, arraysOf, type Literal } from "../../ir/literal.js";
import { combinationsOf } from "../../ir/reducers.js";
import { arrayShape, arraysIn, asArray, isScalar, leavesOf, type Signature } from "../../ir/shape.js";
import {
  copyLanes,
  load,
  moveElement,
  repeatFirst,
  rounderOf,
  store,
  widthOf,
  type LaneOp,
  type Lanes,
} from "../lanes.js";
import { arithmetic, isElementwise, laneOperation } from "./operations.js";
import { isFloatSum } from "./sums.js";

/** How many elements a program takes at once. */
export const BATCH = 64;
/** Calls are inlined, which must neither recurse far nor multiply the code without end. */
const MAX_DEPTH = 32;
const MAX_VISITS = 10_000;

export class Register {
  readonly width: number;
  readonly lanes: Lanes;
  constructor(readonly type: ElementType) {
    this.width = widthOf(type);
    this.lanes = new Float64Array(BATCH * this.width);
  }
}

/** A computation on scalars. Fill `inputs`, run it, and read `outputs`. No output is an input of another number. */
export interface ScalarProgram {
  readonly inputs: readonly Register[];
  readonly outputs: readonly Register[];
  run(count: number): void;
}

type Value = Register | readonly Value[];
const registersIn = (value: Value): Register[] => (value instanceof Register ? [value] : value.flatMap(registersIn));
const inputsOf = ({ parameters }: Computation): Register[] => parameters.map(({ type }) => new Register(type));

function reinterpretation(from: ElementType, to: ElementType): LaneOp {
  const source = arrayLiteral(arrayShape(from, [BATCH]));
  const target = arrayLiteral(arrayShape(to, [BATCH]), new typeInfo[to].Storage(source.data.buffer));
  const lanes = new Float64Array(2 * BATCH);
  return (count, out, x) => {
    for (let i = 0; i < count * widthOf(from); i++) lanes[i] = x[i]!;
    store(lanes, count, source, 0);
    load(target, 0, count, lanes);
    for (let i = 0; i < count * widthOf(to); i++) out[i] = lanes[i]!;
  };
}

/** A lane holds a NaN's value, not its bits, which show where NaNs are many of a type's codes. */
const mayLoseNanBits = (type: ElementType): boolean => isFloat(type) && typeInfo[type].bits === 8;

/** A sum that is never rounded. */
interface Sum {
  readonly total: Register;
  readonly terms: readonly Register[];
}

class Translation {
  readonly steps: ((count: number) => void)[] = [];
  #visits = 0;

  /** Each instruction in `sums` adds into its register, and does not round it. */
  constructor(readonly sums: ReadonlyMap<Instruction, Sum> = new Map()) {}

  emit(operation: LaneOp, type: ElementType, operands: readonly Register[], sum?: Register): Register {
    const round = sum ? undefined : rounderOf(type);
    const result = sum ?? new Register(type);
    const out = result.lanes;
    const [x = out, y = x, z = x] = operands.map(({ lanes }) => lanes);
    this.steps.push((count) => {
      operation(count, out, x, y, z);
      round?.(count, out);
    });
    return result;
  }

  /** Undefined if the computation is more than arithmetic on scalars. */
  program(computation: Computation, inputs: readonly Register[]): ScalarProgram | undefined {
    const result = this.inline(computation, inputs, 0);
    if (!result) return undefined;
    const outputs = registersIn(result).map((output, i) =>
      output !== inputs[i] && inputs.includes(output)
        ? this.emit(copyLanes(output.width), output.type, [output])
        : output,
    );
    const { steps } = this;
    function run(count: number): void {
      for (let s = 0; s < steps.length; s++) steps[s]!(count);
    }
    return { inputs, outputs, run };
  }

  /** Undefined if something in the computation is more than arithmetic on scalars. */
  inline(computation: Computation, args: readonly Value[], depth: number): Value | undefined {
    this.#visits += computation.size;
    if (depth > MAX_DEPTH || this.#visits > MAX_VISITS) return undefined;
    const values = new Map<Instruction, Value>();
    for (const instr of computation.postOrder()) {
      if (!leavesOf(instr.shape).every(isScalar)) return undefined;
      const operands = operandsOf(instr).map((operand) => values.get(operand)!);
      const value = this.#translate(instr, operands, args, depth);
      if (!value) return undefined;
      const isMixed = value instanceof Register && value.type !== instr.type;
      values.set(instr, isMixed ? this.emit(copyLanes(value.width), instr.type, [value]) : value);
    }
    return values.get(computation.root);
  }

  #translate(instr: Instruction, operands: Value[], args: readonly Value[], depth: number): Value | undefined {
    const sum = this.sums.get(instr);
    if (sum) return this.emit(arithmetic("add", instr.type), instr.type, sum.terms, sum.total);
    if (isElementwise(instr)) return this.emit(laneOperation(instr), instr.type, registersIn(operands));
    const [first] = operands;
    switch (instr.opcode) {
      case "parameter":
        return args[instr.attrs.number];
      case "constant":
        return constant(instr.attrs.literal);
      case "tuple":
        return operands;
      case "get-tuple-element":
        return first instanceof Register ? undefined : first?.[instr.attrs.index];
      case "copy":
      case "reshape":
      case "broadcast":
        return first;
      case "bitcast-convert":
        if (!(first instanceof Register) || typeInfo[first.type].bits < 8) return undefined;
        if (mayLoseNanBits(first.type)) return undefined;
        return this.emit(reinterpretation(first.type, instr.type), instr.type, [first]);
      case "call":
      case "fusion":
        return this.inline(at(instr.callees, 0), operands, depth + 1);
      default:
        return undefined;
    }
  }
}

function constant(literal: Literal | undefined): Register | undefined {
  if (literal?.kind !== "array") return undefined;
  const register = new Register(literal.shape.type);
  load(literal, 0, 1, register.lanes);
  repeatFirst(register.width, register.lanes, BATCH);
  return register;
}

/** Runs a computation that holds arrays, control flow or effects, one element at a time. */
export function elementByElement(signature: Signature, call: (args: Literal[]) => Literal): ScalarProgram {
  const inputs = signature.parameters.map((shape) => new Register(asArray(shape).type));
  const outputs = arraysIn(signature.result).map(({ type }) => new Register(type));
  const element = new Float64Array(2);
  function run(count: number): void {
    for (let i = 0; i < count; i++) {
      const args = inputs.map(({ type, width, lanes }) => {
        const literal = arrayLiteral(arrayShape(type));
        moveElement(width, lanes, i, element, 0);
        store(element, 1, literal, 0);
        return literal;
      });
      arraysOf(call(args)).forEach((result, r) => {
        const { width, lanes } = at(outputs, r);
        load(result, 0, 1, element);
        moveElement(width, element, 0, lanes, i);
      });
    }
  }
  return { inputs, outputs, run };
}

export function scalarProgram(computation: Computation, call: (args: Literal[]) => Literal): ScalarProgram {
  return new Translation().program(computation, inputsOf(computation)) ?? elementByElement(computation.signature, call);
}

/** If `reducer` has plain sums of floats, a program that adds those in double precision and never rounds them. */
export function wideSum(reducer: Computation): ScalarProgram | undefined {
  const inputs = inputsOf(reducer);
  const sums = new Map<Instruction, Sum>();
  combinationsOf(reducer)?.forEach((combination, i, { length }) => {
    if (!isFloatSum(combination)) return;
    const { result } = combination;
    const accumulator = at(inputs, i);
    const total = accumulator.type === result.type ? accumulator : new Register(result.type);
    sums.set(result, { total, terms: [accumulator, at(inputs, length + i)] });
  });
  return sums.size > 0 ? new Translation(sums).program(reducer, inputs) : undefined;
}
