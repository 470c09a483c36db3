// Labels what one turn of an instruction gave: each NaN or infinity comes from an operand's, or else begins there.
import { hasTargetTrait } from "../../../custom-calls/index.js";
import { at } from "../../../ir/lists.js";
import { holdsFloats } from "../../../ir/literal.js";
import { entriesOf } from "../summary.js";
import { failuresIn, labelsOfSelect, spreadsConstant } from "./chosen-constants.js";
import { feedsByFactors, feedsByMoving, onlyMoves, spreadsAlongFactors, updatedLabels } from "./feeds.js";
import { feedsByHealing } from "./healing.js";
import { CODES, isAllFinite, marksOf, type Kind, type Marks } from "./kinds.js";
import { Labels } from "./labels.js";
import type { Manner, Origins } from "./origins.js";
import { narrowed } from "./testimony.js";
import { onward, type Feeds, type Output, type Turn } from "./turn.js";

const floatTypesIn = ({ inputs, outputs }: Turn): number =>
  new Set([...inputs, ...outputs].flatMap(({ array }) => (holdsFloats(array) ? array.shape.type : []))).size;

/** Of two opposite infinities, a maximum drops one and a sum does not. */
const hasBothInfinities = ({ inputs }: Turn): boolean =>
  [Infinity, -Infinity].every((value) =>
    inputs.some(({ array, labels }) => labels && holdsFloats(array) && entriesOf(array).includes(value)),
  );

/** Finds the sources of one kind for the elements that `wanted` marks. */
type Rule = (turn: Turn, kind: Kind, wanted: readonly Marks[]) => Feeds;

export class Labeller {
  #numbers = new Int32Array();

  constructor(readonly origins: Origins) {}

  /** The labels of each output of an instruction that ran a kernel. */
  label(turn: Turn): Feeds {
    const { instr, inputs, outputs } = turn;
    const hasLabels = inputs.some(({ labels }) => labels);
    if (instr.shape.type === "pred") return hasLabels ? this.#ofPredicate(turn) : [];
    if (onlyMoves(instr) && floatTypesIn(turn) <= 1)
      return hasLabels && floatTypesIn(turn) === 1 ? this.#ofMovement(turn) : [];
    const labels = outputs.every(({ array }) => isAllFinite(array)) ? [] : this.#ofArithmetic(turn, this.#feeds)!;
    if (!hasTargetTrait(this.origins.module, instr, "fails-to-nan")) return labels;
    return outputs.map((output, i) => (i === outputs.length - 1 ? failuresIn(turn, output) : labels[i]));
  }

  /** For what compiled code gave. Nothing if it made a NaN, or a sought infinity, since that code cannot say where. */
  labelCompiled(turn: Turn): Feeds | undefined {
    const { outputs } = turn;
    const byHealing: Rule = (_, kind, wanted) => feedsByHealing(turn, kind, wanted, this.origins);
    const feeds = outputs.every(({ array }) => isAllFinite(array)) ? [] : this.#ofArithmetic(turn, byHealing);
    if (!feeds || spreadsConstant(feeds, turn.compiled?.before ?? [])) return undefined;
    // A predicate may be the test of a NaN, made at any time, and a NaN constant may yet answer it.
    const untold = (length: number): Labels => Labels.filled(length, this.origins.unseen("nan", 0));
    return outputs.map(({ array }, i) => (array.shape.type === "pred" ? untold(array.data.length) : feeds[i]));
  }

  /** For an array that was rounded to another type from one with these labels. */
  labelRounded(turn: Turn, labels: Labels | undefined): Feeds {
    return this.#ofArithmetic(turn, () => [labels])!;
  }

  /** For an array that comes from outside the run. */
  letIn(turn: Turn, output: Output, manner: Manner): Labels | undefined {
    if (isAllFinite(output.array)) return undefined;
    const marks = marksOf(output.array);
    const labels = Labels.none(marks.length);
    for (const kind of ["nan", "inf"] as const) {
      if (!marks.includes(CODES[kind])) continue;
      const begin = this.origins.begin(turn, output, kind, manner);
      marks.forEach((mark, i) => mark === CODES[kind] && labels.set(i, begin(), i));
    }
    return labels;
  }

  readonly #counting = (count: number): Int32Array => {
    if (this.#numbers.length < count) this.#numbers = new Int32Array(count).map((_, i) => i);
    return this.#numbers;
  };

  /** A test of a NaN carries its label, since JAX often answers one with a NaN constant, as in `jnp.median`. */
  #ofPredicate(turn: Turn): Feeds {
    if (turn.instr.opcode === "dynamic-update-slice") return this.#ofMovement(turn);
    if (onlyMoves(turn.instr) && !turn.instr.hasTrait("elementwise")) return feedsByMoving(turn, this.#counting);
    const testsFloats = turn.inputs.some(({ array }) => holdsFloats(array));
    return spreadsAlongFactors(turn) ? feedsByFactors(turn, testsFloats ? "nan" : undefined) : [];
  }

  #ofMovement(turn: Turn): Feeds {
    const { instr, inputs, outputs } = turn;
    if (instr.opcode === "dynamic-update-slice") return [updatedLabels(inputs, at(outputs, 0).array)];
    const feeds = feedsByMoving(turn, this.#counting);
    const isPlumbing = instr.opcode !== "select" && !instr.hasTrait("collective");
    return feeds.map((fed, i) => {
      if (!fed) return undefined;
      if (instr.opcode === "select") return labelsOfSelect(turn, fed, this.origins);
      return narrowed(isPlumbing ? fed : onward(turn, at(outputs, i), fed));
    });
  }

  readonly #feeds: Rule = (turn, kind, wanted) => {
    const { instr, inputs } = turn;
    if (!inputs.some(({ array, labels }) => labels && holdsFloats(array))) return [];
    if (onlyMoves(instr)) return feedsByMoving(turn, this.#counting);
    const isExact =
      spreadsAlongFactors(turn) && (kind === "nan" || instr.hasTrait("contraction") || !hasBothInfinities(turn));
    return isExact ? feedsByFactors(turn, kind) : feedsByHealing(turn, kind, wanted, this.origins);
  };

  #ofArithmetic(turn: Turn, rule: Rule): Feeds | undefined {
    const { outputs, compiled } = turn;
    const open = outputs.map(({ array }) => marksOf(array));
    const isClean = open.map((marks) => !marks.includes(CODES.nan) && !marks.includes(CODES.inf));
    const inherited = open.map(({ length }, output) => Labels.none(isClean[output] ? 0 : length));
    const inherit = (kind: Kind, feeds: Feeds): void =>
      feeds.forEach((fed, output) => fed && takeOver(fed, kind, at(open, output), at(inherited, output)));
    const isOpen = (kind: Kind): boolean => open.some((marks) => marks.includes(CODES[kind]));
    const isRefused = (kind: Kind): boolean =>
      compiled !== undefined &&
      open.some((marks, output) => !compiled.mayGain?.[output] && marks.includes(CODES[kind]));

    inherit("nan", compiled?.steady ?? []);
    if (isOpen("nan")) inherit("nan", rule(turn, "nan", open));
    if (isRefused("nan")) return undefined;
    // What is still open is an infinity, or a NaN that an infinity may have caused.
    const followsInfinities = !compiled || this.origins.kinds.includes("inf");
    const infinities = followsInfinities && (isOpen("inf") || isOpen("nan")) ? rule(turn, "inf", open) : [];
    inherit("inf", infinities);
    if (followsInfinities && isRefused("inf")) return undefined;

    return outputs.map((output, o) => {
      if (isClean[o]) return undefined;
      const labels = onward(turn, output, at(inherited, o));
      const marks = at(open, o);
      for (const kind of ["inf", "nan"] as const) {
        if (!marks.includes(CODES[kind])) continue;
        const causes = kind === "nan" ? onlyInfinities(infinities[o]) : undefined;
        const unseen = compiled && this.origins.unseen(kind);
        const begin = unseen ? () => unseen : this.origins.begin(turn, output, kind, "made", causes);
        const code = CODES[kind];
        for (let i = 0; i < marks.length; i++) if (marks[i] === code) labels.set(i, begin(causes?.trails[i]), i);
      }
      return narrowed(labels);
    });
  }
}

/** Moves the labels of one kind to the open elements of that kind, and closes those. */
function takeOver(fed: Labels, kind: Kind, open: Marks, labels: Labels): void {
  const code = CODES[kind];
  for (let i = 0; i < open.length; i++) {
    const trail = fed.trails[i];
    if (open[i] !== code || trail?.kind !== kind) continue;
    labels.set(i, trail, fed.elements[i]!);
    open[i] = 0;
  }
}

const onlyInfinities = (labels: Labels | undefined): Labels | undefined =>
  labels &&
  new Labels(
    labels.trails.map((trail) => (trail?.kind === "inf" ? trail : undefined)),
    labels.elements,
  );
