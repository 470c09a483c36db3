// A partitioned module as its user sees it: a function of whole arrays.
import { isPartitioned } from "../../analysis/partitioned.js";
import {
  cutShards,
  filledParts,
  firstDiscord,
  joinShards,
  placementsOf,
  wholeDimsOf,
  type Discord,
} from "../../devices/shards.js";
import { Computation } from "../../ir/computation.js";
import { fail, inSource } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import { at, range } from "../../ir/lists.js";
import { arraysOf, mapLiteral, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import { WHOLE_SIGNATURE, type Module } from "../../ir/module.js";
import { arrayShape, arraysIn, asTuple, mapArrays, printPath } from "../../ir/shape.js";
import type { ArrayShape, Shape, Signature } from "../../ir/shape.js";
import type { Placement } from "../../ir/sharding/placement.js";
import { parseShape } from "../../parser/index.js";
import type { Padding } from "../debug/nan/verdict.js";
import { leavesIn } from "../debug/summary.js";
import type { DeviceArguments } from "../engines/contest.js";

export const UNKNOWN_RESULT_SHARDING = "the module does not say how its result is sharded";

/** A parameter or the result, and where each of its arrays lies. */
interface Spread {
  readonly shape: Shape;
  readonly placements: readonly Placement[];
}

function recordedSignature({ header }: Module): Signature | undefined {
  const text = header.frontendAttributes?.get(WHOLE_SIGNATURE);
  if (text === undefined) return undefined;
  return inSource(WHOLE_SIGNATURE, () => {
    const [parameters = "", result = ""] = text.split("->");
    return { parameters: asTuple(parseShape(parameters)).elements, result: parseShape(result) };
  });
}

/** Nothing unless a sharding gives each partition a plain piece of each array. */
function spreadOf(module: Module, instr: Instruction, recorded: Shape | undefined): Spread | undefined {
  const stated = placementsOf(module, instr);
  const hints = recorded ? arraysIn(recorded) : [];
  const placements: Placement[] = [];
  const wholes: ArrayShape[] = [];
  for (const [i, shard] of arraysIn(instr.shape).entries()) {
    const placement = stated[i];
    const dims = placement && wholeDimsOf(shard.dims, placement, module.header.partitionCount, hints[i]?.dims);
    if (!dims || (shard.dynamic && placement.kind !== "replicated")) return undefined;
    placements.push(placement);
    wholes.push(arrayShape(shard.type, dims, undefined, shard.dynamic));
  }
  let next = 0;
  return { shape: mapArrays(instr.shape, () => at(wholes, next++)), placements };
}

function withArrays(value: Literal, change: (array: ArrayLiteral, index: number) => ArrayLiteral): Literal {
  let next = 0;
  return mapLiteral(value, (array) => change(array, next++));
}

function describeDiscord({ index, holders }: Discord, path: readonly number[], firstDevice: number): string {
  const held = holders.map(({ partition, value }) => `${value} on device ${firstDevice + partition}`);
  return `replicas of the result disagree: result${printPath(path)}[${index.join()}] is ${held.join(", but ")}`;
}

/** It keeps what it needs, and so outlasts edits to the module. */
export class WholeArrays {
  readonly partitions: number;
  /** A module with nothing but the whole parameters, to draw, name and check arguments by. */
  readonly stub: Module;
  readonly #parameters: readonly Spread[];
  readonly #result: Spread | undefined;

  private constructor(module: Module, parameters: readonly Spread[], result: Spread | undefined) {
    this.partitions = module.header.partitionCount;
    this.#parameters = parameters;
    this.#result = result;
    const entry = new Computation(module.entry.name);
    entry.offset = module.entry.offset;
    module.entry.parameters.forEach((parameter, i) => entry.clone(parameter, { shape: at(parameters, i).shape }));
    entry.setRoot(entry.emit("tuple", []));
    this.stub = module.withEntry(entry);
    this.stub.setHeader({ partitionCount: 1 });
    this.stub.signatureChanges = module.signatureChanges;
  }

  /** Nothing if the module is not partitioned, or does not say how its parameters are cut. */
  static of(module: Module): WholeArrays | undefined {
    if (!isPartitioned(module)) return undefined;
    const { parameters, root } = module.entry;
    const recorded = recordedSignature(module);
    const spreads = parameters.flatMap((each, i) => spreadOf(module, each, recorded?.parameters[i]) ?? []);
    const result = spreadOf(module, root, recorded?.result);
    const isSharded = [...spreads, result].some((spread) => spread?.placements.length);
    return isSharded && spreads.length === parameters.length ? new WholeArrays(module, spreads, result) : undefined;
  }

  /** Nothing if the module does not say how its result is cut, as XLA's dumps do not. */
  get result(): Shape | undefined {
    return this.#result?.shape;
  }

  /** The arguments of each device, from those of each replica, which must suit `stub`. */
  cut(lists: DeviceArguments): DeviceArguments {
    return lists.flatMap((args) => {
      const shards = this.#parameters.map(({ placements }, k) =>
        arraysOf(at(args, k)).map((array, i) => cutShards(array, at(placements, i), this.partitions)!),
      );
      return range(this.partitions).map((partition) =>
        args.map((arg, k) => withArrays(arg, (_, i) => at(at(at(shards, k), i), partition))),
      );
    });
  }

  /** The result of each replica, from that of each device. Throws if devices differ on what they should share. */
  join(results: readonly Literal[]): Literal[] {
    const { partitions } = this;
    const { shape, placements } = this.#result ?? fail(UNKNOWN_RESULT_SHARDING);
    const wholes = arraysIn(shape);
    return range(results.length / partitions).map((replica) => {
      const first = replica * partitions;
      const arrays = results.slice(first, first + partitions).map(arraysOf);
      return withArrays(at(results, first), (_, i) => {
        const shards = arrays.map((own) => at(own, i));
        const whole = at(wholes, i).dynamic ? at(shards, 0).shape : at(wholes, i);
        const discord = firstDiscord(shards, whole.dims, at(placements, i));
        if (discord)
          fail(describeDiscord(discord, at(leavesIn(at(results, first)), i).path, first), {
            kind: "replicas-disagree",
          });
        return joinShards(shards, whole, at(placements, i))!;
      });
    });
  }

  /** Tells the elements of the devices' results that `join` drops. */
  padding(): Padding | undefined {
    if (!this.#result) return undefined;
    const { partitions } = this;
    const { shape, placements } = this.#result;
    const parts = arraysIn(shape).map(({ dims }, i) => filledParts(dims, at(placements, i), partitions));
    return (device, array, index) =>
      at(parts, array)[device % partitions]?.some((size, d) => at(index, d) >= size) ?? true;
  }
}
