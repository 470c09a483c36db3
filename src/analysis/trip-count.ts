// How many times a loop runs, where that follows from constants.
import { isJsonObject } from "../ir/annotations/backend-config.js";
import type { Computation } from "../ir/computation.js";
import { integerRange, isInteger, isSigned, typeInfo, type ElementType } from "../ir/element-type.js";
import { operandsOf, type Instruction } from "../ir/instruction.js";
import { scalarAt, type Literal } from "../ir/literal.js";
import { isScalar } from "../ir/shape.js";

type Loop = Instruction<"while">;
type Direction = Instruction<"compare">["attrs"]["direction"];

/** An integer or a pred that is `start + step * k` in trip k, for as long as that fits `type`. */
interface Progression {
  readonly start: bigint;
  readonly step: bigint;
  readonly type: ElementType;
}
/** The indices that lead into nested tuples, outermost first. */
type Path = readonly number[];
/** What the parameters of a computation hold. */
type Scope = (parameter: number, path: Path) => Progression | undefined;

/** Counters are a few instructions long; this bounds the search, and with it the depth of its recursion. */
const MAX_STEPS = 300;
/** How many trips are tried one by one when the condition is not a comparison of counters. */
const MAX_TRIED_TRIPS = 4;
const NOTHING_KNOWN: Scope = () => undefined;
const MIRRORED: Readonly<Record<Direction, Direction>> = { EQ: "EQ", NE: "NE", LT: "GT", LE: "GE", GT: "LT", GE: "LE" };

/** How many times the body runs, by its counter or else by its `known_trip_count` annotation. */
export function tripCount(loop: Loop): number | undefined {
  return provenTripCount(loop) ?? annotatedTripCount(loop);
}

/** The `known_trip_count` in its backend config. */
export function annotatedTripCount({ backendConfig }: Loop): number | undefined {
  const known = backendConfig?.json?.known_trip_count;
  if (!isJsonObject(known)) return undefined;
  // A protobuf's JSON leaves a zero out.
  const trips = Number(known.n ?? 0);
  return Number.isInteger(trips) && trips >= 0 ? trips : undefined;
}

/** As `tripCount`, but trusting no annotation. */
export const provenTripCount = (loop: Loop): number | undefined => solveComparison(loop) ?? tryTrips(loop);

/** The value of an integer or pred scalar that is made of constants. */
export const knownScalar = (instr: Instruction): bigint | undefined =>
  new Tracer().trace(instr, [], NOTHING_KNOWN)?.start;

/** Follows scalars back through tuples, calls and integer arithmetic. */
class Tracer {
  #stepsLeft = MAX_STEPS;

  trace(instr: Instruction, path: Path, scope: Scope): Progression | undefined {
    if (--this.#stepsLeft < 0) return;
    if (instr.opcode === "parameter") return scope(instr.attrs.number, path);
    if (instr.opcode === "constant") return constantAt(instr.attrs.literal, path);
    if (instr.opcode === "copy") return this.trace(instr.operands[0], path, scope);
    if (instr.opcode === "get-tuple-element") return this.trace(instr.operands[0], [instr.attrs.index, ...path], scope);
    if (instr.opcode === "tuple") {
      const element = instr.operands[path[0] ?? -1];
      return element && this.trace(element, path.slice(1), scope);
    }
    const callee = inlineCallee(instr);
    if (callee) return this.trace(callee.root, path, this.scopeOf(instr, scope));
    if (!instr.hasTrait("elementwise") || !isScalar(instr.shape)) return;
    const [x, y] = operandsOf(instr).map((operand) => this.trace(operand, [], scope));
    return x && combine(instr, x, y);
  }

  /** The scope of a computation that gets the operands of `site`. */
  scopeOf(site: Instruction, outer: Scope): Scope {
    return (parameter, path) => {
      const argument = operandsOf(site)[parameter];
      return argument && this.trace(argument, path, outer);
    };
  }
}

const inlineCallee = (instr: Instruction): Computation | undefined =>
  instr.opcode === "call" || instr.opcode === "fusion" ? instr.callees[0] : undefined;

function constantAt(literal: Literal | undefined, path: Path): Progression | undefined {
  const leaf = path.reduce((outer, index) => (outer?.kind === "tuple" ? outer.elements[index] : undefined), literal);
  if (leaf?.kind !== "array" || !isScalar(leaf.shape)) return;
  const { type } = leaf.shape;
  return isInteger(type) || type === "pred" ? { start: BigInt(scalarAt(leaf, 0)), step: 0n, type } : undefined;
}

function combine(instr: Instruction, x: Progression, y: Progression | undefined): Progression | undefined {
  const { opcode, type } = instr;
  const wrap = (value: bigint): bigint =>
    isSigned(type) ? BigInt.asIntN(typeInfo[type].bits, value) : BigInt.asUintN(typeInfo[type].bits, value);
  if (y && isInteger(type)) {
    if (opcode === "add") return { start: wrap(x.start + y.start), step: x.step + y.step, type };
    if (opcode === "subtract") return { start: wrap(x.start - y.start), step: x.step - y.step, type };
  }
  if (x.step !== 0n || (y && y.step !== 0n)) return;
  const truth = (holds: boolean): Progression => ({ start: BigInt(holds), step: 0n, type });
  if (opcode === "convert" && isInteger(type)) return { start: wrap(x.start), step: 0n, type };
  if ((opcode === "convert" || opcode === "not") && type === "pred")
    return truth((x.start === 0n) === (opcode === "not"));
  if (!y) return;
  if (instr.opcode === "compare") return truth(satisfies(x.start - y.start, instr.attrs.direction));
  if (opcode === "multiply" && isInteger(type)) return { start: wrap(x.start * y.start), step: 0n, type };
  if (opcode === "and") return { start: x.start & y.start, step: 0n, type };
  if (opcode === "or") return { start: x.start | y.start, step: 0n, type };
}

/** Whether `difference` compares to zero in that way. */
const satisfies = (difference: bigint, direction: Direction): boolean =>
  (difference < 0n ? ["NE", "LT", "LE"] : difference > 0n ? ["NE", "GT", "GE"] : ["EQ", "LE", "GE"]).includes(
    direction,
  );

/** The trips of a loop whose condition compares two progressions, neither of which wraps around on the way. */
function solveComparison(loop: Loop): number | undefined {
  const tracer = new Tracer();
  const initial = tracer.scopeOf(loop, NOTHING_KNOWN);
  let scope: Scope = (_, path) => {
    const first = initial(0, path);
    if (!first) return;
    // With the element standing for the progression 0, 1, 2…, a next value of c, c + 1, c + 2… means that a trip adds c.
    const unknown: Scope = (__, read) =>
      read.join() === path.join() ? { start: 0n, step: 1n, type: first.type } : undefined;
    const next = tracer.trace(loop.attrs.body.root, path, unknown);
    if (next?.step !== 1n) return;
    return { ...first, step: BigInt.asIntN(typeInfo[first.type].bits, next.start) };
  };
  let test = loop.attrs.condition.root;
  for (let callee = inlineCallee(test); callee; callee = inlineCallee(test)) {
    [scope, test] = [tracer.scopeOf(test, scope), callee.root];
  }
  if (test.opcode !== "compare") return;
  const [lhs, rhs] = test.operands.map((operand) => tracer.trace(operand, [], scope));
  if (!lhs || !rhs) return;

  const trips = firstFailure(lhs.start - rhs.start, lhs.step - rhs.step, test.attrs.direction);
  if (trips === undefined || trips > Number.MAX_SAFE_INTEGER) return;
  const fits = ({ start, step, type }: Progression): boolean => {
    const [min, max] = integerRange(type);
    return min <= start + step * trips && start + step * trips <= max;
  };
  return fits(lhs) && fits(rhs) ? Number(trips) : undefined;
}

/** The least k for which `start + step * k` does not compare to zero in that way. */
function firstFailure(start: bigint, step: bigint, direction: Direction): bigint | undefined {
  if (!satisfies(start, direction)) return 0n;
  if (step < 0n) return firstFailure(-start, -step, MIRRORED[direction]);
  if (step === 0n || start > 0n) return;
  if (direction === "LT") return (step - start - 1n) / step;
  if (direction === "LE" || direction === "EQ") return -start / step + 1n;
  return direction === "NE" && start % step === 0n ? -start / step : undefined;
}

function tryTrips(loop: Loop): number | undefined {
  const tracer = new Tracer();
  let state = tracer.scopeOf(loop, NOTHING_KNOWN);
  for (let trips = 0; trips <= MAX_TRIED_TRIPS; trips++) {
    const goesOn = tracer.trace(loop.attrs.condition.root, [], state);
    if (!goesOn) return;
    if (goesOn.start === 0n) return trips;
    const previous = state;
    state = (_, path) => tracer.trace(loop.attrs.body.root, path, previous);
  }
}
