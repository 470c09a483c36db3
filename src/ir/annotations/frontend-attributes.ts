import { ensure, fail, HloError, resultOrFault } from "../error.js";
import { Cursor, nameEnd, readWhole } from "../text/cursor.js";
import { contentOf, readText, spellText } from "../text/embedded.js";

/** The `frontend_attributes` of an instruction or a module: an immutable map of strings, which is never empty. */
export class FrontendAttributes {
  /** Each value as XLA prints it. */
  readonly #spellings: ReadonlyMap<string, string>;
  /** Sorted. */
  readonly keys: readonly string[];
  /** As XLA prints them. */
  readonly text: string;

  private constructor(spellings: ReadonlyMap<string, string>) {
    this.#spellings = spellings;
    this.keys = [...spellings.keys()].sort();
    this.text = `{${this.keys.map((key) => `${key}=${spellings.get(key)}`).join()}}`;
  }

  /** `base` with these attributes set or, where `undefined`, removed. Nothing if none is left. */
  static of(
    changes: Readonly<Record<string, string | undefined>>,
    base?: FrontendAttributes,
  ): FrontendAttributes | undefined {
    const spellings = new Map(base && base.#spellings);
    for (const [key, value] of Object.entries(changes)) {
      ensure(key !== "" && nameEnd(key, 0) === key.length, () => `"${key}" cannot name a frontend attribute`);
      if (value === undefined) spellings.delete(key);
      else spellings.set(key, spellText(value));
    }
    return spellings.size > 0 ? new FrontendAttributes(spellings) : undefined;
  }

  /** @internal A repeated key keeps its last value. */
  static read(cursor: Cursor): FrontendAttributes | undefined {
    const entries = cursor.list("{", "}", () => [cursor.key(), readText(cursor)] as const);
    return entries.length > 0 ? new FrontendAttributes(new Map(entries)) : undefined;
  }

  has(key: string): boolean {
    return this.#spellings.has(key);
  }

  get(key: string): string | undefined {
    const spelling = this.#spellings.get(key);
    return spelling && contentOf(spelling);
  }

  /** Those whose keys pass `test`. */
  filter(test: (key: string) => boolean): FrontendAttributes | undefined {
    const kept = [...this.#spellings].filter(([key]) => test(key));
    if (kept.length === this.keys.length) return this;
    return kept.length > 0 ? new FrontendAttributes(new Map(kept)) : undefined;
  }

  /** @internal The value of an attribute that has a syntax of its own. */
  decode<T>(key: string, read: (cursor: Cursor) => T): T | undefined {
    const content = this.get(key);
    if (content === undefined) return undefined;
    const value = resultOrFault(() => readWhole(content, read));
    return value instanceof HloError ? fail(`the frontend attribute ${key}: ${value.message}`) : value;
  }
}
