import { EOF, tokenLabel, type IOrAlt, type IToken, type TokenType } from "chevrotain";
import type { Computation } from "../ir/computation.js";
import type { Instruction } from "../ir/instruction.js";
import type { Module } from "../ir/module.js";
import type { Shape } from "../ir/shape.js";
import { Cursor } from "../ir/text/cursor.js";
import { InstructionDraft } from "./instruction.js";
import { USUAL_PARAMETERS } from "./lines.js";
import { Reading } from "./reading.js";
import { Scope } from "./scope.js";
import { StreamingParser } from "./streaming.js";
import * as T from "./tokens.js";

/** The structure of HLO text. */
export class Grammar extends StreamingParser {
  #current: Reading | undefined;
  // The hot rules keep their state here, so that they allocate no closure for each instruction.
  #scope: Scope | undefined;
  #draft: InstructionDraft | undefined;

  constructor() {
    super(T.ALL_TOKENS);
    this.performSelfAnalysis();
  }

  parse(cursor: Cursor, allowUnknown: boolean): Module {
    this.#current = new Reading(cursor, allowUnknown, () => this.SUBRULE(this.inlineComputation));
    this.input = [];
    try {
      this.module();
      if (this.LA(1).tokenType !== EOF) this.expected([EOF]);
      return this.#reading.finish();
    } catch (error) {
      throw cursor.placed(error);
    } finally {
      // The grammar outlives the text.
      this.#current = undefined;
      this.#scope = undefined;
      this.#draft = undefined;
      this.forgetTokens();
    }
  }

  get #reading(): Reading {
    return this.#current!;
  }

  /** module := ("HloModule" name attribute*)? table* (computation+ | loose) */
  private readonly module = this.RULE("module", (): void => {
    this.OPTION(() => {
      this.CONSUME(T.HloModule);
      this.ACTION(() => this.#reading.readName());
      this.MANY(() => {
        const { image, startOffset } = this.CONSUME(T.Attribute);
        this.ACTION(() => this.#reading.headerReader.readField(image, startOffset));
      });
    });
    this.MANY1(() => {
      const { image } = this.CONSUME(T.Table);
      this.ACTION(() => this.#reading.tables.read(this.#reading.cursor, image));
    });
    this.ACTION(() => {
      this.#reading.annotations.frames = this.#reading.tables.frames();
    });
    this.OR([
      { ALT: () => this.AT_LEAST_ONE(() => this.SUBRULE(this.computation)) },
      { ALT: () => this.SUBRULE(this.loose) },
    ]);
  });

  /** computation := "ENTRY"? name signature? block attribute* */
  private readonly computation = this.RULE("computation", (): void => {
    const role = this.OPTION(() => this.CONSUME(T.Entry)) ? "entry" : "plain";
    const { name, result } = this.OR<{ name: IToken; result: Shape | undefined }>([
      { ALT: () => ({ name: this.CONSUME(T.Call), result: this.SUBRULE(this.signature) }) },
      { ALT: () => ({ name: this.CONSUME(T.Name), result: undefined }) },
    ]);
    const scope = this.ACTION(() => new Scope(this.#reading.assembler, name.image, name.startOffset));
    this.SUBRULE(this.block, { ARGS: [scope] });
    this.ACTION(() => this.#reading.assembler.add(scope.finish(result), role));
    this.MANY(() => {
      const { image, startOffset } = this.CONSUME(T.Attribute);
      this.ACTION(() => {
        const { cursor } = this.#reading;
        if (image !== "execution_thread") cursor.fail(`a computation has no attribute "${image}"`, startOffset);
        scope.graph.executionThread = cursor.string();
      });
    });
  });

  /** signature := "(" (name ":"? shape),* ")" "->" shape, of which only the result counts */
  private readonly signature = this.RULE("signature", (): Shape => {
    if (!this.RECORDING_PHASE) while (this.#reading.cursor.take(USUAL_PARAMETERS));
    this.MANY_SEP(this.#parameters);
    this.CONSUME(T.CloseParen);
    this.CONSUME(T.Arrow);
    return this.CONSUME1(T.ShapeToken).payload;
  });
  readonly #parameters = {
    SEP: T.Comma,
    DEF: (): void => {
      this.OR([{ ALT: () => this.CONSUME(T.Label) }, { ALT: () => this.CONSUME(T.Name) }]);
      this.CONSUME(T.ShapeToken);
    },
  };

  /** block := "{" instruction* "}" */
  private readonly block = this.RULE("block", (scope: Scope): void => {
    const outer = this.#scope;
    this.ACTION(() => {
      this.#scope = scope;
    });
    this.CONSUME(T.OpenBrace);
    this.#readUsualLines();
    this.MANY(this.#instructionAndUsualLines);
    this.ACTION(() => {
      if (this.LA(1).tokenType !== T.CloseBrace) this.expected([T.Target, T.CloseBrace]);
    });
    this.CONSUME(T.CloseBrace);
    this.#scope = outer;
  });

  private readonly inlineComputation = this.RULE("inlineComputation", (): Computation => {
    const scope = this.ACTION(() => new Scope(this.#reading.assembler, "_", this.#reading.cursor.offset));
    this.SUBRULE(this.block, { ARGS: [scope] });
    return this.ACTION(() => scope.finish());
  });

  /** loose := instruction+ | shape operation attribute* */
  private readonly loose = this.RULE("loose", (): void => {
    const scope = this.ACTION(() => {
      this.#scope = new Scope(this.#reading.assembler, "_", this.LA(1).startOffset, "loose");
      return this.#scope;
    });
    let count = 0;
    const named = (): void => {
      this.#instruction();
      count++;
    };
    const unnamed = (): void => {
      const draft = this.SUBRULE(this.operation, { ARGS: [this.#shape()] });
      this.#attributes(draft);
      this.ACTION(() => scope.define("_", draft.finish(draft.opcodeOffset), "plain"));
      count++;
    };
    this.OR([{ ALT: () => this.AT_LEAST_ONE(named) }, { ALT: unnamed }]);
    this.ACTION(() => this.#reading.addLoose(scope.finish(), count));
  });

  /** instruction := "ROOT"? name "=" shape? operation attribute* */
  private readonly instruction = this.RULE("instruction", (): void => {
    const role = this.OPTION(this.#root) ? "root" : "plain";
    const target = this.CONSUME(T.Target);
    const shape = this.OPTION1(this.#shape);
    const draft = this.SUBRULE(this.operation, { ARGS: [shape] });
    this.#attributes(draft);
    this.#scope?.define(target.image, draft.finish(target.startOffset), role);
  });

  /** operation := opcode "(" (payload | operand,*) ")" */
  private readonly operation = this.RULE("operation", (shape: Shape | undefined): InstructionDraft => {
    const { image, startOffset } = this.CONSUME(T.Call);
    const outer = this.#draft;
    if (!this.RECORDING_PHASE) {
      this.#draft = new InstructionDraft(this.#reading, this.#scope!, image, startOffset, shape);
      this.#draft.readPayload();
    }
    const draft = this.#draft!;
    this.MANY_SEP(this.#operands);
    this.CONSUME(T.CloseParen);
    this.#draft = outer;
    return draft;
  });

  /** operand := name | operation | shape (name | operation)? */
  readonly #operands = {
    SEP: T.Comma,
    DEF: (): void => {
      const operand = this.OR(this.#operandForms);
      if (operand && !this.RECORDING_PHASE) this.#draft!.operands.push(operand);
    },
  };
  readonly #operandForms: IOrAlt<Instruction | undefined>[] = [
    { ALT: () => this.#reference(undefined) },
    { ALT: () => this.SUBRULE(this.shapedOperand) },
    { ALT: () => this.#nestedOperation(undefined) },
  ];

  private readonly shapedOperand = this.RULE("shapedOperand", (): Instruction | undefined => {
    const { payload: shape, startOffset } = this.CONSUME(T.ShapeToken);
    return this.OR<Instruction | undefined>([
      { ALT: () => this.#reference(shape) },
      { ALT: () => this.#nestedOperation(shape) },
      { ALT: () => this.ACTION(() => this.#scope!.unnamedOperand(shape, startOffset)) },
    ]);
  });

  readonly #root = (): IToken => this.CONSUME(T.Root);
  readonly #shape = (): Shape => this.CONSUME(T.ShapeToken).payload;
  readonly #instruction = (): void => this.SUBRULE(this.instruction);
  readonly #instructionAndUsualLines = (): void => {
    this.#instruction();
    this.#readUsualLines();
  };
  readonly #attribute = (): void => {
    const { image, startOffset } = this.CONSUME(T.Attribute);
    if (!this.RECORDING_PHASE) this.#draft!.readAttribute(image, startOffset);
  };

  #readUsualLines(): void {
    if (this.RECORDING_PHASE) return;
    const { cursor, lines } = this.#reading;
    cursor.offset = this.forgetTokens()?.startOffset ?? cursor.offset;
    lines.readUsual(this.#scope!);
  }

  #attributes(draft: InstructionDraft): void {
    const outer = this.#draft;
    this.#draft = draft;
    this.MANY(this.#attribute);
    this.#draft = outer;
  }

  #reference(stated: Shape | undefined): Instruction | undefined {
    const { image, startOffset, payload } = this.CONSUME(T.Name);
    return this.#scope?.operand(image, startOffset, stated, payload);
  }

  #nestedOperation(stated: Shape | undefined): Instruction {
    const parse = (): InstructionDraft => this.SUBRULE(this.operation, { ARGS: [stated] });
    const draft = this.RECORDING_PHASE ? parse() : this.#reading.nested(parse);
    return this.ACTION(() => {
      const instr = draft.finish(draft.opcodeOffset);
      instr.name = `${instr.opcode}.anon`;
      return instr;
    });
  }

  protected expected(tokens: readonly TokenType[]): never {
    const { cursor } = this.#reading;
    const { startOffset, tokenType } = this.LA(1);
    cursor.offset = startOffset;
    if (tokenType === T.HloModule) {
      cursor.fail("a second module starts here", cursor.offset, "several-modules");
    }
    if (tokenType === T.Comma && tokens.some((type) => type === T.Target || type === EOF)) {
      cursor.expect(",");
      cursor.key();
    }
    if (tokens.includes(T.Entry) && tokens.includes(T.Target)) {
      cursor.expected("HloModule, a computation or an instruction");
    }
    const labels = new Set(tokens.map((type) => (type === EOF ? "a computation or the end" : tokenLabel(type))));
    return cursor.expected([...labels].join(" or "));
  }

  protected scan(): IToken {
    return T.scan(this.#reading.cursor, this.#reading.shapes);
  }
}
