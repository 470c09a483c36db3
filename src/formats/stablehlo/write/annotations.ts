// Shardings and frontend attributes, as attributes of MLIR.
import type { FrontendAttributes } from "../../../ir/annotations/frontend-attributes.js";
import { HloError, resultOrFault } from "../../../ir/error.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at } from "../../../ir/lists.js";
import type { Module } from "../../../ir/module.js";
import type { Mesh } from "../../../ir/sharding/mesh.js";
import { leafShardings, withoutMetadata } from "../../../ir/sharding/sharding.js";
import {
  isShardyKey,
  printShardySharding,
  SHARDY_SHARDING_KEY,
  shardyAttributesOf,
  shardyMeshesOf,
  type ShardyAttributes,
  type ShardySharding,
} from "../../../ir/sharding/shardy.js";
import { after, dictionary, list, quote, symbol, type Attributes } from "./syntax.js";
import type { Placement } from "./values.js";

const RULE_KEY = "xla.sdy.sharding_rule";
const RULE = /^#sdy\.op_sharding_rule<[\w\s,=()[\]{}]*->[\w\s,=()[\]{}]*>$/;

/** What we cannot read stays a frontend attribute, as XLA carries it. */
function ifReadable<T>(read: () => T): T | undefined {
  const value = resultOrFault(read);
  return value instanceof HloError ? undefined : value;
}

export const readShardy = (instr: Instruction): ShardyAttributes | undefined =>
  instr.frontendAttributes && ifReadable(() => shardyAttributesOf(instr));

/** Reads the shardings of one module. */
export class Placements {
  readonly meshes: ReadonlyMap<string, Mesh>;

  constructor(module: Module) {
    this.meshes = ifReadable(() => shardyMeshesOf(module)) ?? new Map();
  }

  /** Nothing if one of them names a mesh that the module lacks. */
  spell(shardings: readonly ShardySharding[] | undefined): Placement[] | undefined {
    if (shardings?.some(({ mesh }) => typeof mesh === "string" && !this.meshes.has(mesh))) return undefined;
    return shardings?.map((sharding) => {
      const mesh = typeof sharding.mesh === "string" ? symbol(sharding.mesh).slice(1) : sharding.mesh;
      return { dialect: "sdy", text: printShardySharding({ ...sharding, mesh }) };
    });
  }

  /** One for each of its `count` arrays. Where Shardy has a sharding, XLA's only repeats it. */
  of(instr: Instruction, count: number): Placement[] | undefined {
    const shardy = this.spell(readShardy(instr)?.shardings);
    if (shardy?.length === count) return shardy;
    if (!instr.sharding) return undefined;
    const leaves = leafShardings(withoutMetadata(instr.sharding));
    return leaves.length === count ? leaves.map(({ text }) => ({ dialect: "mhlo", text })) : undefined;
  }

  /** The same for an instruction that only hands values on. Shardy pays no heed to XLA's sharding of one. */
  ofView(instr: Instruction, count: number): Placement[] | undefined {
    const placements = this.of(instr, count);
    return this.meshes.size > 0 && placements?.[0]?.dialect === "mhlo" ? undefined : placements;
  }
}

/** The sharding of an op with a result for each placement. */
export function opSharding(placements: readonly Placement[] = []): Attributes {
  if (placements.length === 0) return {};
  const texts = placements.map(({ text }) => text);
  if (at(placements, 0).dialect === "sdy") return { "sdy.sharding": `#sdy.sharding_per_value<${list(texts)}>` };
  return { "mhlo.sharding": quote(texts.length > 1 ? `{${texts.join(", ")}}` : at(texts, 0)) };
}

/** The sharding of a function's argument or result. */
export const valueSharding = (placement: Placement | undefined): Attributes =>
  placement?.dialect === "sdy"
    ? { "sdy.sharding": `#sdy.sharding${placement.text}` }
    : { "mhlo.sharding": placement && quote(placement.text) };

/** Frontend attributes by key. One that is `undefined` is left out. */
export type Frontend = Readonly<Record<string, string | undefined>>;

export const frontendOf = (attributes: FrontendAttributes | undefined): Frontend =>
  Object.fromEntries(attributes?.keys.map((key) => [key, attributes.get(key)]) ?? []);

/** `placement` is what has been written beside them, and so need not be repeated. */
export function frontendAttributes(given: Frontend, placement?: Placement): Attributes {
  const rule = RULE.exec(given[RULE_KEY] ?? "")?.[0];
  const isSaid = (key: string): boolean =>
    (key === RULE_KEY && rule !== undefined) || (key === SHARDY_SHARDING_KEY && placement?.dialect === "sdy");
  const entries = Object.entries(given).map(([key, value]) => [
    key,
    value !== undefined && !isSaid(key) && quote(value),
  ]);
  return { "mhlo.frontend_attributes": dictionary(Object.fromEntries(entries)), "sdy.sharding_rule": rule };
}

/** ` {…}` for the frontend attributes that Shardy's own syntax does not say, or nothing. */
export function otherAttributes({ frontendAttributes: given }: Instruction): string {
  const others = given?.filter((key) => !isShardyKey(key) && key !== "inlineable");
  return after(" ", dictionary(frontendAttributes(frontendOf(others))));
}
