import { EmbeddedActionsParser, EOF, tokenLabel, type IOrAlt, type IToken, type TokenType } from "chevrotain";
import type { Computation } from "../ir/computation.js";
import type { Instruction } from "../ir/instruction.js";
import type { Module } from "../ir/module.js";
import type { Shape, Signature } from "../ir/shape.js";
import { Assembly } from "./assembly.js";
import type { Cursor } from "./cursor.js";
import { InstructionDraft } from "./instruction.js";
import { Scope } from "./scope.js";
import * as T from "./tokens.js";

/**
 * The structure of HLO text. Tokens are scanned one at a time as the rules ask for them, so memory stays flat, and
 * right after a token is consumed an action may read a value straight from the cursor.
 */
export class Grammar extends EmbeddedActionsParser {
  #assembly!: Assembly;
  #lookahead: IToken | undefined;
  #previous: IToken | undefined;
  #consumed = 0;

  constructor() {
    super(T.ALL_TOKENS, {
      maxLookahead: 1,
      skipValidations: true,
      errorMessageProvider: {
        buildMismatchTokenMessage: ({ expected }) => this.#expected([expected]),
        buildNoViableAltMessage: ({ expectedPathsPerAlt }) => this.#expected(expectedPathsPerAlt.flat(2)),
        buildEarlyExitMessage: ({ expectedIterationPaths }) => this.#expected(expectedIterationPaths.flat()),
        buildNotAllInputParsedMessage: () => this.#expected([EOF]),
      },
    });
    this.performSelfAnalysis();
  }

  parse(cursor: Cursor): Module {
    this.#assembly = new Assembly(cursor, () => this.SUBRULE(this.inlineComputation));
    this.#lookahead = this.#previous = undefined;
    this.input = [];
    this.module();
    if (this.LA(1).tokenType !== EOF) this.#expected([EOF]);
    return this.#assembly.finish();
  }

  /** module := ("HloModule" name attribute*)? table* (computation+ | instruction+) */
  private readonly module = this.RULE("module", (): void => {
    this.OPTION(() => {
      this.CONSUME(T.HloModule);
      this.ACTION(() => this.#assembly.readName());
      this.MANY(() => {
        const { image } = this.CONSUME(T.Attribute);
        this.ACTION(() => this.#assembly.headerReader.readField(image));
      });
    });
    this.MANY1(() => {
      const { image } = this.CONSUME(T.Table);
      this.ACTION(() => this.#assembly.headerReader.readTable(image));
    });
    this.OR([
      { ALT: () => this.AT_LEAST_ONE(() => this.SUBRULE(this.computation)) },
      { ALT: () => this.SUBRULE(this.bareInstructions) },
    ]);
  });

  /** computation := "ENTRY"? name signature? block attribute* */
  private readonly computation = this.RULE("computation", (): void => {
    const role = this.OPTION(() => this.CONSUME(T.Entry)) ? "entry" : "plain";
    const { name, signature } = this.OR<{ name: IToken; signature?: Signature }>([
      { ALT: () => ({ name: this.CONSUME(T.Call), signature: this.SUBRULE(this.signature) }) },
      { ALT: () => ({ name: this.CONSUME(T.Name) }) },
    ]);
    const scope = this.ACTION(() => new Scope(this.#assembly.cursor, name.image, name.startOffset));
    this.SUBRULE(this.block, { ARGS: [scope] });
    this.ACTION(() => this.#assembly.add(scope.finish(signature), role));
    this.MANY(() => {
      const { image, startOffset } = this.CONSUME(T.Attribute);
      this.ACTION(() => {
        const { cursor } = this.#assembly;
        if (image !== "execution_thread") cursor.fail(`a computation has no attribute "${image}"`, startOffset);
        scope.graph.executionThread = cursor.quoted();
      });
    });
  });

  /** signature := "(" (name ":" shape),* ")" "->" shape */
  private readonly signature = this.RULE("signature", (): Signature => {
    const parameters: Shape[] = [];
    this.MANY_SEP({
      SEP: T.Comma,
      DEF: () => {
        this.CONSUME(T.Label);
        parameters.push(this.CONSUME(T.ShapeToken).payload);
      },
    });
    this.CONSUME(T.CloseParen);
    this.CONSUME(T.Arrow);
    return { parameters, result: this.CONSUME1(T.ShapeToken).payload };
  });

  /** block := "{" instruction* "}" */
  private readonly block = this.RULE("block", (scope: Scope): void => {
    const options = { ARGS: [scope] satisfies [Scope] };
    this.CONSUME(T.OpenBrace);
    this.MANY(() => this.SUBRULE(this.instruction, options));
    this.ACTION(() => this.LA(1).tokenType === T.CloseBrace || this.#expected([T.Target, T.CloseBrace]));
    this.CONSUME(T.CloseBrace);
  });

  private readonly inlineComputation = this.RULE("inlineComputation", (): Computation => {
    const scope = this.ACTION(() => new Scope(this.#assembly.cursor, "_", this.#assembly.cursor.offset));
    this.SUBRULE(this.block, { ARGS: [scope] });
    return this.ACTION(() => scope.finish(undefined));
  });

  private readonly bareInstructions = this.RULE("bareInstructions", (): void => {
    const scope = this.ACTION(() => new Scope(this.#assembly.cursor, "_", this.LA(1).startOffset));
    this.AT_LEAST_ONE(() => this.SUBRULE(this.instruction, { ARGS: [scope] }));
    this.ACTION(() => this.#assembly.add(scope.finish(undefined), "entry"));
  });

  /** instruction := "ROOT"? name "=" shape? operation attribute* */
  private readonly instruction = this.RULE("instruction", (scope: Scope): void => {
    const role = this.OPTION(this.#root) ? "root" : "plain";
    const target = this.CONSUME(T.Target);
    const shape = this.OPTION1(this.#shape);
    const draft = this.SUBRULE(this.operation, { ARGS: [scope, shape] });
    this.MANY(() => {
      const { image, startOffset } = this.CONSUME(T.Attribute);
      if (!this.RECORDING_PHASE) draft.readAttribute(image, startOffset);
    });
    if (!this.RECORDING_PHASE) scope.define(target.image, draft.finish(target.startOffset), role);
  });

  /** operation := opcode "(" (payload | operand,*) ")";  operand := shape? (name | operation) */
  private readonly operation = this.RULE("operation", (scope: Scope, shape: Shape | undefined): InstructionDraft => {
    const { image, startOffset } = this.CONSUME(T.Call);
    const draft = this.ACTION(() => new InstructionDraft(this.#assembly, scope, image, startOffset, shape));
    if (!this.RECORDING_PHASE) draft.readPayload();
    this.MANY_SEP({
      SEP: T.Comma,
      DEF: () => {
        const stated = this.OPTION(this.#shape);
        const alternatives: IOrAlt<Instruction>[] = [
          { ALT: () => this.#reference(scope, stated) },
          { ALT: () => this.#nestedOperation(scope, stated) },
        ];
        const operand = this.OR(alternatives);
        if (!this.RECORDING_PHASE) draft.operands.push(operand);
      },
    });
    this.CONSUME(T.CloseParen);
    return draft;
  });

  readonly #root = (): IToken => this.CONSUME(T.Root);
  readonly #shape = (): Shape => this.CONSUME(T.ShapeToken).payload;

  #reference(scope: Scope, stated: Shape | undefined): Instruction {
    const { image, startOffset, payload } = this.CONSUME(T.Name);
    return this.ACTION(() => scope.operand(image, startOffset, stated, payload));
  }

  #nestedOperation(scope: Scope, stated: Shape | undefined): Instruction {
    const parse = (): InstructionDraft => this.SUBRULE(this.operation, { ARGS: [scope, stated] });
    const draft = this.RECORDING_PHASE ? parse() : this.#assembly.nested(parse);
    return this.ACTION(() => draft.finish(draft.opcodeOffset));
  }

  #expected(tokens: readonly TokenType[]): never {
    const { cursor } = this.#assembly;
    cursor.offset = this.LA(1).startOffset;
    const labels = new Set(tokens.map((type) => (type === EOF ? "a computation or the end" : tokenLabel(type))));
    return cursor.expected([...labels].join(" or "));
  }

  // Chevrotain's view of its input, redirected from an array of tokens to the scanner.

  protected override LA(distance: number): IToken {
    return (distance === 0 && this.#previous) || this.LA_FAST();
  }

  protected override LA_FAST(): IToken {
    return (this.#lookahead ??= T.scan(this.#assembly.cursor, this.#assembly.shapes));
  }

  protected consumeToken(): void {
    this.#previous = this.#lookahead;
    this.#lookahead = undefined;
    this.#consumed++;
  }

  /** Keeps Chevrotain from scanning on, and failing anew, while an error unwinds. */
  protected isAtEndOfInput(): boolean {
    return true;
  }

  protected exportLexerState(): number {
    return this.#consumed;
  }
}
