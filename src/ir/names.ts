import { isElementType } from "./element-type.js";

interface Numbering {
  readonly taken: Set<number>;
  /** No number below this is free. */
  lowestFree: number;
}

const PLAIN_NAME = /^[A-Za-z_][\w.-]*$/;
const DIGITS = /^\d{1,15}$/;

/** A name that XLA's parser reads back: no odd characters, no element type, no reserved prefix. */
export function sanitizeName(wish: string): string {
  const name = PLAIN_NAME.test(wish) ? wish : wish.replace(/[^\w.-]|^[^A-Za-z_]/g, "_") || "_";
  if (isElementType(name) || name === "token" || name === "opaque") return `${name}_`;
  return name.startsWith("__") && !name.startsWith("__xla_") ? `a${name.slice(1)}` : name;
}

/** Hands out names as XLA does: a taken `add` or `add.7` becomes the first free `add.N`, where `add` counts as `add.0`. */
export class NameScope {
  readonly #stems = new Map<string, Numbering>();

  claim(wish: string): string {
    const name = sanitizeName(wish);
    const dot = name.lastIndexOf(".");
    const suffix = dot > 0 ? name.slice(dot + 1) : "";
    const isNumbered = DIGITS.test(suffix);
    const stem = isNumbered ? name.slice(0, dot) : name;
    let numbering = this.#stems.get(stem);
    if (!numbering) this.#stems.set(stem, (numbering = { taken: new Set(), lowestFree: 0 }));

    const wished = isNumbered ? Number(suffix) : 0;
    let number = wished;
    if (numbering.taken.has(number)) {
      while (numbering.taken.has(numbering.lowestFree)) numbering.lowestFree++;
      number = numbering.lowestFree;
    }
    numbering.taken.add(number);
    return number === wished && (suffix.length < 2 || !isNumbered || suffix[0] !== "0") ? name : `${stem}.${number}`;
  }
}
