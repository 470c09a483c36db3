import { overlaid } from "../annotations/index.js";
import { AsyncChains, isSugared } from "../async.js";
import type { Computation } from "../computation.js";
import { operandsOf, type Instruction } from "../instruction.js";
import type { AnyAttrs } from "../ops/index.js";
import { elementCount, isArray, joinIndexed, printShape, printShapeWithLayout, type Shape } from "../shape.js";
import { withoutMetadata } from "../sharding/sharding.js";
import { printAttributes, printAttributeValue, printLateAttributes } from "./attributes.js";
import { printValues } from "./literal.js";
import { UsedStackFrames } from "./stack-frames.js";

/** How to print a module. */
export interface PrintOptions {
  /** False prints constants of over ten elements as `{...}`, which loses them. Default: true. */
  readonly largeConstants?: boolean;
  /** False leaves out `metadata={…}`. Default: true. */
  readonly metadata?: boolean;
  /** False gives XLA's short form: no `%`, no signatures and no control dependencies. Default: true. */
  readonly longText?: boolean;
  /** True leaves out get-tuple-element lines, and writes their values as `%t#0`. Default: false. */
  readonly compactGte?: boolean;
}

/** Instructions share few shapes, and each is printed once. */
function remembering(printLeaf: (shape: Shape) => string): (shape: Shape) => string {
  const texts = new Map<Shape, string>();
  return function print(shape: Shape): string {
    let text = texts.get(shape);
    if (text !== undefined) return text;
    texts.set(
      shape,
      (text = shape.type === "tuple" ? `(${joinIndexed(shape.elements.map(print))})` : printLeaf(shape)),
    );
    return text;
  };
}

/** Prints the instructions of one module. */
export class InstructionPrinter {
  readonly sigil: string;
  readonly #chains = new AsyncChains();
  readonly #shape = remembering(printShapeWithLayout);
  readonly #heads = new Map<string, Map<Shape, string>>();
  readonly #tails = new Map<AnyAttrs, string>();
  readonly #plainShape = remembering(printShape);

  constructor(
    readonly options: PrintOptions,
    /** Without them, a stack frame prints as its file and line. */
    readonly frames?: UsedStackFrames,
  ) {
    this.sigil = options.longText === false ? "" : "%";
  }

  /** Whether its users write it as `%t#0`. One with a control edge needs its name. */
  isInlined(instr: Instruction): instr is Instruction<"get-tuple-element"> {
    return (
      this.options.compactGte === true &&
      instr.opcode === "get-tuple-element" &&
      !instr.isRoot &&
      !instr.hasControlEdges
    );
  }

  /** One line of HLO text, without indentation or `ROOT`. */
  print(instr: Instruction): string {
    const calls = instr.async && this.#chains.startOf(instr)?.attrs.calls;
    const wrapped = calls && isSugared(calls) ? calls.root : undefined;
    const opcode = instr.opcode === "unknown" ? instr.attrs.opcode : instr.opcode;
    const head =
      this.sigil + instr.name + this.#head(instr.shape, wrapped ? opcode.replace("async", wrapped.opcode) : opcode);
    const call = head + this.#operands(instr);
    if (!wrapped) return call + this.#tail(instr) + this.#annotations(instr, instr);
    if (instr.opcode !== "async-start") return `${call})${this.#annotations(instr, instr)}`;
    return `${call})${this.#sugaredAttributes(instr, wrapped)}${this.#annotations(instr, wrapped)}`;
  }

  signature({ parameters, root }: Computation): string {
    const list = parameters.map(({ name, shape }) => `${name}: ${this.#plainShape(shape)}`).join(", ");
    return `(${list}) -> ${this.#plainShape(root.shape)}`;
  }

  /** ` = f32[2]{0} add(`. A line costs by the number of its pieces, so this is kept as one. */
  #head(shape: Shape, opcode: string): string {
    let ofOpcode = this.#heads.get(opcode);
    if (!ofOpcode) this.#heads.set(opcode, (ofOpcode = new Map()));
    let text = ofOpcode.get(shape);
    if (text === undefined) ofOpcode.set(shape, (text = [" = ", this.#shape(shape), " ", opcode, "("].join("")));
    return text;
  }

  /** The closing parenthesis and the attributes, which many instructions share unless they name a computation. */
  #tail(instr: Instruction): string {
    if (instr.op.attributes.size === 0) return ")";
    if (instr.callees.length > 0) return `)${printAttributes(instr, this.sigil)}`;
    let text = this.#tails.get(instr.anyAttrs);
    if (text === undefined) this.#tails.set(instr.anyAttrs, (text = `)${printAttributes(instr, this.sigil)}`));
    return text;
  }

  #reference(value: Instruction): string {
    let path = "";
    for (; this.isInlined(value); value = value.operands[0]) path = `#${value.attrs.index}${path}`;
    return this.sigil + value.name + path;
  }

  #operands(instr: Instruction): string {
    if (instr.opcode === "parameter") return String(instr.attrs.number);
    if (instr.opcode === "constant") {
      const { literal } = instr.attrs;
      const isShown =
        this.options.largeConstants !== false || (isArray(instr.shape) && elementCount(instr.shape) <= 10);
      return literal && isShown ? printValues(literal) : "{...}";
    }
    const operands = operandsOf(instr);
    let text = "";
    for (let i = 0; i < operands.length; i++) {
      if (i > 0) text += i % 5 === 0 && this.options.longText !== false ? `, /*index=${i}*/` : ", ";
      text += this.#reference(operands[i]!);
    }
    return text;
  }

  #sugaredAttributes({ attrs, op }: Instruction<"async-start">, wrapped: Instruction): string {
    const { async_execution_thread: thread, output_to_operand_aliasing: aliasing } = attrs;
    const text =
      (thread === "main" ? "" : `, async_execution_thread="${thread}"`) + printAttributes(wrapped, this.sigil);
    const syntax = op.attributes.get("output_to_operand_aliasing");
    return syntax && aliasing.length > 0
      ? `${text}, output_to_operand_aliasing=${printAttributeValue(syntax, aliasing)}`
      : text;
  }

  #predecessors({ controlPredecessors }: Instruction): string {
    const names = controlPredecessors.map(({ name }) => this.sigil + name);
    return names.length > 0 ? `, control-predecessors={${names.join(", ")}}` : "";
  }

  /** A sugared start also speaks for the instruction that it wraps, which is `inner`. */
  #annotations(instr: Instruction, inner: Instruction): string {
    const { options, frames } = this;
    const notes = inner === instr ? instr.notes : overlaid(inner.notes, instr.notes);
    const { sharding, frontend_attributes, statistics, origin, backend_config } = notes;
    let text = "";
    if (sharding) text += `, sharding=${(options.metadata === false ? withoutMetadata(sharding) : sharding).text}`;
    if (frontend_attributes) text += `, frontend_attributes=${frontend_attributes.text}`;
    if (instr.control && options.longText !== false) text += this.#predecessors(instr);
    if (statistics) text += `, statistics=${statistics}`;
    text += printLateAttributes(inner);
    if (origin) text += `, origin=${origin}`;
    if (notes.metadata && options.metadata !== false) {
      const metadata = frames
        ? notes.metadata.print(frames.idOf(notes.metadata.frame))
        : notes.metadata.withoutFrame().print(0);
      if (metadata) text += `, metadata=${metadata}`;
    }
    return backend_config ? `${text}, backend_config=${backend_config.text}` : text;
  }
}

/** One line of HLO text, without indentation or `ROOT`. */
export const printInstruction = (instr: Instruction, options: PrintOptions = {}): string =>
  new InstructionPrinter(options).print(instr);
