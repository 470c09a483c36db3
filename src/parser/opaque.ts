import type { Attribute } from "../ir/attributes.js";
import { Computation } from "../ir/computation.js";
import { printAttributeValue } from "../ir/print/attributes.js";

/** The attributes of an instruction that we do not know, as text with the computations that it names cut out. */
export class OpaqueAttributes {
  readonly fragments = [""];
  readonly callees: Computation[] = [];

  addKnown(name: string, attribute: Attribute, value: unknown): void {
    if (value instanceof Computation) this.#addCallees(name, [value], "bare");
    else if (attribute.syntax === "computations" && Array.isArray(value)) this.#addCallees(name, value, "braced");
    else if (value !== undefined) this.#append(`, ${name}=${printAttributeValue(attribute, value)}`);
  }

  /** A value that names computations keeps them alive, and follows them when they are renamed. */
  addUnknown(name: string, text: string, find: (name: string) => Computation | undefined): void {
    const form = text.startsWith("{") ? "braced" : "bare";
    const names = (form === "braced" ? text.slice(1, -1) : text).split(",");
    const callees = names.flatMap((each) => find(each.trim().replace(/^%/, "")) ?? []);
    if (callees.length === names.length) this.#addCallees(name, callees, form);
    else this.#append(`, ${name}=${text}`);
  }

  #addCallees(name: string, callees: readonly Computation[], form: "bare" | "braced"): void {
    this.#append(`, ${name}=${form === "braced" ? "{" : ""}`);
    callees.forEach((callee, i) => {
      if (i > 0) this.#append(", ");
      this.callees.push(callee);
      this.fragments.push("");
    });
    if (form === "braced") this.#append("}");
  }

  #append(text: string): void {
    this.fragments.push((this.fragments.pop() ?? "") + text);
  }
}
