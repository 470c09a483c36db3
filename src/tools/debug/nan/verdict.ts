// What reached a result, and what did not.
import { printElement } from "../../../ir/print/literal.js";
import { coordinatesOf } from "../../../ir/shape.js";
import { siteOf, type Site } from "../call-stack.js";
import type { Destination, Finding } from "./finding.js";
import { compareLabels, type Label, type Labels, type Trail } from "./labels.js";
import { isMade, isSought, type Maker, type Origins } from "./origins.js";
import { extended, followedBy, passagesOf } from "./route.js";
import { traced } from "./testimony.js";
import type { Output } from "./turn.js";

/** An instruction, and how many NaNs or infinities it made over all its turns. */
export interface MadeCount extends Site {
  readonly kind: "nan" | "inf";
  readonly count: number;
}

/** What a search found. */
export interface Verdict {
  /** The earliest made of those that reach a result. */
  readonly finding: Finding | undefined;
  /** If there is no finding and a result has one all the same: where an argument's or a constant's came in. */
  readonly inherited: Finding | undefined;
  /** The instructions, besides that of the finding, with values that reach a result. */
  readonly others: readonly MadeCount[];
  /** The instructions with none that does. */
  readonly masked: readonly MadeCount[];
}

/** The one to report was made in compiled code, which cannot say where. */
export class UnseenOrigin extends Error {}

/** Whether an element of a device's result only fills out a shard. `array` counts the result's arrays. */
export type Padding = (device: number, array: number, index: readonly number[]) => boolean;

export class Arrivals {
  #earliest: (Label & { readonly destination: Destination }) | undefined;
  #makers = 0n;

  constructor(readonly origins: Origins) {}

  add(
    { array, path, device }: Output,
    labels: Labels,
    outfeed: string | undefined,
    isPadding?: (index: readonly number[]) => boolean,
  ): void {
    let last: Trail | undefined;
    for (let i = 0; i < labels.length; i++) {
      const trail = labels.trails[i];
      if (!trail || isPadding?.(coordinatesOf(i, array.shape.dims))) continue;
      if (trail !== last) this.#makers |= (last = trail).makers;
      const element = labels.elements[i]!;
      const earliest = this.#earliest;
      if (earliest && compareLabels(trail, element, earliest.trail, earliest.element) >= 0) continue;
      const index = coordinatesOf(i, array.shape.dims);
      this.#earliest = { trail, element, destination: { outfeed, device, path, index, value: printElement(array, i) } };
    }
  }

  verdict(): Verdict {
    const { module, makers } = this.origins;
    const blamed = this.#blamed();
    const counts = (isListed: (maker: Maker) => boolean): MadeCount[] =>
      makers.filter(isListed).map(({ instr, kind, count }) => ({ ...siteOf(module, instr), kind, count }));
    const wasMade = blamed && isMade(blamed.rank);
    return {
      finding: wasMade ? blamed.finding : undefined,
      inherited: wasMade ? undefined : blamed?.finding,
      others: counts(({ bit }) => (bit & this.#makers) !== 0n && bit !== blamed?.bit),
      masked: counts(({ bit }) => (bit & this.#makers) === 0n),
    };
  }

  #blamed(): { readonly finding: Finding; readonly rank: number; readonly bit: bigint } | undefined {
    const { module } = this.origins;
    if (!this.#earliest || !isSought(this.#earliest.trail.rank)) return undefined;
    const last = traced(this.#earliest);
    const cause = last.earlier && traced(last.earlier);
    const isCauseSought = cause !== undefined && this.origins.kinds.includes("inf");
    if (!last.origin || (isCauseSought && !cause.origin)) throw new UnseenOrigin();
    const reaches = this.#earliest.destination;
    const isApproximate = Boolean(last.isApproximate || cause?.isApproximate);
    if (cause?.origin && cause.origin.rank < last.origin.rank) {
      const route = passagesOf(module, followedBy(extended(cause.route, last.origin.step), last.route));
      return { ...cause.origin, finding: { ...cause.origin.finding, reaches, route, isApproximate } };
    }
    const infinity = cause?.origin && { ...cause.origin.finding, isMade: isMade(cause.origin.rank) };
    const route = passagesOf(module, last.route);
    const finding = {
      ...last.origin.finding,
      reaches,
      route,
      isApproximate,
      isFromInfinity: cause !== undefined,
      infinity,
    };
    return isSought(last.origin.rank) ? { ...last.origin, finding } : undefined;
  }
}
