import type { Viz } from "@viz-js/viz";
import type { Instruction } from "../../../ir/instruction.js";
import type { PageData } from "../page-data.js";
import { breadcrumbs, details } from "./details.js";
import { button, checkbox, choiceButtons, div, element } from "./dom.js";
import { GraphPane } from "./graph-pane.js";
import { currentRoute, go, slide } from "./route.js";
import { foldUnchanged, isChange, isDefinition, type Row } from "./rows.js";
import { Search } from "./search.js";
import { statsPane } from "./stats-pane.js";
import { Steps } from "./steps.js";
import { TextPane } from "./text-pane.js";
import type { Version } from "./version.js";

const CREDIT =
  "Made by hlo-opt. Includes Graphviz (Eclipse Public License, source at graphviz.org), Chevrotain (Apache-2.0), and Viz.js, Expat and Lodash (MIT).";

/** Holds the selection, and keeps the panes in step with it. */
export class App {
  readonly #steps: Steps;
  readonly #text = new TextPane();
  readonly #graph: GraphPane;
  readonly #search = new Search((row) => this.#point(row));
  readonly #title = element("h1", {});
  readonly #chips = div("chips");
  readonly #crumbs = div("crumbs");
  readonly #tabs = div("choices");
  readonly #panel = div("panel");
  readonly #details = div("details");
  #loaded: { readonly version: Version; readonly rows: readonly Row[]; stats?: HTMLElement };
  #selected: Instruction;
  /** The marked row: the selection's, or one that defines no instruction of this step. */
  #cursor: Row | undefined;
  #tab: "Graph" | "Stats" = "Graph";
  #showsMetadata = false;
  #foldsUnchanged = false;

  constructor(
    readonly data: PageData,
    viz: Viz,
  ) {
    this.#steps = new Steps(data.steps);
    this.#graph = new GraphPane(viz, data.depth);
    this.#loaded = this.#load(0);
    this.#selected = this.#loaded.version.module.entry.root;
    document.body.append(...this.#layout());
    addEventListener("hashchange", () => this.#follow());
    addEventListener("keydown", (event) => this.#onKey(event));
    this.#follow();
  }

  #layout(): HTMLElement[] {
    const metadata = checkbox("raw metadata", false, (checked) => {
      this.#showsMetadata = checked;
      this.#drawText();
    });
    const fold = checkbox("changes only", false, (checked) => {
      this.#foldsUnchanged = checked;
      this.#drawText();
    });
    const passes = element(
      "nav",
      { hidden: this.data.steps.length === 1 },
      button("‹", "Previous pass  ( [ )", () => this.#stepBy(-1)),
      button("›", "Next pass  ( ] )", () => this.#stepBy(1)),
      this.#chips,
      button("Next change", "Next change  ( n )", () => this.#nextChange()),
      fold,
    );
    const side = element("aside", {}, div("toolbar", this.#tabs, this.#crumbs), this.#panel, this.#details);
    return [
      element("header", {}, this.#title, metadata, this.#search.element),
      passes,
      element("main", {}, div("left", this.#text.element), side),
      element("footer", {}, CREDIT),
    ];
  }

  #load(step: number): { version: Version; rows: Row[] } {
    const loaded = this.#steps.load(step);
    this.#search.setScope(loaded.rows, loaded.version);
    this.#chips.replaceChildren(...this.#steps.chips(step));
    this.#chips.querySelector(".active")?.scrollIntoView({ inline: "nearest", block: "nearest" });
    document.title = this.#title.textContent = loaded.version.module.name;
    return loaded;
  }

  /** Shows what the address names. A step without a name opens at its first change. */
  #follow(): void {
    const { step, name } = currentRoute() ?? { step: 0, name: this.data.selected };
    if (step !== this.#loaded.version.step && this.data.steps[step]) this.#loaded = this.#load(step);
    const { version, rows } = this.#loaded;
    const isNew = (row: Row): boolean => isDefinition(row) && isChange(row);
    const firstChange = rows.findIndex(rows.some(isNew) ? isNew : isChange);
    const fallback = firstChange < 0 ? this.#selected.name : rows.slice(firstChange).find(isDefinition)?.name;
    const named = version.instructions.get(name);
    this.#selected = named ?? version.instructions.get(fallback ?? "") ?? version.module.entry.root;
    this.#cursor = rows.find((row) => row.name === this.#selected.name && isDefinition(row));
    this.#drawText();
    this.#drawSide();
  }

  #drawText(): void {
    const { version, rows } = this.#loaded;
    const how = {
      version,
      selected: this.#selected.name,
      query: this.#search.query,
      showsMetadata: this.#showsMetadata,
    };
    const isFolded = this.#foldsUnchanged && version.step > 0;
    this.#text.show(isFolded ? foldUnchanged(rows, this.#cursor) : rows, how, this.#cursor);
  }

  #drawSide(): void {
    const { version } = this.#loaded;
    const tabs = choiceButtons(["Graph", "Stats"], this.#tab, (tab) => {
      this.#tab = tab;
      this.#drawSide();
    });
    this.#tabs.replaceChildren(...tabs);
    this.#crumbs.replaceChildren(div("", ...breadcrumbs(this.#selected.parent, version)));
    this.#details.replaceChildren(details(this.#selected, version));
    const pane = this.#tab === "Graph" ? this.#graph.element : (this.#loaded.stats ??= statsPane(version));
    if (!pane.isConnected) this.#panel.replaceChildren(pane);
    if (this.#tab === "Graph") this.#graph.show(version, this.#selected);
  }

  /** Marks a row, and selects its instruction if it has one. */
  #point(row: Row | undefined): void {
    this.#cursor = row ?? this.#cursor;
    this.#drawText();
    if (row?.name && (row.mark !== "removed" || row.counterpart))
      slide(this.#loaded.version.routeTo({ name: row.name }));
  }

  #stepBy(direction: 1 | -1): void {
    go({ step: this.#steps.neighbour(this.#loaded.version.step, direction), name: "" });
  }

  /** Points at the next row that passes `test`, going round at the ends. */
  #seek(direction: 1 | -1, test: (row: Row, before: Row | undefined) => boolean): void {
    const { rows } = this.#loaded;
    const start = this.#cursor ? rows.indexOf(this.#cursor) : 0;
    for (let distance = 1; distance <= rows.length; distance++) {
      const i = (start + direction * distance + rows.length) % rows.length;
      const row = rows[i];
      if (row && test(row, rows[i - 1])) return this.#point(row);
    }
  }

  #nextChange(): void {
    this.#seek(1, (row, before) => isChange(row) && !(before && isChange(before)));
  }

  #onKey(event: KeyboardEvent): void {
    if (event.target === this.#search.input || event.ctrlKey || event.metaKey || event.altKey) return;
    const { version } = this.#loaded;
    const visit = (instr: Instruction | undefined): void => instr && go(version.routeTo(instr));
    const action = new Map<string, () => void>([
      ["/", () => this.#search.input.select()],
      ["[", () => this.#stepBy(-1)],
      ["]", () => this.#stepBy(1)],
      ["n", () => this.#nextChange()],
      ["ArrowDown", () => this.#seek(1, isDefinition)],
      ["ArrowUp", () => this.#seek(-1, isDefinition)],
      ["i", () => visit(this.#selected.callees.at(-1)?.root)],
      ["o", () => visit(this.#selected.parent.callers()[0])],
    ]).get(event.key);
    if (!action) return;
    event.preventDefault();
    action();
  }
}
