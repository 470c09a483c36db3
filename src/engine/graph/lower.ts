// Lowers a module to the engine's graph. What has no lowering, or declines, is left to the interpreter.
import type { Computation } from "../../ir/computation.js";
import { byteWidth } from "../../ir/element-type.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { range } from "../../ir/lists.js";
import { arraysOf, bytesOf, type ArrayLiteral } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { arraysIn, elementCount, isArray, type Shape } from "../../ir/shape.js";
import type { CompileOptions } from "../executable.js";
import { firstConstant } from "../kernel/terms.js";
import { remembered } from "../../ir/remembered.js";
import { operation } from "../scalar/operations.js";
import { fitsLanes } from "../scalar/types.js";
import type { Target } from "../target.js";
import { GraphBuilder, inMemory, supported, UNSUPPORTED } from "./builder.js";
import { dotLowerings } from "./contractions.js";
import { convolutionLowerings } from "./convolution.js";
import { bitsAs, elementwiseLowerings, lowerArithmetic } from "./elementwise.js";
import { expansionsIn, inliningBudget, type Expansions } from "./expansions.js";
import { indexingLowerings } from "./indexing.js";
import type { LoweringContext, Lowerings } from "./lowering.js";
import { movementLowerings } from "./movement.js";
import { withVisibleNaNs } from "./nan-signs.js";
import { mustRun, type ArrayNode, type Graph, type ScalarFunction } from "./nodes.js";
import { Plumbing, type Arrays } from "./plumbing.js";
import { reductionLowerings } from "./reductions.js";
import { sortingLowerings } from "./sorting.js";

const table = {
  ...elementwiseLowerings,
  ...movementLowerings,
  ...indexingLowerings,
  ...reductionLowerings,
  ...dotLowerings,
  ...convolutionLowerings,
  ...sortingLowerings,
};
type Lowered = keyof typeof table;
const lowerings: Lowerings<Lowered> = table;
const hasLowering = (instr: Instruction): instr is Instruction<Lowered> => Object.hasOwn(lowerings, instr.opcode);
const lowerByTable = <K extends Lowered>(
  context: LoweringContext,
  instr: Instruction<K>,
  args: readonly ArrayNode[],
): ArrayNode | readonly ArrayNode[] => lowerings[instr.opcode](context, instr, args);

/** Calls nested more deeply than this run in the interpreter, which needs no stack for them. */
const DEEPEST_CALL = 48;
/** Indices are 32-bit. */
const MOST_ELEMENTS = 2 ** 31 - 16;

class Lowerer implements LoweringContext {
  readonly b: GraphBuilder;
  private readonly plumbing = new Plumbing();
  private readonly orders = new Map<Computation, Instruction[]>();
  private readonly functions = new Map<Computation, ScalarFunction>();
  private readonly literals = new Map<ArrayLiteral, ArrayNode>();
  private readonly expansions: Expansions;
  private depth = 0;
  /** Instructions that may still be inlined: calls that share callees can grow without bound. */
  private budget: number;

  constructor(
    private readonly module: Module,
    { customCalls = {}, showsNaNs }: CompileOptions,
    target: Target,
  ) {
    this.budget = inliningBudget(module);
    this.expansions = expansionsIn(module, customCalls);
    const { root } = module.entry;
    this.b = new GraphBuilder(root, withVisibleNaNs(module, this.expansions, showsNaNs ? [root] : []), target);
  }

  inline(computation: Computation, args: readonly ArrayNode[]): ArrayNode[] {
    const values = args.map((arg) => [arg]);
    return [...this.call(computation, values)];
  }

  readonly scalarFunction = (computation: Computation): ScalarFunction =>
    remembered(this.functions, computation, () => {
      const types = computation.parameters.map(({ type }) => type);
      return this.b.scalarFunction(types, (parameters) => this.inline(computation, parameters));
    });

  call(computation: Computation, args: readonly Arrays[]): Arrays {
    supported(this.depth < DEEPEST_CALL && this.budget > 0);
    const given = computation.parameters.map((parameter, i) => this.conform(args[i]!, parameter.shape));
    const { b } = this;
    const caller = b.source;
    const values = new Map<Instruction, Arrays>();
    this.budget -= computation.size;
    this.depth++;
    for (const instr of remembered(this.orders, computation, () => this.neededIn(computation))) {
      b.source = instr;
      const operands = operandsOf(instr).map((operand) => values.get(operand)!);
      const value = instr.opcode === "parameter" ? given[instr.attrs.number]! : this.lowerOrFallBack(instr, operands);
      values.set(instr, value);
    }
    this.depth--;
    b.source = caller;
    return values.get(computation.root)!;
  }

  /** What the root or a side effect needs, in the order in which it runs. */
  private neededIn(computation: Computation): Instruction[] {
    const order = this.module.executionOrder(computation);
    const needed = new Set<Instruction>([computation.root]);
    for (const instr of order.toReversed()) {
      if (instr.hasSideEffect) needed.add(instr);
      if (!needed.has(instr)) continue;
      for (const operand of operandsOf(instr)) needed.add(operand);
    }
    return order.filter((instr) => needed.has(instr));
  }

  private lowerOrFallBack(instr: Instruction, args: readonly Arrays[]): Arrays {
    const { b } = this;
    const itemCount = b.region.items.length;
    try {
      return this.conform(this.lower(instr, args), instr.shape);
    } catch (error) {
      if (error !== UNSUPPORTED) throw error;
      // Formulas that nothing uses are dropped later, but these would run.
      const added = b.region.items.splice(itemCount);
      for (const item of added) if (!mustRun(item)) b.region.items.push(item);
      b.source = instr;
      const placed = b.place(args.flat().map(inMemory));
      const results = arraysIn(instr.shape).map((array) => b.stored(array));
      return b.add({ kind: "fallback", ...placed, results }).results;
    }
  }

  /** Rounds to the declared types, which may differ in precision from what was computed. */
  private conform(arrays: Arrays, shape: Shape): Arrays {
    const declared = isArray(shape) ? [shape] : arraysIn(shape);
    return arrays.map((node, i) =>
      node.size === 0 ? this.b.stored(declared[i]!) : this.b.convert(node, declared[i]!.type),
    );
  }

  private lower(instr: Instruction, args: readonly Arrays[]): Arrays {
    const passed = this.plumbing.follow(instr, args);
    if (passed) return passed;
    if (instr.opcode === "constant") {
      return arraysOf(supported(instr.attrs.literal)).map((array) => this.literal(array));
    }
    if (instr.opcode === "call") return this.call(instr.attrs.to_apply, args);
    if (instr.opcode === "fusion") return this.call(instr.attrs.calls, args);
    if (instr.opcode === "custom-call") return this.call(supported(this.expansions.get(instr)), args);
    if (instr.opcode === "while") return this.while(instr, args[0]!);
    if (instr.opcode === "conditional") return this.conditional(instr, args);

    const isLowered = hasLowering(instr);
    supported(isLowered || instr.hasTrait("elementwise"));
    supported(!instr.hasSideEffect && operandsOf(instr).every(({ shape }) => isArray(shape)));
    const results = arraysIn(instr.shape);
    if (results.every((array) => elementCount(array) === 0)) return results.map((array) => this.b.stored(array));
    const inputs = args.flat().filter(({ size }) => size > 0 || instr.opcode !== "concatenate");
    supported(inputs.every(({ size }) => size > 0));
    supported([...inputs, ...results].every((array) => fitsLanes(array.type) && elementCount(array) <= MOST_ELEMENTS));
    return isLowered ? [lowerByTable(this, instr, inputs)].flat() : [lowerArithmetic(this.b, instr, inputs)];
  }

  private literal(literal: ArrayLiteral): ArrayNode {
    const { type, dims } = literal.shape;
    const bytes = bytesOf(literal);
    const width = byteWidth(type);
    const known = this.literals.get(literal);
    if (known) return known;
    if (bytes.length > 0 && fitsLanes(type) && bytes.every((byte, i) => i < width || byte === bytes[i - width])) {
      return this.b.constant(firstConstant(literal), dims);
    }
    const stored = this.b.stored(literal.shape, literal);
    this.literals.set(literal, stored);
    return stored;
  }

  private while({ attrs: { condition, body }, shape }: Instruction<"while">, given: Arrays): Arrays {
    const { b } = this;
    const before = this.conform(given, shape);
    const isInvariant = this.plumbing.invariants(body);
    const carried = range(before.length).filter((i) => !isInvariant[i] && before[i]!.size > 0);
    const replacing = (nodes: Arrays): Arrays => {
      const all = [...before];
      carried.forEach((position, i) => (all[position] = nodes[i]!));
      return all;
    };
    const initials = carried.map((i) => before[i]!);
    const state = initials.map((initial) => b.stored(initial));
    const regions = {
      condition: b.nested(() => this.call(condition, [replacing(state)])),
      body: b.loopBody(state, () => {
        const after = this.conform(this.call(body, [replacing(state)]), shape);
        return carried.map((i) => after[i]!);
      }),
    };
    const placed = b.place(initials.map(inMemory));
    const results = initials.map((initial) => b.stored(initial));
    b.add({ kind: "while", ...placed, ...regions, initials, state, results });
    return replacing(results);
  }

  private conditional({ attrs, shape }: Instruction<"conditional">, [selectors, ...args]: readonly Arrays[]): Arrays {
    const { b } = this;
    const [selector] = selectors!;
    const branches = attrs.branch_computations.map(
      (branch, i) => (): Arrays => this.conform(this.call(branch, [args[i]!]), shape),
    );
    // True picks the first branch, and a number out of range the last.
    const number =
      selector!.type === "pred"
        ? b.convert(b.apply(operation("not", "pred"), selector!), "u32")
        : b.apply(operation("minimum", "u32"), bitsAs(b, selector!, "u32"), b.number("u32", branches.length - 1));
    return b.conditional(number, branches);
  }
}

export function lower(module: Module, target: Target, options: CompileOptions = {}): Graph {
  const lowerer = new Lowerer(module, options, target);
  const { b } = lowerer;
  const args = module.entry.parameters.map((parameter) => {
    b.source = parameter;
    return arraysIn(parameter.shape).map((array) => b.stored(array));
  });
  return { parameters: args.flat(), main: b.nested(() => lowerer.call(module.entry, args)) };
}
