// Builds what one device does along some axes: finding its own place, and exchanging with the others.
import {
  arrayShape,
  asArray,
  at,
  builderOf,
  FrontendAttributes,
  identityOf,
  invert,
  isInteger,
  isIdentity,
  omit,
  range,
  remembered,
  typeInfo,
  type Axes,
  type Builder,
  type Combiner,
  type Computation,
  type DeviceAxes,
  type ElementType,
  type Instruction,
  type Module,
  type ReplicaGroups,
  type Split,
} from "../../../toolkit/index.js";
import { freshChannelIds } from "../../collectives/placement.js";
import { shardDims } from "../splits.js";
import type { Trip } from "./routes.js";

/** The frontend attributes that say why a collective is there. */
export const FROM_KEY = "hlo_opt.from";
export const TO_KEY = "hlo_opt.to";

type Cause = Omit<Trip, "manual">;
type Pairs = readonly (readonly number[])[];

/** What the computations of a module share. */
export class Cluster {
  readonly reducers = new Map<string, Computation>();
  readonly pairs = new Map<string, Pairs>();

  constructor(
    readonly module: Module,
    readonly system: DeviceAxes,
    readonly explains: boolean,
    readonly nextChannel = freshChannelIds(module),
  ) {}
}

/** Whether every backend has an all-reduce for it. */
export const isAllReducible = (combiner: Combiner, type: ElementType): boolean =>
  type === "pred"
    ? combiner === "and" || combiner === "or"
    : !["and", "or", "xor"].includes(combiner) && typeInfo[type].bits >= (isInteger(type) ? 8 : 16);

/** The combiner that sums a type. */
export const sumOf = (type: ElementType): Combiner => (type === "pred" ? "or" : "add");

export class Device {
  readonly b: Builder;
  readonly #indices = new Map<string, Instruction>();
  #cause: Cause | undefined;

  constructor(
    readonly graph: Computation,
    readonly cluster: Cluster,
    readonly system = cluster.system,
  ) {
    this.b = builderOf(graph);
  }

  /** The same device, seen along other axes. */
  under(system: DeviceAxes): Device {
    const { module, explains, nextChannel } = this.cluster;
    return system === this.system ? this : new Device(this.graph, new Cluster(module, system, explains, nextChannel));
  }

  /** The collectives that `build` makes are there because of this mismatch, unless they have a nearer cause. */
  during(cause: Cause, build: () => Instruction): Instruction {
    const outer = this.#cause;
    this.#cause = cause;
    const built = build();
    this.#cause = outer;
    return built;
  }

  get id(): Instruction {
    return remembered(this.#indices, "id", () => this.b.convert(this.b.emit("partition-id", []), "s32"));
  }

  /** Which of the devices along `axes` this is. */
  indexAlong(axes: Axes): Instruction {
    const { b, system } = this;
    return remembered(this.#indices, axes.join(), () => {
      const start = axes.findLastIndex((axis, i) => axes[i - 1] !== axis - 1);
      const size = system.sizeOf(axes.slice(start));
      const stride = at(system.strides, at(axes, axes.length - 1));
      if (start > 0)
        return b.add(b.mul(this.indexAlong(axes.slice(0, start)), size), this.indexAlong(axes.slice(start)));
      const above = stride === 1 ? this.#position : b.div(this.#position, stride);
      return stride * size === system.count ? above : b.rem(above, size);
    });
  }

  get #position(): Instruction {
    const { b, system } = this;
    return remembered(this.#indices, "position", () => {
      const positions = invert(system.order.ids());
      if (isIdentity(positions)) return this.id;
      const table = b.constant({
        kind: "array",
        shape: arrayShape("s32", [system.count]),
        data: Int32Array.from(positions),
      });
      return b.reshape(b.dynamicSlice(table, [this.id], [1]), []);
    });
  }

  /** Where its shard starts, if each has this size. */
  offsetAlong(axes: Axes, size: number): Instruction {
    if (axes.length === 0) return remembered(this.#indices, "zero", () => this.b.scalar("s32", 0));
    if (size === 1) return this.indexAlong(axes);
    return remembered(this.#indices, `${axes.join()} ${size}`, () => this.b.mul(this.indexAlong(axes), size));
  }

  /** `x` where the scalar `holds`, and otherwise what changes nothing in a combination. */
  onlyIf(holds: Instruction, x: Instruction, combiner = sumOf(x.type)): Instruction {
    return this.b.select(this.b.broadcast(holds, x.dims), x, this.b.splat(x.shape, identityOf(combiner, x.type)));
  }

  /** `x` on the first device along `axes`, so that it counts once. */
  once(axes: Axes, x: Instruction, combiner?: Combiner): Instruction {
    return axes.length === 0 ? x : this.onlyIf(this.b.eq(this.indexAlong(axes), 0), x, combiner);
  }

  /** `x`, whose dimension `d` starts at `offset` of an array, with `fill` wherever that is outside `0..size`. */
  masked(x: Instruction, d: number, offset: Instruction, size: number, fill: Instruction): Instruction {
    const { b } = this;
    const positions = b.add(b.iota("u32", [at(x.dims, d)]), b.bitcastConvert(offset, "u32"));
    return b.select(b.broadcastInDim(b.lt(positions, size), x.dims, [d]), x, b.broadcast(fill, x.dims));
  }

  /** Its own part of what it has. */
  slice(x: Instruction, split: Split): Instruction {
    const dims = shardDims(this.system, x.dims, split);
    return this.b.dynamicSlice(
      x,
      split.map((axes, d) => this.offsetAlong(axes, at(dims, d))),
      dims,
    );
  }

  allGather(x: Instruction, d: number, axes: Axes): Instruction {
    const shape = arrayShape(x.type, x.dims.with(d, at(x.dims, d) * this.system.sizeOf(axes)));
    return this.#explained(this.b.emit("all-gather", [x], { ...this.#among(axes), dimensions: [d] }, shape));
  }

  allReduce(x: Instruction, axes: Axes, combiner = sumOf(x.type)): Instruction {
    return axes.length === 0
      ? x
      : this.#explained(
          this.b.emit("all-reduce", [x], { ...this.#among(axes), to_apply: this.#reducer(combiner, x.type) }),
        );
  }

  reduceScatter(x: Instruction, d: number, axes: Axes, combiner: Combiner): Instruction {
    const shape = arrayShape(x.type, x.dims.with(d, at(x.dims, d) / this.system.sizeOf(axes)));
    const to_apply = this.#reducer(combiner, x.type);
    return this.#explained(
      this.b.emit("reduce-scatter", [x], { ...this.#among(axes), dimensions: [d], to_apply }, shape),
    );
  }

  /** Makes `axes` cut dimension `to` in place of `from`. */
  allToAll(x: Instruction, from: number, to: number, axes: Axes): Instruction {
    const { b, system } = this;
    const count = system.sizeOf(axes);
    const part = x.dims.with(to, at(x.dims, to) / count);
    const attrs = { ...this.#channel(), replica_groups: system.groupsAlong(axes), dimensions: [to] };
    const exchanged = this.#explained(b.emit("all-to-all", [b.reshape(x, part.toSpliced(to, 0, count))], attrs));
    const order = omit(range(part.length + 1), [to]).toSpliced(from, 0, to);
    return b.reshape(b.transpose(exchanged, order), part.with(from, at(part, from) * count));
  }

  /** Sends each shard to the device whose place along `to` is the sender's along `from`. */
  permute(x: Instruction, from: Axes, to: Axes): Instruction {
    return this.#send(x, `${from.join()} to ${to.join()}`, () => {
      const [sources, targets] = [from, to].map((axes) =>
        this.system.orderAlong([...axes, ...omit(this.system.all, axes)]).ids(),
      );
      return sources!.map((source, i) => [source, at(targets!, i)]);
    });
  }

  /** Sends each shard to the device at `targetOf` its place along `axes`, if there is one. `key` names that function. */
  pass(x: Instruction, axes: Axes, key: string, targetOf: (place: number) => number): Instruction {
    return this.#send(x, `${axes.join()} ${key}`, () =>
      this.system.groupsAlong(axes).groups.flatMap((group) =>
        group.flatMap((source, place) => {
          const target = group[targetOf(place)];
          return target === undefined ? [] : [[source, target]];
        }),
      ),
    );
  }

  #send(x: Instruction, key: string, pairs: () => Pairs): Instruction {
    const source_target_pairs = remembered(this.cluster.pairs, key, pairs);
    return this.#explained(
      this.b.emit("collective-permute", [x], { ...this.#channel(), source_target_pairs }, asArray(x.shape)),
    );
  }

  #explained(collective: Instruction): Instruction {
    if (!this.cluster.explains || !this.#cause) return collective;
    const { from, to, partial } = this.#cause;
    const notes = { [FROM_KEY]: this.system.describe(from, partial), [TO_KEY]: this.system.describe(to) };
    this.graph.annotate(collective, { frontend_attributes: FrontendAttributes.of(notes) });
    return collective;
  }

  #channel(): { channel_id: number; is_spmd: boolean } {
    return { channel_id: this.cluster.nextChannel(), is_spmd: true };
  }

  #among(axes: Axes): { channel_id: number; replica_groups: ReplicaGroups; use_global_device_ids: boolean } {
    const replica_groups = this.system.groupsAlong(axes, this.cluster.module.header.replicaCount);
    return { ...this.#channel(), replica_groups, use_global_device_ids: true };
  }

  #reducer(combiner: Combiner, type: ElementType): Computation {
    const scalar = arrayShape(type);
    return remembered(this.cluster.reducers, `${combiner} ${type} ${this.graph.executionThread}`, () =>
      this.b.computation(combiner, [scalar, scalar], (b, x, y) => b.emit(combiner, [x, y])),
    );
  }
}
