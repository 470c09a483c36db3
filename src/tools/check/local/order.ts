// Whether side effects that control dependencies put in order are still in that order.
import { operandsOf, type Instruction } from "../../../ir/instruction.js";
import type { Term } from "./terms.js";

/** The start or the end of an instruction, in one place of the call tree. */
export interface Event {
  /** What it waits for by control dependencies, or as part of a call; and what for as operands. */
  readonly controls: Event[];
  readonly operands: readonly Event[];
  /** Of a start. */
  readonly end?: Event;
  effect?: Term;
}

export class Order {
  readonly #starts: Event[] = [];

  /** For a computation that `caller` runs: makes the events of each instruction in turn, and gives its start. */
  enter(caller: Event | undefined): (instr: Instruction) => Event {
    const ends = new Map<Instruction, Event>();
    const endsOf = (instructions: readonly Instruction[]): Event[] => instructions.map((each) => ends.get(each)!);
    return (instr) => {
      const end: Event = { controls: [], operands: [] };
      const controls = [...endsOf(instr.controlPredecessors), ...(caller ? [caller] : [])];
      const start = { controls, operands: endsOf(operandsOf(instr)), end };
      end.controls.push(start);
      caller?.end?.controls.push(end);
      ends.set(instr, end);
      this.#starts.push(start);
      return start;
    };
  }

  /** Two effects, the earlier first, that nothing in `other` keeps in that order. */
  lostIn(other: Order): readonly Term[] | undefined {
    const places = new Map(other.#starts.map((start) => [start.effect, start]));
    for (const start of this.#starts) {
      const place = start.effect && places.get(start.effect);
      if (!start.effect || !place) continue;
      const wanted = new Set(effectsBefore(start, (event) => (event.effect && event !== start ? [] : event.controls)));
      for (const effect of wanted) if (!places.has(effect)) wanted.delete(effect);
      for (const effect of effectsBefore(place, (event) =>
        wanted.size > 0 ? [...event.controls, ...event.operands] : [],
      ))
        wanted.delete(effect);
      const [lost] = wanted;
      if (lost) return [lost, start.effect];
    }
    return undefined;
  }
}

function* effectsBefore(start: Event, waitsFor: (event: Event) => readonly Event[]): Generator<Term> {
  const seen = new Set([start]);
  for (const event of seen) {
    if (event.effect && event !== start) yield event.effect;
    for (const earlier of waitsFor(event)) seen.add(earlier);
  }
}
