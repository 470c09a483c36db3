// Lowers a module to the engine's graph. What has no lowering, or declines, is left to the interpreter.
import { ANNOTATIONS } from "../../interp/kernels/custom-calls.js";
import type { Computation } from "../../ir/computation.js";
import { byteWidth } from "../../ir/element-type.js";
import { type Instruction, operandsOf } from "../../ir/instruction.js";
import { range } from "../../ir/lists.js";
import { type ArrayLiteral, arraysOf, bytesOf } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import type { Opcode } from "../../ir/ops/index.js";
import { type Shape, arraysIn, elementCount, isArray, sameShape } from "../../ir/shape.js";
import { firstConstant } from "../kernel/terms.js";
import { operation } from "../vector/operations.js";
import { fitsLanes } from "../vector/vector.js";
import { Builder, UNSUPPORTED, inMemory, supported } from "./builder.js";
import { dotLowerings } from "./contractions.js";
import { convolutionLowerings } from "./convolution.js";
import { bitsAs, elementwiseLowerings, lowerArithmetic } from "./elementwise.js";
import { indexingLowerings } from "./indexing.js";
import type { Context, Lowerings } from "./lowering.js";
import { movementLowerings } from "./movement.js";
import { withVisibleNaNs } from "./nan-signs.js";
import { type Graph, type Node, type ScalarFunction, mustRun } from "./nodes.js";
import { reductionLowerings } from "./reductions.js";
import { sortingLowerings, topK } from "./sorting.js";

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
  context: Context,
  instr: Instruction<K>,
  args: readonly Node[],
): Node | readonly Node[] => lowerings[instr.opcode](context, instr, args);

/** Calls nested more deeply than this run in the interpreter, which needs no stack for them. */
const DEEPEST_CALL = 48;
/** Indices are 32-bit. */
const MOST_ELEMENTS = 2 ** 31 - 16;

/** The arrays of a value, in order, with its tuples opened. */
type Arrays<T = Node> = readonly T[];

const PASSING_ON: readonly Opcode[] = ["copy", "opt-barrier", "domain", "add-dependency"];

/** Follows values through the instructions that only group them and pass them on. */
class Plumbing {
  private readonly offsets = new Map<Shape, number[]>();

  follow<T>(instr: Instruction, args: readonly Arrays<T>[]): Arrays<T> | undefined {
    if (instr.opcode === "tuple") return args.flat();
    if (instr.opcode === "after-all") return [];
    if (PASSING_ON.includes(instr.opcode)) return args[0];
    if (instr.opcode !== "get-tuple-element") return undefined;
    const offsets = this.offsetsIn(instr.operands[0].shape);
    return args[0]!.slice(offsets[instr.attrs.index], offsets[instr.attrs.index + 1]);
  }

  /** For each array of a loop's state, whether the body hands it back untouched. */
  invariants(body: Computation): boolean[] {
    const origins = new Map<Instruction, Arrays<number>>();
    for (const instr of body.postOrder()) {
      const passed = this.follow(
        instr,
        operandsOf(instr).map((operand) => origins.get(operand)!),
      );
      origins.set(instr, passed ?? arraysIn(instr.shape).map((_, i) => (instr.opcode === "parameter" ? i : -1)));
    }
    return origins.get(body.root)!.map((origin, i) => origin === i);
  }

  private offsetsIn(shape: Shape): number[] {
    let offsets = this.offsets.get(shape);
    if (!offsets) {
      offsets = [0];
      for (const element of shape.type === "tuple" ? shape.elements : [])
        offsets.push(offsets.at(-1)! + arraysIn(element).length);
      this.offsets.set(shape, offsets);
    }
    return offsets;
  }
}

class Lowerer implements Context {
  readonly b: Builder;
  private readonly plumbing = new Plumbing();
  private readonly orders = new Map<Computation, Instruction[]>();
  private readonly functions = new Map<Computation, ScalarFunction>();
  private readonly literals = new Map<ArrayLiteral, Node>();
  private depth = 0;
  /** Instructions that may still be inlined: calls that share callees can grow without bound. */
  private budget: number;

  constructor(
    private readonly module: Module,
    private readonly customCalls: object,
  ) {
    this.b = new Builder(module.entry.root, withVisibleNaNs(module));
    this.budget = 100_000 + 16 * module.instructionCount;
  }

  readonly inline = (computation: Computation, args: readonly Node[]): Node[] => [
    ...this.call(
      computation,
      args.map((arg) => [arg]),
    ),
  ];

  readonly scalarFunction = (computation: Computation): ScalarFunction => {
    const types = computation.parameters.map(({ type }) => type);
    const lowered =
      this.functions.get(computation) ??
      this.b.scalarFunction(types, (parameters) => this.inline(computation, parameters));
    this.functions.set(computation, lowered);
    return lowered;
  };

  call(computation: Computation, args: readonly Arrays[]): Arrays {
    supported(this.depth < DEEPEST_CALL && this.budget > 0);
    const given = computation.parameters.map((parameter, i) => this.conform(args[i]!, parameter.shape));
    const { b } = this;
    const caller = b.source;
    const values = new Map<Instruction, Arrays>();
    this.budget -= computation.size;
    this.depth++;
    for (const instr of this.orderOf(computation)) {
      b.source = instr;
      const operands = operandsOf(instr).map((operand) => values.get(operand)!);
      values.set(
        instr,
        instr.opcode === "parameter" ? given[instr.attrs.number]! : this.lowerOrFallBack(instr, operands),
      );
    }
    this.depth--;
    b.source = caller;
    return values.get(computation.root)!;
  }

  /** Only what the root or a side effect needs. */
  private orderOf(computation: Computation): Instruction[] {
    let order = this.orders.get(computation);
    if (!order) {
      const needed = new Set<Instruction>([computation.root]);
      order = this.module
        .executionOrder(computation)
        .reverse()
        .filter((instr) => {
          if (!needed.has(instr) && !instr.hasSideEffect) return false;
          for (const operand of operandsOf(instr)) needed.add(operand);
          return true;
        });
      this.orders.set(computation, order.reverse());
    }
    return order;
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
    if (instr.opcode === "constant")
      return arraysOf(supported(instr.attrs.literal)).map((array) => this.literal(array));
    if (instr.opcode === "call") return this.call(instr.attrs.to_apply, args);
    if (instr.opcode === "fusion") return this.call(instr.attrs.calls, args);
    if (instr.opcode === "custom-call") return this.customCall(instr, args.flat());
    if (instr.opcode === "while") return this.while(instr, args[0]!);
    if (instr.opcode === "conditional") return this.conditional(instr, args);

    const isLowered = hasLowering(instr);
    supported(
      (isLowered || instr.hasTrait("elementwise")) &&
        !instr.hasSideEffect &&
        operandsOf(instr).every(({ shape }) => isArray(shape)),
    );
    const results = arraysIn(instr.shape);
    if (results.every((array) => elementCount(array) === 0)) return results.map((array) => this.b.stored(array));
    const inputs = args.flat().filter(({ size }) => size > 0 || instr.opcode !== "concatenate");
    supported(inputs.every(({ size }) => size > 0));
    supported([...inputs, ...results].every((array) => fitsLanes(array.type) && elementCount(array) <= MOST_ELEMENTS));
    return [isLowered ? lowerByTable(this, instr, inputs) : lowerArithmetic(this.b, instr, inputs)].flat();
  }

  /** The built-in targets that dumps use most. */
  private customCall(
    { attrs: { custom_call_target: target }, shape }: Instruction<"custom-call">,
    args: Arrays,
  ): Arrays {
    const [declared, input] = [arraysIn(shape), supported(args[0])];
    const k = declared[0]?.dims.at(-1) ?? 0;
    const isTopK = target === "TopK" && k > 0 && k <= (input.dims.at(-1) ?? 0) && input.size > 0;
    supported(!Object.hasOwn(this.customCalls, target) && (isTopK || ANNOTATIONS.includes(target)));
    const results = isTopK ? topK(this.b, input, k, "largest") : args;
    supported(results.length === declared.length && results.every((result, i) => sameShape(result, declared[i]!)));
    return results;
  }

  private literal(literal: ArrayLiteral): Node {
    const { type, dims } = literal.shape;
    const [bytes, width] = [bytesOf(literal), byteWidth(type)];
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
      body: b.nested(() => {
        const after = this.conform(this.call(body, [replacing(state)]), shape);
        return carried.map((i) => after[i]!);
      }),
    };
    const placed = b.place(initials.map(inMemory));
    return replacing(
      b.add({
        kind: "while",
        ...placed,
        ...regions,
        initials,
        state,
        results: initials.map((initial) => b.stored(initial)),
      }).results,
    );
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

/** `customCalls` has a key for each target that the user implements. */
export function lower(module: Module, customCalls: object = {}): Graph {
  const lowerer = new Lowerer(module, customCalls);
  const { b } = lowerer;
  const args = module.entry.parameters.map((parameter) => {
    b.source = parameter;
    return arraysIn(parameter.shape).map((array) => b.stored(array));
  });
  return { parameters: args.flat(), main: b.nested(() => lowerer.call(module.entry, args)) };
}
