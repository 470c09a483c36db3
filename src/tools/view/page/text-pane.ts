import { div } from "./dom.js";
import { highlight, type Highlighting } from "./highlight.js";
import { go } from "./route.js";
import type { Row } from "./rows.js";

/** As in the style sheet. */
const ROW_HEIGHT = 20;
const OVERSCAN = 10;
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

  constructor() {
    this.element.onscroll = () => this.#draw();
    new ResizeObserver(() => this.#draw()).observe(this.element);
  }

  /** Shows `rows`, with `cursor` marked and in sight. */
  show(rows: readonly Row[], how: Highlighting, cursor: Row | undefined): void {
    [this.#rows, this.#how, this.#cursor] = [rows, how, cursor];
    this.#spacer.style.height = `${Math.min(rows.length * ROW_HEIGHT, MAX_HEIGHT)}px`;
    const { clientHeight, scrollTop } = this.element;
    const top = (cursor ? rows.indexOf(cursor) : -1) * ROW_HEIGHT;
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
    const line = div(`row ${row.mark}`, ...highlight(row, how));
    line.classList.toggle("selected", row === this.#cursor);
    line.onclick = ({ target }) => {
      const { name } = row;
      const isPlainClick = !(target instanceof HTMLAnchorElement) && getSelection()?.isCollapsed;
      if (isPlainClick && name && how.version.instructions.has(name)) go(how.version.routeTo({ name }));
    };
    return line;
  }
}
