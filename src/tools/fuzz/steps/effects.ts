// Steps that send values out, take them in, or draw random numbers.
import type { Instruction } from "../../../ir/instruction.js";
import { arrayShape, TOKEN, tupleShape } from "../../../ir/shape.js";
import type { Grower, Step } from "../grower.js";
import { unary } from "./elementwise.js";
import { tokenOf } from "./values.js";

const effectful =
  (step: Step): Step =>
  (g, x) =>
    g.climate.effects && step(g, x);

const hostChannel = (g: Grower): { channel_id: number; is_host_transfer: boolean } => ({
  channel_id: g.climate.nextChannel(),
  is_host_transfer: true,
});

const send = effectful((g, x) => {
  const attrs = hostChannel(g);
  return g.emit("send-done", [g.chain(g.emit("send", [x, tokenOf(g, x)], attrs))], attrs);
});

const receive = effectful((g, x) => {
  const attrs = hostChannel(g);
  const start = g.emit("recv", [tokenOf(g, x)], attrs, tupleShape([x.shape, arrayShape("u32"), TOKEN]));
  return g.emit("recv-done", [g.chain(start)], attrs);
});

export const effectSteps = {
  outfeed: effectful((g, x) => g.emit("outfeed", [x, tokenOf(g, x)], { outfeed_shape: x.shape })),
  infeed: effectful((g, x) => g.emit("infeed", [tokenOf(g, x)], {}, tupleShape([x.shape, TOKEN]))),
  send,
  "send-done": send,
  recv: receive,
  "recv-done": receive,
  rng: effectful((g, x) => {
    const bounds = [g.emit.scalar("f32", 0), g.emit.scalar("f32", 1)] as const;
    return g.emit("rng", bounds, { distribution: "rng_uniform" }, arrayShape("f32", x.dims));
  }),
  "rng-get-and-update-state": effectful((g) =>
    g.emit("rng-get-and-update-state", [], { delta: BigInt(g.size()) }, arrayShape("u64", [2])),
  ),
  "rng-bit-generator": (g, x) => {
    const algorithm = g.dice.oneOf(["rng_three_fry", "rng_philox", "rng_default"] as const);
    const state = g.like("u64", [algorithm === "rng_three_fry" ? 2 : g.dice.between(2, 3)]);
    // As floats, wide ones overflow when squared.
    const bits = arrayShape(g.climate.smooth ? "u8" : g.dice.oneOf(["u8", "u16", "u32", "u64"]), x.dims);
    return g.emit("rng-bit-generator", [state], { algorithm }, tupleShape([state.shape, bits]));
  },
} satisfies Record<string, Step>;

export const effectIdioms = {
  controlEdge: (g, x) => {
    const later = unary(g, x);
    g.graph.order(g.recent(), later);
    return later;
  },
  /** Shows only what holds of any good generator: the draws keep to their range, and reach both halves of it. */
  boundedDraws: ({ emit, dice }) => {
    const type = dice.oneOf(["f32", "f64", "bf16", "f16", "s32", "u8", "s64"] as const);
    const low = dice.between(type === "u8" ? 0 : -9, 9);
    const middle = low + dice.between(1, 20);
    const bounds = [emit.scalar(type, low), emit.scalar(type, 2 * middle - low)] as const;
    const draws = emit("rng", bounds, { distribution: "rng_uniform" }, arrayShape(type, [64]));
    const some = (mask: Instruction): Instruction => emit.reduce(mask, 0, [0], (b, p, q) => b.or(p, q));
    const isOutside = emit.or(emit.lt(draws, bounds[0]), emit.ge(draws, bounds[1]));
    return emit.tuple([isOutside, some(emit.lt(draws, middle)), some(emit.ge(draws, middle))]);
  },
} satisfies Record<string, Step>;
