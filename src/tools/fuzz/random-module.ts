// Random well-typed modules, biased toward what rewrites look for: shared operands, telling constants, chains of
// reshapes, short loops.
import { Computation } from "../../ir/computation.js";
import type { ElementType } from "../../ir/element-type.js";
import { ensure } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import { at, range } from "../../ir/lists.js";
import { Module } from "../../ir/module.js";
import { findOp } from "../../ir/ops/index.js";
import { isArray, isDynamic } from "../../ir/shape.js";
import { Dice } from "./dice.js";
import { Grower, type Climate } from "./grower.js";
import { unknown } from "./pool.js";
import { COLLECTIVE_STEPS, stepNamed, USUAL_STEPS } from "./steps/index.js";
import { ANY_TYPES } from "./values.js";

/** What a random module is made of. */
export interface RandomOptions {
  /** The element types to draw from; by default all. */
  readonly types?: readonly ElementType[] | undefined;
  /** The sizes of dimensions to draw from, besides an occasional 0. */
  readonly sizes?: readonly number[] | undefined;
  /** No array is larger; the default is 400. */
  readonly mostElements?: number | undefined;
  /** Keeps to modules whose results move only a little when a float does, as inexact passes need. */
  readonly smooth?: boolean | undefined;
  /** Whether there may be outfeeds, `rng` and control edges, as by default. */
  readonly effects?: boolean | undefined;
  /** The devices to run on. With them there may be collectives. */
  readonly grid?: { readonly replicaCount: number; readonly partitionCount: number } | undefined;
  /** Whether the module has a schedule; by default a few do. */
  readonly scheduled?: boolean | undefined;
  /** How many ops, or idioms of a few, to add; the default is 30. */
  readonly steps?: number | undefined;
  /** Opcodes to use often. */
  readonly favouring?: readonly string[] | undefined;
  /** The only opcodes to choose, or those never to. Their operands may still need others. */
  readonly only?: readonly string[] | undefined;
  readonly without?: readonly string[] | undefined;
}

const SMOOTH_TYPES: readonly ElementType[] = ["f32", "f32", "f32", "f64", "s32", "u8", "pred"];
const SIZES = [1, 1, 2, 2, 3, 3, 4, 5, 6];

const ARITHMETIC = ["unary", "unary", "binary", "binary", "binary", "compare", "select", "convert"];
const COMMON = [...ARITHMETIC, "broadcast", "reshape", "transpose", "slice", "concatenate", "reduce"];
const CALLS = ["call", "fusion", "conditional", "while"];
const isElementwise = (name: string): boolean => findOp(name)?.traits.has("elementwise") ?? false;
const FUNCTIONS = USUAL_STEPS.filter(isElementwise);
const RARE = USUAL_STEPS.filter((name) => !isElementwise(name) && !COLLECTIVE_STEPS.includes(name));

/** Lists of steps, of which each is as likely as the next. */
function menusFor({ only, without = [], grid }: RandomOptions): (readonly string[])[] {
  const usual = [COMMON, COMMON, COMMON, COMMON, RARE, RARE, RARE, FUNCTIONS, CALLS, grid ? COLLECTIVE_STEPS : RARE];
  const menus = (only ? [only] : usual).map((names) => names.filter((name) => !without.includes(name)));
  return menus.filter((names) => names.length > 0);
}

/** The grower of an entry computation. */
export function growerFor(dice: Dice, options: RandomOptions): Grower {
  const { smooth = false, effects = true, grid, sizes = SIZES, mostElements = 400, favouring = [] } = options;
  const { types = smooth ? SMOOTH_TYPES : ANY_TYPES } = options;
  const menus = menusFor(options);
  ensure(Math.min(types.length, sizes.length, menus.length) > 0, () => "a module needs a type, a size and an opcode");
  for (const name of [...favouring, ...(options.only ?? []), ...(options.without ?? [])]) stepNamed(name);
  let lastChannel = 0;
  const climate: Climate = {
    types,
    sizes,
    mostElements,
    smooth,
    effects,
    grid,
    nextChannel: () => ++lastChannel,
    chooseStep(g) {
      const isFavoured = g.dice.chance(g.depth === 0 ? 0.3 : 0.1) && favouring.length > 0;
      return stepNamed(g.dice.oneOf(isFavoured ? favouring : g.dice.oneOf(menus)));
    },
  };
  return new Grower(dice, new Computation("main"), climate);
}

export function moduleOf({ graph, dice }: Grower, root: Instruction, { grid, scheduled }: RandomOptions): Module {
  graph.setRoot(root);
  return new Module("random", graph, { ...grid, isScheduled: scheduled ?? dice.chance(0.1) });
}

const isDynamicArray = ({ shape }: Instruction): boolean => isArray(shape) && isDynamic(shape);

/** A graph with many results, some dead code, and values that many ops share. */
export function grownModule(dice: Dice, options: RandomOptions): Module {
  const g = growerFor(dice, options);
  for (const _ of range(3)) g.take(g.apart(() => unknown(g, g.type(), g.dims())));
  g.grow(options.steps ?? 30);
  const candidates = [...g.values, ...g.graph.instructions().filter(isDynamicArray)];
  const results = candidates.filter((value) => dice.chance(value.isUsed ? 0.05 : 0.9));
  return moduleOf(g, g.emit.tuple(results), options);
}

/** A chain of a few kinds of step, so that each meets itself and each other often. */
export function grownChain(dice: Dice, options: RandomOptions): Module {
  const menus = menusFor(options);
  const kinds = range(dice.between(2, 4)).map(() => dice.oneOf(dice.oneOf(menus)));
  const g = growerFor(dice, { ...options, only: kinds });
  const last = (): Instruction => at(g.values, g.values.length - 1);
  g.take(g.like(g.type(), g.dims()));
  g.grow(options.steps ?? 10, last);
  const results = [...g.values.slice(0, -1).filter(() => dice.chance(0.12)), last()];
  const module = moduleOf(g, g.emit.tuple(results), options);
  g.graph.prune(g.graph.instructions());
  return module;
}

/** A valid module of random ops, the same for the same seed and options. */
export const randomModule = (seed: number, options: RandomOptions = {}): Module => grownModule(new Dice(seed), options);

/** As `randomModule`, but each op works on the last, and they are of a few kinds. The default is 10 steps. */
export const randomChain = (seed: number, options: RandomOptions = {}): Module => grownChain(new Dice(seed), options);
