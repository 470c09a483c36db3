import { BackendConfig } from "./annotations/backend-config.js";
import { FrontendAttributes } from "./annotations/frontend-attributes.js";
import { NO_ANNOTATIONS, printAnnotations, type Annotations, type AnnotationValues } from "./annotations/index.js";
import { Metadata } from "./annotations/metadata.js";
import type { Computation } from "./computation.js";
import type { ElementType } from "./element-type.js";
import type { AsyncRole, CallKind, PerOperand, Trait } from "./ops/define.js";
import type { AnyAttrs, AnyOp, Attrs, Opcode, Ops } from "./ops/index.js";
import { asArray, type Shape } from "./shape.js";
import type { Sharding } from "./sharding/sharding.js";

/** An instruction of any opcode, or of `K`. Testing `opcode` narrows `operands` and `attrs`. */
export type Instruction<K extends Opcode = Opcode> = { [P in K]: Node<P> }[K];
/** One `T` for each operand of `K`. */
export type Operands<K extends Opcode, T = Instruction> = PerOperand<Ops[K]["operands"], T>;

/** One operand slot, threaded on the use list of the value that fills it. */
export interface Use {
  readonly user: Instruction;
  readonly index: number;
  previous: Use | undefined;
  next: Use | undefined;
}

export interface ControlEdges {
  readonly before: Set<Instruction>;
  readonly after: Set<Instruction>;
}

const NONE: readonly never[] = [];

const hasSideEffect = (callee: Computation): boolean => callee.hasSideEffect;

/** The one run-time class of all instructions. Every edit goes through its computation. */
export class Node<in out K extends Opcode> {
  readonly opcode: K;
  readonly operands: Operands<K>;
  readonly shape: Shape;
  readonly attrs: Attrs<K>;
  readonly parent: Computation;
  /** Unique in its computation. */
  readonly id: number;
  /** A wish until the module makes it unique, as parsing, printing and running passes do. */
  name: string;
  /** When it was added, or last had its operands, users or annotations changed, on the clock of versions. */
  touchedAt: number;
  /** The computations that its attributes name, in their order. */
  readonly callees: readonly Computation[];
  /** @internal */ readonly op: AnyOp;
  /** @internal */ hasUniqueName: boolean;
  /** @internal Where it, or what it replaced, stands in the module's text; -1 if nowhere. */ offset: number;
  /** @internal */ notes: AnnotationValues;
  /** @internal */ control: ControlEdges | undefined;
  /** @internal */ readonly slots: readonly Use[];
  /** @internal */ firstUse: Use | undefined;
  /** @internal Its neighbours in the order of definition. */ previous: Instruction | undefined;
  /** @internal */ next: Instruction | undefined;
  /** @internal */ isLive: boolean;
  /** @internal Scratch space for one traversal at a time. */ mark: number;
  /** @internal The same for the rule driver, whose rules traverse. */ waveStamp: number;
  /** @internal */ readonly hasOwnEffect: boolean;

  /** @internal */
  constructor(
    parent: Computation,
    id: number,
    op: AnyOp,
    shape: Shape,
    operands: Operands<K>,
    slots: readonly Use[],
    attrs: Attrs<K>,
  ) {
    // This is their order in memory. What a walk over the graph reads comes first, to share a line of the cache.
    this.next = undefined;
    this.op = op;
    this.opcode = op.opcode as K;
    this.operands = operands;
    this.id = id;
    this.mark = 0;
    this.control = undefined;
    this.shape = shape;
    this.touchedAt = 0;
    this.callees = op.calleesIn(attrs as AnyAttrs);
    this.waveStamp = 0;
    this.isLive = true;
    this.firstUse = undefined;
    this.attrs = attrs;
    this.notes = NO_ANNOTATIONS;
    this.hasOwnEffect = op.isEffectful(attrs as AnyAttrs);
    this.parent = parent;
    this.name = op.opcode;
    this.hasUniqueName = false;
    this.offset = -1;
    this.slots = slots;
    this.previous = undefined;
  }

  /** The element type of an array result. */
  get type(): ElementType {
    return asArray(this.shape).type;
  }
  /** The dimensions of the result; none for a scalar or a tuple. */
  get dims(): readonly number[] {
    return this.shape.dims;
  }
  get sharding(): Sharding | undefined {
    return this.notes.sharding;
  }

  /** Where it came from in the user's program. */
  get metadata(): Metadata | undefined {
    return this.notes.metadata;
  }

  get frontendAttributes(): FrontendAttributes | undefined {
    return this.notes.frontend_attributes;
  }

  get backendConfig(): BackendConfig | undefined {
    return this.notes.backend_config;
  }

  /** Which value of the unoptimized module it holds, as XLA's text. */
  get origin(): string | undefined {
    return this.notes.origin;
  }

  /** All that it carries beside its attributes, as text to show. */
  get annotations(): Annotations {
    return printAnnotations(this.notes);
  }
  /** How it runs its callees, if its op has any. */
  get callKind(): CallKind | undefined {
    return this.op.calls;
  }

  /** Its part in an async operation, if it has one. */
  get async(): AsyncRole | undefined {
    return this.op.async;
  }

  get isRoot(): boolean {
    return this.parent.isRoot(this.self);
  }
  /** Whether some instruction has it as an operand. */
  get isUsed(): boolean {
    return this.firstUse !== undefined;
  }
  /** Whether exactly one operand slot holds it, and it is not the root. */
  get hasOneUse(): boolean {
    return this.firstUse !== undefined && this.firstUse.next === undefined && !this.isRoot;
  }
  /** Whether more than one operand slot holds it. */
  get isShared(): boolean {
    return this.firstUse?.next !== undefined;
  }

  get hasControlEdges(): boolean {
    return this.control !== undefined;
  }
  get controlPredecessors(): readonly Instruction[] {
    return this.control ? [...this.control.before] : NONE;
  }
  get controlSuccessors(): readonly Instruction[] {
    return this.control ? [...this.control.after] : NONE;
  }
  /** Whether it, or anything it calls, has a side effect. */
  get hasSideEffect(): boolean {
    return this.hasOwnEffect || (this.callees.length > 0 && this.callees.some(hasSideEffect));
  }

  /** @internal */
  get anyAttrs(): AnyAttrs {
    return this.attrs as AnyAttrs;
  }
  private get self(): Instruction {
    return this as unknown as Instruction;
  }

  hasTrait(trait: Trait): boolean {
    return this.op.traits.has(trait);
  }

  /** Whether a user passes `test`, which is asked once for each use and must not edit. Cheaper than `users()`. */
  someUser(test: (user: Instruction) => boolean): boolean {
    for (let use = this.firstUse; use; use = use.next) if (test(use.user)) return true;
    return false;
  }

  /** Visits the user of each use, and must not edit. Cheaper than `users()`. */
  forEachUser(visit: (user: Instruction) => void): void {
    for (let use = this.firstUse; use; use = use.next) visit(use.user);
  }

  /** A snapshot of the instructions that have it as an operand, each once, oldest use first. */
  users(): Instruction[] {
    const users = [];
    for (let use = this.firstUse; use; use = use.next) users.push(use.user);
    return users.length < 2 ? users : [...new Set(users.reverse())];
  }
}

/** The operands of any instruction, as a plain list. */
export const operandsOf = (instr: Instruction): readonly Instruction[] => instr.operands;

export const shapeOf = ({ shape }: Instruction): Shape => shape;

/** The shapes of its operands. */
export const operandShapes = (instr: Instruction): Shape[] => operandsOf(instr).map(shapeOf);

/** Whether `values` have the same shape objects as the operands of `model`. */
export function haveOperandShapesOf(values: readonly Instruction[], model: Instruction): boolean {
  const operands = operandsOf(model);
  if (values.length !== operands.length) return false;
  for (let i = 0; i < values.length; i++) if (values[i]!.shape !== operands[i]!.shape) return false;
  return true;
}

/** Whether it runs its callees once or in a loop, and not once for each element as a reduce does. */
export const runsCallees = ({ callKind }: Instruction): boolean =>
  callKind === "steps" || callKind === "fused" || callKind === "async";

/** Whether it only waits for, or hands on, what an async start began. */
export const continuesAsync = ({ async }: Instruction): boolean => async !== undefined && async.role !== "start";

/** All that must run before it: its operands, then its control predecessors. */
export const predecessorsOf = (instr: Instruction): Instruction[] => [
  ...operandsOf(instr),
  ...instr.controlPredecessors,
];

/** Whether it is a constant that was dumped as `{...}`, and so has no known value. */
export const isElided = (instr: Instruction): boolean => instr.opcode === "constant" && !instr.attrs.literal;

export function linkUse(use: Use, value: Instruction): Use {
  use.previous = undefined;
  use.next = value.firstUse;
  if (use.next) use.next.previous = use;
  return (value.firstUse = use);
}

export function unlinkUse(use: Use, value: Instruction): void {
  if (use.previous) use.previous.next = use.next;
  else value.firstUse = use.next;
  if (use.next) use.next.previous = use.previous;
}

/** Whether it reads its operand's bits as another type. */
export const changesTypeOfBits = (instr: Instruction): boolean =>
  instr.hasTrait("reinterprets") && operandShapes(instr).some(({ type }) => type !== instr.shape.type);
