// What one instruction must have, and what it takes over, to stand in for another.
import { overlaid } from "./annotations/index.js";
import { ensure, fail } from "./error.js";
import { Node, operandsOf, type Instruction } from "./instruction.js";
import { identicalShape, isDynamic, printShape, sameShape, sameShapeUpToPrecision } from "./shape.js";
import { sameSharding } from "./sharding/sharding.js";
import { SHARDY_SHARDING_KEY } from "./sharding/shardy.js";

/**
 * What stands in for an instruction; falsy to decline. The heir takes over the control edges and the side effect:
 * when `rng` becomes `convert(rng')`, the convert is the result and `rng'` the heir.
 */
export type Replacement =
  Instruction | { readonly result: Instruction; readonly heir: Instruction } | false | undefined;

export interface Proposal {
  readonly result: Instruction;
  readonly heir?: Instruction;
}

/** A bitcast's layout is its meaning, and a kernel that asks for layouts writes its result in the one it was given. */
export const ownsLayout = (instr: Instruction): boolean =>
  instr.opcode === "bitcast" ||
  (instr.opcode === "custom-call" && instr.attrs.operand_layout_constraints !== undefined);

export function proposalOf(replacement: Replacement): Proposal | undefined {
  if (!replacement) return undefined;
  if (replacement instanceof Node) return { result: replacement };
  ensure(
    replacement.result instanceof Node,
    () => "a replacement must be an instruction, { result, heir }, or something falsy to decline",
  );
  return replacement;
}

export function canStandIn({ result, heir }: Proposal, old: Instruction, isNew: boolean): boolean {
  if (result === old) return false;
  if (!sameShape(old.shape, result.shape)) {
    if (sameShapeUpToPrecision(old.shape, result.shape)) return false;
    fail(`${old.name} is ${printShape(old.shape)}, and cannot be replaced by ${printShape(result.shape)}`);
  }
  const keepsLayout = (isNew && !ownsLayout(result)) || identicalShape(old.shape, result.shape);
  if (!keepsLayout && old.someUser((user) => user.opcode === "bitcast")) return false;
  if (!keepsLayout && isDynamic(old.shape) !== isDynamic(result.shape)) return false;
  // What must stay anyway, and has no use to hand on, cannot be improved upon.
  if (!old.firstUse && !old.isRoot && (old.opcode === "parameter" || (old.hasSideEffect && !heir))) return false;
  if (isNew) return true;
  return (!old.control || heir !== undefined) && hasShardingsOf(result, old);
}

/** Whether `result` is sharded as `old` asks, in XLA's form and in Shardy's. */
export function hasShardingsOf(result: Instruction, old: Instruction): boolean {
  const shardy = old.frontendAttributes?.get(SHARDY_SHARDING_KEY);
  if (shardy !== undefined && shardy !== result.frontendAttributes?.get(SHARDY_SHARDING_KEY)) return false;
  return old.sharding === undefined || sameSharding(old.sharding, result.sharding);
}

export function inheritAnnotations(result: Instruction, old: Instruction): void {
  const { sharding, frontend_attributes, origin } = old.notes;
  if (!sharding && !frontend_attributes && !origin) return;
  const attributes = result.frontendAttributes ?? (old.opcode === "call" ? undefined : frontend_attributes);
  result.notes = overlaid(result.notes, { sharding, frontend_attributes: attributes, origin });
}

/** Without an heir the old instruction would have to stay, and its effect might then happen twice. */
export function ensureEffectSurvives({ result, heir }: Proposal, old: Instruction, firstNewId: number): void {
  if (heir || !old.hasSideEffect) return;
  // An iterator over a Set also visits what is added meanwhile.
  const feeders = new Set([result]);
  for (const feeder of feeders)
    if (feeder.id >= firstNewId) for (const operand of operandsOf(feeder)) feeders.add(operand);
  ensure(
    feeders.has(old),
    () =>
      `${old.opcode} %${old.name} has a side effect, so its replacement must be { result, heir }, whose heir takes it over`,
  );
}
