// A short cut past the grammar for instructions as XLA prints them. It reads values with the same draft, and leaves
// whatever else it meets to the grammar.
import { withMetadata } from "../ir/annotations/index.js";
import { Metadata } from "../ir/annotations/metadata.js";
import { ELEMENT_TYPES } from "../ir/element-type.js";
import { haveOperandShapesOf, isElided, type Instruction } from "../ir/instruction.js";
import { findOp } from "../ir/ops/index.js";
import type { Shape } from "../ir/shape.js";
import { code } from "../ir/text/cursor.js";
import type { ReadContext } from "./attributes.js";
import { InstructionDraft } from "./instruction.js";
import type { Scope } from "./scope.js";
import { COMMON_ARRAY } from "./shapes.js";
import * as T from "./tokens.js";

const NAME = String.raw`[A-Za-z_][\w.-]*`;
const OPCODE = String.raw`[a-z][a-z\d-]+`;
/** Up to the operands, as in `ROOT %name = f32[2]{0} add(`, or up to a tuple's shape. */
const HEAD = new RegExp(String.raw`(ROOT )?%?(${NAME}) = (?:([a-z]${COMMON_ARRAY.source} ${OPCODE})\(|(?=\())`, "y");
const CALL = new RegExp(String.raw`${OPCODE}\(`, "y");
/** From there, or from the end of the operands, up to the metadata or to what follows the instruction. */
const SETTINGS = new RegExp(String.raw`[^\n]{1,300}?(?=, metadata=|\r?\n\s*(?:\}|ROOT |%?${NAME} = ))`, "y");
const METADATA = ", metadata=";
const COMMA = code(",");

const PLAIN_ARRAY = String.raw`(?:${ELEMENT_TYPES.join("|")})\[(?:\d{1,15}(?:,\d{1,15}){0,15})?\]`;
/** The start of a signature's parameters, as far as they are sure to be well formed. Nothing reads more of them. */
export const USUAL_PARAMETERS = new RegExp(
  String.raw`(?:${NAME}: ${PLAIN_ARRAY}(?:, (?=${NAME}:)|(?=\)))){1,1000}`,
  "y",
);

/** A shape and an opcode as they were written. */
interface Form {
  readonly shape: Shape;
  readonly opcode: string;
  /** Whether its parentheses hold a value in place of operands. */
  readonly hasPayload: boolean;
  /** By the text of its settings, the last instruction of this form. */
  readonly models: Map<string, Instruction>;
}

/** Reads usual lines. A dump repeats itself, so one that differs from another only in its names and metadata is copied. */
export class LineReader {
  readonly #forms = new Map<string, Form>();

  constructor(readonly context: ReadContext) {}

  /** Reads instructions for as long as they are usual, and stops before whatever is not. */
  readUsual(scope: Scope): void {
    const { cursor } = this.context;
    for (;;) {
      const start = cursor.position();
      if (this.#readLine(scope, start)) continue;
      cursor.offset = start;
      return;
    }
  }

  #readLine(scope: Scope, start: number): boolean {
    const { cursor } = this.context;
    const head = cursor.match(HEAD);
    if (!head) return false;
    const root = head[1];
    const offset = root ? start + root.length : start;
    const written = head[3];
    const form = written ? (this.#forms.get(written) ?? this.#learnForm(written)) : this.#readForm();
    if (!form) return false;
    const opcodeOffset = cursor.offset - form.opcode.length - 1;
    const operands = form.hasPayload ? [] : this.#readOperands(scope);
    if (!operands) return false;

    const settings = cursor.offset;
    const key = cursor.take(SETTINGS);
    const settingsEnd = cursor.offset;
    const model = key === undefined ? undefined : form.models.get(key);
    let instr = model && this.#copy(model, scope, operands, offset);
    if (!instr) {
      cursor.offset = settings;
      const draft = new InstructionDraft(this.context, scope, form.opcode, opcodeOffset, form.shape, operands);
      draft.readPayload();
      cursor.expect(")");
      this.#readAttributes(draft, settingsEnd);
      const endsWithKey = cursor.offset === settingsEnd;
      const later = this.#readAttributes(draft, Infinity);
      instr = draft.finish(offset);
      if (key && endsWithKey && later <= 1 && !key.includes("metadata") && standsAlone(instr)) {
        form.models.set(key, instr);
      }
    }
    scope.define(head[2]!, instr, root ? "root" : "plain");
    return true;
  }

  /** Reads up to and with the opening parenthesis. Nothing unless the opcode is one of the table. */
  #readForm(): Form | undefined {
    const { cursor, shapes } = this.context;
    const shape = shapes.read();
    const opcode = cursor.take(CALL)?.slice(0, -1);
    if (!opcode || !findOp(opcode) || opcode === "unknown") return undefined;
    return { shape, opcode, hasPayload: opcode === "parameter" || opcode === "constant", models: new Map() };
  }

  /** The cursor is just past `written` and a parenthesis. */
  #learnForm(written: string): Form | undefined {
    this.context.cursor.offset -= written.length + 1;
    const form = this.#readForm();
    if (form) this.#forms.set(written, form);
    return form;
  }

  /** Up to the closing parenthesis; nothing unless each is a plain name, with or without its shape. */
  #readOperands(scope: Scope): Instruction[] | undefined {
    const { cursor, shapes } = this.context;
    const operands = [];
    do {
      let token = T.scan(cursor, shapes);
      const stated: Shape | undefined = token.tokenType === T.ShapeToken ? token.payload : undefined;
      if (stated) token = T.scan(cursor, shapes);
      if (token.tokenType !== T.Name || token.payload) return undefined;
      operands.push(scope.operand(token.image, token.startOffset, stated, undefined));
    } while (cursor.eat(","));
    return cursor.sees(")") ? operands : undefined;
  }

  /** Reads those that start before `end`, and counts them. */
  #readAttributes(draft: InstructionDraft, end: number): number {
    const { cursor, shapes } = this.context;
    let count = 0;
    for (; cursor.offset < end && cursor.peek() === COMMA; count++) {
      const { tokenType, image, startOffset } = T.scan(cursor, shapes);
      if (tokenType !== T.Attribute) {
        cursor.offset = startOffset;
        break;
      }
      draft.readAttribute(image, startOffset);
    }
    return count;
  }

  /** The cursor is past the settings. Nothing if the line may mean something else than the model's did. */
  #copy(model: Instruction, scope: Scope, operands: Instruction[], offset: number): Instruction | undefined {
    const { cursor, annotations } = this.context;
    if (!haveOperandShapesOf(operands, model)) return undefined;
    const metadata = cursor.eat(METADATA) ? Metadata.read(cursor, annotations.frames) : undefined;
    if (cursor.peek() === COMMA) return undefined;
    const instr = scope.graph.add(model.op, model.shape, operands, model.anyAttrs);
    instr.offset = offset;
    instr.notes = withMetadata(model.notes, metadata);
    return instr;
  }
}

/** Whether its text means the same wherever it stands, and the assembler need not hear of it. */
const standsAlone = (instr: Instruction): boolean =>
  instr.callees.length === 0 &&
  !instr.hasControlEdges &&
  !instr.async &&
  instr.opcode !== "unknown" &&
  !isElided(instr);
