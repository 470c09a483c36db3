import type { IToken } from "chevrotain";
import { plural, suggestion } from "../../../ir/error.js";
import { at } from "../../../ir/lists.js";
import { printShape, sameShape, type Shape } from "../../../ir/shape.js";
import { Cursor } from "../../../ir/text/cursor.js";
import { Attributes, type MlirText } from "./attributes.js";
import type { Form } from "./forms.js";
import type { Scope } from "./scope.js";
import type { Operation, Region, Value } from "./syntax.js";
import { skipTerm } from "./text.js";
import type { FunctionType } from "./types.js";

/** `[b, 0, f]x[0, i, o]->[b, 0, f]` is one value. */
function skipChain(cursor: Cursor): void {
  skipTerm(cursor);
  let end = cursor.offset;
  while (cursor.take(/(?:x|->)(?=\s*\[)/y)) {
    skipTerm(cursor);
    end = cursor.offset;
  }
  cursor.offset = end;
}

/** An operation while its text is read. */
export class OperationDraft implements Operation {
  readonly operands: Value[] = [];
  readonly results: Value[] = [];
  readonly regions: Region[] = [];
  readonly attributes: Attributes;
  location = -1;
  #unnamed = 0;

  constructor(
    readonly text: MlirText,
    readonly name: string,
    readonly form: Form,
    readonly offset: number,
  ) {
    this.attributes = new Attributes(text, offset);
  }

  /** Reads the value of `key =`. */
  readKeyed({ image: key, startOffset }: IToken): void {
    const { text, attributes, form } = this;
    const name = form.keys.get(key);
    if (!name) text.cursor.fail(`${this.name} has no "${key}"${suggestion(key, form.keys.keys())}`, startOffset);
    else if (!name.includes(" ")) attributes.set(name, text.attribute(skipChain));
    else {
      const names = name.split(" x ");
      attributes.set(at(names, 0), text.attribute(skipTerm));
      text.cursor.expect("x");
      attributes.set(at(names, 1), text.attribute(skipTerm));
    }
    text.cursor.eat(",");
  }

  /** Reads an attribute that has no key. */
  readUnnamed(): void {
    const { text } = this;
    const name = this.form.unnamed[this.#unnamed++] ?? text.cursor.expected(`":" and the types of ${this.name}`);
    this.attributes.set(name, text.attribute(skipTerm));
    text.cursor.eat(",");
  }

  /** Reads what follows the colon. The pretty form leaves out the types that others imply. */
  readTypes(): void {
    const { cursor, types } = this.text;
    const start = cursor.position();
    if (cursor.sees("(")) return this.setTypes(types.readFunction(), start);
    const listed = types.readSeveral();
    if (cursor.eat("->")) return this.setTypes({ inputs: listed, results: types.readResults() }, start);
    const { results } = this.form;
    if (results === "last") this.results.push({ type: at(listed, listed.length - 1), instr: undefined });
    else this.setTypes({ inputs: listed, results: results === "all" ? listed : [] }, start);
  }

  setTypes({ inputs, results }: FunctionType, offset: number): void {
    const { operands } = this;
    const { cursor } = this.text;
    if (inputs.length !== operands.length) {
      cursor.fail(`${plural(inputs.length, "type")} for ${plural(operands.length, "operand")}`, offset);
    }
    inputs.forEach((stated: Shape, i) => {
      const { type } = at(operands, i);
      if (!sameShape(stated, type))
        cursor.fail(`operand ${i} is ${printShape(type)}, not ${printShape(stated)}`, offset);
    });
    for (const type of results) this.results.push({ type, instr: undefined });
  }

  /** Adds it to a region, with these names for its results. A name's payload says how many it stands for. */
  finish(scope: Scope, names: readonly IToken[]): void {
    const { results } = this;
    let count = 0;
    for (const { image, payload, startOffset } of names) {
      const start = count;
      count += payload ?? 1;
      scope.define(image, count - start === results.length ? results : results.slice(start, count), startOffset);
    }
    if (names.length > 0 && count !== results.length) {
      this.text.cursor.fail(`${this.name} has ${plural(results.length, "result")}, not ${count}`, this.offset);
    }
    scope.region.operations.push(this);
  }
}
