// Steps that send values out, draw random numbers, or only say something about a value.
import { arrayShape, tupleShape } from "../../../src/ir/shape.js";
import { parseSharding } from "../../../src/ir/sharding/read.js";
import { unary } from "./elementwise.js";

export const outfeed = (g, x) =>
  g.options.effects && g.emit("outfeed", [x, g.emit("after-all", [])], { outfeed_shape: x.shape });

export function rng(g, x) {
  if (!g.options.effects) return;
  const bounds = [g.emit.scalar("f32", 0), g.emit.scalar("f32", 1)];
  return g.emit("rng", bounds, { distribution: "rng_uniform" }, arrayShape("f32", x.dims));
}

/** Shows only what holds of any good generator: the draws keep to their range, and reach both halves of it. */
export function boundedDraws(g) {
  const { emit } = g;
  const type = g.dice.oneOf(["f32", "f64", "bf16", "f16", "s32", "u8", "s64"]);
  const low = g.dice.between(type === "u8" ? 0 : -9, 9);
  const half = g.dice.between(1, 20);
  const bounds = [emit.scalar(type, low), emit.scalar(type, low + 2 * half)];
  const draws = emit("rng", bounds, { distribution: "rng_uniform" }, arrayShape(type, [64]));
  const some = (mask) => emit.reduce(mask, 0, [0], (b, p, q) => b.or(p, q));
  const isOutside = emit.or(emit.lt(draws, bounds[0]), emit.ge(draws, bounds[1]));
  return emit.tuple([isOutside, some(emit.lt(draws, low + half)), some(emit.ge(draws, low + half))]);
}

export function randomBits(g, x) {
  const algorithm = g.dice.oneOf(["rng_three_fry", "rng_philox", "rng_default"]);
  const state = g.like("u64", [algorithm === "rng_three_fry" ? 2 : g.dice.between(2, 3)]);
  // As floats, wide ones overflow when squared.
  const bits = arrayShape(g.options.smooth ? "u8" : g.dice.oneOf(["u8", "u16", "u32", "u64"]), x.dims);
  return g.emit("rng-bit-generator", [state], { algorithm }, tupleShape([state.shape, bits]));
}

export function controlEdge(g, x) {
  const later = unary(g, x);
  g.graph.order(g.recent(), later);
  return later;
}

export function shardingMarker(g, x) {
  const marker = g.emit("custom-call", [x], { custom_call_target: "Sharding" }, x.shape);
  g.graph.annotate(marker, { sharding: parseSharding("{replicated}") });
  return marker;
}
