import type { AnnotationValues } from "../../../ir/annotations/index.js";
import type { Computation } from "../../../ir/computation.js";
import { operandsOf, type Instruction } from "../../../ir/instruction.js";
import { at } from "../../../ir/lists.js";
import { runOrder } from "../../../ir/run-order.js";
import { isScalar, leavesOf } from "../../../ir/shape.js";
import { ensureRunnable } from "../../../ir/verify/runnable.js";
import { Block } from "./block.js";
import { writeInstruction } from "./ops/index.js";
import type { Program } from "./program.js";
import { Site } from "./site.js";
import { flatten, functionType, namesOf, nest, type Value } from "./values.js";

/** What lies deeper becomes a function, so that neither we nor a reader recurse without bound. */
const MAX_DEPTH = 24;
/** A computation of this size that calls nothing is repeated wherever it is used, as a reducer is. */
const SMALL = 48;

/** Writes the instructions of one function, with what they hold in regions or inline. */
export class Body extends Block {
  #depth = 0;

  constructor(
    program: Program,
    readonly graph: Computation,
  ) {
    super(program);
  }

  /** Writes a computation's instructions here. Those that lack an annotation of `inherited` get it. */
  run(graph: Computation, args: readonly Value[], inherited?: AnnotationValues): Value {
    const { module, written } = this.program;
    written.add(graph);
    ensureRunnable(module, graph);
    const outer = this.metadata;
    const values = new Map<Instruction, Value>();
    const valueOf = (instr: Instruction): Value => values.get(instr)!;
    // The order of statements is all that StableHLO has for control dependencies.
    for (const instr of graph.hasSideEffect ? runOrder(module, graph) : graph.schedule()) {
      const operands = instr.opcode === "parameter" ? [at(args, instr.attrs.number)] : operandsOf(instr).map(valueOf);
      values.set(instr, this.#write(instr, operands, inherited));
    }
    this.metadata = outer;
    return valueOf(graph.root);
  }

  /** As `run`, but by a call where the copies of a computation would multiply, or would nest too deep. */
  inline(graph: Computation, args: readonly Value[], inherited?: AnnotationValues): Value {
    const isSmall = graph.size <= SMALL && graph.callSites().length === 0;
    const isShared = graph.callerCount > 1 || this.program.written.has(graph);
    if (!isSmall && (isShared || this.#depth >= MAX_DEPTH)) return this.#call(graph, args);
    this.#depth++;
    const result = this.run(graph, args, inherited);
    this.#depth--;
    return result;
  }

  /** Outside a function's own block, an op needs the name of its dialect. */
  get callOp(): string {
    return this.isInRegion ? "func.call" : "call";
  }

  #call(graph: Computation, args: readonly Value[]): Value {
    const { parameters, result } = graph.signature;
    const inputs = this.castAll(args, parameters.flatMap(leavesOf));
    const callee = this.program.symbolOf(graph, "region");
    const { prefix, results } = this.define(leavesOf(result));
    this.line(
      `${prefix}${this.callOp} ${callee}(${namesOf(inputs)}) : ${functionType(inputs, results)}${this.location}`,
    );
    return nest(result, results);
  }

  #write(instr: Instruction, operands: readonly Value[], inherited: AnnotationValues | undefined): Value {
    const site = new Site(this, instr, operands, inherited);
    this.metadata = site.metadata;
    try {
      const value = this.coerce(writeInstruction(instr, site), instr.shape);
      return site.isPlaced ? value : this.#placed(instr, value);
    } catch (error) {
      throw this.program.blame(instr, error);
    }
  }

  /** Keeps the sharding of an instruction that has no statement of its own, unless a signature states it. */
  #placed(instr: Instruction, value: Value): Value {
    if (!instr.sharding && !instr.frontendAttributes) return value;
    const isOwn = instr.parent === this.graph;
    if (instr.opcode === "parameter" ? isOwn || isScalar(instr.shape) : isOwn && instr.isRoot) return value;
    const leaves = flatten(value);
    const placements = this.program.placements.ofView(instr, leaves.length);
    if (!placements || leaves.length !== leavesOf(instr.shape).length) return value;
    return nest(
      instr.shape,
      leaves.map((leaf, i) => this.place(leaf, at(placements, i))),
    );
  }
}
