// Random well-typed modules, biased toward what rewrites look for: repeated operands, special constants, chains of
// reshapes, short loops.
import { Computation } from "../../src/ir/computation.js";
import { range } from "../../src/ir/lists.js";
import { Module } from "../../src/ir/module.js";
import { arrayShape } from "../../src/ir/shape.js";
import * as calls from "./random/calls.js";
import * as collectives from "./random/collectives.js";
import * as conversions from "./random/conversions.js";
import { Dice } from "./random/dice.js";
import * as effects from "./random/effects.js";
import * as elementwise from "./random/elementwise.js";
import { Grower } from "./random/grower.js";
import * as movement from "./random/movement.js";
import * as reductions from "./random/reductions.js";

const { binaryOpcodes: _, ...elementwiseSteps } = elementwise;
const STEPS = { ...elementwiseSteps, ...movement, ...reductions, ...effects, ...calls, ...collectives, ...conversions };

const EXACT_TYPES = ["f32", "f32", "f32", "bf16", "f16", "f64", "s32", "s32", "u32", "s8", "u8", "s64", "pred"];
const SMOOTH_TYPES = ["f32", "f32", "f32", "f64", "s32", "u8", "pred"];

const ARITHMETIC = ["unary", "unary", "binary", "binary", "binary", "compare", "select", "convert"];
const COMMON = [...ARITHMETIC, "broadcast", "reshape", "transpose", "slice", "concatenate", "reduce"];
const CALLS = ["call", "fusion", "conditional", "loop"];
// The conversions are each made for one pass, and are taken only where they are favoured.
const RARE = Object.keys(STEPS).filter((name) => !COMMON.includes(name) && !(name in calls) && !(name in conversions));

/**
 * - `smooth` keeps to modules whose results move only a little when a float does, as inexact passes need.
 * - `effects` adds outfeeds, `rng` and control edges.
 * - `grid` gives the counts of replicas and partitions, and adds collectives.
 * - `favouring` names steps to take often, and `without` those never to take.
 */
export function randomModule(seed, settings = {}) {
  const { smooth = false, effects = true, steps = 30, grid, favouring = [], without = ["boundedDraws"] } = settings;
  const { types = smooth ? SMOOTH_TYPES : EXACT_TYPES } = settings;
  const dice = new Dice(Math.imul(seed + 1, 0x2c1b3c6d));
  function chooseStep(depth) {
    if (favouring.length > 0 && dice.chance(depth === 0 ? 0.25 : 0.1)) return STEPS[dice.oneOf(favouring)];
    const usual = dice.chance(0.5) ? COMMON : RARE;
    const names = dice.chance(0.1) ? CALLS : usual;
    return STEPS[dice.oneOf(names.filter((name) => !without.includes(name)))];
  }
  let lastChannel = 0;
  const nextChannel = () => ++lastChannel;

  const grower = new Grower(
    dice,
    new Computation("main"),
    { smooth, effects, types, grid, chooseStep, nextChannel },
    0,
  );
  const { graph, emit } = grower;
  for (const number of range(3)) {
    grower.take(emit("parameter", [], { number }, arrayShape(grower.type(), grower.dims())));
  }
  grower.grow(steps);
  const results = grower.values.filter((value) => dice.chance(value.isUsed ? 0.05 : 0.9));
  graph.setRoot(emit("tuple", results));
  const isScheduled = dice.chance(0.15) || Boolean(settings.scheduled);
  return new Module(`random_${seed}`, graph, { ...grid, isScheduled });
}
