import type { Viz } from "@viz-js/viz";
import type { Instruction } from "../../../ir/instruction.js";
import { printDot } from "../dot.js";
import { neighbourhood } from "../neighbourhood.js";
import { button, div, span } from "./dom.js";
import type { Route } from "./route.js";
import type { Selection } from "./selection.js";

/** As many as Graphviz places without a pause. */
const MAX_NODES = 60;
/** Smaller text cannot be read, so a large graph starts cropped around the selection. */
const SCALES = { least: 0.7, most: 1.1 };
const DRAG_THRESHOLD = 4;

/** The graph around the selected instruction. Drag to pan, turn the wheel to zoom. */
export class GraphPane {
  readonly #sheet = div("sheet");
  readonly #canvas = div("canvas", this.#sheet);
  readonly #depthLabel = span("depth");
  readonly #note = span("note");
  readonly element: HTMLElement;
  #shown: Selection | undefined;
  #view = { x: 0, y: 0, scale: 1 };
  #dragged = 0;

  constructor(
    readonly viz: Viz,
    private depth: number,
    readonly go: (route: Route | undefined) => void,
  ) {
    const deepen = (step: number) => (): void => {
      this.depth = Math.max(this.depth + step, 0);
      this.#draw();
    };
    const controls = [
      button("−", "Show less", deepen(-1)),
      this.#depthLabel,
      button("+", "Show more", deepen(1)),
      button("Fit", "Fit the graph in the pane", () => this.#frame(0)),
    ];
    this.element = div("graph", this.#canvas, div("controls", ...controls, this.#note));
    this.#canvas.onpointerdown = () => (this.#dragged = 0);
    this.#canvas.onpointermove = ({ buttons, movementX, movementY }) => {
      if (buttons !== 1) return;
      this.#dragged += Math.hypot(movementX, movementY);
      this.#moveTo(this.#view.x + movementX, this.#view.y + movementY, this.#view.scale);
    };
    this.#canvas.onwheel = (event) => {
      event.preventDefault();
      const { left, top } = this.#canvas.getBoundingClientRect();
      const [pivotX, pivotY, factor] = [event.clientX - left, event.clientY - top, Math.exp(-event.deltaY / 500)];
      const { x, y, scale } = this.#view;
      this.#moveTo(pivotX + (x - pivotX) * factor, pivotY + (y - pivotY) * factor, scale * factor);
    };
    new ResizeObserver(() => this.#frame(SCALES.least)).observe(this.#canvas);
  }

  show(selection: Selection): void {
    const isDrawn = this.#shown?.instr === selection.instr;
    this.#shown = selection;
    if (!isDrawn) this.#draw();
  }

  /** A click selects a node, and enters the one that is selected. */
  #onClick(node: Instruction): void {
    if (!this.#shown || this.#dragged >= DRAG_THRESHOLD) return;
    const { instr, links } = this.#shown;
    this.go(node === instr ? links.routeInto(node) : links.routeTo(node));
  }

  #draw(): void {
    if (!this.#shown) return;
    const { instr: center, links } = this.#shown;
    const { instructions, isWhole } = neighbourhood(center, this.depth, MAX_NODES);
    const dot = printDot(links.version.module, { instructions, selected: center });
    const svg = this.viz.renderSVGElement(dot, { graphAttributes: { bgcolor: "transparent" } });
    for (const title of svg.querySelectorAll("title")) title.remove();
    instructions.forEach((instr, i) => {
      svg.querySelector(`#n${i}`)?.addEventListener("click", () => this.#onClick(instr));
    });
    this.#sheet.replaceChildren(svg);
    this.#depthLabel.textContent = `depth ${this.depth}`;
    this.#note.textContent = isWhole ? "" : `showing the nearest ${instructions.length}`;
    this.#frame(SCALES.least);
  }

  /** Centres the graph along each axis on which it fits, and the selection along the others. */
  #frame(leastScale: number): void {
    const center = this.#sheet.querySelector("#n0");
    if (!center) return;
    this.#moveTo(0, 0, 1);
    const [pane, sheet] = [this.#canvas.getBoundingClientRect(), this.#sheet.getBoundingClientRect()];
    if (sheet.width === 0) return;
    const node = center.getBoundingClientRect();
    const scale = Math.max(Math.min(pane.width / sheet.width, pane.height / sheet.height, SCALES.most), leastScale);
    const place = (room: number, extent: number, focus: number): number => {
      const slack = room - extent * scale;
      return slack >= 0 ? slack / 2 : Math.min(0, Math.max(slack, room / 2 - focus * scale));
    };
    const x = place(pane.width, sheet.width, node.x + node.width / 2 - sheet.x);
    this.#moveTo(x, place(pane.height, sheet.height, node.y + node.height / 2 - sheet.y), scale);
  }

  #moveTo(x: number, y: number, scale: number): void {
    this.#view = { x, y, scale };
    this.#sheet.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
  }
}
