// Shardy's ops, from the custom calls that stand for them in HLO. What does not fit stays a custom call, which XLA also takes.
import { operandsOf, type Instruction } from "../../../../ir/instruction.js";
import { at } from "../../../../ir/lists.js";
import { elementsOf, isArray, leavesOf, sameShape } from "../../../../ir/shape.js";
import { otherAttributes, readShardy, type Placements } from "../annotations.js";
import { argumentsFor, type Site } from "../site.js";
import { list, quote } from "../syntax.js";
import { declare, functionType, isLeaf, namesOf, nest, type Leaf, type Placement, type Value } from "../values.js";

const ENTER = "xla.sdy.GlobalToLocalShape";
const EXIT = "xla.sdy.LocalToGlobalShape";

const calls = (instr: Instruction | undefined, target: string): instr is Instruction<"custom-call"> =>
  instr?.opcode === "custom-call" && instr.attrs.custom_call_target === target;

/** The instruction whose results `consumer` takes, if it takes them all, in order, and nothing else takes any. */
function soleSupplier(consumer: Instruction): Instruction | undefined {
  const operands = operandsOf(consumer);
  const [first] = operands;
  if (!first || operands.some((operand) => !operand.hasOneUse)) return undefined;
  if (first.opcode !== "get-tuple-element") return operands.length === 1 ? first : undefined;
  const [tuple] = first.operands;
  const isInOrder = operands.every(
    (operand, i) =>
      operand.opcode === "get-tuple-element" && operand.operands[0] === tuple && operand.attrs.index === i,
  );
  const isWhole = elementsOf(tuple.shape).length === operands.length && tuple.users().length === operands.length;
  return isInOrder && isWhole && !tuple.isRoot ? tuple : undefined;
}

/** The inverse of `soleSupplier`. */
function soleConsumer(supplier: Instruction): Instruction | undefined {
  const [user] = supplier.users();
  const consumer = user?.opcode === "get-tuple-element" ? user.users()[0] : user;
  return consumer && soleSupplier(consumer) === supplier ? consumer : undefined;
}

/** A `shard_map`. It has no first edge if it takes nothing, and no last if it gives nothing. */
interface ManualRegion {
  readonly exit: Instruction | undefined;
  readonly ins: readonly Placement[];
  readonly outs: readonly Placement[];
  readonly axes: readonly string[];
}

function regionAround(call: Instruction | undefined, placements: Placements): ManualRegion | undefined {
  if (call?.opcode !== "call" || call.attrs.is_composite) return undefined;
  const supplier = soleSupplier(call);
  const consumer = soleConsumer(call);
  const enter = calls(supplier, ENTER) ? supplier : undefined;
  const exit = calls(consumer, EXIT) ? consumer : undefined;
  const before = enter && readShardy(enter);
  const behind = exit && readShardy(exit);
  const ins = placements.spell(enter ? before?.inShardings : []);
  const outs = placements.spell(exit ? behind?.outShardings : []);
  const axes = before?.manualAxes ?? behind?.manualAxes;
  if (!axes || ins?.length !== call.operands.length || outs?.length !== leavesOf(call.shape).length) return undefined;
  return { exit, ins, outs, axes };
}

/** Nothing if the call is not the body of a `shard_map`. The edges have handed it whole arrays, and get such back. */
export function manualComputation(call: Instruction<"call">, site: Site): Value | undefined {
  const { body, inputs } = site;
  const region = regionAround(call, body.program.placements);
  if (!region) return undefined;
  const { to_apply } = call.attrs;
  const shardings = (placements: readonly Placement[]): string => list(placements.map(({ text }) => text));
  const { prefix, results } = body.define(region.exit ? leavesOf(region.exit.shape) : [], region.outs);
  const args = body.arguments(to_apply.signature.parameters.flatMap(leavesOf));
  body.line(
    `${prefix}sdy.manual_computation(${namesOf(inputs)}) in_shardings=${shardings(region.ins)} ` +
      `out_shardings=${shardings(region.outs)} manual_axes={${region.axes.map(quote).join(", ")}} (${declare(args)}) {`,
  );
  site.fill(to_apply, argumentsFor(to_apply, args), leavesOf(call.shape), "sdy.return");
  body.line(`}${otherAttributes(call)} : ${functionType(inputs, results)}${body.location}`);
  return nest(call.shape, results);
}

/** Whether its value goes to the root and nowhere else, through the tuples and reshapes that XLA puts there. */
function isOnlyReturned(instr: Instruction, steps = 3): boolean {
  const handsOn = (user: Instruction): boolean =>
    !user.isShared &&
    (user.opcode === "tuple" ||
      user.opcode === "get-tuple-element" ||
      (user.opcode === "reshape" && sameShape(user.shape, instr.shape) && !user.frontendAttributes));
  return !instr.someUser((user) => steps === 0 || !handsOn(user) || !isOnlyReturned(user, steps - 1));
}

const DIRECTIONS = ["NONE", "FORWARD", "BACKWARD"];

/** The ops that tell the partitioner about one array. */
function marker(instr: Instruction<"custom-call">, site: Site, input: Leaf): Value | undefined {
  const { body } = site;
  const target = instr.attrs.custom_call_target;
  const shardy = readShardy(instr);
  const [placement] = body.program.placements.spell(shardy?.shardings) ?? [];
  const spell = (head: string): string => `${head}${otherAttributes(instr)} : ${input.type}`;

  if (placement && (target === "Sharding" || target === "xla.sdy.FuncResultSharding")) {
    const isResult = target !== "Sharding" && instr.parent === body.graph && isOnlyReturned(instr);
    if (isResult) return { ...input, resultPlacement: placement };
    const constraint = spell(`sdy.sharding_constraint ${input.name} ${placement.text}`);
    return { ...body.helper(input.shape, () => constraint), placement };
  }
  if (target === "xla.sdy.ShardingGroup" && shardy?.groupId !== undefined) {
    body.line(spell(`sdy.sharding_group ${input.name} group_id=${shardy.groupId}`) + body.location);
    return isArray(instr.shape) ? input : [];
  }
  if (target !== "xla.sdy.PropagationBarrier") return undefined;
  const direction = DIRECTIONS[Number.parseInt(instr.frontendAttributes?.get("xla.sdy.allowed_direction") ?? "")];
  if (!direction) return undefined;
  return body.helper(input.shape, () => spell(`sdy.propagation_barrier ${input.name} allowed_direction=${direction}`));
}

function written(instr: Instruction<"custom-call">, site: Site): Value | undefined {
  const target = instr.attrs.custom_call_target;
  if (target === ENTER || target === EXIT) {
    const call = target === ENTER ? soleConsumer(instr) : soleSupplier(instr);
    return regionAround(call, site.body.program.placements) && nest(instr.shape, site.inputs);
  }
  if (site.operands.length !== 1) return undefined;
  const input = at(site.operands, 0);
  return isLeaf(input) && isArray(input.shape) ? marker(instr, site, input) : undefined;
}

/** Nothing if the custom call is none of Shardy's. */
export function shardyOp(instr: Instruction<"custom-call">, site: Site): Value | undefined {
  const value = instr.frontendAttributes && written(instr, site);
  if (value) site.isPlaced = true;
  return value;
}
