// Shardings must fit their shapes and the module's devices. They are read from XLA's spelling, which the parser ensures.
import { ensure, plural } from "../error.js";
import type { Instruction } from "../instruction.js";
import { isDistinct, product, sameList } from "../lists.js";
import { withoutShardingMetadata } from "../metadata.js";
import { leavesOf, printShape, type Shape } from "../shape.js";

/** What one array's sharding demands. */
interface Demands {
  /** Of the array, if it is tiled. */
  readonly rank?: number | undefined;
  /** The number of devices, if it is tiled. */
  readonly count?: number | undefined;
  /** The devices that it lists. */
  readonly ids: readonly number[];
}

const TILED = /^\{devices=\[([\d,]*)\](?:<=\S*|([-\d,]*))(?: (last_tile_dim_replicate)| last_tile_dims=\{([^}]*)\})?/;
const numbers = (text: string | undefined): number[] => (text ? text.split(",").map(Number) : []);

function demandsOf(sharding: string): Demands {
  const [, sizes, ids, replicated, subgroups] = TILED.exec(sharding) ?? [];
  if (sizes !== undefined) {
    const dims = numbers(sizes);
    return {
      rank: dims.length - ((replicated ?? subgroups)?.split(",").length ?? 0),
      count: product(dims),
      ids: numbers(ids),
    };
  }
  const dimensions = /^\{mesh.*, \[(\{.*\})\]/.exec(sharding)?.[1];
  return { rank: dimensions?.split("}, {").length, ids: numbers(/^\{maximal device=(\d+)/.exec(sharding)?.[1]) };
}

/** The shardings in a list, or the one that is not in a list. */
function split(sharding: string): string[] {
  if (sharding === "{}") return [];
  if (!sharding.startsWith("{{")) return [sharding];
  return sharding.slice(1, -1).split(/(?<=\}), (?:\/\*index=\d+\*\/)?(?=\{[a-z])/);
}

/** Checks the shardings of one module, and reads each distinct text once. */
export class Shardings {
  readonly #demands = new Map<string, Demands[]>();
  constructor(readonly partitionCount: number) {}

  check(instr: Instruction): void {
    const { sharding } = instr.annotations;
    if (sharding !== undefined && instr.shape.type !== "token") this.#checkFit(sharding, instr.shape);
    if (instr.opcode === "while") {
      const { body, condition } = instr.attrs;
      ensureAlike([instr, body.root, ...body.parameters, ...condition.parameters]);
    } else if (instr.opcode === "conditional") {
      ensureAlike([instr, ...instr.attrs.branch_computations.map(({ root }) => root)]);
    }
  }

  #checkFit(sharding: string, shape: Shape): void {
    const isList = sharding === "{}" || sharding.startsWith("{{");
    ensure(!isList || shape.type === "tuple", () => `the sharding is a list, but ${printShape(shape)} is not a tuple`);
    const leaves = leavesOf(shape);
    const demands = this.#read(sharding);
    ensure(
      !isList || demands.length === leaves.length || (leaves.length === 0 && demands.length === 1),
      () => `the sharding has ${plural(demands.length, "element")}, but ${printShape(shape)} has ${leaves.length}`,
    );
    leaves.forEach((leaf, i) => {
      const { rank = leaf.dims.length } = demands[isList ? i : 0] ?? {};
      ensure(rank === leaf.dims.length, () => `the sharding tiles ${plural(rank, "dimension")} of ${printShape(leaf)}`);
    });
  }

  #read(sharding: string): Demands[] {
    const known = this.#demands.get(sharding);
    if (known) return known;
    const all = split(withoutShardingMetadata(sharding)).map(demandsOf);
    const devices = this.partitionCount > 1 ? this.partitionCount : undefined;
    for (const { count, ids } of all) {
      ensure(isDistinct(ids), () => "the sharding names a device twice");
      ensure(count !== 1, () => "a tiled sharding needs more than one device");
      if (devices === undefined) continue;
      ensure(
        (count ?? devices) === devices && ids.every((id) => id < devices),
        () => `the sharding's devices are not the module's ${devices} partitions`,
      );
    }
    this.#demands.set(sharding, all);
    return all;
  }
}

/** An iota and a list may spell the same devices, so only what is sure to differ counts. */
function differ(a: string, b: string): boolean {
  const outline = (text: string): string => text.replace(/(devices=\[[\d,]*\])[^ }]*/, "$1");
  const left = split(withoutShardingMetadata(a));
  const right = split(withoutShardingMetadata(b));
  if (sameList(left, right) || a.includes("mesh") !== b.includes("mesh")) return false;
  return left.some((one, i) => {
    const other = right[left.length === right.length ? i : 0] ?? one;
    return one.includes("<=") === other.includes("<=") ? one !== other : outline(one) !== outline(other);
  });
}

/** A loop's state, or a conditional's result, is one value wherever it shows. */
function ensureAlike(values: readonly Instruction[]): void {
  let first: Instruction | undefined;
  for (const value of values) {
    const { sharding } = value.annotations;
    if (sharding === undefined) continue;
    const { name, annotations } = (first ??= value);
    ensure(
      !differ(annotations.sharding ?? sharding, sharding),
      () => `the shardings of ${name} and ${value.name} differ`,
    );
  }
}
