// Turns a function's trees into instructions on as many registers as they like.
//
// rdi holds the address of the program's memory, and a function finds its arguments where rdx points. It returns in
// eax. rax and rdx are otherwise free for the moment.
import { remembered } from "../../ir/remembered.js";
import {
  type Body,
  type Expression,
  type I32,
  type Local,
  type Statement,
  type Value,
  isLocal,
} from "../wasm/index.js";
import { general, jumpIf, vector } from "./forms.js";
import {
  type Bank,
  type Constant,
  type Form,
  type Line,
  type Memory,
  type Operand,
  type Register,
  RAX,
  RDI,
  RDX,
  UNTRANSLATED,
  instruction,
  isRegister,
  label,
  memory,
  register,
} from "./machine.js";
import { OPPOSITE, SCALAR_RULES, setFlags } from "./scalar-rules.js";
import { VECTOR_RULES } from "./vector-rules.js";

/** Where a value is. A number is an i32, and a constant is a vector. */
export type Source = Register | Constant | number;

/** Emits the code for an expression. */
export type Rule = (s: Selector, node: Expression) => Source | void;

const bankOf = ({ type }: Value): Bank => (type === "v128" ? "vector" : "general");
const FARTHEST_OFFSET = 2 ** 31 - 1;

export class Selector {
  readonly lines: Line[] = [];
  readonly groups: number;
  /** The most arguments that one of its calls has. They go at the bottom of its stack frame. */
  outgoing = 0;
  private readonly locals = new Map<Local, Source>();
  private readonly constants = new Map<string, Constant>();
  /** What the statement at hand has computed. */
  private readonly computed = new Map<Expression, Source>();

  constructor(
    { groups, parameters, statements, result }: Body,
    readonly hasVnni: boolean,
  ) {
    this.groups = groups;
    parameters.forEach((parameter, i) => {
      const own = register("general", -1, parameter.isVariable);
      this.locals.set(parameter, own);
      this.emit(general.move, [own, memory(RDX, 4 * i)]);
    });
    this.statements(statements);
    if (result) this.move(RAX, this.value(result));
  }

  emit(form: Form, operands: readonly Operand[], groups = this.groups): void {
    const lacks512 = form.scheme === "vex" && (groups !== 4 || form.evexW === undefined);
    if (this.groups === 4 && lacks512) throw UNTRANSLATED;
    this.lines.push(instruction(form, operands, groups));
  }

  /** Emits an instruction that writes a new register. */
  compute(form: Form, sources: readonly Operand[], groups = this.groups): Register {
    const target = register(form.scheme === "vex" ? "vector" : "general");
    this.emit(form, [target, ...sources], groups);
    return target;
  }

  /** Emits an instruction that overwrites its first source, on a copy of that. */
  modify(form: Form, first: Source, sources: readonly Operand[]): Register {
    const target = register(form.scheme === "vex" ? "vector" : "general");
    this.move(target, first);
    this.emit(form, [target, ...sources]);
    return target;
  }

  /** Leaves the flags as they are. */
  move(target: Register, source: Source): void {
    if (typeof source === "number") this.emit(general.moveNumber, [target, source]);
    else this.emit(target.bank === "vector" ? vector.move : general.move, [target, source]);
  }

  value(node: Expression): Source {
    if (isLocal(node)) return this.locals.get(node)!;
    return remembered(this.computed, node, () => this.apply(node)!);
  }

  inRegister(node: Expression): Register {
    return this.held(this.value(node));
  }

  /** Equal constants are one object. An instruction may take one for any source; see `loadConstants`. */
  constant(bytes: readonly number[]): Constant {
    return remembered(this.constants, bytes.join(), () => ({ kind: "constant", bytes }));
  }

  held(source: Source): Register {
    if (isRegister(source)) return source;
    const own = register(typeof source === "number" ? "general" : "vector");
    this.move(own, source);
    return own;
  }

  /** Registers hold 32 bits of an address, so it stays within what WebAssembly reserves around a memory. */
  address(base: I32, offset: number): Memory {
    if (offset > FARTHEST_OFFSET) throw UNTRANSLATED;
    return memory(RDI, offset, this.inRegister(base));
  }

  private apply(node: Expression): Source | void {
    const rule = VECTOR_RULES.get(node.op) ?? SCALAR_RULES.get(node.op);
    if (!rule) throw UNTRANSLATED;
    return rule(this, node);
  }

  private statements(statements: readonly Statement[]): void {
    for (const statement of statements) {
      this.statement(statement);
      this.computed.clear();
    }
  }

  private statement(statement: Statement): void {
    switch (statement.kind) {
      case "do":
        this.apply(statement.effect);
        break;
      case "set":
        this.set(statement.local, statement.value);
        break;
      case "if": {
        const otherwise = label();
        const end = label();
        this.emit(jumpIf(OPPOSITE[setFlags(this, statement.condition)]), [otherwise]);
        this.computed.clear();
        this.statements(statement.ifTrue);
        if (statement.ifFalse.length > 0) this.emit(general.jump, [end]);
        this.lines.push(otherwise);
        this.statements(statement.ifFalse);
        this.lines.push(end);
        break;
      }
      case "doWhile": {
        const top = label();
        this.lines.push(top);
        this.statements(statement.body);
        this.emit(jumpIf(setFlags(this, statement.condition)), [top]);
        break;
      }
      case "while":
        throw UNTRANSLATED;
    }
  }

  private set(local: Local, value: Value): void {
    const before = this.lines.length;
    const source = this.value(value);
    if (!local.isVariable && !(isRegister(source) && source.isVariable)) {
      this.locals.set(local, source);
      return;
    }
    const own = this.held(remembered(this.locals, local, () => register(bankOf(local), -1, local.isVariable)));
    if (this.lines.length === before || !this.redirect(source, own)) this.move(own, source);
  }

  /** Has the instruction that just made `source` write `own` instead, if it can. So a sum grows in place. */
  private redirect(source: Source, own: Register): boolean {
    const last = this.lines.at(-1);
    if (last?.kind !== "instruction" || last.target !== source) return false;
    const previous = this.lines.at(-2);
    const isModified = last.form.access === "modify";
    const isCopyOfOwn =
      previous?.kind === "instruction" && previous.operands[0] === source && previous.operands[1] === own;
    if (isModified && !isCopyOfOwn) return false;
    this.lines.length -= isModified ? 2 : 1;
    this.emit(last.form, last.operands.with(0, own), last.groups);
    return true;
  }
}
