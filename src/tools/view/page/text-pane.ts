import { button, div } from "./dom.js";
import { highlight, type Highlighting } from "./highlight.js";
import { GROWTH } from "./long-list.js";
import { isMoved, type Row } from "./rows.js";

/** As in the style sheet. */
const ROW_HEIGHT = 20;
const OVERSCAN = 10;
/** The line of a wide tuple runs to megabytes, so more of it is shown only on request. */
const FIRST_WIDTH = 4000;
/** Browsers cap an element's height; past this, one pixel of scrolling passes more than a pixel of rows. */
const MAX_HEIGHT = 16_000_000;

/** The module's text. Only the rows in sight are in the document, so its length costs nothing. */
export class TextPane {
  readonly #window = div("rows");
  readonly #spacer = div("spacer", this.#window);
  readonly element = div("text", this.#spacer);
  #rows: readonly Row[] = [];
  #how: Highlighting | undefined;
  #cursor: Row | undefined;
  readonly #widths = new WeakMap<Row, number>();

  constructor(readonly onClick: (row: Row) => void) {
    this.element.onscroll = () => this.#draw();
    new ResizeObserver(() => this.#draw()).observe(this.element);
  }

  clear(): void {
    this.#rows = [];
    this.#draw();
  }

  /** Shows `rows`, with `cursor` marked and in sight. With no cursor, `fallback` is in sight. */
  show(rows: readonly Row[], how: Highlighting, cursor: Row | undefined, fallback: Row | undefined): void {
    this.#rows = rows;
    this.#how = how;
    this.#cursor = cursor;
    const inSight = cursor ?? fallback;
    this.#spacer.style.height = `${Math.min(rows.length * ROW_HEIGHT, MAX_HEIGHT)}px`;
    const { clientHeight, scrollTop } = this.element;
    const top = (inSight ? rows.indexOf(inSight) : -1) * ROW_HEIGHT;
    const offset = top - scrollTop * this.#speed;
    if (top >= 0 && (offset < 0 || offset > clientHeight - 2 * ROW_HEIGHT)) {
      this.element.scrollTop = (top - clientHeight / 2) / this.#speed;
    }
    this.#draw();
  }

  get #speed(): number {
    const { clientHeight } = this.element;
    return Math.max(1, (this.#rows.length * ROW_HEIGHT - clientHeight) / (MAX_HEIGHT - clientHeight));
  }

  #draw(): void {
    const how = this.#how;
    if (!how) return;
    const { scrollTop, clientHeight } = this.element;
    const position = scrollTop * this.#speed;
    const first = Math.max(Math.floor(position / ROW_HEIGHT) - OVERSCAN, 0);
    const visible = this.#rows.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 2 * OVERSCAN);
    this.#window.style.transform = `translateY(${scrollTop + first * ROW_HEIGHT - position}px)`;
    this.#window.replaceChildren(...visible.map((row) => this.#drawRow(row, how)));
  }

  #drawRow(row: Row, how: Highlighting): HTMLElement {
    const width = this.#widths.get(row) ?? FIRST_WIDTH;
    const line = div(`row ${row.mark}`);
    for (const child of highlight(row, width, how)) if (child) line.append(child);
    const widen = (): void => {
      this.#widths.set(row, width * GROWTH);
      this.#draw();
    };
    if (row.text.length > width) line.append(button("…", "Show more of this line", widen));
    line.classList.toggle("moved", isMoved(row));
    line.classList.toggle("selected", row === this.#cursor);
    line.onclick = ({ target }) => {
      const isControl = target instanceof HTMLAnchorElement || target instanceof HTMLButtonElement;
      if (!isControl && getSelection()?.isCollapsed && row.mark !== "gap") this.onClick(row);
    };
    return line;
  }
}
