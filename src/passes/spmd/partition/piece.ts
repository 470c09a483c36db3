import { isArray, remembered, type Axes, type Instruction, type Shape, type Split } from "../../../toolkit/index.js";
import { isUnsplit, splitKey, without } from "../splits.js";
import type { Device } from "./device.js";
import { bytesSent, reshard } from "./reshard.js";
import type { Trip } from "./routes.js";

/** Where an array is to lie. */
export interface Place {
  readonly split: Split;
  readonly manual: Axes;
  /** Devices along these are to hold terms of it. */
  readonly unreduced: Axes;
}

interface Version {
  readonly split: Split;
  readonly unreduced: Axes;
  readonly shard: Instruction;
}

/** Makes any shard of an array at less cost than moving one. */
export interface Recipe {
  readonly make: (split: Split) => Instruction;
  readonly cost: (split: Split) => number;
  /** Whether no split costs anything. */
  readonly isFree: boolean;
  /** The most recipes that follow one another here. */
  readonly depth: number;
}

/** An array or a token of the whole program, and the shards of it that a device has so far, by their splits. */
export class Piece {
  readonly #versions = new Map<string, Version>();

  constructor(
    readonly device: Device,
    readonly whole: Shape,
    readonly place: Place,
    readonly recipe?: Recipe,
  ) {}

  /** Whether a device can have any shard of it without being sent anything. */
  get isFree(): boolean {
    return this.recipe?.isFree ?? (isUnsplit(this.place.split) && this.#versions.has(splitKey(this.place.split)));
  }

  holding(shard: Instruction, split = this.place.split, unreduced: Axes = []): this {
    this.#versions.set(keyOf(split, unreduced), { split, unreduced, shard });
    return this;
  }

  /** The bytes to send for a shard of this split. */
  costOf(split: Split): number {
    if (this.#versions.has(splitKey(split))) return 0;
    return this.recipe ? this.recipe.cost(split) : this.#nearest(split, []).cost;
  }

  /** With `unreduced`, a term of the shard: those of the devices along these axes add up to it. */
  shard(split = this.place.split, unreduced: Axes = []): Instruction {
    const make = (): Version => ({ split, unreduced, shard: this.#made(split, unreduced) });
    return remembered(this.#versions, keyOf(split, unreduced), make).shard;
  }

  #made(to: Split, unreduced: Axes): Instruction {
    const { device, whole, recipe } = this;
    if (recipe) return device.once(unreduced, recipe.make(to));
    const { version, trip } = this.#nearest(to, unreduced);
    if (!isArray(whole)) return version.shard;
    return device.once(without(unreduced, version.unreduced), reshard(device, version.shard, whole, trip));
  }

  #nearest(to: Split, unreduced: Axes): { readonly version: Version; readonly trip: Trip; readonly cost: number } {
    const { whole, device, place } = this;
    const ways = Array.from(this.#versions.values(), (version) => {
      const partial = without(version.unreduced, unreduced);
      const manual = [...place.manual, ...without(version.unreduced, partial)];
      const trip = { from: version.split, to, partial, manual };
      return { version, trip, cost: isArray(whole) ? bytesSent(device.system, whole, trip) : 0 };
    });
    return ways.reduce((best, way) => (way.cost < best.cost ? way : best));
  }
}

const keyOf = (split: Split, unreduced: Axes): string =>
  unreduced.length === 0 ? splitKey(split) : `${splitKey(split)} ${unreduced.join()}`;
