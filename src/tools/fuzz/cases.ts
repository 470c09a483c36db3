// Where the modules for one pass come from: its patterns, its tests, chance, and the modules that it has changed.
import { isFloat, typeInfo, type ElementType } from "../../ir/element-type.js";
import { HloError, resultOrFault } from "../../ir/error.js";
import { at, range } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";
import { OPCODES } from "../../ir/ops/index.js";
import { isArray } from "../../ir/shape.js";
import type { Pass } from "../../rewrite/pass.js";
import { extractItem } from "../extract.js";
import { Dice } from "./dice.js";
import { sketchedModule, sketchOfGraph, type Sketch } from "./matches.js";
import { mutated } from "./mutations.js";
import { grownChain, grownModule, type RandomOptions } from "./random-module.js";
import { COLLECTIVE_STEPS, USUAL_STEPS } from "./steps/index.js";
import { ANY_TYPES } from "./values.js";

type Maker = (dice: Dice) => Module | undefined;

/** How a module was made, so that it can be made again with a few choices changed. */
export interface Recipe {
  readonly make: Maker;
  readonly seed: number;
  readonly twists: ReadonlyMap<number, number>;
  /** The seed of each mutation that followed. */
  readonly mutations: readonly number[];
}

/** A module, and the keys of the choices that went into it. */
export interface Specimen {
  readonly module: Module;
  readonly recipe: Recipe;
  readonly keys: readonly number[];
  /** Once it is judged, the names of the ops that the pass took out. They hint at what the pass looks for. */
  readonly gone?: readonly string[];
}

const GRIDS = [
  { replicaCount: 2, partitionCount: 1 },
  { replicaCount: 1, partitionCount: 2 },
  { replicaCount: 4, partitionCount: 1 },
  { replicaCount: 2, partitionCount: 2 },
  { replicaCount: 1, partitionCount: 4 },
];

const USUAL_OPCODES = OPCODES.filter((opcode) => USUAL_STEPS.includes(opcode) && opcode !== "rng");

const MOST_MUTATIONS = 5;

/** With three bits of mantissa, no tolerance tells another rounding from a fault. */
const hasDigitsToSpare = (type: ElementType): boolean => !isFloat(type) || typeInfo[type].bits > 8;

export class Cases {
  readonly #options: RandomOptions;
  readonly #types: readonly ElementType[];

  constructor(
    readonly dice: Dice,
    { isExact, keepsOrder }: Pass,
  ) {
    // Which draw gets which numbers is no part of a module's meaning, so no result may show them.
    this.#options = { smooth: !isExact, effects: keepsOrder, without: ["rng"] };
    this.#types = isExact ? ANY_TYPES : ANY_TYPES.filter(hasDigitsToSpare);
  }

  /** Made after a pattern. */
  match(sketch: Sketch): Specimen | undefined {
    const make: Maker = (dice) => sketchedModule(dice, sketch, { ...this.#options, types: this.#types });
    return this.#fresh(make, this.dice.oneOf([0, 0, 1, 1, 2]));
  }

  /** A test, or what leads to one of its ops, with a few changes; or some of its ops made anew in other shapes. */
  likeTest(test: Module): Specimen | undefined {
    const { dice } = this;
    const ops = test.entry.instructions().filter((instr) => instr.operands.length > 0 && isArray(instr.shape));
    if (ops.length === 0 || dice.chance(0.3)) return this.#fresh(() => test, dice.between(1, 3));
    const op = dice.oneOf(ops);
    if (dice.chance(0.5)) return this.match(sketchOfGraph(op, dice.between(1, 3)));
    const part = resultOrFault(() => extractItem(test, op, Infinity));
    return part instanceof HloError ? undefined : this.#fresh(() => part, dice.between(0, 2));
  }

  /** Each module leans on a few ops and types of its own. */
  random(): Specimen | undefined {
    if (this.dice.chance(0.4)) return this.match({ names: [], opcodes: [this.dice.oneOf(USUAL_OPCODES)] });
    const make: Maker = (dice) => {
      const favouring = range(dice.between(1, 3)).map(() => dice.oneOf(USUAL_STEPS));
      const grid = favouring.some((name) => COLLECTIVE_STEPS.includes(name)) ? dice.oneOf(GRIDS) : undefined;
      const few = range(dice.between(1, 3)).map(() => dice.oneOf(this.#types));
      const types = dice.chance(0.3) ? undefined : few;
      const options = { ...this.#options, favouring, grid, types, steps: dice.oneOf([1, 2, 3, 4, 6, 10]) };
      return dice.chance(0.5) ? grownChain(dice, options) : grownModule(dice, options);
    };
    return this.#fresh(make, this.dice.oneOf([0, 0, 0, 1]));
  }

  /** One of the ops that the pass took out of a module, made anew in other shapes. */
  likeEdit(specimen: Specimen): Specimen | undefined {
    const { dice } = this;
    const edited = specimen.module.entry.instructions().filter(({ name }) => specimen.gone?.includes(name));
    if (edited.length === 0) return this.near(specimen);
    return this.match(sketchOfGraph(dice.oneOf(edited), dice.between(1, 2)));
  }

  /** The same with one more mutation, or with a choice or two made otherwise. */
  near({ recipe, keys }: Specimen): Specimen | undefined {
    const { dice } = this;
    if (keys.length === 0 || dice.chance(0.45)) {
      const earlier = recipe.mutations.length < MOST_MUTATIONS ? recipe.mutations : [];
      return this.#made({ ...recipe, mutations: [...earlier, dice.word()] });
    }
    const twists = new Map(recipe.twists);
    for (const _ of range(dice.between(1, 4))) twists.set(at(keys, dice.between(0, keys.length - 1)), dice.word());
    return this.#made({ ...recipe, twists, mutations: dice.chance(0.5) ? recipe.mutations : [] });
  }

  #fresh(make: Maker, mutationCount: number): Specimen | undefined {
    const mutations = range(mutationCount).map(() => this.dice.word());
    return this.#made({ make, seed: this.dice.word(), twists: new Map(), mutations });
  }

  #made(recipe: Recipe): Specimen | undefined {
    const keys: number[] = [];
    const plain = recipe.make(new Dice(recipe.seed, { keys, twists: recipe.twists }));
    if (!plain) return undefined;
    const options = { ...this.#options, types: this.#types };
    const module = recipe.mutations.reduce((old, seed) => mutated(new Dice(seed), old, options), plain);
    return { module, recipe, keys };
  }
}
