// The state of one parse, and the parts of ops that are no more than lists of types, attributes and locations.
import { at } from "../../../ir/lists.js";
import type { Shape } from "../../../ir/shape.js";
import { Cursor, stringEnd } from "../../../ir/text/cursor.js";
import { Attributes, MlirText } from "./attributes.js";
import { OperationDraft } from "./draft.js";
import { PLAIN } from "./forms.js";
import { LocationReader } from "./locations.js";
import { Scope } from "./scope.js";
import type { Argument, FunctionResult, Operation, Region } from "./syntax.js";
import { readIdentifier, readKey, skipTerm } from "./text.js";

export class Reading extends MlirText {
  readonly locations: LocationReader;
  /** Of the functions in the pretty form. The generic one has them among its attributes. */
  readonly functionResults = new Map<Operation, readonly FunctionResult[]>();
  scope: Scope;

  constructor(cursor: Cursor) {
    super(cursor);
    this.locations = new LocationReader(cursor);
    this.scope = new Scope(cursor, undefined, 0);
  }

  /** What follows `#name =` or `!name =`. */
  readAlias(name: string): void {
    if (name.startsWith("!")) return this.types.readAlias(name);
    if (this.locations.seesDefinition()) return this.locations.define(name.slice(1));
    const skipTyped = (cursor: Cursor): void => {
      skipTerm(cursor);
      if (cursor.take(/:(?=[ \t])/y)) skipTerm(cursor);
    };
    this.aliases.set(name, this.attribute(skipTyped));
  }

  /** What follows `{-#`: groups of groups of entries, of which those with bytes are the blobs of constants. */
  readResources(): void {
    const { cursor } = this;
    while (!cursor.eat("#-}")) {
      if (cursor.eat("}") || cursor.eat(",")) continue;
      const name = readKey(cursor, 'a resource or "#-}"');
      cursor.expect(":");
      if (cursor.eat("{")) continue;
      if (cursor.sees('"0x') && stringEnd(cursor.text, cursor.offset) > 0) this.resources.set(name, cursor.offset);
      skipTerm(cursor);
    }
  }

  /** `(%name: type {attributes} location, …)`. A function that is only declared has no names. */
  readArguments(): Argument[] {
    const { cursor } = this;
    return cursor.list("(", ")", () => {
      const offset = cursor.position();
      const name = cursor.eat("%") ? `%${readIdentifier(cursor, "a name")}` : `at ${offset}`;
      if (name.startsWith("%")) cursor.expect(":");
      const { type, attributes } = this.#readAnnotatedType();
      return { name, type, attributes, offset, location: this.locations.skip(), instr: undefined };
    });
  }

  /** An argument that only has its name written. */
  argument(name: string, type: Shape, offset: number): Argument {
    return { name, type, attributes: new Attributes(this, offset), offset, location: -1, instr: undefined };
  }

  /** `visibility @name(arguments) -> (type {attributes}, …) attributes {…}` */
  readFunctionHead(draft: OperationDraft): Argument[] {
    const { cursor } = this;
    if (!cursor.sees("@")) draft.attributes.set("sym_visibility", this.attribute(skipTerm));
    if (!cursor.sees("@")) cursor.expected('the name of a function, as in "@main"');
    draft.attributes.set("sym_name", this.attribute(skipTerm));
    const list = this.readArguments();
    let results: FunctionResult[] = [];
    if (cursor.eat("->")) {
      results = cursor.sees("(")
        ? cursor.list("(", ")", () => this.#readAnnotatedType())
        : [{ attributes: new Attributes(this, cursor.offset), type: this.types.read() }];
    }
    this.functionResults.set(draft, results);
    this.readKeywordAttributes(draft);
    return list;
  }

  /** `attributes {…}`, as it is written where a region follows. */
  readKeywordAttributes(draft: OperationDraft): void {
    if (this.cursor.take(/attributes(?=\s*\{)/y)) draft.attributes.readRecord();
  }

  /** `reducer(%a: t, %b: t) (%c: u, %d: u)` pairs the arguments that the region takes as `%a, %c, %b, %d`. */
  readReducerArguments(): Argument[] {
    const { cursor } = this;
    cursor.expect("reducer");
    const pairs = [];
    while (cursor.sees("(")) {
      const start = cursor.offset;
      const pair = this.readArguments();
      pairs.push(pair.length === 2 ? pair : cursor.fail("expected two arguments", start));
    }
    return [...pairs.map((pair) => at(pair, 0)), ...pairs.map((pair) => at(pair, 1))];
  }

  /** The region that `applies name` stands for. */
  regionApplying(name: string, type: Shape, offset: number): Region {
    const parameters = [this.argument("%lhs", type, offset), this.argument("%rhs", type, offset)];
    const applied = new OperationDraft(this, name, PLAIN, offset);
    applied.operands.push(...parameters);
    applied.results.push({ type, instr: undefined });
    const returned = new OperationDraft(this, "return", PLAIN, offset);
    returned.operands.push(...applied.results);
    return { offset, arguments: parameters, operations: [applied, returned], captures: new Set() };
  }

  #readAnnotatedType(): FunctionResult {
    const attributes = new Attributes(this, this.cursor.position());
    const type = this.types.read();
    const end = this.cursor.offset;
    if (this.cursor.sees("{")) attributes.readRecord();
    else this.cursor.offset = end;
    return { type, attributes };
  }
}
