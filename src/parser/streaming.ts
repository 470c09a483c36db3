import { createToken, EmbeddedActionsParser, EOF, Lexer, type IToken, type TokenType } from "chevrotain";

/** A kind of token that a scanner of our own makes. Errors call it `label`. */
export const token = (name: string, label: string): TokenType => createToken({ name, label, pattern: Lexer.NA });

export const makeToken = (tokenType: TokenType, startOffset: number, image: string, payload?: unknown): IToken => ({
  image,
  startOffset,
  tokenTypeIdx: tokenType.tokenTypeIdx ?? 0,
  tokenType,
  payload,
});

/**
 * An LL(1) parser whose tokens are scanned one at a time as the rules ask for them. So memory stays flat, and right
 * after a token is consumed an action may read a value straight from the text.
 */
export abstract class StreamingParser extends EmbeddedActionsParser {
  #lookahead: IToken | undefined;
  #previous: IToken | undefined;
  #consumed = 0;

  constructor(tokens: TokenType[]) {
    super(tokens, {
      maxLookahead: 1,
      skipValidations: true,
      errorMessageProvider: {
        buildMismatchTokenMessage: ({ expected }) => this.expected([expected]),
        buildNoViableAltMessage: ({ expectedPathsPerAlt }) => this.expected(expectedPathsPerAlt.flat(2)),
        buildEarlyExitMessage: ({ expectedIterationPaths }) => this.expected(expectedIterationPaths.flat()),
        buildNotAllInputParsedMessage: () => this.expected([EOF]),
      },
    });
  }

  protected abstract scan(): IToken;
  /** Throws, as the next token is none of these. */
  protected abstract expected(tokens: readonly TokenType[]): never;

  /** Gives the token that was scanned but not consumed, if there is one. */
  protected forgetTokens(): IToken | undefined {
    const pending = this.#lookahead;
    this.#lookahead = undefined;
    this.#previous = undefined;
    return pending;
  }

  // Chevrotain's view of its input, redirected from an array of tokens to the scanner.

  protected override LA(distance: number): IToken {
    return (distance === 0 && this.#previous) || this.LA_FAST();
  }

  protected override LA_FAST(): IToken {
    this.#lookahead ??= this.scan();
    return this.#lookahead;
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
