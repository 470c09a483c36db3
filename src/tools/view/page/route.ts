// The selection lives in the address, so that links are plain links and the browser's Back button works.
import { element } from "./dom.js";

export interface Route {
  readonly step: number;
  readonly name: string;
}

const addressOf = ({ step, name }: Route): string => `#${step}/${name}`;

export function currentRoute(): Route | undefined {
  const [, step, name = ""] = /^#(\d+)\/(.*)$/.exec(location.hash) ?? [];
  return step === undefined ? undefined : { step: Number(step), name };
}

export const go = (route: Route): void => location.assign(addressOf(route));

/** As `go`, for moves too small to be worth a stop of the Back button. */
export const slide = (route: Route): void => location.replace(addressOf(route));

export const link = (route: Route, text = `%${route.name}`): HTMLAnchorElement =>
  element("a", { href: addressOf(route) }, text);
