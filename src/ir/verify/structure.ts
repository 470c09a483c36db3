// Rules on an instruction's neighbours and callees, beyond their shapes.
import { argumentsOf, AsyncChains } from "../async.js";
import { ensure, fail } from "../error.js";
import type { Instruction } from "../instruction.js";
import { ensureExactParameters, ensureExactShape } from "../ops/constraints.js";
import type { AsyncRole } from "../ops/define.js";
import { opcodesWith, opOf, type Opcode } from "../ops/index.js";

interface Neighbours {
  readonly leaders: readonly Opcode[] | undefined;
  readonly followers: readonly Opcode[] | undefined;
}

/** What may feed an async op, and what it may feed. A transfer may pass through a tuple, to finish in a loop's next round. */
function neighboursOf({ role, family }: AsyncRole): Neighbours {
  if (family.link === "any") return { leaders: undefined, followers: undefined };
  const kin = opcodesWith("async").filter((opcode) => opOf(opcode).async?.family === family);
  const leaders = kin.filter((opcode) => opOf(opcode).async?.role !== "done");
  const followers = kin.filter((opcode) => opOf(opcode).async?.role !== "start");
  if (family.link === "direct-or-tuple") {
    leaders.push("get-tuple-element");
    followers.push("tuple");
  }
  return { leaders: role === "start" ? undefined : leaders, followers: role === "done" ? undefined : followers };
}

const knownNeighbours = new Map<AsyncRole, Neighbours>();

const isAmong = (opcodes: readonly Opcode[], { opcode }: Instruction): boolean =>
  opcode === "unknown" || opcodes.includes(opcode);

export function checkAsyncLinks(instr: Instruction, role: AsyncRole): void {
  const neighbours = knownNeighbours.get(role) ?? neighboursOf(role);
  knownNeighbours.set(role, neighbours);
  const { leaders, followers } = neighbours;
  const leader = instr.operands.at(0);
  if (leaders && leader) {
    ensure(isAmong(leaders, leader), () => `its operand must be ${leaders.join(" or ")}, but is ${leader.opcode}`);
  }
  if (
    (instr.opcode === "send-done" || instr.opcode === "recv-done") &&
    (leader?.opcode === "send" || leader?.opcode === "recv")
  ) {
    const { channel_id, is_host_transfer } = leader.attrs;
    ensure(instr.attrs.channel_id === channel_id, () => `channel_id must be as in ${leader.name}`);
    ensure(
      channel_id === undefined || instr.attrs.is_host_transfer === is_host_transfer,
      () => `is_host_transfer must be as in ${leader.name}`,
    );
  }
  if (instr.opcode === "async-done") checkBindings(instr);
  // The root of an async computation is finished by that computation's done.
  if (!followers || (instr.isRoot && instr.parent.isCalledBy("async-start"))) return;
  const users = instr.users();
  ensure(
    users.length === 1 && users.every((user) => isAmong(followers, user)),
    () => `it needs one user, ${followers.join(" or ")}, but has ${users.map(({ name }) => name).join(", ") || "none"}`,
  );
}

/** By its done, a chain must have stated the result that its computation gives, and bound only what that takes. */
function checkBindings(done: Instruction<"async-done">): void {
  const start = new AsyncChains().startOf(done);
  if (!start) return;
  const { signature } = start.attrs.calls;
  const bound = argumentsOf(start).map(({ shape }) => shape);
  ensureExactParameters(signature, [...bound, ...signature.parameters.slice(bound.length)], "calls");
  ensureExactShape(done.shape, signature.result, "the result");
}

function checkFusion(fusion: Instruction<"fusion">): void {
  const { calls } = fusion.attrs;
  ensure(calls.callerCount === 1, () => `${calls.name} has other callers, but a fusion owns its computation`);
  for (const instr of calls.instructions()) {
    if (instr.isRoot && instr.isUsed) fail(`the root of ${calls.name}, ${instr.name}, may not have users`);
    if (!instr.isRoot && !instr.isUsed && !instr.hasSideEffect) fail(`${instr.name} in ${calls.name} has no user`);
  }
}

function checkComposite({ frontendAttributes: attributes }: Instruction): void {
  const version = attributes?.get("composite.version") ?? "0";
  ensure(!!attributes?.get("composite.name"), () => "a composite needs the frontend attribute composite.name");
  ensure(attributes?.get("composite.attributes") !== "", () => "composite.attributes may not be empty");
  const isWhole = version !== "" && Number.isInteger(Number(version)) && Number(version) >= 0;
  ensure(isWhole, () => "composite.version must be a whole number");
}

export function checkCallSite(instr: Instruction): void {
  const thread = instr.opcode === "async-start" ? instr.attrs.async_execution_thread : instr.parent.executionThread;
  for (const { name, executionThread } of instr.opcode === "unknown" ? [] : instr.callees) {
    ensure(executionThread === thread, () => `${name} must run on the thread "${thread}", not "${executionThread}"`);
  }
  if (instr.opcode === "fusion") checkFusion(instr);
  if (instr.opcode === "call" && instr.attrs.is_composite) checkComposite(instr);
}
