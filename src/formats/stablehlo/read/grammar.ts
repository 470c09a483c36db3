import { EOF, tokenLabel, type IOrAlt, type IToken, type TokenType } from "chevrotain";
import { at } from "../../../ir/lists.js";
import { arrayShape, asArray } from "../../../ir/shape.js";
import { Cursor } from "../../../ir/text/cursor.js";
import { StreamingParser } from "../../../parser/streaming.js";
import { OperationDraft } from "./draft.js";
import { FORMS, PLAIN } from "./forms.js";
import { ensureKnown } from "./ops/index.js";
import { Reading } from "./reading.js";
import { Scope } from "./scope.js";
import { stemOf, type Argument, type Value } from "./syntax.js";
import { readIdentifier, readString, skipTerm } from "./text.js";
import * as T from "./tokens.js";

const NO_ARGUMENTS: readonly Argument[] = [];

/** The structure of MLIR text, with the pretty forms of StableHLO and the dialects that come with it. */
export class Grammar extends StreamingParser {
  #current: Reading | undefined;
  // The hot rules keep their state here, so that they allocate no closure for each operation.
  #operation: OperationDraft | undefined;
  #results: IToken[] = [];

  constructor() {
    super(T.ALL_TOKENS);
    this.performSelfAnalysis();
  }

  parse(cursor: Cursor): Reading {
    this.#current = new Reading(cursor);
    this.input = [];
    try {
      this.file();
      if (this.LA(1).tokenType !== EOF) this.expected([T.Word]);
      return this.#current;
    } catch (error) {
      throw cursor.placed(error);
    } finally {
      // The grammar outlives the text.
      this.#current = undefined;
      this.#operation = undefined;
      this.#results = [];
      this.forgetTokens();
    }
  }

  get #reading(): Reading {
    return this.#current!;
  }

  get #draft(): OperationDraft {
    return this.#operation!;
  }

  /** file := (alias "=" value | resources | operation)* */
  private readonly file = this.RULE("file", (): void => {
    const alias = (): void => {
      const { image } = this.CONSUME(T.Alias);
      if (!this.RECORDING_PHASE) this.#reading.readAlias(image);
    };
    const resources = (): void => {
      this.CONSUME(T.Resources);
      this.ACTION(() => this.#reading.readResources());
    };
    const items = [{ ALT: alias }, { ALT: resources }, { ALT: this.#statement }];
    this.MANY(() => this.OR(items));
  });

  /** operation := (value* target)? (generic | plain | …) location? */
  private readonly operation = this.RULE("operation", (): void => {
    const outer = this.#operation;
    const names: IToken[] = [];
    this.#results = names;
    this.MANY(this.#earlierResult);
    this.OPTION(this.#lastResult);
    this.OR(this.#forms);
    if (this.RECORDING_PHASE) return;
    this.#rewind();
    this.#draft.location = this.#reading.locations.skip();
    this.#draft.finish(this.#reading.scope, names);
    this.#operation = outer;
  });

  readonly #statement = (): void => this.SUBRULE(this.operation);
  readonly #earlierResult = (): void => void this.#results.push(this.CONSUME(T.Value));
  readonly #lastResult = (): void => void this.#results.push(this.CONSUME(T.Target));
  readonly #forms: IOrAlt<void>[] = [
    { ALT: () => this.#plain() },
    { ALT: () => this.SUBRULE(this.generic) },
    { ALT: () => this.SUBRULE(this.passThrough) },
    { ALT: () => this.SUBRULE(this.reduce) },
    { ALT: () => this.SUBRULE(this.loop) },
    { ALT: () => this.SUBRULE(this.function) },
    { ALT: () => this.SUBRULE(this.module) },
    { ALT: () => this.SUBRULE(this.mesh) },
    { ALT: () => this.SUBRULE(this.isolated) },
    { ALT: () => this.SUBRULE(this.scanOver) },
  ];

  /** generic := string operands properties? regions? dictionary? types */
  private readonly generic = this.RULE("generic", (): void => {
    const { startOffset } = this.CONSUME(T.Quote);
    this.ACTION(() => {
      const name = readString(this.#rewind(startOffset));
      this.#operation = new OperationDraft(this.#reading, name, PLAIN, startOffset);
    });
    this.SUBRULE(this.operands);
    this.OPTION(() => {
      this.CONSUME(T.Properties);
      this.ACTION(() => this.#draft.attributes.readRecord().text.cursor.expect(">"));
    });
    this.OPTION1(() => {
      this.CONSUME(T.OpenParen);
      this.AT_LEAST_ONE_SEP({ SEP: T.Comma, DEF: () => this.SUBRULE(this.region) });
      this.CONSUME(T.CloseParen);
    });
    this.OPTION2(this.#dictionary);
    this.#types();
  });

  /** plain := name clause* types */
  #plain(): void {
    this.#start(T.Word);
    this.MANY1(this.#clause);
    this.#types();
  }

  /** clause := value | key "=" term | term | dictionary | properties | "(" | ")" */
  readonly #clause = (): void => this.OR1(this.#clauses);
  readonly #operand = (): void => {
    const name = this.CONSUME1(T.Value);
    if (!this.RECORDING_PHASE) this.#draft.operands.push(this.#find(name));
  };
  readonly #keyed = (): void => {
    const key = this.CONSUME(T.Key);
    if (!this.RECORDING_PHASE) this.#draft.readKeyed(key);
  };
  readonly #dictionary = (): void => {
    const { startOffset } = this.CONSUME(T.OpenBrace);
    if (this.RECORDING_PHASE) return;
    this.#rewind(startOffset);
    if (this.#draft.name.startsWith("sdy.") && this.#reading.cursor.looksAt(/\{\s*["}]/y)) this.#draft.readUnnamed();
    else this.#draft.attributes.readRecord();
  };
  readonly #clauses: IOrAlt<void>[] = [
    { ALT: this.#operand },
    { ALT: this.#keyed },
    { ALT: () => this.#unnamed(T.Word) },
    { ALT: () => this.#unnamed(T.Term) },
    { ALT: () => this.#unnamed(T.Quote) },
    { ALT: this.#dictionary },
    { ALT: () => this.SUBRULE(this.group) },
  ];

  #unnamed(first: TokenType): void {
    const { startOffset } = this.CONSUME2(first);
    if (this.RECORDING_PHASE) return;
    this.#rewind(startOffset);
    this.#draft.readUnnamed();
  }

  /** group := "(" (value | key "=" term | region)* ")" properties? */
  private readonly group = this.RULE("group", (): void => {
    this.CONSUME(T.OpenParen);
    this.MANY(() =>
      this.OR([
        { ALT: this.#operand },
        { ALT: this.#keyed },
        { ALT: () => this.AT_LEAST_ONE_SEP({ SEP: T.Comma, DEF: () => this.SUBRULE(this.region) }) },
      ]),
    );
    this.CONSUME(T.CloseParen);
    this.OPTION(() => {
      this.CONSUME(T.Properties);
      this.ACTION(() => this.#draft.attributes.readRecord().text.cursor.expect(">"));
    });
  });

  /** operands := "(" value* ")" */
  private readonly operands = this.RULE("operands", (): void => {
    this.CONSUME(T.OpenParen);
    this.MANY(this.#operand);
    this.CONSUME(T.CloseParen);
  });

  /** region := "{" (label arguments? ":")? operation* "}" */
  private readonly region = this.RULE("region", (given: readonly Argument[] = NO_ARGUMENTS): void => {
    const { startOffset } = this.CONSUME(T.OpenBrace);
    this.ACTION(() => {
      const reading = this.#reading;
      reading.scope = new Scope(reading.cursor, reading.scope, startOffset);
      reading.scope.addArguments(given);
      this.#draft.regions.push(reading.scope.region);
    });
    this.OPTION(() => {
      this.CONSUME(T.Label);
      this.#read((reading) => {
        readIdentifier(reading.cursor, "the name of a block");
        if (reading.cursor.sees("(")) reading.scope.addArguments(reading.readArguments());
        reading.cursor.expect(":");
      });
    });
    this.MANY(this.#statement);
    this.ACTION(() => {
      if (this.LA(1).tokenType !== T.CloseBrace) this.expected([T.Word, T.CloseBrace]);
      this.#reading.scope = this.#reading.scope.outer!;
    });
    this.CONSUME(T.CloseBrace);
  });

  /** passThrough := name dictionary? ("(" ")" | value+ dictionary? types)? */
  private readonly passThrough = this.RULE("passThrough", (): void => {
    this.#start(T.OP_NAMES["pass-through"]);
    this.OPTION(this.#dictionary);
    const values = (): void => {
      this.AT_LEAST_ONE(this.#operand);
      this.OPTION1(this.#dictionary);
      this.#types();
    };
    this.OPTION2(() => this.OR([{ ALT: () => this.SUBRULE(this.operands) }, { ALT: values }]));
  });

  /** reduce := name ("(" value "init:" value ")"),+ ("applies" name)? "across" clause+ types (arguments region)? */
  private readonly reduce = this.RULE("reduce", (): void => {
    this.#start(T.OP_NAMES.reduce);
    const inits: Value[] = [];
    const pair = (): void => {
      this.CONSUME(T.OpenParen);
      this.#operand();
      this.#keyword("init:");
      const init = this.CONSUME(T.Value);
      this.CONSUME(T.CloseParen);
      this.ACTION(() => inits.push(this.#find(init)));
    };
    this.AT_LEAST_ONE_SEP({ SEP: T.Comma, DEF: pair });
    const isCompact = this.#read((reading) => {
      const { cursor } = reading;
      const { operands, regions } = this.#draft;
      for (const init of inits) operands.push(init);
      if (!cursor.eat("applies")) return false;
      const offset = cursor.position();
      const scalar = arrayShape(asArray(at(inits, 0).type).type);
      regions.push(reading.regionApplying(readIdentifier(cursor, "an operation"), scalar, offset));
      return true;
    });
    this.#keyword("across");
    this.#keyed();
    this.OPTION(this.#dictionary);
    this.#types();
    if (!isCompact) this.SUBRULE(this.region, { ARGS: [this.#read((reading) => reading.readReducerArguments())] });
  });

  /** loop := name "(" (target value)* ")" types? ("attributes" dictionary)? "cond" region "do" region */
  private readonly loop = this.RULE("loop", (): void => {
    this.#start(T.OP_NAMES.while);
    const names: IToken[] = [];
    this.CONSUME(T.OpenParen);
    this.MANY(() => {
      names.push(this.CONSUME(T.Target));
      this.#operand();
    });
    this.CONSUME(T.CloseParen);
    this.OPTION(() => this.#types());
    this.#read((reading) => reading.readKeywordAttributes(this.#draft));
    const state = (reading: Reading): Argument[] =>
      names.map(({ image, startOffset }, i) => reading.argument(image, at(this.#draft.operands, i).type, startOffset));
    this.#keyword("cond");
    this.SUBRULE(this.region, { ARGS: [this.#read(state)] });
    this.#keyword("do");
    this.SUBRULE1(this.region, { ARGS: [this.#read(state)] });
  });

  /** function := name visibility? symbol arguments results? ("attributes" dictionary)? region? */
  private readonly function = this.RULE("function", (): void => {
    this.#start(T.OP_NAMES.function);
    const list = this.#read((reading) => reading.readFunctionHead(this.#draft));
    this.OPTION(() => this.SUBRULE(this.region, { ARGS: [list] }));
  });

  /** module := name symbol? ("attributes" dictionary)? region */
  private readonly module = this.RULE("module", (): void => {
    this.#start(T.OP_NAMES.module);
    this.#read((reading) => {
      if (reading.cursor.sees("@")) this.#draft.attributes.set("sym_name", reading.attribute(skipTerm));
      reading.readKeywordAttributes(this.#draft);
    });
    this.SUBRULE(this.region);
  });

  /** mesh := name symbol "=" term dictionary? */
  private readonly mesh = this.RULE("mesh", (): void => {
    this.#start(T.OP_NAMES.mesh);
    this.#read((reading) => {
      this.#draft.attributes.set("sym_name", reading.attribute(skipTerm));
      reading.cursor.expect("=");
      this.#draft.attributes.set("mesh", reading.attribute(skipTerm));
    });
    this.OPTION(this.#dictionary);
  });

  /** isolated := name term? operands (key "=" term)* arguments region dictionary? types */
  private readonly isolated = this.RULE("isolated", (): void => {
    this.#start(T.OP_NAMES.isolated);
    this.OPTION(() => this.#unnamed(T.Term));
    this.SUBRULE(this.operands);
    this.MANY(this.#keyed);
    this.SUBRULE(this.region, { ARGS: [this.#read((reading) => reading.readArguments())] });
    this.OPTION1(this.#dictionary);
    this.#types();
  });

  /** scanOver := name operands "inits" operands key "=" term ("attributes" dictionary)? region types */
  private readonly scanOver = this.RULE("scanOver", (): void => {
    this.#start(T.OP_NAMES.scan);
    this.SUBRULE(this.operands);
    this.#keyword("inits");
    this.SUBRULE1(this.operands);
    this.#keyed();
    this.#read((reading) => reading.readKeywordAttributes(this.#draft));
    this.SUBRULE(this.region);
    this.#types();
  });

  /** An op that we do not know has a syntax that we do not know, so it is refused at once. */
  #start(kind: TokenType): void {
    const { image, startOffset } = this.CONSUME(kind);
    if (this.RECORDING_PHASE) return;
    const form = FORMS.get(stemOf(image));
    if (!form) ensureKnown(image, this.#reading.cursor, startOffset);
    this.#operation = new OperationDraft(this.#reading, image, form ?? PLAIN, startOffset);
  }

  #types(): void {
    this.CONSUME(T.Colon);
    if (!this.RECORDING_PHASE) this.#draft.readTypes();
  }

  #find({ image, payload, startOffset }: IToken): Value {
    return this.#reading.scope.find(image, payload ?? 0, startOffset);
  }

  #keyword(word: string): void {
    this.#read(({ cursor }) => cursor.expect(word));
  }

  /** Reads straight from the text, from where the last token that was consumed ends. */
  #read<T>(read: (reading: Reading) => T): T {
    return this.ACTION(() => {
      this.#rewind();
      return read(this.#reading);
    });
  }

  #rewind(offset?: number): Cursor {
    const { cursor } = this.#reading;
    const pending = this.forgetTokens();
    cursor.offset = offset ?? (pending ? this.#scannedFrom : cursor.offset);
    return cursor;
  }

  /** Before the white space that led up to the last token. A pretty location must be on its owner's line. */
  #scannedFrom = 0;

  protected scan(): IToken {
    this.#scannedFrom = this.#reading.cursor.offset;
    return T.scan(this.#reading.cursor);
  }

  protected expected(tokens: readonly TokenType[]): never {
    const { startOffset, tokenType } = this.LA(1);
    const cursor = this.#rewind(startOffset);
    if (tokenType === T.Label) cursor.fail("HLO has no jumps, so a region may have only one block");
    return cursor.expected([...new Set(tokens.map(tokenLabel))].join(" or "));
  }
}
