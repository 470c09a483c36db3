// What a module declares: its functions and its meshes.
import { suggestion } from "../../../ir/error.js";
import type { Attribute, Attributes } from "./attributes.js";
import type { Reading } from "./reading.js";
import { operationsIn, type FunctionResult, type Operation, type Region } from "./syntax.js";
import { describeForeign } from "./types.js";

/** A function, whichever form it was written in. */
export interface Declared {
  readonly name: string;
  readonly operation: Operation;
  /** Missing if the function is only declared. */
  readonly body: Region | undefined;
  readonly argumentAttributes: readonly Attributes[];
  readonly results: readonly FunctionResult[];
}

const isModule = ({ name }: Operation): boolean => name === "module" || name === "builtin.module";
const isFunction = ({ name }: Operation): boolean => name === "func.func" || name === "func";
const nameIn = (attribute: Attribute): string => (attribute.startsWith("@") ? attribute.symbol() : attribute.string());

export class Symbols {
  readonly module: Operation | undefined;
  readonly name: string | undefined;
  readonly functions = new Map<string, Declared>();
  /** The `<["x"=2]>` of each mesh. */
  readonly meshes = new Map<string, Attribute>();

  constructor(readonly reading: Reading) {
    const { cursor } = reading;
    let { operations } = reading.scope.region;
    for (let [first] = operations; first && operations.some(isModule); [first] = operations) {
      const [module, second] = operations.filter(isModule);
      if (second)
        cursor.fail(
          "a second module starts here; to be read, each must start a line, outside any other",
          second.offset,
        );
      const stray = operations.find((other) => other !== module);
      if (stray) cursor.fail(`this ${stray.name} is outside the module`, stray.offset);
      this.module = first;
      operations = first.regions[0]?.operations ?? [];
    }
    const name = this.module?.attributes.get("sym_name");
    this.name = name && nameIn(name);
    for (const operation of operations) this.#declare(operation);
  }

  #declare(operation: Operation): void {
    const { cursor } = this.reading;
    const { attributes, offset } = operation;
    if (!isFunction(operation) && operation.name !== "sdy.mesh") {
      const isOurs = /^(?:stablehlo|mhlo|chlo|sdy|func)\.|^\w+$/.test(operation.name);
      cursor.fail(isOurs ? `${operation.name} must be inside a func.func` : describeForeign(operation.name), offset);
    }
    const name = nameIn(attributes.need("sym_name"));
    if (this.functions.has(name) || this.meshes.has(name)) cursor.fail(`@${name} is defined twice`, offset);
    if (isFunction(operation)) this.functions.set(name, this.#functionOf(name, operation));
    else this.meshes.set(name, attributes.need("mesh"));
  }

  #functionOf(name: string, operation: Operation): Declared {
    const [region] = operation.regions;
    const body = region?.operations.length ? region : undefined;
    const recordsIn = (key: string): Attributes[] | undefined =>
      operation.attributes
        .get(key)
        ?.list()
        .map((item) => item.record());
    const argumentAttributes = recordsIn("arg_attrs") ?? body?.arguments.map(({ attributes }) => attributes) ?? [];
    let results = this.reading.functionResults.get(operation);
    if (!results) {
      const types = operation.attributes.need("function_type").read(() => this.reading.types.readFunction());
      const records = recordsIn("res_attrs");
      results = types.results.map((type, i) => ({ type, attributes: records?.[i] ?? this.reading.noAttributes }));
    }
    return { name, operation, body, argumentAttributes, results };
  }

  get publicFunctions(): Declared[] {
    return [...this.functions.values()].filter((each) => each.body && isPublic(each));
  }

  find(reference: Attribute): Declared {
    const name = reference.symbol();
    return this.functions.get(name) ?? reference.fail(`there is no function @${name}${this.#hint(name)}`);
  }

  /** The function that is asked for, or else `main`, or else the only public one. */
  entry(wanted: string | undefined): Declared {
    const name = wanted?.replace(/^@/, "");
    const named = this.functions.get(name ?? "main");
    if (named) return named;
    const all = [...this.functions.values()];
    const candidates = all.length === 1 ? all : this.publicFunctions;
    const [only, another] = candidates;
    if (only && !another && name === undefined) return only;
    const { cursor } = this.reading;
    const offset = this.module?.offset ?? all[0]?.operation.offset ?? 0;
    if (all.length === 0) cursor.fail("there is no function here", offset);
    const shown = (only && name === undefined ? candidates : all).map((each) => each.name);
    const choices = shown.slice(0, 10).join(", ") + (shown.length > 10 ? ", …" : "");
    const hint = (name && this.#hint(name)) || `; it has ${choices}`;
    return cursor.fail(`the module has no @${name ?? "main"}${hint}`, offset, name ? "invalid" : "no-entry");
  }

  calleesOf({ body }: Declared): Declared[] {
    const callees = [];
    for (const { attributes } of body ? operationsIn(body) : []) {
      if (attributes.all.size === 0) continue;
      const callee = attributes.get("callee") ?? attributes.get("decomposition");
      if (callee) callees.push(this.find(callee));
      for (const other of attributes.get("called_computations")?.list() ?? []) callees.push(this.find(other));
    }
    return callees;
  }

  #hint(name: string): string {
    return suggestion(name, this.functions.keys());
  }
}

function isPublic({ operation }: Declared): boolean {
  const visibility = operation.attributes.get("sym_visibility");
  return !visibility || visibility.word(["public", "private", "nested"]) === "public";
}
