import { type ElementType, byteWidth, isFloat, isInteger } from "../../ir/element-type.js";
import type { Instruction } from "../../ir/instruction.js";
import { invert, isAscending, pick, product, sameList } from "../../ir/lists.js";
import type { ArrayLiteral, Scalar } from "../../ir/literal.js";
import type { Opcode } from "../../ir/ops/index.js";
import { type Point, flatten, unflatten } from "../kernel/affine.js";
import { type Constant, constantOf } from "../kernel/terms.js";
import type { Tracer } from "../kernel/tracer.js";
import { remembered } from "../../ir/remembered.js";
import { conversionSteps, widensHalf } from "../scalar/conversions.js";
import { WITHOUT_PAYLOAD, type Operation, findOperation, settlingNaNs } from "../scalar/operations.js";
import { isComputable, isHalf } from "../scalar/types.js";
import type { Target } from "../target.js";
import {
  type ArrayType,
  type Formula,
  type Item,
  type ArrayNode,
  type Operand,
  type Placed,
  Region,
  type ScalarFunction,
  type Stored,
  movementSizeOf,
} from "./nodes.js";
import { readBeforeUpdating } from "./order.js";

/** Thrown while lowering an instruction, to hand it to the interpreter. */
export const UNSUPPORTED = new Error("the engine has no kernel for this instruction");

export function supported<T>(value: T | undefined | false): T {
  if (value === undefined || value === false) throw UNSUPPORTED;
  return value;
}

/** The operand of something that takes `count` elements from it, in any order. A little padding is no repetition. */
export const readFrom = (node: ArrayNode, count: number): Operand => ({
  node,
  access: count > 1.25 * node.size ? "repeated" : "moved",
});
export const inOrderOf = (node: ArrayNode): Operand => ({ node, access: "same" });
export const inMemory = (node: ArrayNode): Operand => ({ node, access: "stored" });

/** A chain of movements goes through memory once it has this many formulas. */
const LARGEST_MOVEMENT = 64;
/** In formulas. Each use of a scalar function is a copy of it. */
const LARGEST_FUNCTION = 200;

/** In bytes. What is prepared for loops is a second copy, and saves time only while it stays in the cache. */
const ROOM_BEFORE_LOOPS = 2 ** 25;

interface LoopBody {
  readonly body: Region;
  readonly outside: Region;
  readonly state: ReadonlySet<ArrayNode>;
}

type Details = Partial<Pick<Formula, "movementSize" | "operation" | "constant">>;

/** Adds items to a region. Asking twice for the same formula gives the same node. */
export class GraphBuilder {
  region = new Region();
  private known = new Map<string, ArrayNode>();
  private nextId = 0;
  private loop: LoopBody | undefined;
  private roomBeforeLoops = ROOM_BEFORE_LOOPS;

  constructor(
    /** The instruction being lowered. */
    public source: Instruction,
    private readonly withVisibleNaNs: ReadonlySet<Instruction>,
    readonly target: Target,
  ) {}

  /** Whether the NaNs that the source computes must have the interpreter's bits. */
  get settlesNaNs(): boolean {
    return this.withVisibleNaNs.has(this.source);
  }

  /** The operation with which the source does some arithmetic. */
  arithmetic(opcode: Opcode, type: ElementType): Operation {
    const operation = supported(findOperation(opcode, type));
    const setsSignBit = opcode === "abs" || opcode === "negate";
    return this.settlesNaNs && isFloat(operation.type) && !setsSignBit ? settlingNaNs(operation) : operation;
  }

  place(operands: readonly Operand[]): Placed {
    const id = this.nextId++;
    return { id, position: id, region: this.region, source: this.source, operands };
  }

  add<T extends Item>(item: T): T {
    this.region.items.push(item);
    return item;
  }

  /** `name` must tell apart all that is made from the same operands. */
  shared(name: string, operands: readonly ArrayNode[], make: () => ArrayNode): ArrayNode {
    return remembered(this.known, `${name} ${operands.map((node) => node.id).join()}`, make);
  }

  stored({ type, dims }: ArrayType, literal?: ArrayLiteral): Stored {
    return { kind: "stored", ...this.place([]), type, dims, size: product(dims), literal };
  }

  /** Builds a region inside the current one. */
  nested(build: () => readonly ArrayNode[]): Region {
    const { region, known, source } = this;
    const inner = new Region();
    this.region = inner;
    this.known = new Map();
    try {
      inner.results = build();
      readBeforeUpdating(inner);
      return inner;
    } finally {
      this.region = region;
      this.known = known;
      this.source = source;
    }
  }

  loopBody(state: readonly ArrayNode[], build: () => readonly ArrayNode[]): Region {
    const { loop, region: outside } = this;
    try {
      return this.nested(() => {
        this.loop = { body: this.region, outside, state: new Set(state) };
        return build();
      });
    } finally {
      this.loop = loop;
    }
  }

  /** Whether the current region is a loop's body, and `node` the same at each of its steps. */
  isInvariant(node: ArrayNode): boolean {
    return this.loop?.body === this.region && node.region !== this.region && !this.loop.state.has(node);
  }

  /** A formula of invariants that is computed before the loop, if there is room for it. */
  beforeLoop(array: ArrayType, operands: readonly Operand[], element: Formula["element"]): ArrayNode | undefined {
    const bytes = product(array.dims) * byteWidth(array.type);
    if (bytes > this.roomBeforeLoops) return undefined;
    this.roomBeforeLoops -= bytes;
    const { body, outside } = this.loop!;
    this.region = outside;
    const node = this.formula(`before loop ${this.nextId}`, array, operands, element);
    this.region = body;
    return node;
  }

  /** The results of the branch that `number` picks: a u32 that is in range. */
  conditional(number: ArrayNode, builds: readonly (() => readonly ArrayNode[])[]): Stored[] {
    const branches = builds.map((build) => this.nested(build));
    const placed = this.place([inMemory(number)]);
    const results = branches[0]!.results.map((result) => this.stored(result));
    this.add({ kind: "conditional", ...placed, branches, results });
    return results;
  }

  formula(
    name: string,
    { type, dims }: ArrayType,
    operands: readonly Operand[],
    element: Formula["element"],
    details: Details = {},
  ): ArrayNode {
    const inputs = operands.map(({ node }) => node);
    return this.shared(`${name} ${type}[${dims.join()}]`, inputs, () => {
      const { movementSize = 0, operation, constant } = details;
      const { id, position, region, source } = this.place(operands);
      const size = product(dims);
      // Spelled out, since spreading is slow and modules have very many formulas.
      return this.add({
        kind: "formula",
        id,
        position,
        region,
        source,
        operands,
        type,
        dims,
        size,
        movementSize,
        operation,
        constant,
        element,
      });
    });
  }

  /** A formula that computes nothing, and so may be repeated wherever it is used. */
  movement(
    name: string,
    array: ArrayType,
    operands: readonly Operand[],
    element: Formula["element"],
    details: Details = {},
  ): ArrayNode {
    const movementSize = operands.reduce((size, { node }) => size + movementSizeOf(node), 1);
    if (movementSize <= LARGEST_MOVEMENT) {
      return this.formula(name, array, operands, element, { ...details, movementSize });
    }
    const cut = operands.map((operand) => (movementSizeOf(operand.node) > 4 ? inMemory(operand.node) : operand));
    return this.formula(name, array, cut, element, { ...details, movementSize: 1 + operands.length });
  }

  /** The elements of `input` at other points. */
  view(
    name: string,
    input: ArrayNode,
    dims: readonly number[],
    at: (point: Point, t: Tracer) => Point,
    indices: readonly ArrayNode[] = [],
  ): ArrayNode {
    if (input.kind === "formula" && input.constant) return this.constant(input.constant, dims);
    const size = product(dims);
    const operands = [input, ...indices].map((node) => readFrom(node, size));
    return this.movement(name, { type: input.type, dims }, operands, (t, point) => t.read(input, at(point, t)));
  }

  constant(constant: Constant, dims: readonly number[]): ArrayNode {
    return this.movement(`${constant.bits}`, { type: constant.type, dims }, [], (t) => t.terms.constant(constant), {
      constant,
    });
  }

  number(type: ElementType, value: Scalar): ArrayNode {
    return this.constant(constantOf(type, value), []);
  }

  reshape(input: ArrayNode, dims: readonly number[]): ArrayNode {
    if (sameList(input.dims, dims)) return input;
    if (input.kind === "formula" && input.constant) return this.constant(input.constant, dims);
    return this.movement("reshape", { type: input.type, dims }, [inOrderOf(input)], (t, point) =>
      t.read(input, reshaped(point, dims, input.dims)),
    );
  }

  transpose(input: ArrayNode, permutation: readonly number[]): ArrayNode {
    if (isAscending(permutation.filter((d) => input.dims[d]! > 1))) {
      return this.reshape(input, pick(input.dims, permutation));
    }
    const inverse = invert(permutation);
    return this.view(`transpose ${permutation.join()}`, input, pick(input.dims, permutation), (point) =>
      pick(point, inverse),
    );
  }

  broadcast(input: ArrayNode, dims: readonly number[], placed: readonly number[] = []): ArrayNode {
    if (product(dims) === input.size && isAscending(placed)) return this.reshape(input, dims);
    return this.view(`broadcast ${placed.join()}`, input, dims, (point) => pick(point, placed));
  }

  reverse(input: ArrayNode, axes: readonly number[]): ArrayNode {
    return this.view(`reverse ${axes.join()}`, input, input.dims, (point) =>
      point.map((index, d) => (axes.includes(d) ? index.times(-1).plus(input.dims[d]! - 1) : index)),
    );
  }

  /** Scalar arguments are broadcast. */
  apply(operation: Operation, ...args: readonly ArrayNode[]): ArrayNode {
    const { dims } = args.find((arg) => arg.dims.length > 0) ?? args[0]!;
    const nodes = args.map((arg) => (arg.dims.length < dims.length ? this.broadcast(arg, dims) : arg));
    const operands = nodes.map(inOrderOf);
    const element: Formula["element"] = (t, point) =>
      t.terms.apply(operation, ...nodes.map((node) => t.read(node, point)));
    const array = { type: operation.type, dims };
    // Widening is repeated where it is needed, so that only the narrow array takes memory.
    return widensHalf(operation)
      ? this.movement(operation.name, array, operands, element, { operation })
      : this.formula(operation.name, array, operands, element, { operation });
  }

  convert(input: ArrayNode, type: ElementType): ArrayNode {
    if (input.type === type) return input;
    supported(isComputable(input.type) && isComputable(type));
    const known = input.kind === "formula" ? input.constant : undefined;
    if (known && isInteger(known.type) && isFloat(type) && Math.abs(known.value) <= 2 ** 24) {
      return this.constant(constantOf(type, known.value), input.dims);
    }
    const dropsPayload = this.settlesNaNs && isFloat(input.type);
    return conversionSteps(input.type, type).reduce(
      (node, step) => this.apply(step, dropsPayload && isHalf(step.type) ? this.apply(WITHOUT_PAYLOAD, node) : node),
      input,
    );
  }

  scalarFunction(
    types: readonly ElementType[],
    body: (parameters: readonly ArrayNode[]) => readonly ArrayNode[],
  ): ScalarFunction {
    const parameters: ArrayNode[] = types.map((type) => this.stored({ type, dims: [] }));
    const { items, results } = this.nested(() => body(parameters));
    const isOwn = (node: ArrayNode): boolean => node.kind === "formula" || parameters.includes(node);
    const isPlain = (item: Item): boolean =>
      item.kind === "formula" && item.size === 1 && item.operands.every(({ node }) => isOwn(node));
    supported(items.length + parameters.length <= LARGEST_FUNCTION && items.every(isPlain) && results.every(isOwn));
    return { parameters, results };
  }

  /** One result of a scalar function, at each element of `args`. */
  map({ parameters, results }: ScalarFunction, result: number, args: readonly ArrayNode[]): ArrayNode {
    const only = { parameters, results: [results[result]!] };
    const { id, type } = results[result]!;
    return this.formula(`map ${id}`, { type, dims: args[0]!.dims }, args.map(inOrderOf), (t, point) => {
      const elements = args.map((arg) => t.read(arg, point));
      return t.call(only, elements)[0]!;
    });
  }
}

/** The same element under other dimensions. Runs of dimensions that hold the same elements are mapped apart. */
function reshaped(point: Point, from: readonly number[], to: readonly number[]): Point {
  const result = [];
  let i = 0;
  let j = 0;
  while (j < to.length) {
    const firstFrom = i;
    const firstTo = j;
    let have = 1;
    let want = to[j++]!;
    while (have !== want) {
      if (have < want) have *= from[i++]!;
      else want *= to[j++]!;
    }
    const flat = flatten(point.slice(firstFrom, i), from.slice(firstFrom, i));
    result.push(...unflatten(flat, to.slice(firstTo, j)));
  }
  return result;
}
