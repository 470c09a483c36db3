import { formatCount } from "../../../ir/units.js";
import { element } from "./dom.js";

/** How many times as much each request for more shows. All at once could be a million elements. */
export const GROWTH = 10;

interface ListForm<T> {
  readonly limit: number;
  readonly draw: (item: T, index: number) => HTMLElement;
  /** Makes the button fit among the items. */
  readonly frame?: (button: HTMLElement) => HTMLElement;
}

/** The first `limit` of `items`, and a button that adds more of them. */
export function longList<T>(items: readonly T[], form: ListForm<T>, start = 0): HTMLElement[] {
  const { limit, draw, frame } = form;
  const shown = items.slice(start, limit).map((item, i) => draw(item, start + i));
  if (items.length <= limit) return shown;
  const button = element("button", { className: "more" }, `and ${formatCount(items.length - limit)} more`);
  const last = frame?.(button) ?? button;
  button.onclick = () => {
    for (const each of longList(items, { ...form, limit: limit * GROWTH }, limit)) last.before(each);
    last.remove();
  };
  return [...shown, last];
}
