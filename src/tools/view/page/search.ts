import { formatCount } from "../../units.js";
import { div, element, span } from "./dom.js";
import { originOf } from "./highlight.js";
import type { Row } from "./rows.js";
import type { Version } from "./version.js";

/** Finds rows by any of their text, their op_name or their source line. Enter goes to the next, Shift+Enter back. */
export class Search {
  readonly input = element("input", { type: "search", placeholder: "Search  ( / )", ariaLabel: "Search" });
  readonly #count = span("count");
  readonly element = div("search", this.input, this.#count);
  #scope: { rows: readonly Row[]; version: Version; texts?: string[] } | undefined;
  #hits: Row[] | undefined;
  #index = 0;

  constructor(readonly onFind: (row: Row | undefined) => void) {
    this.input.oninput = () => {
      this.#hits = undefined;
      this.#advance(0);
    };
    this.input.onkeydown = ({ key, shiftKey }) => {
      if (key === "Enter") this.#advance(shiftKey ? -1 : 1);
      if (key === "Escape") this.input.blur();
    };
  }

  get query(): string {
    return this.input.value.trim().toLowerCase();
  }

  setScope(rows: readonly Row[], version: Version): void {
    [this.#scope, this.#hits, this.#count.textContent] = [{ rows, version }, undefined, ""];
  }

  #advance(step: number): void {
    if (this.#hits) this.#index = (this.#index + step + this.#hits.length) % this.#hits.length;
    else {
      this.#hits = this.#find();
      // A whole name leads to its definition.
      const name = this.query.replace(/^%/, "");
      const defining = this.#hits.findIndex((row) => row.mark !== "removed" && row.name?.toLowerCase() === name);
      this.#index = Math.max(defining, 0);
    }
    const { length } = this.#hits;
    const position = length > 0 ? `${formatCount(this.#index + 1)} of ${formatCount(length)}` : "no match";
    this.#count.textContent = this.query && position;
    this.onFind(this.#hits[this.#index]);
  }

  #find(): Row[] {
    const [scope, { query }] = [this.#scope, this];
    if (!scope || query === "") return [];
    const texts = (scope.texts ??= scope.rows.map((row) =>
      `${row.text} ${originOf(row, scope.version).join(" ")}`.toLowerCase(),
    ));
    return scope.rows.filter((_, i) => texts[i]?.includes(query));
  }
}
