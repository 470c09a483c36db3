import { plural } from "../../../ir/error.js";
import { LIMITS } from "../../../ir/limits.js";
import { Cursor } from "../../../ir/text/cursor.js";
import type { Argument, Region, Value } from "./syntax.js";

/** A region while it is read, and the values defined in it so far. */
export class Scope {
  readonly region: Region;
  readonly #depth: number;
  readonly #values = new Map<string, readonly Value[]>();

  constructor(
    readonly cursor: Cursor,
    readonly outer: Scope | undefined,
    offset: number,
  ) {
    this.region = { offset, arguments: [], operations: [], captures: new Set() };
    this.#depth = outer ? outer.#depth + 1 : 0;
    if (this.#depth > LIMITS.nesting) cursor.fail(`regions nest deeper than the limit of ${LIMITS.nesting}`, offset);
  }

  define(name: string, values: readonly Value[], offset: number): void {
    // The map's size tells whether the name was there, which saves a lookup.
    const { size } = this.#values;
    if (this.#values.set(name, values).size === size) this.cursor.fail(`${name} is defined twice`, offset);
  }

  addArguments(list: readonly Argument[]): void {
    for (const argument of list) {
      this.define(argument.name, [argument], argument.offset);
      this.region.arguments.push(argument);
    }
  }

  /** What `name#index` at `offset` refers to. */
  find(name: string, index: number, offset: number): Value {
    const values = this.#values.get(name);
    if (values) return values[index] ?? this.cursor.fail(`${name} has ${plural(values.length, "result")}`, offset);
    const value =
      this.outer?.find(name, index, offset) ?? this.cursor.fail(`${name} is not defined before this use`, offset);
    this.region.captures.add(value);
    return value;
  }
}
