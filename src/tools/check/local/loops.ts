// Loops, by induction. Each array of the state that changes gets a term for its value at the start of any trip. A loop
// of the new version takes those of its partner in the old, and owes the same first values, next values and condition.
import { Equivalence } from "../../../analysis/equivalence.js";
import type { Computation } from "../../../ir/computation.js";
import { ensure } from "../../../ir/error.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at, groupBy, pick, range, sameList } from "../../../ir/lists.js";
import { remembered } from "../../../ir/remembered.js";
import { ShapeTree } from "../../../ir/shape-tree.js";
import { arrayShape, sameShape, sameShapeUpToPrecision } from "../../../ir/shape.js";
import { fewTrips, isCounter } from "./folding.js";
import type { Numbering, Site } from "./numbering.js";
import type { Entry } from "./scope.js";
import type { Term, Value } from "./terms.js";

/** Each list has a term for each leaf of the state. */
export interface Loop {
  readonly entry: Entry;
  readonly first: readonly Term[];
  /** At the start of any trip; the first value, if that never changes. */
  readonly state: readonly Term[];
  /** The same as the condition sees it. */
  readonly tested: readonly Term[];
  readonly next: readonly Term[];
  readonly condition: Term;
  /** Stands for the number of the trip. */
  readonly trip: Term;
  /** Set if it makes no trip or one, and so was numbered as no loop at all. */
  readonly trips?: number | undefined;
}

export class Loops {
  /** Those of the old version, by their place in the text, which a copy keeps. */
  readonly #old = new Map<number, Loop[]>();
  readonly #byState = new Map<Term, Loop>();
  /** What the loops of the old version give, by their keys. */
  readonly results = new Map<string, Value>();
  readonly #equivalence = new Equivalence();
  readonly #kinds = new Map<Computation, number>();
  #effectful = 0;

  add(loop: Loop): void {
    const { offset } = loop.entry.instr;
    remembered(this.#old, offset, () => []).push(loop);
    loop.state.forEach((term, i) => {
      if (term !== loop.first[i]) this.#byState.set(term, loop).set(at(loop.tested, i), loop);
    });
  }

  /** The old loop in whose state this is. */
  ownerOf(term: Term): Loop | undefined {
    return this.#byState.get(term);
  }

  /** Among the copies of one loop, that which starts most like this. */
  partnerOf({ instr, hint }: Site, first: readonly Term[]): Loop | undefined {
    const hinted = hint?.entry.loop;
    if (hinted && hint.isSurvivor) return hinted;
    const given = new Set(first);
    const likeness = (loop: Loop): number =>
      loop.first.filter((term) => given.has(term)).length + (loop === hinted ? 0.5 : 0);
    // Loops that were never read from a text all have one offset, which then shows no kinship.
    const isKin = (loop: Loop): boolean =>
      instr.offset >= 0 || loop === hinted || 2 * likeness(loop) >= loop.first.length;
    const copies = this.#old.get(instr.offset)?.filter(isKin) ?? [];
    return copies.reduce<Loop | undefined>(
      (best, loop) => (!best || likeness(loop) >= likeness(best) ? loop : best),
      undefined,
    );
  }

  /** The same for equal loops that have no side effect and start from the same. */
  keyOf({ callees, hasSideEffect }: Instruction, first: readonly Term[]): string {
    if (hasSideEffect) return String(this.#effectful++);
    const kinds = callees.map((callee) =>
      remembered(this.#kinds, this.#equivalence.representative(callee), () => this.#kinds.size),
    );
    return `${kinds.join()} ${first.map(({ id }) => id).join()}`;
  }
}

const CONDITION = 0;
const BODY = 1;
/** A state whose arrays each feed the next would otherwise take as many passes through the body as it has arrays. */
const MOST_REVISIONS = 8;

export function numberLoop(numbering: Numbering, site: Site): Value {
  const { instr, operands, hint } = site;
  const { loops, terms } = numbering.tables;
  const start = at(operands, 0);
  ensure(sameShape(instr.shape, start.shape), () => `the loop %${instr.name} does not give what it takes`);
  const key = loops.keyOf(instr, start.leaves);
  const known = numbering.matcher && loops.results.get(key);
  // A loop that has become equal to another must still be shown to give what it gave.
  const gave = hint?.isSurvivor ? hint.entry.value?.leaves : undefined;
  if (known && (!gave || sameList(gave, known.leaves))) return known;
  const trip = terms.of(`trip ${key}`, { kind: "given" }, arrayShape("s64"), []);
  const result = new LoopNumbering(numbering, site, trip).result();
  if (!numbering.matcher) loops.results.set(key, result);
  return result;
}

/** Where an array of the new loop's state stood in its partner's. */
type Places = readonly (number | undefined)[];

class LoopNumbering {
  readonly #first: readonly Term[];
  readonly #old: Loop | undefined;
  /** The same, if that was numbered as a loop. */
  readonly #partner: Loop | undefined;
  readonly #places: Places;
  readonly #trip: Term;

  constructor(
    readonly numbering: Numbering,
    readonly site: Site,
    readonly ownTrip: Term,
  ) {
    const { tables, matcher } = numbering;
    this.#first = at(site.operands, 0).leaves;
    this.#old = matcher && tables.loops.partnerOf(site, this.#first);
    this.#partner = this.#old?.trips === undefined ? this.#old : undefined;
    this.#places = this.#partner ? placesIn(this.#partner, site.instr, this.#first) : [];
    this.#trip = this.#partner?.trip ?? ownTrip;
  }

  result(): Value {
    const { numbering, site } = this;
    const { matcher, tables } = numbering;
    const { length } = numbering.effects;
    const isAsBefore =
      this.#places.every((place, i) => place === i) && this.#places.length === this.#partner?.first.length;
    // Where the state is laid out anew, a difference may only show that the guess was wrong.
    const loop = matcher && !isAsBefore ? matcher.whileUnsure(() => this.#matched()) : this.#matched();
    const trips = this.#partner ? undefined : this.#fewTrips(loop);
    if (trips !== undefined) numbering.rewind(length);
    const result =
      trips === undefined ? this.#valueOf(loop.state.map((term, i) => this.#last(term, i))) : this.#unrolled(trips);
    if (!matcher) tables.loops.add((site.entry.loop = { ...loop, trips }));
    return result;
  }

  #unrolled(trips: number): Value {
    const old = this.#old?.entry.callees ?? [];
    return range(trips).reduce(
      (state) => this.numbering.call(this.site, BODY, [state], { old }),
      this.#valueOf(this.#first),
    );
  }

  #valueOf(leaves: readonly Term[]): Value {
    return new ShapeTree(this.site.instr.shape, leaves);
  }

  #last(state: Term, index: number): Term {
    const { terms } = this.numbering.tables;
    const place = this.#places[index];
    const first = place === undefined ? this.#first[index] : this.#partner?.first[place];
    const own = place === undefined ? state : at(this.#partner?.state ?? [], place);
    return own === first
      ? state
      : terms.converted(terms.of("last", { kind: "outcome" }, own.shape, [own, this.#trip]), state.shape);
  }

  #matched(): Loop {
    const loop = this.#numbered();
    const partner = this.#partner;
    const { matcher } = this.numbering;
    if (partner && matcher) {
      matcher.require(partner.condition, loop.condition, partner.trip);
      this.#places.forEach((place, i) => {
        if (place === undefined) return;
        const anchor = at(partner.state, place);
        matcher.require(at(partner.first, place), at(loop.first, i), anchor);
        matcher.require(at(partner.next, place), at(loop.next, i), anchor);
      });
    } else loop.trip.needs = [loop.condition];
    loop.state.forEach((term, i) => {
      if (this.#places[i] === undefined && term !== loop.first[i])
        term.needs = [at(loop.first, i), at(loop.next, i), loop.trip];
    });
    return loop;
  }

  /** Arrays that start alike are taken to stay so. It goes through the body again until that holds, and none is constant. */
  #numbered(): Loop {
    const { numbering, site } = this;
    const first = this.#first;
    const options = { guard: [this.#trip], old: this.#partner?.entry.callees ?? [] };
    const isHandedOn = handedOn(site.instr);
    const makers = byElement(site.instr, (element) => nextOf(site.instr, element)?.opcode);
    const own = this.#shared((term, i) => `${term.id} ${makers[i]}`);
    let state = first.map((term, i) => {
      const inherited = this.#partner?.state[this.#places[i] ?? -1];
      if (inherited) return numbering.tables.terms.converted(inherited, term.shape);
      return isHandedOn[i] ? term : at(own, i);
    });
    const { length } = numbering.effects;
    for (let revisions = 0; ; revisions++) {
      const args = [this.#valueOf(state)];
      const next = numbering.call(site, BODY, args, options).leaves;
      const revised = revisions < MOST_REVISIONS ? this.#revised(state, next) : this.#allParted(state);
      if (sameList(revised, state)) {
        const tested = state.map((term) => this.#tested(term));
        const condition = at(numbering.call(site, CONDITION, [this.#valueOf(tested)], options).leaves, 0);
        return { entry: site.entry, first, state, tested, next, condition, trip: this.#trip };
      }
      state = revised;
      numbering.rewind(length);
    }
  }

  /** A term for each leaf of the state, which those with the same key share. */
  #shared(keyOf: (first: Term, index: number) => string): Term[] {
    const terms = new Map<string, Term>();
    return this.#first.map((first, i) =>
      remembered(terms, keyOf(first, i), () =>
        this.numbering.tables.terms.of(`state ${i}`, { kind: "given" }, first.shape, [this.ownTrip]),
      ),
    );
  }

  /** Whether it changes, and has a term that is not the partner's. */
  #isOwn(state: readonly Term[], index: number): boolean {
    return this.#places[index] === undefined && state[index] !== this.#first[index];
  }

  #allParted(state: readonly Term[]): Term[] {
    return this.#shared((_, i) => String(i)).map((parted, i) => (this.#isOwn(state, i) ? parted : at(state, i)));
  }

  #revised(state: readonly Term[], next: readonly Term[]): Term[] {
    const first = this.#first;
    const isOwn = (i: number): boolean => this.#isOwn(state, i);
    const parted = this.#shared((_, i) => `${at(state, i).id} ${at(next, i).id}`);
    const groups = groupBy(range(state.length).filter(isOwn), (i) => state[i]);
    const mustPart = [...groups.values()].some((group) => new Set(pick(next, group)).size > 1);
    return state.map((term, i) => {
      if (!isOwn(i)) return term;
      if (mustPart) return at(parted, i);
      return next[i] === term || next[i] === first[i] ? at(first, i) : term;
    });
  }

  /** The condition also sees a counter's last value, which the body does not, so it has a term of its own for that. */
  #tested(term: Term): Term {
    const isState = term.form.kind === "given" && term.operands[0] === this.#trip;
    if (!isState || !isCounter(term)) return term;
    return this.numbering.tables.terms.of("tested", { kind: "given" }, term.shape, [term]);
  }

  /** 0 or 1, if the loop is known to make that many trips, and so is the same as no loop. */
  #fewTrips(loop: Loop): number | undefined {
    if (at(this.site.instr.callees, CONDITION).hasSideEffect) return undefined;
    return fewTrips(this.numbering.module, loop);
  }
}

/** For each leaf of a loop's state, a flag or a mark of the element that it is part of. */
const byElement = <T>({ shape }: Instruction, valueAt: (element: number) => T): readonly T[] =>
  ShapeTree.of(shape, (_, [element = -1]) => valueAt(element)).leaves;

function nextOf(loop: Instruction, element: number): Instruction | undefined {
  const { root } = at(loop.callees, BODY);
  return root.opcode === "tuple" ? root.operands[element] : undefined;
}

/** Which leaves the body plainly hands on as they are. That spares going through it twice. */
const handedOn = (loop: Instruction): readonly boolean[] =>
  byElement(loop, (element) => {
    const next = nextOf(loop, element);
    return (
      next?.opcode === "get-tuple-element" && next.attrs.index === element && next.operands[0].opcode === "parameter"
    );
  });

/** What the instructions that read each leaf are known by, whatever its index. */
function readersOf(loop: Instruction): readonly (readonly string[])[] {
  const users = loop.callees.flatMap(({ parameters }) => parameters.flatMap((parameter) => parameter.users()));
  const readers = groupBy(users, (user) => (user.opcode === "get-tuple-element" ? user.attrs.index : -2));
  return byElement(loop, (element) => readers.get(element)?.map(({ name }) => name) ?? []);
}

/** By their readers; failing that by their place, if the state has the shape that it had; or else by their first values. */
function placesIn(partner: Loop, loop: Instruction, first: readonly Term[]): Places {
  const old = partner.entry.instr;
  if (sameShapeUpToPrecision(old.shape, loop.shape) && first.every((term, i) => term === partner.first[i]))
    return range(first.length);
  const isHandedOn = handedOn(loop);
  const oldReaders = new Map<string, number[]>();
  readersOf(old).forEach((names, place) =>
    names.forEach((name) => oldReaders.set(name, [...(oldReaders.get(name) ?? []), place])),
  );
  const taken = new Set<number>();
  function take(candidates: readonly number[], term: Term): number | undefined {
    const place = candidates.find(
      (each) => !taken.has(each) && sameShapeUpToPrecision(at(partner.first, each).shape, term.shape),
    );
    if (place !== undefined) taken.add(place);
    return place;
  }
  const isAlike = sameShapeUpToPrecision(old.shape, loop.shape);
  const byReader = readersOf(loop).map((names, i) =>
    isHandedOn[i] && !isAlike
      ? undefined
      : take(
          names.flatMap((name) => oldReaders.get(name) ?? []),
          at(first, i),
        ),
  );
  const changing = range(partner.first.length).filter((place) => partner.state[place] !== partner.first[place]);
  const byFirst = groupBy(changing, (place) => partner.first[place]);
  return first.map(
    (term, i) =>
      byReader[i] ?? (isAlike ? take([i], term) : isHandedOn[i] ? undefined : take(byFirst.get(term) ?? [], term)),
  );
}
