import { ELEMENT_TYPES } from "./element-type.js";

const PLAIN_NAME = /^[A-Za-z_][\w.-]*$/;
const TYPE_NAMES = new Set<string>([...ELEMENT_TYPES, "token", "opaque"]);
/** A name that needs no thought: plain, and with no number that starts with 0. */
const ORDINARY_NAME = /^[A-Za-z][\w-]*(?:\.(?!0)[\w-]*){0,20}$/;
const NUMBERED = /^(.+)\.(\d{1,15})$/;

/** A name that XLA's parser reads back: no odd characters, no element type, no reserved prefix. */
export function sanitizeName(wish: string): string {
  const name = PLAIN_NAME.test(wish) ? wish : wish.replace(/[^\w.-]|^[^A-Za-z_]/g, "_") || "_";
  if (TYPE_NAMES.has(name)) return `${name}_`;
  return name.startsWith("__") && !name.startsWith("__xla_") ? `a${name.slice(1)}` : name;
}

/** Hands out names as XLA does: a taken `add` or `add.7` becomes the first free `add.N`, where `add` counts as `add.0`. */
export class NameScope {
  readonly #taken = new Set<string>();
  /** For each stem that has had a clash, a number below which none is free. */
  readonly #lowestFree = new Map<string, number>();

  claim(wish: string): string {
    if (ORDINARY_NAME.test(wish) && !TYPE_NAMES.has(wish) && this.#take(wish)) return wish;
    const name = sanitizeName(wish);
    const [, stem = name, suffix] = NUMBERED.exec(name) ?? [];
    const wished = Number(suffix ?? 0);
    if (this.#takeNumber(stem, wished)) return suffix === undefined ? name : `${stem}.${wished}`;
    let number = this.#lowestFree.get(stem) ?? 0;
    while (!this.#takeNumber(stem, number)) number++;
    this.#lowestFree.set(stem, number + 1);
    return `${stem}.${number}`;
  }

  #takeNumber(stem: string, number: number): boolean {
    return this.#take(number === 0 && !NUMBERED.test(stem) ? stem : `${stem}.${number}`);
  }

  #take(name: string): boolean {
    const { size } = this.#taken;
    return this.#taken.add(name).size > size;
  }
}
