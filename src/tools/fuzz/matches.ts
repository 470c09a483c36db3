// Modules made from the tree of a pattern. Its tests cannot be seen into, so some of them only nearly match.
import type { ElementType } from "../../ir/element-type.js";
import { fail } from "../../ir/error.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { range, sameList } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";
import { opOf, type Opcode } from "../../ir/ops/index.js";
import { arrayShape, isArray } from "../../ir/shape.js";
import { Pattern, type Operand } from "../../rewrite/pattern.js";
import type { Rule } from "../../rewrite/rule.js";
import { Dice } from "./dice.js";
import type { Grower, Order, Step } from "./grower.js";
import { constant, siblingOf, unknown } from "./pool.js";
import { growerFor, moduleOf, type RandomOptions } from "./random-module.js";
import { givenOperandOf, idiomsEndingIn, stepNamed } from "./steps/index.js";

/** A tree of ops to make. What it leaves out is free. */
export interface Sketch {
  /** Wherever one of these comes again, it is the same instruction. */
  readonly names: readonly string[];
  readonly opcodes?: readonly Opcode[] | undefined;
  readonly operands?: readonly Sketch[] | undefined;
  /** Whether the pattern's own tests hold. */
  readonly screen?: ((instr: Instruction) => boolean) | undefined;
}

export function sketchOfPattern(pattern: Operand): Sketch {
  if (!(pattern instanceof Pattern)) return { names: typeof pattern === "string" ? [pattern] : [] };
  const { names, opcodes } = pattern;
  const screen = (instr: Instruction): boolean => pattern.screen(instr);
  return { names, opcodes, screen, operands: pattern.operands?.map(sketchOfPattern) };
}

/** The ops that lead to `instr`, `depth` levels down, and which values they share. */
export function sketchOfGraph(instr: Instruction, depth: number): Sketch {
  const names = [instr.name];
  const isScalarSplat = instr.opcode === "broadcast" && instr.operands[0].opcode === "constant";
  if (instr.opcode === "constant" || isScalarSplat) return { names, opcodes: ["constant", "broadcast"] };
  if (depth === 0 || instr.opcode === "parameter") return { names };
  const operands = operandsOf(instr).slice(0, MOST_OPERANDS);
  return { names, opcodes: [instr.opcode], operands: operands.map((operand) => sketchOfGraph(operand, depth - 1)) };
}

const TWO_REPLICAS = { replicaCount: 2, partitionCount: 1 };
const MOST_OPERANDS = 6;
/** Draws for a leaf whose tests do not hold, and for a whole module that some op refuses. */
const LEAF_TRIES = 24;
const MODULE_TRIES = 16;
/** Tries multiply down a tree. Once this many instructions have been made and dropped, tests are no longer asked. */
const MOST_WASTE = 150;

/** What a sketch is to be made as. The operand that a step is given may come out in any shape. */
interface Place {
  readonly type: ElementType;
  readonly dims: readonly number[];
  readonly isExact: boolean;
  readonly usual: () => Instruction;
}

export interface MatchOptions extends RandomOptions {
  /** The type to start from. */
  readonly type?: ElementType | undefined;
  readonly rank?: number | undefined;
  /** Whether every capture that is free is a parameter. */
  readonly isBare?: boolean | undefined;
}

const isSpent = ({ graph }: Grower): boolean => graph.idLimit - graph.size > MOST_WASTE;

class Matcher {
  readonly #bound = new Map<string, Instruction>();

  constructor(
    readonly g: Grower,
    readonly isBare: boolean,
  ) {}

  make(sketch: Sketch, place: Place): Instruction {
    const { g } = this;
    const known = sketch.names.map((name) => this.#bound.get(name)).find((instr) => instr?.isLive);
    // Another value in the place of a repeated one shows a rule that only assumes that they are the same.
    const value = known && g.dice.chance(0.95) ? known : g.apart(() => this.#fresh(sketch, place));
    for (const name of sketch.names) this.#bound.set(name, value);
    if (isArray(value.shape)) g.take(value);
    return value;
  }

  #fresh(sketch: Sketch, place: Place): Instruction {
    const { g } = this;
    if (!sketch.opcodes && !sketch.screen) return this.#free(place);
    const isScreened = g.dice.chance(0.9);
    const tries = sketch.operands ? (place.isExact ? 6 : 2) : LEAF_TRIES;
    for (let left = tries - 1; left >= 0; left--) {
      const made = g.attempt(() => {
        const value = this.#draw(sketch, place);
        if (!value || left === 0) return value;
        const fits = !place.isExact || (value.shape.type === place.type && sameList(value.dims, place.dims));
        return fits && (!isScreened || this.passes(sketch, value)) && value;
      });
      if (made) return made;
      if (isSpent(g)) left = Math.min(left, 1);
    }
    return fail("no op of the pattern takes these operands");
  }

  #free({ type, dims, usual }: Place): Instruction {
    return this.isBare ? unknown(this.g, type, dims) : usual();
  }

  #draw({ opcodes, operands }: Sketch, place: Place): ReturnType<Step> {
    const { g } = this;
    const { type, dims } = place;
    if (!opcodes) return g.dice.chance(0.6) ? g.like(type, dims) : this.#grown(g.climate.chooseStep(g), place);
    if (opcodes.includes("constant") && !operands && g.dice.chance(0.75)) return constant(g, type, dims);
    const opcode = g.dice.oneOf(opcodes);
    const step = stepNamed(opcode);
    const model = g.values.findLast((value) => value.opcode === opcode);
    if (g.dice.chance(0.3) && model && !operands && opcode !== "constant") return siblingOf(g, model);
    // An op may give another type than it takes, as a compare does. If this one does not, it is drawn again.
    const input = { ...place, type: place.isExact && g.dice.chance(type === "pred" ? 0.6 : 0.2) ? g.type() : type };
    if (!operands) return this.#grown(g.dice.oneOf([step, step, step, ...idiomsEndingIn(opcode)]), input, opcode);
    const given = givenOperandOf(opcode);
    const first = operands[given];
    const loose = { ...input, isExact: false, usual: () => this.#lead(input, opcode) };
    const x = first ? this.make(first, loose) : g.emit.splat(arrayShape(type, dims), 0);
    const orders = operands.toSpliced(given, 1).map(
      (operand): Order =>
        (...[wantedType, wantedDims, usual]) =>
          this.make(operand, { type: wantedType, dims: wantedDims, isExact: true, usual }),
    );
    const made = g.apart(() => step(g, x), orders);
    return made && g.chain(made);
  }

  /** An op with any operands. A rule that asks for one looks at those by itself, so they are often ops too. */
  #grown(step: Step, place: Place, opcode?: Opcode): ReturnType<Step> {
    const { g } = this;
    const x = this.#lead(place, opcode, 0.4);
    g.take(x);
    const made = step(g, x);
    return made && g.chain(made);
  }

  /** A free value for a step to work on. */
  #lead({ type, dims }: Place, opcode: Opcode | undefined, depthShare = 0.15): Instruction {
    const { g } = this;
    let x = this.isBare || g.dice.chance(g.values.length > 0 ? 0.2 : 0.5) ? unknown(g, type, dims) : g.like(type, dims);
    for (let depth = 0; depth < 3 && !this.isBare && g.dice.chance(depthShare); depth++) {
      g.take(x);
      const step = opcode && g.dice.chance(0.3) ? stepNamed(opcode) : g.climate.chooseStep(g);
      const input = x;
      x = g.attempt(() => arrayOrNothing(g.step(step, input))) ?? x;
    }
    return x;
  }

  /** A pattern may ask that a value have one use, so it gets one while it is asked. */
  passes({ screen }: Sketch, value: Instruction): boolean {
    const user = this.g.emit.tuple([value]);
    try {
      return screen?.(value) ?? true;
    } catch {
      // If the driver can come to ask the same, the pass crashes in its turn, and is reported.
      return false;
    } finally {
      this.g.graph.remove(user);
    }
  }
}

const arrayOrNothing = (value: Instruction | undefined): Instruction | undefined =>
  value && isArray(value.shape) && !value.shape.dynamic ? value : undefined;

/** A long list of opcodes says little about what a rule is for. */
const opcodesIn = ({ opcodes = [], operands = [] }: Sketch): Opcode[] => [
  ...(opcodes.length <= 8 ? opcodes : []),
  ...operands.flatMap(opcodesIn),
];

/** A module whose result is made after `sketch`; nothing if its ops refuse every type and shape that was drawn. */
export function sketchedModule(dice: Dice, sketch: Sketch, given: MatchOptions): Module | undefined {
  const favouring = opcodesIn(sketch);
  const needsDevices = favouring.some((opcode) => opOf(opcode).traits.has("collective"));
  const options = { favouring, ...given, grid: given.grid ?? (needsDevices ? TWO_REPLICAS : undefined) };
  const g = growerFor(dice, options);
  const screenedTries = dice.chance(0.85) ? MODULE_TRIES / 2 : 0;
  for (const count of range(MODULE_TRIES)) {
    const root = g.attempt(() => {
      const type = options.type ?? g.type();
      const dims = g.dims(options.rank);
      const place = { type, dims, isExact: false, usual: () => g.like(type, dims) };
      const matcher = new Matcher(g, options.isBare ?? false);
      const value = matcher.make(sketch, place);
      return (count >= screenedTries || isSpent(g) || matcher.passes(sketch, value)) && value;
    });
    if (!root) continue;
    const module = moduleOf(g, root, options);
    g.graph.prune(g.graph.instructions());
    return module;
  }
  return undefined;
}

/** A module made from a pattern, or from a rule's. The pattern's tests and the rule's guards may still refuse it. */
export function randomMatch<K extends Opcode, C extends object>(
  seed: number,
  target: Rule | Pattern<K, C>,
  options: RandomOptions = {},
): Module {
  const sketch = sketchOfPattern(target instanceof Pattern ? target : target.pattern);
  return sketchedModule(new Dice(seed), sketch, options) ?? fail("the ops of the pattern do not take each other");
}
