// Which elements of tuples a module needs, followed through loops, calls and branches.
import {
  allInstructions,
  at,
  canChangeSignature,
  elementsOf,
  isDynamic,
  operandsOf,
  remembered,
  type Instruction,
  type Module,
} from "../../toolkit/index.js";

/** Gives the elements of an instruction that a result, a side effect or a choice of path depends on. */
export function findLiveElements(module: Module): (instr: Instruction) => ReadonlySet<number> {
  const live = new Map<Instruction, Set<number>>();
  const liveIn = (instr: Instruction): Set<number> => remembered(live, instr, () => new Set());
  const pending: (readonly [Instruction, number])[] = [];
  const neededWhole = new Set<Instruction>();

  /** An array counts as its own element 0. XLA's verifier lets a loop start with fewer elements than it gives. */
  function need(instr: Instruction, index: number): void {
    if (index >= elementsOf(instr.shape).length || liveIn(instr).has(index)) return;
    liveIn(instr).add(index);
    pending.push([instr, index]);
  }
  function needAll(instr: Instruction): void {
    if (neededWhole.has(instr)) return;
    neededWhole.add(instr);
    elementsOf(instr.shape).forEach((_, index) => need(instr, index));
  }
  const opened = new Set<Instruction>();
  function needInputs(instr: Instruction): void {
    if (opened.has(instr)) return;
    opened.add(instr);
    operandsOf(instr).forEach(needAll);
    for (const { root } of instr.callees) needAll(root);
  }

  needAll(module.entry.root);
  for (const instr of allInstructions(module)) {
    // Paths stay as they are even where nothing needs them, so that no loop stops ending.
    if (instr.opcode === "while") needAll(instr.attrs.condition.root);
    if (instr.opcode === "conditional") needAll(instr.operands[0]);
    const isEffect = instr.hasSideEffect && instr.callKind !== "steps";
    const isOpaque = instr.opcode === "call" && !canChangeSignature(instr.attrs.to_apply);
    if (isEffect || isOpaque || instr.hasControlEdges || instr.hasTrait("async")) needInputs(instr);
    elementsOf(instr.shape).forEach((shape, index) => isDynamic(shape) && need(instr, index));
  }

  for (let next = pending.pop(); next; next = pending.pop()) {
    const [instr, index] = next;
    if (instr.opcode === "tuple") needAll(at(instr.operands, index));
    else if (instr.opcode === "get-tuple-element") need(instr.operands[0], instr.attrs.index);
    else if (instr.opcode === "while")
      for (const state of [instr.operands[0], instr.attrs.body.root]) need(state, index);
    else if (instr.callKind === "steps") for (const { root } of instr.callees) need(root, index);
    else if (instr.opcode === "parameter") for (const source of sourcesOf(instr)) need(source, index);
    else needInputs(instr);
  }
  return liveIn;
}

/** What may be passed as a parameter by a loop, a call or a branch. */
function sourcesOf({ parent, attrs }: Instruction<"parameter">): Instruction[] {
  return parent.callers().flatMap((site) => {
    if (site.opcode === "while") return [site];
    if (site.opcode === "conditional") return site.operands.slice(1).filter((_, i) => site.callees[i] === parent);
    return site.callKind === "steps" ? [at(operandsOf(site), attrs.number)] : [];
  });
}
