import { unsigned } from "./encoding.js";
import { i32, plus } from "./scalar.js";
import type { Body, Effect, I32, Local, Statement, Value, ValueType } from "./tree.js";

const LOCAL_GET = 0x20;
const NONE: readonly never[] = [];

/** What the blocks of one function share. */
interface Frame {
  readonly groups: number;
  readonly parameters: Local[];
  readonly locals: Local[];
}

function localAt<T extends ValueType>(type: T, index: number): Local<T> {
  const code = [LOCAL_GET, unsigned(index)];
  return { type, op: localAt, args: NONE, immediates: NONE, code, index, isVariable: false };
}

/** Declares a function's parameters, adds its statements and returns its result, if there is one. */
export type Build = (body: Block) => Value | void;

export function trace(build: Build, groups: number): Body {
  const frame: Frame = { groups, parameters: [], locals: [] };
  const block = new Block(frame);
  const result = build(block) ?? undefined;
  return { ...frame, statements: block.statements, result };
}

/**
 * A sequence of statements. A nested block joins its parent only once it is complete, so whatever is added to the
 * parent meanwhile runs before it: that is how invariant code leaves a loop.
 */
export class Block {
  readonly statements: Statement[] = [];

  constructor(private readonly frame: Frame) {}

  /** How many groups of 128 bits a vector has. */
  get groups(): number {
    return this.frame.groups;
  }

  /** Whether it is to become native code, and so may use `nativeOnly`. */
  get isNative(): boolean {
    return this.groups > 1;
  }

  parameter<T extends ValueType>(type: T): Local<T> {
    const { parameters, locals } = this.frame;
    if (locals.length > 0) throw new Error("parameters come before locals");
    const parameter = localAt(type, parameters.length);
    parameters.push(parameter);
    return parameter;
  }

  do(effect: Effect): void {
    this.statements.push({ kind: "do", effect });
  }

  /** Evaluates `value` here, into a new local. */
  let<T extends ValueType>(value: Value<T>): Local<T> {
    const { parameters, locals } = this.frame;
    const local = localAt(value.type, parameters.length + locals.length);
    locals.push(local);
    this.statements.push({ kind: "set", local, value });
    return local;
  }

  set<T extends ValueType>(local: Local<T>, value: Value<T>): void {
    local.isVariable = true;
    this.statements.push({ kind: "set", local, value });
  }

  if(condition: I32, whenTrue: (block: Block) => void, whenFalse?: (block: Block) => void): void {
    const ifTrue = this.nested(whenTrue);
    const ifFalse = whenFalse ? this.nested(whenFalse) : NONE;
    this.statements.push({ kind: "if", condition, ifTrue, ifFalse });
  }

  /** Runs the body at least once, and again while the condition that it returns holds. */
  doWhile(build: (block: Block) => I32): void {
    const block = new Block(this.frame);
    const condition = build(block);
    this.statements.push({ kind: "doWhile", body: block.statements, condition });
  }

  /** Runs the body until one of `conditions` fails; each is evaluated only if those before it hold. */
  while(conditions: readonly I32[], build: (block: Block) => void): void {
    const body = this.nested(build);
    this.statements.push({ kind: "while", conditions, body });
  }

  /** Counts from `begin` to below `end`. The range must not be empty. */
  for(begin: I32, end: I32, step: number, body: (block: Block, counter: I32) => void): void {
    const counter = this.let(begin);
    this.doWhile((block) => {
      body(block, counter);
      block.set(counter, plus(counter, step));
      return i32.ltU(counter, end);
    });
  }

  private nested(build: (block: Block) => void): Statement[] {
    const block = new Block(this.frame);
    build(block);
    return block.statements;
  }
}
