import { type Code, type I32, type Value, type ValueType, TYPE_CODES, list, unsigned } from "./encoding.js";
import { i32, plus } from "./scalar.js";

export interface Local<T extends ValueType = ValueType> extends Value<T> {
  readonly index: number;
}

const BLOCK = 0x02;
const LOOP = 0x03;
const IF = 0x04;
const ELSE = 0x05;
const END = 0x0b;
const BR = 0x0c;
const BR_IF = 0x0d;
const RETURN = 0x0f;
const NO_RESULT = 0x40;
const LOCAL_GET = 0x20;
const LOCAL_SET = 0x21;

/** The parameters and locals of one function. */
export class Locals {
  readonly parameters: ValueType[] = [];
  private readonly declared: ValueType[] = [];

  parameter<T extends ValueType>(type: T): Local<T> {
    if (this.declared.length > 0) throw new Error("parameters come before locals");
    return localAt(type, this.parameters.push(type) - 1);
  }

  declare<T extends ValueType>(type: T): Local<T> {
    return localAt(type, this.parameters.length + this.declared.push(type) - 1);
  }

  encode(): Code {
    return list(this.declared.map((type) => [1, TYPE_CODES[type]]));
  }
}

function localAt<T extends ValueType>(type: T, index: number): Local<T> {
  return { type, index, code: [LOCAL_GET, unsigned(index)] };
}

/**
 * A sequence of statements. A nested block joins its parent only once it is complete, so whatever is added to the
 * parent meanwhile runs before it: that is how invariant code leaves a loop.
 */
export class Block {
  readonly code: Code[] = [];

  constructor(readonly locals = new Locals()) {}

  parameter<T extends ValueType>(type: T): Local<T> {
    return this.locals.parameter(type);
  }

  do(statement: Code): void {
    this.code.push(statement);
  }

  /** Evaluates `value` here, into a new local. */
  let<T extends ValueType>(value: Value<T>): Local<T> {
    const local = this.locals.declare(value.type);
    this.set(local, value);
    return local;
  }

  set<T extends ValueType>(local: Local<T>, value: Value<T>): void {
    this.code.push([value.code, LOCAL_SET, unsigned(local.index)]);
  }

  return(value?: Value): void {
    this.code.push([value?.code ?? [], RETURN]);
  }

  if(condition: I32, ifTrue: (block: Block) => void, ifFalse?: (block: Block) => void): void {
    const branches = [this.nested(ifTrue), ifFalse ? [ELSE, this.nested(ifFalse)] : []];
    this.code.push([condition.code, IF, NO_RESULT, branches, END]);
  }

  /** Runs the body at least once, and again while the condition that it returns holds. */
  doWhile(body: (block: Block) => I32): void {
    const code = this.nested((block) => block.do(body(block).code));
    this.code.push([LOOP, NO_RESULT, code, BR_IF, 0, END]);
  }

  /** Runs `body` until one of `conditions` fails; each is evaluated only if those before it hold. */
  while(conditions: readonly I32[], body: (block: Block) => void): void {
    const tests = conditions.map((condition) => [i32.eqz(condition).code, BR_IF, 1]);
    const code = this.nested(body);
    this.code.push([BLOCK, NO_RESULT, LOOP, NO_RESULT, tests, code, BR, 0, END, END]);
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

  private nested(body: (block: Block) => void): Code {
    const block = new Block(this.locals);
    body(block);
    return block.code;
  }
}
