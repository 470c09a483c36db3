// The cheapest way from one split of an array to another, as a list of moves.
import {
  at,
  gcd,
  omit,
  range,
  remembered,
  sameList,
  type Axes,
  type DeviceAxes,
  type Split,
} from "../../../toolkit/index.js";
import { sameSplit, splitKey, startsWith, takeWhile, without } from "../splits.js";

export type Move =
  | { readonly kind: "slice" | "all-gather" | "reduce-scatter"; readonly d: number; readonly axes: Axes }
  | { readonly kind: "all-reduce"; readonly axes: Axes }
  | { readonly kind: "all-to-all"; readonly from: number; readonly to: number; readonly axes: Axes }
  | { readonly kind: "permute"; readonly from: Axes; readonly to: Axes };

export interface Trip {
  readonly from: Split;
  readonly to: Split;
  /** Devices along these hold terms of a sum. */
  readonly partial: Axes;
  /** Devices along these hold unrelated arrays. */
  readonly manual: Axes;
}

const routes = new WeakMap<DeviceAxes, Map<string, Route>>();

export class Route {
  readonly moves: Move[] = [];
  /** What a device sends, as a share of the whole array. */
  sent = 0;
  #split: Axes[];
  #partial: Axes;

  private constructor(
    readonly system: DeviceAxes,
    readonly trip: Trip,
  ) {
    this.#split = [...trip.from];
    this.#partial = trip.partial;
    while (this.#slice() || this.#scatter());
    if (this.#partial.length > 0)
      this.#add({ kind: "all-reduce", axes: this.#partial }, 2 * this.#othersShare(this.#partial));
    this.#partial = [];
  }

  static cheapest(system: DeviceAxes, trip: Trip): Route {
    const key = `${splitKey(trip.from)} ${splitKey(trip.to)} ${trip.partial.join()} ${trip.manual.join()}`;
    const known = remembered(routes, system, () => new Map<string, Route>());
    return remembered(known, key, () => Route.#search(system, trip));
  }

  static #search(system: DeviceAxes, trip: Trip): Route {
    const direct = new Route(system, trip);
    while (direct.#slice() || direct.#exchange() || direct.#gather());
    if (direct.sent === 0) return direct;
    const permuted = new Route(system, trip);
    return permuted.#matchSizes() && permuted.sent <= direct.sent ? permuted : direct;
  }

  get #dimensions(): number[] {
    return range(this.#split.length);
  }

  #othersShare(axes: Axes): number {
    return 1 - 1 / this.system.sizeOf(axes);
  }

  /** `shards` are sent, of the size that they have before the move. */
  #add(move: Move, shards: number): void {
    this.moves.push(move);
    this.sent += shards / this.system.sizeOf(this.#split.flat());
    if (move.kind === "slice" || move.kind === "reduce-scatter") this.#append(move.d, move.axes);
    if (move.kind === "all-gather") this.#drop(move.d, move.axes);
    if (move.kind === "all-to-all") {
      this.#drop(move.from, move.axes);
      this.#append(move.to, move.axes);
    }
  }

  #append(d: number, axes: Axes): void {
    this.#split[d] = [...at(this.#split, d), ...axes];
  }

  #drop(d: number, axes: Axes): void {
    this.#split[d] = at(this.#split, d).slice(0, -axes.length);
  }

  /** The axes that a dimension still needs, if it has no wrong ones. */
  #missing(d: number): Axes {
    const [has, wants] = [at(this.#split, d), at(this.trip.to, d)];
    return startsWith(wants, has) ? wants.slice(has.length) : [];
  }

  /** The axes that a dimension must lose. */
  #wrong(d: number): Axes {
    const has = at(this.#split, d);
    return has.slice(takeWhile(has, (axis, i) => at(this.trip.to, d)[i] === axis).length);
  }

  #slice(): boolean {
    const taken = [...this.#split.flat(), ...this.#partial];
    return this.#dimensions.some((d) => {
      const axes = takeWhile(this.#missing(d), (axis) => !taken.includes(axis));
      if (axes.length > 0) this.#add({ kind: "slice", d, axes }, 0);
      return axes.length > 0;
    });
  }

  #scatter(): boolean {
    return this.#dimensions.some((d) => {
      const axes = takeWhile(this.#missing(d), (axis) => this.#partial.includes(axis));
      if (axes.length > 0) this.#add({ kind: "reduce-scatter", d, axes }, this.#othersShare(axes));
      this.#partial = without(this.#partial, axes);
      return axes.length > 0;
    });
  }

  #exchange(): boolean {
    for (const from of this.#dimensions) {
      const wrong = this.#wrong(from);
      for (const axes of wrong.map((_, i) => wrong.slice(i))) {
        const to = this.#dimensions.find((d) => startsWith(this.#missing(d), axes));
        if (to === undefined) continue;
        this.#add({ kind: "all-to-all", from, to, axes }, this.#othersShare(axes));
        return true;
      }
    }
    return false;
  }

  /** Axes that no dimension wants go first: what is left may then be exchanged. */
  #gather(): boolean {
    const wanted = this.trip.to.flat();
    const wrong = this.#dimensions.map((d) => this.#wrong(d));
    const unwanted = wrong.map((axes) => axes.slice(axes.findLastIndex((axis) => wanted.includes(axis)) + 1));
    const choices = unwanted.some((axes) => axes.length > 0) ? unwanted : wrong;
    const d = choices.findIndex((axes) => axes.length > 0);
    if (d >= 0) this.#add({ kind: "all-gather", d, axes: at(choices, d) }, this.system.sizeOf(at(choices, d)) - 1);
    return d >= 0;
  }

  /** By what factor a dimension has too few shards, and by what too many. */
  #misfit(d: number): { readonly lack: number; readonly excess: number } {
    const [has, wants] = [this.system.sizeOf(at(this.#split, d)), this.system.sizeOf(at(this.trip.to, d))];
    return { lack: wants / gcd(has, wants), excess: has / gcd(has, wants) };
  }

  /** Some of `axes` whose sizes make up as much of `size` as they can. */
  #filling(size: number, axes: Axes): Axes {
    let left = size;
    return axes.filter((axis) => {
      const fits = left % at(this.system.sizes, axis) === 0;
      if (fits) left /= at(this.system.sizes, axis);
      return fits;
    });
  }

  /** Gets the shards' sizes right with any axes at all, and then puts the shards on the right devices. */
  #matchSizes(): boolean {
    const { system, trip } = this;
    for (const from of this.#dimensions) {
      for (const to of this.#dimensions) {
        const last = at(this.#split, from).toReversed();
        const movable = this.#filling(gcd(this.#misfit(from).excess, this.#misfit(to).lack), last);
        const axes = takeWhile(last, (axis) => movable.includes(axis)).toReversed();
        if (axes.length > 0) this.#add({ kind: "all-to-all", from, to, axes }, this.#othersShare(axes));
      }
    }
    for (const d of this.#dimensions) {
      const axes = this.#filling(this.#misfit(d).lack, omit(system.all, [...this.#split.flat(), ...trip.manual]));
      if (axes.length > 0) this.#add({ kind: "slice", d, axes }, 0);
    }
    const finer = [...trip.to];
    for (const d of this.#dimensions) {
      const spare = this.#filling(this.#misfit(d).excess, omit(system.all, [...finer.flat(), ...trip.manual]));
      finer[d] = [...at(finer, d), ...spare];
    }
    const sizesOf = (split: Split): number[] => split.map((axes) => system.sizeOf(axes));
    if (!sameList(sizesOf(finer), sizesOf(this.#split))) return false;
    if (!sameSplit(finer, this.#split))
      this.#add(
        { kind: "permute", from: [...trip.manual, ...this.#split.flat()], to: [...trip.manual, ...finer.flat()] },
        1,
      );
    this.#split = finer;
    while (this.#gather());
    return true;
  }
}
