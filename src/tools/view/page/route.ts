// The selection lives in the address, so that links are plain links and the browser's Back button works.
import { element } from "./dom.js";

export interface Route {
  readonly step: number;
  /** Of an instruction, or of a computation, which stands for its root. */
  readonly name: string;
  /** The call sites by which it was reached, outermost first, where a computation has several. */
  readonly via?: readonly string[] | undefined;
}

export const addressOf = ({ step, name, via = [] }: Route): string => `#${[step, ...via, name].join("/")}`;

/** People write names with their `%`, which a browser may escape. */
export function routeOf(address: string): Route {
  const [, step = "0", path = ""] = /^#?(?:(\d+)(?:\/|$))?(.*)$/s.exec(address) ?? [];
  const via = path.split("/").map((name) => name.replace(/^%(?:25)?/, ""));
  const name = via.pop() ?? "";
  return { step: Number(step), name, via };
}

export const link = (route: Route, text = `%${route.name}`): HTMLAnchorElement =>
  element("a", { href: addressOf(route) }, text);

/** Small moves of one kind, such as the letters of one search. Together they make one stop of the Back button. */
export type Stroll = symbol;

/** Changes the address, and tells of each change once. */
export class AddressBar {
  #seen = location.hash;
  #stroll: Stroll | undefined;

  constructor(onChange: () => void) {
    addEventListener("hashchange", () => {
      if (location.hash === this.#seen) return;
      this.#seen = location.hash;
      this.#stroll = undefined;
      onChange();
    });
  }

  get route(): Route {
    return routeOf(location.hash);
  }

  /** The caller shows the route itself, at once, so that the next key acts on it. */
  go(route: Route, stroll?: Stroll): void {
    if (addressOf(route) === location.hash) return;
    if (stroll && stroll === this.#stroll) return this.correct(route);
    location.assign(addressOf(route));
    this.#seen = location.hash;
    this.#stroll = stroll;
  }

  /** Rewrites the present stop. */
  correct(route: Route): void {
    location.replace(addressOf(route));
    this.#seen = location.hash;
  }
}
