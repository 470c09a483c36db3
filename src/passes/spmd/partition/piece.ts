import { isArray, remembered, type Axes, type Instruction, type Shape, type Split } from "../../../toolkit/index.js";
import { isUnsplit, splitKey } from "../splits.js";
import type { Device } from "./device.js";
import { bytesSent, reshard } from "./reshard.js";

/** Where an array is to lie. */
export interface Place {
  readonly split: Split;
  readonly manual: Axes;
}

interface Version {
  readonly split: Split;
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

  holding(shard: Instruction, split = this.place.split): this {
    this.#versions.set(splitKey(split), { split, shard });
    return this;
  }

  /** The bytes to send for a shard of this split. */
  costOf(split: Split): number {
    if (this.#versions.has(splitKey(split))) return 0;
    return this.recipe ? this.recipe.cost(split) : this.#nearest(split).cost;
  }

  shard(split = this.place.split): Instruction {
    return remembered(this.#versions, splitKey(split), () => ({
      split,
      shard: this.recipe?.make(split) ?? this.#moved(split),
    })).shard;
  }

  #moved(to: Split): Instruction {
    const { split: from, shard } = this.#nearest(to);
    return isArray(this.whole)
      ? reshard(this.device, shard, this.whole, { from, to, partial: [], manual: this.place.manual })
      : shard;
  }

  #nearest(to: Split): Version & { readonly cost: number } {
    const { whole, device, place } = this;
    const costFrom = (from: Split): number =>
      isArray(whole) ? bytesSent(device.system, whole, { from, to, partial: [], manual: place.manual }) : 0;
    return [...this.#versions.values()]
      .map((version) => ({ ...version, cost: costFrom(version.split) }))
      .reduce((best, version) => (version.cost < best.cost ? version : best));
  }
}
