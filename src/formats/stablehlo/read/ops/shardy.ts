// Shardy's ops, as the custom calls and frontend attributes by which XLA carries them through HLO.
import type { Instruction } from "../../../../ir/instruction.js";
import { sanitizeName } from "../../../../ir/names.js";
import { oneOrTuple, tupleShape, type Shape } from "../../../../ir/shape.js";
import { SHARDY_SHARDING_KEY } from "../../../../ir/sharding/shardy.js";
import { addFrontendAttributes, setSharding } from "../annotations.js";
import type { Body } from "../body.js";
import { SHARDY_COLLECTIVES } from "../forms.js";
import { perValue } from "../shardings.js";
import type { Lowered, Lowerings, Site } from "../site.js";
import { readString } from "../text.js";

/** Its side effect keeps XLA's passes from moving or dropping it. */
export function shardyCall(
  body: Body,
  target: string,
  operands: Instruction[],
  shape: Shape,
  settings: Readonly<Record<string, string>>,
): Instruction {
  const attrs = { custom_call_target: `xla.sdy.${target}`, custom_call_has_side_effect: true };
  const call = body.add("custom-call", operands, attrs, shape);
  addFrontendAttributes(
    call,
    Object.fromEntries(Object.entries(settings).map(([key, text]) => [`xla.sdy.${key}`, text])),
  );
  return call;
}

/** Shardy's collectives too work on whole arrays, and change only how one is sharded. */
function constrain(site: Site): Instruction {
  const sharding = site.attributes.get("sharding") ?? site.attributes.get("out_sharding");
  if (!sharding) return site.operand(0);
  const call = site.emit("custom-call", { custom_call_target: "Sharding" });
  setSharding(call, site.body.translation.shardings.tilesOf(sharding));
  addFrontendAttributes(call, { [SHARDY_SHARDING_KEY]: perValue(sharding) });
  return call;
}

/** A `shard_map`: a call that must stay, between the two edges at which arrays are cut and joined. */
function manualComputation(site: Site): Instruction | Lowered {
  const { body, attributes, operands, operation } = site;
  const { spelling } = attributes.need("manual_axes");
  const manual_axes = spelling.startsWith("#") ? spelling : `#sdy<manual_axes${spelling}>`;
  const to_apply = site.computation(0, undefined, "xla.sdy.manual_computation_body");
  const { parameters, result } = to_apply.signature;

  const entering = { in_shardings: perValue(attributes.need("in_shardings")), manual_axes };
  const cut = (): Instruction => shardyCall(body, "GlobalToLocalShape", operands, oneOrTuple(parameters), entering);
  const call = body.add("call", operands.length > 0 ? body.unpack(cut(), operands.length) : [], { to_apply }, result);
  addFrontendAttributes(call, { inlineable: "false" });
  if (operation.results.length === 0) return { main: call, results: [] };
  const leaving = { out_shardings: perValue(attributes.need("out_shardings")), manual_axes };
  return shardyCall(body, "LocalToGlobalShape", body.unpack(call, operation.results.length), site.shape, leaving);
}

function namedComputation(site: Site): Instruction {
  const name = site.attributes.need("name");
  const stem = name.read((cursor) => {
    cursor.eat("<");
    return readString(cursor);
  });
  const call = site.emit("call", { to_apply: site.computation(0, undefined, sanitizeName(stem)) });
  const shardings = site.attributes.get("out_shardings");
  if (shardings) addFrontendAttributes(call, { [SHARDY_SHARDING_KEY]: perValue(shardings) });
  return call;
}

const DIRECTIONS = ["NONE", "FORWARD", "BACKWARD", "BOTH"];

export const shardyOps: Lowerings = {
  "sdy.sharding_constraint": constrain,
  "sdy.reshard": constrain,
  "sdy.data_flow_edge": constrain,
  "sdy.func_data_flow_edge": constrain,
  ...Object.fromEntries(SHARDY_COLLECTIVES.map((name) => [name, constrain])),
  "sdy.manual_computation": manualComputation,
  "sdy.named_computation": namedComputation,
  "sdy.sharding_group"({ body, operands, attributes }) {
    const sharding_group_id = `${attributes.need("group_id").integer()} : i64`;
    return shardyCall(body, "ShardingGroup", operands, tupleShape([]), { sharding_group_id });
  },
  "sdy.propagation_barrier"({ body, operands, attributes, shape }) {
    const given = attributes.need("allowed_direction");
    const direction = /^\d/.test(given.written) ? given.integer() : DIRECTIONS.indexOf(given.word(DIRECTIONS));
    return shardyCall(body, "PropagationBarrier", operands, shape, { allowed_direction: `${direction} : i32` });
  },
};
