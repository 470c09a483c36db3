// One set of axes over a module's devices, fine enough to spell each of its shardings. Every axis has a prime size, so
// none ever needs to be cut, and nothing here takes time for each device unless an order of devices is a plain list.
import type { ReplicaGroups } from "../attributes.js";
import { iotaGroups } from "../groups.js";
import { at, invert, isPermutation, omit, pick, range, sorted } from "../lists.js";
import { remembered } from "../remembered.js";
import { stridesOf } from "../shape.js";
import {
  cutOrder,
  iotaOrder,
  listedOrder,
  simplestOrder,
  sortGroups,
  transposeOrder,
  type DeviceOrder,
  type Digit,
} from "./device-order.js";
import type { Axis, Mesh } from "./mesh.js";
import { printAxes, printPlacement, tiledPlacement, type Placement, type TiledPlacement } from "./placement.js";

/** Some of the axes, by number, major first. */
export type Axes = readonly number[];

/** For each dimension of an array, the axes that cut it. It is replicated along all others. */
export type Split = readonly Axes[];

/** What tiles amount to in axes. */
export interface AxisUse {
  readonly split: Split;
  readonly manual: Axes;
  readonly unreduced: Axes;
}

function primesOf(number: number): number[] {
  const primes = [];
  for (let prime = 2, left = number; left > 1; prime++) for (; left % prime === 0; left /= prime) primes.push(prime);
  return primes;
}

/** The digits of each tile and subgroup, in the positions of `base`. Nothing if it does not count through them. */
function digitsIn(base: DeviceOrder, { tiles, subgroups, devices }: TiledPlacement): Digit[][] | undefined {
  let relative = devices;
  if (base.text !== `[${base.count}]`) {
    relative = listedOrder(pick(invert(base.ids()), devices.ids()));
    if (subgroups.at(-1)?.kind === "replicated")
      relative = sortGroups(relative, at(subgroups, subgroups.length - 1).size);
  }
  return cutOrder(simplestOrder(relative), [...tiles, ...subgroups.map(({ size }) => size)]);
}

const boundsOf = (digits: readonly Digit[]): number[] => digits.flatMap(({ size, stride }) => [stride, stride * size]);
const isChain = (bounds: readonly number[]): boolean =>
  sorted(bounds).every((bound, i, all) => i === 0 || bound % at(all, i - 1) === 0);

/** Axes of prime sizes over the devices of an order, row-major. */
export class DeviceAxes {
  readonly sizes: readonly number[];
  readonly strides: readonly number[];
  readonly #groups = new Map<string, ReplicaGroups>();
  readonly #placements = new Map<string, Placement>();

  private constructor(
    readonly order: DeviceOrder,
    bounds: readonly number[],
    readonly mesh: Mesh | undefined,
  ) {
    const chain = sorted([...new Set([1, order.count, ...bounds])]).reverse();
    this.sizes = chain.slice(1).flatMap((bound, i) => primesOf(at(chain, i) / bound));
    this.strides = stridesOf(this.sizes);
  }

  /** The axes that spell the most of `placements`, earlier ones first. Those of `mesh` keep their names. */
  static over(count: number, placements: readonly TiledPlacement[], mesh?: Mesh): DeviceAxes {
    const lists = placements
      .map(({ devices }) => simplestOrder(devices))
      .filter((order) => !order.iota && isPermutation(order.ids(), count));
    const bases = mesh ? [mesh.order] : [iotaOrder([count], [0]), ...lists.slice(0, 1)];
    const attempts = bases.map((base) => {
      let bounds = mesh ? stridesOf(mesh.sizes) : [];
      for (const placement of placements) {
        const more = [...new Set([...bounds, ...boundsOf(digitsIn(base, placement)?.flat() ?? [])])];
        if (isChain(more)) bounds = more;
      }
      const axes = new DeviceAxes(base, bounds, mesh);
      return { axes, misfits: placements.filter((placement) => !axes.useIn(placement)).length };
    });
    return attempts.reduce((best, attempt) => (attempt.misfits < best.misfits ? attempt : best)).axes;
  }

  /** Axes of its own, for tiles that those of the module cannot spell. */
  static of({ devices, tiles, subgroups }: TiledPlacement): DeviceAxes {
    return new DeviceAxes(devices, stridesOf([...tiles, ...subgroups.map(({ size }) => size)]), undefined);
  }

  get count(): number {
    return this.order.count;
  }

  get all(): Axes {
    return range(this.sizes.length);
  }

  sizeOf(axes: Axes): number {
    let size = 1;
    for (const axis of axes) size *= this.sizes[axis]!;
    return size;
  }

  /** Nothing if these axes cannot spell the tiles. */
  useIn(placement: TiledPlacement): AxisUse | undefined {
    const { tiles, subgroups } = placement;
    const parts = digitsIn(this.order, placement)?.map((digits) =>
      digits.flatMap(({ size, stride }) =>
        this.all.filter(
          (axis) =>
            at(this.strides, axis) % stride === 0 &&
            (stride * size) % (at(this.strides, axis) * at(this.sizes, axis)) === 0,
        ),
      ),
    );
    const sizes = [...tiles, ...subgroups.map(({ size }) => size)];
    if (!parts?.every((axes, i) => this.sizeOf(axes) === sizes[i])) return undefined;
    const of = (kind: string): Axes =>
      subgroups.flatMap((subgroup, i) => (subgroup.kind === kind ? at(parts, tiles.length + i) : []));
    return { split: parts.slice(0, tiles.length), manual: of("manual"), unreduced: of("unreduced") };
  }

  placementOf(split: Split, manual: Axes = []): Placement {
    return remembered(this.#placements, `${split.join(";")} ${split.length} ${manual.join()}`, (): Placement => {
      const used = [...split.flat(), ...manual];
      if (used.length === 0) return { kind: "replicated" };
      const rest = omit(this.all, used);
      const dims = [...split, manual, rest].map((axes) => this.sizeOf(axes));
      return tiledPlacement(dims, this.orderAlong([...used, ...rest]), ["manual", "replicated"]);
    });
  }

  /** The devices, counted through all the axes in this order. */
  orderAlong(axes: Axes): DeviceOrder {
    return transposeOrder(this.order, this.sizes, axes);
  }

  /** The groups of devices that differ only along `axes`, in each of so many replicas. */
  groupsAlong(axes: Axes, replicas = 1): ReplicaGroups {
    return remembered(this.#groups, `${axes.join()} ${replicas}`, () => {
      const size = this.sizeOf(axes);
      const order = this.orderAlong([...omit(this.all, axes), ...axes]);
      if (order.iota && replicas === 1) return iotaGroups(order, size);
      const ids = range(replicas).flatMap((replica) => order.ids().map((id) => id + replica * this.count));
      return { groups: range(ids.length / size).map((group) => ids.slice(group * size, (group + 1) * size)) };
    });
  }

  /** As Shardy writes it, `[{x}, {}] unreduced={y}`; without a mesh, as XLA does. */
  describe(split: Split, unreduced: Axes = []): string {
    const { mesh } = this;
    const isSum = unreduced.length > 0;
    if (!mesh)
      return `{${printPlacement(this.placementOf(split))}}${isSum ? ` unreduced=${this.sizeOf(unreduced)}` : ""}`;
    const print = (axes: Axes): string => printAxes({ axes: this.#named(mesh, axes), isOpen: false }, "");
    return `[${split.map(print).join(", ")}]${isSum ? ` unreduced=${print(unreduced)}` : ""}`;
  }

  #named({ names, sizes }: Mesh, axes: Axes): Axis[] {
    const starts = stridesOf(sizes);
    const runs: { index: number; stride: number; size: number }[] = [];
    for (const axis of axes) {
      const stride = at(this.strides, axis);
      const size = at(this.sizes, axis);
      const index = starts.findIndex((start) => start <= stride);
      const last = runs.at(-1);
      if (last?.index === index && last.stride === stride * size)
        Object.assign(last, { stride, size: last.size * size });
      else runs.push({ index, stride, size });
    }
    return runs.map(({ index, stride, size }) => {
      const before = (at(sizes, index) * at(starts, index)) / (stride * size);
      return { name: at(names, index), part: size === sizes[index] ? undefined : { before, size } };
    });
  }
}
