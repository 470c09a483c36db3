import { at, type Builder, type ElementType, type Instruction, type Opcode } from "../../toolkit/index.js";

/** What a counted loop is made of that reads and writes one part of its arrays in each trip. */
export const LOOP_OPS: readonly Opcode[] = ["while", "compare", "add", "dynamic-slice", "dynamic-update-slice"];

/** Gives the next `state`. `outer` gives, for a value from outside the loop, the one to use inside it. */
type Step = (
  b: Builder,
  i: Instruction,
  state: readonly Instruction[],
  outer: (value: Instruction) => Instruction,
) => readonly Instruction[];

/** Runs `step` for each `i` below `count`, and gives the last state. `captured` are the values that it reads. */
export function countedLoop(
  b: Builder,
  { count, type = "s32" }: { readonly count: number; readonly type?: ElementType },
  initial: readonly Instruction[],
  captured: readonly Instruction[],
  step: Step,
): Instruction[] {
  const zero = b.scalar(type, 0);
  if (count === 1) return [...step(b, zero, initial, (value) => value)];
  const loop = b.while(
    b.tuple([zero, ...initial, ...captured]),
    (c, carried) => c.lt(c.getTupleElement(carried, 0), count),
    (c, carried) => {
      const i = c.getTupleElement(carried, 0);
      const state = initial.map((_, k) => c.getTupleElement(carried, 1 + k));
      const invariants = captured.map((_, k) => c.getTupleElement(carried, 1 + initial.length + k));
      const next = step(c, i, state, (value) => at(invariants, captured.indexOf(value)));
      return c.tuple([c.add(i, 1), ...next, ...invariants]);
    },
  );
  return initial.map((_, k) => b.getTupleElement(loop, 1 + k));
}
