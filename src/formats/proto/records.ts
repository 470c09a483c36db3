// The attributes that are records of options, which the IR holds as the text that XLA would print.
import { fail } from "../../ir/error.js";
import { readSharding } from "../../ir/sharding/read.js";
import { readWhole } from "../../ir/text/cursor.js";
import * as text from "../../parser/options.js";
import type { Proto } from "./schema.js";
import { spellSharding, writeSharding } from "./shardings.js";
import { readSpelled } from "./spelled.js";

export function readAccuracy({ mode = "DEFAULT", tolerance }: Proto<"ResultAccuracy">): string | undefined {
  const { atol = 0, rtol = 0, ulps = 0n } = tolerance ?? {};
  const spelling = tolerance ? `{tolerance={atol=${atol},rtol=${rtol},ulps=${ulps}}}` : `{mode=${mode}}`;
  return readSpelled("result_accuracy", spelling, text.readResultAccuracy);
}

export const writeAccuracy = (spelling: string): Proto<"ResultAccuracy"> =>
  readWhole(spelling, (cursor) => {
    if (cursor.eat("{mode=highest}")) return { mode: "HIGHEST" };
    cursor.expect("{tolerance=");
    const given = cursor.record(() => cursor.float());
    cursor.expect("}");
    const ulps = BigInt(given.get("ulps") ?? 0);
    if (BigInt.asIntN(64, ulps) !== ulps) fail(`a protobuf cannot hold ulps=${ulps}`);
    return { tolerance: { atol: given.get("atol"), rtol: given.get("rtol"), ulps } };
  });

export function readSparsity(proto: Proto<"Sparsity">): string | undefined {
  const sides = (["lhs", "rhs"] as const).flatMap((side) => {
    if (!proto[side]) return [];
    const { num_non_zero = 0, block_size = 0, dimension = 0, stride = 0 } = proto[side];
    return `${side}={sparsity=${num_non_zero}x${block_size} dimension=${dimension} stride=${stride}}`;
  });
  return readSpelled("sparsity_config", `{${sides.join(" ")}}`, text.readSparsity);
}

export const writeSparsity = (spelling: string): Proto<"Sparsity"> =>
  readWhole(spelling, (cursor) => {
    const sides = cursor.record((): Proto<"OperandSparsity"> => {
      const given = cursor.record(() => cursor.name().split("x").map(Number));
      if (given.has("idx")) fail("a protobuf has no field for the idx of its sparsity_config");
      const [num_non_zero, block_size] = given.get("sparsity") ?? [];
      return { num_non_zero, block_size, dimension: given.get("dimension")?.[0], stride: given.get("stride")?.[0] };
    });
    return { lhs: sides.get("lhs"), rhs: sides.get("rhs") };
  });

/** What text calls the entry, a protobuf calls the exit. */
export function readDomain({ domain_entry_sharding: exit, domain_exit_sharding: entry }: Proto<"Instruction">): string {
  if (!entry || !exit) fail("a domain needs a sharding on each side");
  const spelling = `{kind="sharding", entry=${spellSharding(entry)}, exit=${spellSharding(exit)}}`;
  return readSpelled("domain", spelling, text.readDomain);
}

export function writeDomain(proto: Proto<"Instruction">, spelling: string): void {
  const sides = readWhole(spelling, (cursor) =>
    cursor.record((key) => (key === "kind" ? void cursor.string() : writeSharding(readSharding(cursor)))),
  );
  proto.domain_entry_sharding = sides.get("exit");
  proto.domain_exit_sharding = sides.get("entry");
}
