// Decides which values to hold in another type between the ops that were converted.
//
// Each array of each value has a slot. An op that computes has fixed slots; one that only carries values, as a
// reshape, a tuple, a call or a loop does, has free ones. A free slot that leads to a converted op is wide if it lies
// on a path from a wide result to a wide operand, and narrow if not. So no value is rounded on its way.
import {
  at,
  canChangeSignature,
  groupBy,
  hasTargetTrait,
  isArray,
  isAsyncWrapper,
  mustStay,
  operandsOf,
  sameShape,
  ShapeTree,
  tupleShape,
  type Computation,
  type Instruction,
  type Module,
  type Shape,
} from "../../toolkit/index.js";
import { isUntiled } from "../simplify/algsimp/match.js";
import { changes, keepsResult, retypedShape, type Retyping } from "./retyping.js";

/** A `"free"` op carries values in whichever type suits, if it only moves them, and is otherwise as a `"fixed"` one. */
export type Role = "converted" | "fixed" | "free";

type Slots = ShapeTree<number>;
type Link = readonly [from: number, to: number];

/** The two fixed slots: of all that keeps its type, and of all that is converted. */
const OLD = 0;
const NEW = 1;

/** XLA's verifier lets a body give another shape than it takes, though such a loop cannot run. */
const isBrokenLoop = (site: Instruction): boolean =>
  site.opcode === "while" && !sameShape(site.shape, site.operands[0].shape);

const isLoopOrBranch = (site: Instruction): boolean =>
  (site.opcode === "while" || site.opcode === "conditional") &&
  !isBrokenLoop(site) &&
  !mustStay(site) &&
  !isAsyncWrapper(site.parent);

export class Flow {
  /** Slots that must have one type are merged into the lowest. */
  readonly #mergedInto = [OLD, NEW];
  readonly #links: Link[] = [];
  readonly #values = new Map<Instruction, Slots>();
  readonly #operands = new Map<Instruction, readonly Slots[]>();
  readonly #results = new Map<Computation, Slots>();
  readonly #isNew: (slot: number) => boolean;

  constructor(
    readonly module: Module,
    readonly retyping: Retyping,
    readonly roleOf: (instr: Instruction) => Role,
  ) {
    for (const graph of module.computations) this.#addComputation(graph);
    this.#isNew = this.#solve();
  }

  shapeOf(instr: Instruction): Shape {
    return this.#shapeOf(this.#values.get(instr)!);
  }

  /** What each operand must be converted to; nothing where they are taken as they come. */
  operandShapesOf(instr: Instruction): Shape[] {
    const operands = this.#operands.get(instr) ?? [];
    const convertsAnyway = instr.opcode === "convert" && at(operands, 0).leaves.includes(NEW);
    return convertsAnyway ? [] : operands.map((slots) => this.#shapeOf(slots));
  }

  resultOf(graph: Computation): Shape {
    return this.#shapeOf(this.#results.get(graph)!);
  }

  #shapeOf(slots: Slots): Shape {
    if (!slots.leaves.some(this.#isNew)) return slots.shape;
    return slots
      .map((slot, leaf) => (this.#isNew(slot) ? retypedShape(this.retyping, leaf) : leaf))
      .close((elements) => tupleShape(elements));
  }

  /** Each array whose type may change gets `fixed`, or else a free slot. */
  #slots(shape: Shape, fixed?: number): Slots {
    return ShapeTree.of(shape, (leaf) => {
      if (!changes(this.retyping, leaf)) return OLD;
      return fixed ?? this.#mergedInto.push(this.#mergedInto.length) - 1;
    });
  }

  #find(slot: number): number {
    const merged = this.#mergedInto;
    let found = slot;
    while (merged[found] !== found) found = merged[found] = merged[merged[found]!]!;
    return found;
  }

  #merge(first: Slots, others: readonly Slots[]): void {
    for (const { leaves } of others) {
      leaves.forEach((slot, i) => {
        const pair = [this.#find(slot), this.#find(at(first.leaves, i))];
        this.#mergedInto[Math.max(...pair)] = Math.min(...pair);
      });
    }
  }

  #link(value: Instruction, { leaves }: Slots): void {
    this.#values.get(value)!.leaves.forEach((slot, i) => this.#links.push([slot, leaves[i] ?? OLD]));
  }

  /** The fixed slot of a computation's parameters and result, if its callers leave them no choice. */
  #signatureSlot(graph: Computation): number | undefined {
    const callers = graph.callers();
    if (callers.some((site) => site.callKind === "elements" && this.roleOf(site) === "converted")) return NEW;
    return canChangeSignature(graph) || (callers.length > 0 && callers.every(isLoopOrBranch)) ? undefined : OLD;
  }

  #addComputation(graph: Computation): void {
    const fixed = this.#signatureSlot(graph);
    for (const instr of graph.postOrder()) {
      if (instr.opcode === "parameter") this.#values.set(instr, this.#slots(instr.shape, fixed));
      else if (instr.opcode === "get-tuple-element")
        this.#values.set(instr, this.#values.get(instr.operands[0])!.at(instr.attrs.index));
      else this.#addInstruction(instr);
    }
    const result = this.#slots(graph.root.shape, fixed);
    this.#link(graph.root, result);
    this.#results.set(graph, result);
  }

  #addInstruction(instr: Instruction): void {
    const role = this.roleOf(instr);
    const fixed = role === "converted" ? NEW : OLD;
    const isFree = role === "free" || instr.opcode === "tuple";
    const passage = this.#throughCallees(instr) ?? (isFree ? this.#throughCarrier(instr) : undefined);
    const slots = operandsOf(instr).map((operand, i) => passage?.operands[i] ?? this.#slots(operand.shape, fixed));
    operandsOf(instr).forEach((operand, i) => this.#link(operand, at(slots, i)));
    this.#operands.set(instr, slots);
    this.#values.set(
      instr,
      passage?.value ?? this.#slots(instr.shape, keepsResult(this.retyping, instr) ? OLD : fixed),
    );
  }

  #throughCallees(site: Instruction): Passage | undefined {
    if (site.callKind !== "steps" && site.callKind !== "fused") return undefined;
    if (isBrokenLoop(site)) return undefined;
    const results = site.callees.map((callee) => this.#results.get(callee)!);
    const parameters = site.callees.flatMap((callee) => callee.parameters.map((each) => this.#values.get(each)!));
    const like = ({ leaves }: Slots): Slots => new ShapeTree(site.shape, leaves);
    if (site.opcode === "while") {
      const state = this.#results.get(site.attrs.body)!;
      this.#merge(state, parameters);
      return { operands: [like(state)], value: like(state) };
    }
    this.#merge(at(results, 0), results);
    const selector = site.opcode === "conditional" ? [this.#slots(site.operands[0].shape, OLD)] : [];
    return { operands: [...selector, ...parameters], value: like(at(results, 0)) };
  }

  #throughCarrier(instr: Instruction): Passage | undefined {
    const operands = operandsOf(instr);
    if (instr.opcode === "tuple") {
      const value = this.#slots(instr.shape);
      return { operands: operands.map((_, i) => value.at(i)), value };
    }
    if (instr.opcode === "convert") return this.retyping.narrows ? this.#throughConvert(instr) : undefined;
    if (!isCarrier(this.module, instr)) return undefined;
    const value = this.#slots(instr.shape);
    // Converting a table in order to read a row of it would be more work, not less.
    if (instr.hasTrait("reads-part") && this.retyping.narrows) this.#links.push([at(value.leaves, 0), OLD]);
    const slotsFor = ({ shape }: Instruction): Slots =>
      shape.type === instr.shape.type ? new ShapeTree(shape, value.leaves) : this.#slots(shape, OLD);
    return { operands: operands.map(slotsFor), value };
  }

  /** A convert between the old type and the narrow one is where a narrow value starts or ends. */
  #throughConvert({ shape, type, operands: [x] }: Instruction<"convert">): Passage | undefined {
    if (this.retyping.typeOf(x.type) !== this.retyping.typeOf(type) || x.type === type) return undefined;
    const value = this.#slots(shape);
    this.#links.push([NEW, at(value.leaves, 0)]);
    return { operands: [this.#slots(x.shape, NEW)], value };
  }

  #solve(): (slot: number) => boolean {
    const links = this.#links.map(([from, to]): Link => [this.#find(from), this.#find(to)]);
    const forward = groupBy(links, ([from]) => from);
    const backward = groupBy(links, ([, to]) => to);
    function reached(start: number, along: ReadonlyMap<number, readonly Link[]>): Set<number> {
      const slots = new Set([start]);
      for (const slot of slots)
        for (const link of along.get(slot) ?? []) for (const end of link) if (end > NEW) slots.add(end);
      return slots;
    }
    const afterNew = reached(NEW, forward);
    const beforeNew = reached(NEW, backward);
    const afterOld = reached(OLD, forward);
    const beforeOld = reached(OLD, backward);
    const isNew = (slot: number): boolean =>
      beforeNew.has(slot) &&
      (this.retyping.narrows ? !(afterOld.has(slot) && beforeOld.has(slot)) : afterNew.has(slot));
    return (slot) => isNew(this.#find(slot));
  }
}

/** The slots of an op that hands its operands on. */
interface Passage {
  readonly operands: readonly Slots[];
  readonly value: Slots;
}

/** A compiled module has these in place of reshapes and transposes. Tiles would not survive a change of type. */
const isRearrangement = (bitcast: Instruction<"bitcast">): boolean =>
  [bitcast, ...bitcast.operands].every((each) => isUntiled(each) && each.type === bitcast.type);

/** Whether it only moves or marks values on one device, and so can do that in any type. */
export function isCarrier(module: Module, instr: Instruction): boolean {
  if (instr.opcode === "bitcast") return isRearrangement(instr);
  if (instr.opcode !== "custom-call") {
    const isLocal = !instr.hasTrait("collective") && !instr.hasTrait("async");
    return isLocal && (instr.hasTrait("identity") || instr.hasTrait("data-movement"));
  }
  const [operand, ...others] = instr.operands;
  const keepsShape = others.length === 0 && isArray(instr.shape) && operand?.shape.type === instr.shape.type;
  return keepsShape && !instr.attrs.operand_layout_constraints && hasTargetTrait(module, instr, "constrains-operand");
}
