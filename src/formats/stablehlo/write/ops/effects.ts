// Random numbers, feeds and point-to-point transfers.
import { isUnsigned } from "../../../../ir/element-type.js";
import { ensure } from "../../../../ir/error.js";
import type { Instruction } from "../../../../ir/instruction.js";
import type { effectOps } from "../../../../ir/ops/effects.js";
import { isDynamic, leavesOf, isArray, subshape, TOKEN } from "../../../../ir/shape.js";
import { frontendOf } from "../annotations.js";
import { randomBits } from "../expansions/bits.js";
import type { Site, Writers } from "../site.js";
import { i64, requote, type Attributes } from "../syntax.js";
import { asLeaf, elementAt, namesOf, type Value } from "../values.js";
import { isOnlyAwaited } from "./async.js";
import { channelHandle } from "./collectives.js";
import { filler, vectorConstant } from "./values.js";

const ALGORITHMS = { rng_default: "DEFAULT", rng_three_fry: "THREE_FRY", rng_philox: "PHILOX" };
const DEVICE_TO_HOST = 2;
const HOST_TO_DEVICE = 3;

const transfer = ({ attrs }: Instruction<"send" | "recv-done">, hostChannel: number): Attributes => ({
  channel_handle: channelHandle(attrs.channel_id ?? 0, attrs.is_host_transfer ? hostChannel : undefined),
  is_host_transfer: attrs.is_host_transfer && "true",
});

/** StableHLO's one op waits for the data, so it stands where the recv-done does. */
function receive(instr: Instruction<"recv-done">, site: Site): Value {
  const [start] = instr.operands;
  // Only the recv need say who sends, and it may lie outside the loop that awaits it.
  const source = start.opcode === "recv" ? start : site.body.program.receiverOn(instr.attrs.channel_id);
  const details = { inputs: [asLeaf(elementAt(site.operand(0), 2))], frontend: frontendOf(source?.frontendAttributes) };
  return site.generic("stablehlo.recv", transfer(instr, HOST_TO_DEVICE), details);
}

/** A part of a start's result that only matters if the start is handed on, as through a loop. */
const pending = (instr: Instruction, { body }: Site, index: number): Value =>
  isOnlyAwaited(instr) ? [] : filler(body, subshape(instr.shape, [index]));

export const effectWriters: Writers<keyof typeof effectOps> = {
  rng({ attrs, dims }, site) {
    const inputs = [...site.inputs, vectorConstant(site.body, dims)];
    const distribution = attrs.distribution === "rng_normal" ? "NORMAL" : "UNIFORM";
    return site.pretty(`stablehlo.rng ${namesOf(inputs)}, distribution = ${distribution}`, { inputs });
  },

  "rng-bit-generator"(instr, site) {
    const { shape, attrs } = instr;
    if (shape.type !== "tuple" || !isUnsigned(subshape(shape, [1]).type)) return site.expand(randomBits(instr));
    return site.pretty(`stablehlo.rng_bit_generator ${site.names}, algorithm = ${ALGORITHMS[attrs.algorithm]}`);
  },

  "rng-get-and-update-state": ({ attrs }, site) =>
    site.generic("mhlo.xla.rng_get_and_update_state", { delta: i64(BigInt.asIntN(64, attrs.delta)) }),

  infeed({ attrs, shape }, site) {
    ensure(!isDynamic(shape), () => "an infeed of StableHLO has no dynamic dimensions");
    return site.generic("stablehlo.infeed", { infeed_config: requote(attrs.infeed_config) });
  },
  outfeed: ({ attrs }, site) => site.generic("stablehlo.outfeed", { outfeed_config: requote(attrs.outfeed_config) }),

  send(instr, site) {
    ensure(leavesOf(instr.operands[0].shape).every(isArray), () => "StableHLO sends only arrays");
    const token = site.generic("stablehlo.send", transfer(instr, DEVICE_TO_HOST), { shape: TOKEN });
    return [site.operand(0), pending(instr, site, 1), token];
  },
  "send-done": (_, site) => elementAt(site.operand(0), 2),
  recv: (instr, site) => [pending(instr, site, 0), pending(instr, site, 1), site.operand(0)],
  "recv-done": receive,
};
