// Which NaNs of the operands spoil which elements of the result, for any op: it runs again with the others healed.
import { copyOf } from "../../../interp/strided.js";
import { partsOf, typeInfo } from "../../../ir/element-type.js";
import { at, groupBy, sum } from "../../../ir/lists.js";
import { holdsFloats, setScalar, type ArrayLiteral } from "../../../ir/literal.js";
import { CODES, marksOf, type Kind, type Marks } from "./kinds.js";
import { compareLabels, Labels, perTrail, withMakers, type Label, type Trail, type Witness } from "./labels.js";
import { tierOf, type Origins } from "./origins.js";
import { NO_STEPS } from "./route.js";
import { settled } from "./testimony.js";
import type { Feeds, Turn } from "./turn.js";

/** So many origins get a run each. Any later ones share a run, and are told apart only if one is to be reported. */
const MOST_GROUPS = 6;

/** The value that takes the place of an element. */
type Remedy = (array: ArrayLiteral, element: number) => number;

const small: Remedy = () => 2 ** -6;

/** For what counts down to a bound. Its square is still finite. */
const large: Remedy = ({ shape }) => 2 ** (2 ** (typeInfo[shape.type].exponentBits - 3));

/** Keeps a matrix regular and positive definite. */
function dominantDiagonal(array: ArrayLiteral, element: number): number {
  const [columns = 1, rows = 1] = array.shape.dims.toReversed();
  const isDiagonal = element % columns === Math.floor(element / columns) % rows;
  return isDiagonal ? large(array, element) : 0;
}

type Choice = (trail: Trail, element: number) => boolean;

/** Sources that are tried together. */
interface Group {
  readonly has: Choice;
  readonly trails: readonly Trail[];
  /** Its earliest label, and whether it has no other. */
  readonly first: Label;
  readonly isSingle: boolean;
}

function onlyNaNs(marks: Marks): Marks {
  const nans = new Uint8Array(marks.length);
  for (let i = 0; i < marks.length; i++) nans[i] = marks[i]! & CODES.nan;
  return nans;
}

const byAge = (a: Label, b: Label): number => compareLabels(a.trail, a.element, b.trail, b.element);

/** The experiments on one turn, for the sources of one kind. */
class Trials {
  #remedy: Remedy = small;
  /** The outputs with all sources healed. A source spoils an element if it makes it worse: infinite, or then a NaN. */
  #healthy: readonly Marks[] = [];

  constructor(
    readonly turn: Turn,
    readonly kind: Kind,
    readonly origins: Origins,
  ) {}

  /** `wanted` marks the elements to explain. Those that stay spoiled with all sources healed get no label. */
  explain(wanted: readonly Marks[]): Feeds {
    const groups = this.#groups();
    if (groups.length === 0) return [];
    const healthy = this.#chooseRemedy(wanted);
    const feeds = wanted.map(({ length }) => Labels.none(length));
    const everything = this.#groupOf(() => true)!;
    const eachInherited = (visit: (output: number, element: number) => void): void =>
      wanted.forEach((marks, output) => {
        for (let i = 0; i < marks.length; i++) if (marks[i]! > healthy[output]![i]!) visit(output, i);
      });
    for (const group of groups.length > 1 ? groups : []) {
      const spoiled = this.#spoiledBy(group.has);
      const blame = this.#blaming(group);
      eachInherited((output, i) => spoiled(output, i) && blame(feeds[output]!, output, i));
    }
    // Some elements take several sources at once, as the last but one of a sort does.
    const tiers = [...groupBy(everything.trails, ({ rank }) => tierOf(rank)).keys()].sort((a, b) => b - a);
    for (const tier of tiers) {
      let isAnyLeft = false;
      eachInherited((output, i) => (isAnyLeft ||= !feeds[output]!.trails[i]));
      if (!isAnyLeft) break;
      // Each try adds the next more suspect tier, which is to blame for what it alone completes.
      const isKept: Choice = ({ rank }) => tierOf(rank) >= tier;
      const spoiled = tier === tiers.at(-1) ? () => true : this.#spoiledBy(isKept);
      const blame = this.#blaming(
        this.#groupOf(({ rank }) => tierOf(rank) === tier)!,
        ({ rank }) => tierOf(rank) > tier,
      );
      eachInherited(
        (output, i) => feeds[output]!.trails[i] ?? (spoiled(output, i) && blame(feeds[output]!, output, i)),
      );
    }
    return feeds;
  }

  /** A remedy may itself give a NaN, so the one that gives the fewest is taken. Gives the marks of its outputs. */
  #chooseRemedy(wanted: readonly Marks[]): Marks[] {
    const attempt = (remedy: Remedy): { remedy: Remedy; healthy: Marks[]; count: number } => {
      this.#remedy = remedy;
      const healthy = this.#marksWith(() => false);
      const counts = wanted.map(
        (marks, output) => marks.filter((mark, i) => mark && mark <= healthy[output]![i]!).length,
      );
      return { remedy, healthy, count: sum(counts) };
    };
    const first = attempt(small);
    const second = first.count > 0 ? attempt(this.turn.compiled ? large : dominantDiagonal) : first;
    const { remedy, healthy } = second.count < first.count ? second : first;
    this.#remedy = remedy;
    return (this.#healthy = healthy);
  }

  #spoiledBy(isKept: Choice): (output: number, element: number) => boolean {
    const marks = this.#marksWith(isKept);
    return (output, element) => marks[output]![element]! > this.#healthy[output]![element]!;
  }

  /** Runs the turn with only the chosen sources left. The search for infinities has no use for any NaN. */
  #marksWith(isKept: Choice): Marks[] {
    const { turn, kind } = this;
    const arrays = turn.inputs.map(({ array, labels }) => {
      if (!labels || !holdsFloats(array)) return array;
      const healed = copyOf(array);
      const parts = partsOf(array.shape.type);
      for (let i = 0; i < labels.length; i++) {
        const trail = labels.trails[i];
        if (!trail || (trail.kind === kind ? isKept(trail, labels.elements[i]!) : kind === "nan")) continue;
        setScalar(healed, i * parts, this.#remedy(array, i));
        if (parts === 2) setScalar(healed, i * parts + 1, 0);
      }
      return healed;
    });
    const results = turn.rerun(arrays, turn.instr).map(marksOf);
    return kind === "nan" ? results.map(onlyNaNs) : results;
  }

  #eachSource(visit: (trail: Trail, element: number) => void): void {
    for (const { array, labels } of this.turn.inputs) {
      if (!labels || !holdsFloats(array)) continue;
      for (let i = 0; i < labels.length; i++) {
        const trail = labels.trails[i];
        if (trail?.kind === this.kind) visit(trail, labels.elements[i]!);
      }
    }
  }

  #groupOf(has: Choice): Group | undefined {
    const trails = new Set<Trail>();
    let first: Label | undefined;
    let isSingle = true;
    let last: Trail | undefined;
    this.#eachSource((trail, element) => {
      if (!has(trail, element)) return;
      if (trail !== last) trails.add((last = trail));
      const order = first ? compareLabels(trail, element, first.trail, first.element) : 0;
      if (order !== 0) isSingle = false;
      if (!first || order < 0) first = { trail, element };
    });
    return first && { has, trails: [...trails], first, isSingle };
  }

  /** The very earliest element stands alone: in a loop it soon spoils all, and then no witness need be kept. */
  #groups(): Group[] {
    const all = this.#groupOf(() => true);
    if (!all || all.isSingle) return all ? [all] : [];
    const isFirst: Choice = (trail, element) => compareLabels(trail, element, all.first.trail, all.first.element) === 0;
    const ranks = [...new Set(all.trails.map(({ rank }) => rank))].sort((a, b) => a - b).slice(0, MOST_GROUPS);
    const keyOf = perTrail(({ rank }) => (ranks.includes(rank) ? rank : -1 - tierOf(rank)));
    const others = [...groupBy(all.trails, keyOf).keys()].map(
      (key): Choice =>
        (trail, element) =>
          keyOf(trail) === key && !isFirst(trail, element),
    );
    return [isFirst, ...others].flatMap((has) => this.#groupOf(has) ?? []);
  }

  /** Labels an element of an output as coming from a group, with the help of any `accomplices`. */
  #blaming(group: Group, accomplices: Choice = () => false): (feed: Labels, output: number, element: number) => void {
    const { first, trails, isSingle } = group;
    const makers = trails.reduce((all, trail) => all | trail.makers, 0n);
    if (isSingle) {
      return (feed, output, i) =>
        feed.merge(i, withMakers(this.#nearestCopy(first, output, i).trail, makers), first.element);
    }
    const born = trails.reduce((latest, each) => Math.max(latest, each.born), 0);
    const deferred: Trail[] = [];
    return (feed, output, i) => {
      deferred[output] ??= {
        ...withMakers(first.trail, makers),
        born,
        isConstant: false,
        route: NO_STEPS,
        witness: this.#witness(group, accomplices, output),
      };
      feed.merge(i, deferred[output], i);
    };
  }

  #witness(group: Group, accomplices: Choice, output: number): Witness {
    const id = this.origins.tick();
    const before = group.trails.reduce((most, { witness }) => Math.max(most, witness.bytes), 0);
    if (before > this.origins.mostBytesKept) return guessingWitness(id, group.first);
    const bytes = before + this.origins.keep(this.turn);
    return {
      id,
      bytes,
      isSlow: true,
      at: (element) => ({ earlier: this.#culprit(group, accomplices, output, element) }),
    };
  }

  /** The earliest source that it takes to spoil one element, by bisection. */
  #culprit({ has }: Group, accomplices: Choice, output: number, element: number): Label {
    const all: Label[] = [];
    this.#eachSource((trail, source) => has(trail, source) && all.push({ trail, element: source }));
    const suspects = all.sort(byAge).filter((label, i) => i === 0 || byAge(all[i - 1]!, label) !== 0);
    let low = 0;
    let high = suspects.length - 1;
    while (low < high) {
      const middle = (low + high) >> 1;
      const last = at(suspects, middle);
      const spoiled = this.#spoiledBy(
        (trail, source) =>
          accomplices(trail, source) ||
          (has(trail, source) && compareLabels(trail, source, last.trail, last.element) <= 0),
      );
      if (spoiled(output, element)) high = middle;
      else low = middle + 1;
    }
    return this.#nearestCopy(at(suspects, low), output, element);
  }

  /** Copies of one source have come different ways. One that was in this very element of a loop's state has stayed. */
  #nearestCopy(source: Label, output: number, element: number): Label {
    const own = this.turn.compiled?.before?.[output]?.at(element);
    return own && byAge(own, source) === 0 ? own : source;
  }
}

/** Says that every element comes from one label. It asks now, so as to let go of the witnesses behind that. */
function guessingWitness(id: number, label: Label): Witness {
  const earlier = settled(label);
  return { id, bytes: 0, isSlow: false, at: () => ({ earlier, isApproximate: true }) };
}

export const feedsByHealing = (turn: Turn, kind: Kind, wanted: readonly Marks[], origins: Origins): Feeds =>
  new Trials(turn, kind, origins).explain(kind === "nan" ? wanted.map(onlyNaNs) : wanted);
