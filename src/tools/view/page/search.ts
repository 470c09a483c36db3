import { formatCount } from "../../../ir/units.js";
import { div, element, span } from "./dom.js";
import { originOf } from "./highlight.js";
import type { Stroll } from "./route.js";
import { computationOpenedBy, type Row } from "./rows.js";
import type { Version } from "./version.js";

/** Which of `hits` defines that very name, or -1. Its own case wins, then an instruction, then a line that is still there. */
export function definitionAmong(hits: readonly Row[], written: string): number {
  const wanted = written.replace(/^%/, "");
  const rankOf = (row: Row): number => {
    const name = row.name ?? computationOpenedBy(row.text);
    if (name?.toLowerCase() !== wanted.toLowerCase()) return 0;
    return 1 + (name === wanted ? 4 : 0) + (row.name ? 2 : 0) + (row.mark === "removed" ? 0 : 1);
  };
  const ranks = hits.map(rankOf);
  const best = ranks.reduce((a, b) => Math.max(a, b), 0);
  return best > 0 ? ranks.indexOf(best) : -1;
}

/** Finds rows by any of their text, their op_name or their source line. Enter goes to the next, Shift+Enter back. */
export class Search {
  readonly input = element("input", { type: "search", placeholder: "Search  ( / )", ariaLabel: "Search" });
  readonly #count = span("count");
  readonly element = div("search", this.input, this.#count);
  #scope: { rows: readonly Row[]; version: Version; texts?: string[] } | undefined;
  #hits: Row[] | undefined;
  #index = 0;
  #stroll: Stroll = Symbol();
  /** Enter has been pressed since the last letter. */
  #isEntered = false;

  constructor(readonly onFind: (row: Row | undefined, stroll: Stroll) => void) {
    this.input.onfocus = () => this.#begin();
    this.input.oninput = () => {
      if (this.#isEntered) this.#begin();
      this.#hits = undefined;
      this.#advance(0);
    };
    this.input.onkeydown = ({ key, shiftKey }) => {
      if (key === "Escape") this.input.blur();
      if (key !== "Enter") return;
      this.#advance(shiftKey ? -1 : 1);
      this.#isEntered = true;
    };
  }

  get query(): string {
    return this.input.value.trim().toLowerCase();
  }

  setScope(rows: readonly Row[], version: Version): void {
    this.#scope = { rows, version };
    this.#hits = undefined;
    this.#count.textContent = "";
  }

  #begin(): void {
    this.#stroll = Symbol();
    this.#isEntered = false;
  }

  #advance(step: number): void {
    const isFresh = this.#hits === undefined;
    const hits = (this.#hits ??= this.#find());
    const { length } = hits;
    // A whole name leads to its definition, and the first Enter stays there.
    const defining = isFresh || (step > 0 && !this.#isEntered) ? definitionAmong(hits, this.input.value.trim()) : -1;
    if (defining >= 0) this.#index = defining;
    else this.#index = isFresh ? 0 : (this.#index + step + length) % length;
    const position = length > 0 ? `${formatCount(this.#index + 1)} of ${formatCount(length)}` : "no match";
    this.#count.textContent = this.query && position;
    this.onFind(hits[this.#index], this.#stroll);
  }

  #find(): Row[] {
    const scope = this.#scope;
    const { query } = this;
    if (!scope || query === "") return [];
    const texts = (scope.texts ??= scope.rows.map((row) =>
      `${row.text} ${originOf(row, scope.version).join(" ")}`.toLowerCase(),
    ));
    return scope.rows.filter((_, i) => texts[i]?.includes(query));
  }
}
