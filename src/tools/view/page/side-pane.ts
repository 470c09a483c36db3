import type { Viz } from "@viz-js/viz";
import { breadcrumbs, details } from "./details.js";
import { choiceButtons, div, element } from "./dom.js";
import { GraphPane } from "./graph-pane.js";
import type { Route } from "./route.js";
import type { Selection } from "./selection.js";
import { statsPane, type StatsChoice } from "./stats-pane.js";
import type { Version } from "./version.js";

/** The graph or the stats, between the way to the selection and its details. */
export class SidePane {
  readonly #graph: GraphPane;
  readonly #tabs = div("choices");
  readonly #crumbs = div("crumbs");
  readonly #panel = div("panel");
  readonly #details = div("details");
  readonly element = element("aside", {}, div("toolbar", this.#tabs, this.#crumbs), this.#panel, this.#details);
  readonly #choice: StatsChoice = { by: "opcode" };
  #stats: { readonly version: Version; readonly pane: HTMLElement } | undefined;
  #tab: "Graph" | "Stats" = "Graph";

  constructor(viz: Viz, depth: number, go: (route: Route | undefined) => void) {
    this.#graph = new GraphPane(viz, depth, go);
  }

  show(version: Version | undefined, selection: Selection | undefined): void {
    const tabs = choiceButtons(["Graph", "Stats"], this.#tab, (tab) => {
      this.#tab = tab;
      this.show(version, selection);
    });
    this.#tabs.replaceChildren(...tabs);
    this.#crumbs.replaceChildren(selection ? breadcrumbs(selection) : "");
    this.#details.replaceChildren(selection ? details(selection) : "");
    const pane = this.#tab === "Graph" ? selection && this.#graph.element : version && this.#statsOf(version);
    if (!pane?.isConnected) this.#panel.replaceChildren(pane ?? "");
    if (this.#tab === "Graph" && selection) this.#graph.show(selection);
  }

  #statsOf(version: Version): HTMLElement {
    if (this.#stats?.version !== version) this.#stats = { version, pane: statsPane(version, this.#choice) };
    return this.#stats.pane;
  }
}
