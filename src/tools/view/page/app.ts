import type { Viz } from "@viz-js/viz";
import { HloError, plural, resultOrFault } from "../../../ir/error.js";
import { clip } from "../../../ir/units.js";
import { ownerOfLine } from "../line-owner.js";
import type { PageData } from "../page-data.js";
import { button, checkbox, div, element, type Child } from "./dom.js";
import { Links } from "./links.js";
import { AddressBar, type Route, type Stroll } from "./route.js";
import { changeStops, foldUnchanged, isInstruction, rowOf, type Row } from "./rows.js";
import { Search } from "./search.js";
import { findSelection, type Selection } from "./selection.js";
import { SidePane } from "./side-pane.js";
import { Steps } from "./steps.js";
import { TextPane } from "./text-pane.js";
import type { Version } from "./version.js";

const CREDIT =
  "Made by hlo-opt. Includes Graphviz (Eclipse Public License, source at graphviz.org), Chevrotain (Apache-2.0), and Viz.js, Expat and Lodash (MIT).";

const BY_ARROWS: Stroll = Symbol();
const BY_CHANGES: Stroll = Symbol();

interface Loaded {
  readonly version: Version;
  readonly rows: readonly Row[];
  readonly stops: ReadonlySet<Row>;
}

/** Keeps the panes in step with the address. */
export class App {
  readonly #steps: Steps;
  readonly #address = new AddressBar(() => this.#follow());
  readonly #text = new TextPane((row) => this.#point(row));
  readonly #side: SidePane;
  readonly #search = new Search((row, stroll) => (row ? this.#point(row, stroll) : this.#drawText()));
  readonly #title = element("h1", {});
  readonly #chips = div("chips");
  readonly #notices = element("div", { className: "notices", role: "status" });
  /** Nothing, if the step cannot be shown. */
  #loaded: Loaded | undefined;
  #selection: Selection | undefined;
  /** The marked row, which stands for the selection. */
  #cursor: Row | undefined;
  #showsMetadata = false;
  #foldsUnchanged = false;

  constructor(
    readonly data: PageData,
    viz: Viz,
  ) {
    this.#steps = new Steps(data.steps);
    this.#side = new SidePane(viz, data.depth, (route) => this.#go(route));
    document.body.append(...this.#layout());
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
    const licenses = element("details", {}, element("summary", {}, CREDIT), element("pre", {}, this.data.licenses));
    return [
      element("header", {}, this.#title, metadata, this.#search.element),
      passes,
      this.#notices,
      element("main", {}, div("left", this.#text.element), this.#side.element),
      element("footer", {}, licenses),
    ];
  }

  #load(step: number): Loaded {
    if (this.#loaded?.version.step === step) return this.#loaded;
    const version = this.#steps.version(step);
    const rows = this.#steps.rows(step);
    this.#search.setScope(rows, version);
    document.title = this.#title.textContent = version.module.name;
    return { version, rows, stops: changeStops(rows) };
  }

  #go(route: Route | undefined, stroll?: Stroll, pointed?: Row): void {
    if (!route) return;
    this.#address.go(route, stroll);
    this.#follow(pointed);
  }

  /** Shows what the address names. `pointed` is the row that led there. */
  #follow(pointed?: Row): void {
    const { step } = this.#address.route;
    this.#notices.replaceChildren();
    const last = this.data.steps.length - 1;
    if (step > last)
      this.#showNothing(`There is no step ${step}: this page has ${plural(last, "step")} after the input.`);
    else {
      // A pass may leave text that cannot be read back, and a page that just stops would hide that.
      const fault = resultOrFault(() => this.#showStep(step, pointed));
      if (fault instanceof HloError) {
        this.#showNothing(`This step cannot be shown: ${fault.message}`, div("", clip(fault.sourceLine ?? "", 300)));
      }
    }
    this.#chips.replaceChildren(...this.#steps.chips(this.#carried()));
    this.#chips.querySelector(".active")?.scrollIntoView({ inline: "nearest", block: "nearest" });
    this.#drawText();
    this.#side.show(this.#loaded?.version, this.#selection);
  }

  #showStep(step: number, pointed: Row | undefined): void {
    this.#loaded = this.#load(step);
    const { version, rows, stops } = this.#loaded;
    let { route } = this.#address;
    if (route.name === "") {
      const [firstChange] = stops;
      route = {
        step,
        name: step === 0 ? this.data.selected : (firstChange?.subject ?? version.module.entry.root.name),
      };
      if (location.hash !== "") this.#address.correct(route);
    }
    const { selection, notice } = findSelection(this.#steps, route);
    this.#selection = selection;
    this.#cursor = pointed ?? (selection && rowOf(rows, ownerOfLine(selection.instr).name));
    if (notice.length > 0) this.#notify(...notice);
    if (step > 0 && stops.size === 0) this.#notify("This pass changed nothing that the text shows.");
  }

  #showNothing(...why: readonly Child[]): void {
    this.#loaded = this.#selection = this.#cursor = undefined;
    this.#notify(...why);
  }

  #notify(...words: readonly Child[]): void {
    this.#notices.append(div("caveat", ...words));
  }

  #drawText(): void {
    if (!this.#loaded) return this.#text.clear();
    const { version, rows, stops } = this.#loaded;
    const how = {
      links: new Links(version.step, version),
      selected: this.#selection?.instr.name,
      query: this.#search.query,
      showsMetadata: this.#showsMetadata,
    };
    const isFolded = this.#foldsUnchanged && version.step > 0;
    const [firstChange] = stops;
    this.#text.show(isFolded ? foldUnchanged(rows, this.#cursor) : rows, how, this.#cursor, firstChange);
  }

  /** Marks a row, and selects the instruction that it stands for. */
  #point(row: Row, stroll?: Stroll): void {
    if (!this.#loaded) return;
    const { step } = this.#loaded.version;
    const instr = this.#loaded.version.instructions.get(row.subject);
    const { via } = this.#address.route;
    const route = instr ? new Links(step, this.#loaded.version).routeTo(instr) : { step, name: row.subject, via };
    this.#go(route, stroll, row);
  }

  /** The selection, as other steps know it. Only a name that is in the text means the same in all of them. */
  #carried(): Route {
    const { route } = this.#address;
    return { ...route, name: this.#cursor?.subject ?? route.name };
  }

  #stepBy(direction: 1 | -1): void {
    const route = this.#carried();
    const [step] = this.#steps.beyond(route.step, direction);
    if (step !== undefined) this.#go({ ...route, step });
  }

  /** Points at the next row that passes `test`, going round at the ends. */
  #seek(direction: 1 | -1, test: (row: Row) => boolean, stroll: Stroll): void {
    const rows = this.#loaded?.rows ?? [];
    const start = this.#cursor ? rows.indexOf(this.#cursor) : Math.min(-direction, 0);
    for (let distance = 1; distance <= rows.length; distance++) {
      const row = rows[(start + direction * distance + rows.length) % rows.length];
      if (row && test(row)) return this.#point(row, stroll);
    }
  }

  #nextChange(): void {
    this.#seek(1, (row) => this.#loaded?.stops.has(row) === true, BY_CHANGES);
  }

  #onKey(event: KeyboardEvent): void {
    if (event.target === this.#search.input || event.ctrlKey || event.metaKey || event.altKey) return;
    const selection = this.#selection;
    const action = new Map<string, () => void>([
      ["/", () => this.#search.input.select()],
      ["[", () => this.#stepBy(-1)],
      ["]", () => this.#stepBy(1)],
      ["n", () => this.#nextChange()],
      ["ArrowDown", () => this.#seek(1, isInstruction, BY_ARROWS)],
      ["ArrowUp", () => this.#seek(-1, isInstruction, BY_ARROWS)],
      ["i", () => this.#go(selection?.links.routeInto(selection.instr))],
      ["o", () => this.#go(selection?.links.routeOutOf(selection.instr))],
    ]).get(event.key);
    if (!action) return;
    event.preventDefault();
    action();
  }
}
