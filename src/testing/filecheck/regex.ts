// POSIX extended regular expressions, as FileCheck reads them. JavaScript's are another language: they take the first
// alternative that matches and not the longest, and can take exponential time.
import { ensure, fail, suggestion } from "../../ir/error.js";

/** A state of an automaton. It goes on to all of `next`, after reading a character or passing a test if it has one. */
export interface State {
  readonly reads?: RegExp;
  readonly passes?: (text: string, position: number) => boolean;
  readonly next: State[];
}

/** Makes the states of an expression, given the one that follows it. */
type Expression = (next: State) => State;

const MAX_REPEATS = 255;
const MAX_STATES = 100_000;
const MAX_NESTING = 100;

const CLASSES = new Map([
  ["alnum", "0-9A-Za-z"],
  ["alpha", "A-Za-z"],
  ["blank", " \\t"],
  ["cntrl", "\\0-\\x1f\\x7f"],
  ["digit", "0-9"],
  ["graph", "!-~"],
  ["lower", "a-z"],
  ["print", " -~"],
  ["punct", "!-/:-@\\[-`{-~"],
  ["space", " \\t-\\r"],
  ["upper", "A-Z"],
  ["xdigit", "0-9A-Fa-f"],
]);

const startsLine = (text: string, position: number): boolean => position === 0 || text[position - 1] === "\n";
const endsLine = (text: string, position: number): boolean => position === text.length || text[position] === "\n";
const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;

class RegexReader {
  #position = 0;
  #states = 0;

  constructor(readonly source: string) {}

  whole(): Expression {
    const expression = this.#alternatives(0);
    ensure(this.#position === this.source.length, () => 'a ")" closes nothing');
    return expression;
  }

  #eat(token: RegExp): RegExpExecArray | null {
    const found = token.exec(this.source.slice(this.#position));
    this.#position += found?.[0].length ?? 0;
    return found;
  }

  #state(state: State): State {
    ensure(++this.#states <= MAX_STATES, () => `its repeats make more than ${MAX_STATES} states`);
    return state;
  }

  #alternatives(depth: number): Expression {
    ensure(depth <= MAX_NESTING, () => `it nests deeper than ${MAX_NESTING}`);
    const options = [this.#sequence(depth)];
    while (this.#eat(/^\|/)) options.push(this.#sequence(depth));
    return (next) => this.#state({ next: options.map((option) => option(next)) });
  }

  #sequence(depth: number): Expression {
    const items: Expression[] = [];
    while (!"|)".includes(this.source[this.#position] ?? ")")) items.push(this.#repeated(this.#atom(depth)));
    ensure(items.length > 0, () => "it, or an alternative in it, is empty");
    return (next) => items.reduceRight((rest, item) => item(rest), next);
  }

  #atom(depth: number): Expression {
    const repeat = this.#eat(/^(?:\^?[*+?]|\^?\{\d)/);
    if (repeat) fail(`"${repeat[0]}" has nothing to repeat`);
    if (this.#eat(/^\(\)/)) return (next) => next;
    if (this.#eat(/^\(/)) {
      const group = this.#alternatives(depth + 1);
      return this.#eat(/^\)/) ? group : fail('a "(" is not closed');
    }
    if (this.#eat(/^\^/)) return (next) => this.#state({ passes: startsLine, next: [next] });
    if (this.#eat(/^\$/)) return (next) => this.#state({ passes: endsLine, next: [next] });
    const reads = new RegExp(this.#character());
    return (next) => this.#state({ reads, next: [next] });
  }

  /** In JavaScript's syntax. */
  #character(): string {
    if (this.#eat(/^\./)) return "[^\\n]";
    if (this.#eat(/^\[/)) return this.#bracket();
    // FileCheck would read \d as the letter, and a CHECK-NOT with it would always pass.
    const shorthand = this.#eat(/^\\[A-Za-z0-9]/);
    if (shorthand) fail(`${shorthand[0]} is not POSIX; write a class such as [0-9] or [[:space:]]`);
    const [, char = ""] = this.#eat(/^(?:\\|(?!\\))([^])/) ?? fail("it ends in a backslash");
    return escaped(char);
  }

  #bracket(): string {
    let members = this.#eat(/^\^/) ? "^\\n" : "";
    do members += this.#member();
    while (!this.#eat(/^\]/));
    return `[${members}]`;
  }

  #member(): string {
    const [, name] = this.#eat(/^\[:(.*?):\]/) ?? [];
    if (name !== undefined) {
      return CLASSES.get(name) ?? fail(`there is no class [:${name}:]${suggestion(name, CLASSES.keys())}`);
    }
    const other = this.#eat(/^\[[.=:]/);
    if (other) fail(`"${other[0]}" is not supported between brackets`);
    const [, low = "", high = low] = this.#eat(/^([^])(?:-([^\]]))?/) ?? fail('a "[" is not closed');
    ensure(low <= high, () => `the range ${low}-${high} runs backwards`);
    return `${escaped(low)}-${escaped(high)}`;
  }

  #bounds(): { least: number; most: number } | undefined {
    if (this.#eat(/^\*/)) return { least: 0, most: Infinity };
    if (this.#eat(/^\+/)) return { least: 1, most: Infinity };
    if (this.#eat(/^\?/)) return { least: 0, most: 1 };
    if (!this.#eat(/^\{(?=\d)/)) return undefined;
    const [, first = "", last = first] = this.#eat(/^(\d+)(?:,(\d*))?\}/) ?? fail('a "{" is not closed');
    const least = Number(first);
    const most = last === "" ? Infinity : Number(last);
    const isSound = least <= most && Math.max(least, Number(last)) <= MAX_REPEATS;
    ensure(isSound, () => `the counts of a repeat must be in order, and at most ${MAX_REPEATS}`);
    return { least, most };
  }

  #repeated(atom: Expression): Expression {
    const bounds = this.#bounds();
    if (!bounds) return atom;
    const { least, most } = bounds;
    return (next) => {
      let first = this.#state({ next: [next] });
      if (most === Infinity) first.next.push(atom(first));
      else for (let count = least; count < most; count++) first = this.#state({ next: [next, atom(first)] });
      for (let count = 0; count < least; count++) first = atom(first);
      return first;
    };
  }
}

/** The first state of the expression's automaton. The one with no `next` accepts. */
export const compileRegex = (source: string): State => new RegexReader(source).whole()({ next: [] });

/** The states that a search has been in, at each position. */
export type Visited = Map<State, Set<number>>;

/** Where the matches from `start` end, furthest first. What is in `visited` is not followed, or reported, again. */
export function endsOfMatches(first: State, text: string, start: number, visited: Visited): number[] {
  const ends: number[] = [];
  const pending = [{ state: first, position: start }];
  for (let item = pending.pop(); item; item = pending.pop()) {
    const { state } = item;
    let { position } = item;
    if (state.reads) {
      if (!state.reads.test(text.charAt(position++))) continue;
    } else {
      const positions = visited.get(state) ?? new Set();
      if (positions.has(position) || state.passes?.(text, position) === false) continue;
      visited.set(state, positions.add(position));
    }
    if (state.next.length === 0) ends.push(position);
    for (const next of state.next) pending.push({ state: next, position });
  }
  return ends.sort((a, b) => b - a);
}
