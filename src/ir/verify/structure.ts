// Rules on an instruction's neighbours and callees, beyond their shapes.
import { ensure, fail } from "../error.js";
import type { Instruction } from "../instruction.js";
import { isCalledBy } from "../module.js";
import type { Opcode } from "../ops/index.js";

/** What each async op may feed. A transfer may also pass through a tuple, to finish in a loop's next round. */
const FOLLOWERS = new Map<Opcode, readonly Opcode[]>([
  ["async-start", ["async-update", "async-done"]],
  ["async-update", ["async-update", "async-done"]],
  ["all-reduce-start", ["all-reduce-done"]],
  ["copy-start", ["copy-done"]],
  ["collective-permute-start", ["collective-permute-done"]],
  ["send", ["send-done", "tuple"]],
  ["recv", ["recv-done", "tuple"]],
]);
const LEADERS = new Map<Opcode, readonly Opcode[]>([
  ["async-update", ["async-start", "async-update"]],
  ["async-done", ["async-start", "async-update"]],
  ["all-reduce-done", ["all-reduce-start"]],
  ["copy-done", ["copy-start"]],
  ["collective-permute-done", ["collective-permute-start"]],
  ["send-done", ["send", "get-tuple-element"]],
  ["recv-done", ["recv", "get-tuple-element"]],
]);

const isAmong = (opcodes: readonly Opcode[], { opcode }: Instruction): boolean =>
  opcode === "unknown" || opcodes.includes(opcode);

export function checkAsyncLinks(instr: Instruction): void {
  const leaders = LEADERS.get(instr.opcode);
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
  const followers = FOLLOWERS.get(instr.opcode);
  // The root of an async computation is finished by that computation's done.
  if (!followers || (instr.isRoot && isCalledBy(instr.parent, "async-start"))) return;
  const users = instr.users();
  ensure(
    users.length === 1 && users.every((user) => isAmong(followers, user)),
    () => `it needs one user, ${followers.join(" or ")}, but has ${users.map(({ name }) => name).join(", ") || "none"}`,
  );
}

function checkFusion(fusion: Instruction<"fusion">): void {
  const { calls } = fusion.attrs;
  ensure(calls.callerCount === 1, () => `${calls.name} has other callers, but a fusion owns its computation`);
  for (const instr of calls.instructions()) {
    if (instr.isRoot && instr.isUsed) fail(`the root of ${calls.name}, ${instr.name}, may not have users`);
    if (!instr.isRoot && !instr.isUsed && !instr.hasSideEffect) fail(`${instr.name} in ${calls.name} has no user`);
  }
}

function checkComposite({ annotations: { frontend_attributes = "" } }: Instruction): void {
  const value = (key: string): string | undefined =>
    new RegExp(String.raw`[{,]composite\.${key}="([^"]*)"`).exec(frontend_attributes)?.[1];
  ensure(!!value("name"), () => "a composite needs the frontend attribute composite.name");
  ensure(value("attributes") !== "", () => "composite.attributes may not be empty");
  ensure(/^\d+$/.test(value("version") ?? "0"), () => "composite.version must be a whole number");
}

export function checkCallSite(instr: Instruction): void {
  const thread = instr.opcode === "async-start" ? instr.attrs.async_execution_thread : instr.parent.executionThread;
  for (const { name, executionThread } of instr.opcode === "unknown" ? [] : instr.callees) {
    ensure(executionThread === thread, () => `${name} must run on the thread "${thread}", not "${executionThread}"`);
  }
  if (instr.opcode === "fusion") checkFusion(instr);
  if (instr.opcode === "call" && instr.attrs.is_composite) checkComposite(instr);
}
