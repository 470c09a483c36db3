// A while loop seen as a list of state elements.
import {
  asTuple,
  at,
  isPlainResult,
  isSeparable,
  isSeparableWithReaders,
  isUsedWhole,
  knownElement,
  readersOf,
  sameShape,
  splice,
  withOwnCallees,
  type Computation,
  type Instruction,
  type Reader,
  type Shape,
} from "../../toolkit/index.js";

export type While = Instruction<"while">;

/** A loop whose body and condition read its state element by element, and whose body returns a `tuple`. */
export class Loop {
  private constructor(readonly site: While) {}

  static open(site: While): Loop | undefined {
    const { body, condition } = site.attrs;
    const parameters = [...body.parameters, ...condition.parameters];
    if (parameters.length !== 2 || site.hasControlEdges || !isPlainResult(body.root)) return;
    if (!sameShape(site.operands[0].shape, site.shape)) return;
    const isPinned = (state: Instruction<"parameter">): boolean =>
      isUsedWhole(state) || state.hasControlEdges || state.attrs.parameter_replication !== undefined;
    if (parameters.some(isPinned)) return;
    if (!isSeparable(site.operands[0], site.shape) || !isSeparable(body.root, site.shape)) return;
    if (![site, ...parameters].every((tuple) => isSeparableWithReaders(tuple, site.shape))) return;
    return new Loop(site);
  }

  get body(): Computation {
    return this.site.attrs.body;
  }
  get elements(): readonly Shape[] {
    return asTuple(this.site.shape).elements;
  }
  /** The parameters of the body and of the condition. */
  get states(): Instruction<"parameter">[] {
    return this.site.callees.map(({ parameters }) => at(parameters, 0));
  }

  /** The same loop, with a body and a condition that nothing else calls. */
  owned(): Loop {
    return new Loop(withOwnCallees(this.site));
  }

  /** What an element starts as, if an instruction holds just that. */
  initial(index: number): Instruction | undefined {
    return knownElement(this.site.operands[0], index);
  }
  /** What the body gives an element for the next trip. */
  next(index: number): Instruction {
    return at<Instruction>(this.body.root.operands, index);
  }
  /** Whether the body hands the element on as it came. */
  isInvariant(index: number): boolean {
    return stateIndex(this.next(index)) === index;
  }

  /** Replaces each read of the state in the body and the condition by what `valueFor` gives, if anything. */
  replaceReads(valueFor: (reader: Reader) => (() => Instruction) | undefined): void {
    for (const reader of this.states.flatMap(readersOf)) {
      const build = reader.parent.has(reader) && valueFor(reader);
      if (build) splice(reader, build);
    }
  }
}

/** Which element of the state an instruction of a body or a condition reads, if it is such a read. */
export const stateIndex = (instr: Instruction): number | undefined =>
  instr.opcode === "get-tuple-element" && instr.operands[0].opcode === "parameter" ? instr.attrs.index : undefined;
