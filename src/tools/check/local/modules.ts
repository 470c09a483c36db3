// A region as two modules that take the same arguments.
import { Builder } from "../../../builder/builder.js";
import type { Computation } from "../../../ir/computation.js";
import { copyComputation } from "../../../ir/copy.js";
import type { DeviceGrid } from "../../../ir/groups.js";
import { operandsOf, type Instruction } from "../../../ir/instruction.js";
import { at } from "../../../ir/lists.js";
import { calleesFirst, type Module } from "../../../ir/module.js";
import { ShapeTree } from "../../../ir/shape-tree.js";
import { asArray, identicalShape, leavesOf } from "../../../ir/shape.js";
import { clocksOf, inputsOf, isCollective, type Region } from "./cut.js";
import { readsLayouts } from "./numbering.js";
import type { Term } from "./terms.js";

/** What a change replaced, and what it put there. */
export interface Pair {
  readonly before: Module;
  readonly after: Module;
}

const ALONE = { replicaCount: 1, partitionCount: 1 };

/** `source` lends its custom calls, and `grid` is for a region with a collective. The first parameters pick the counters' trips. */
export function modulesOf(region: Region, source: Module, grid: DeviceGrid): Pair {
  const inputs = inputsOf(region);
  const devices = [...region.inner].some(isCollective) ? grid : ALONE;
  function moduleOf(result: Term): Module {
    const b = new Builder("change");
    const trips = new Map(Array.from(clocksOf(region), (clock) => [clock, b.parameter("s32")]));
    function inputFor(term: Term): Instruction {
      const counter = region.counters?.get(term);
      if (!counter) return b.parameterOf(term.shape);
      // An index is clamped, so awkward ones pick the first trip and the last.
      return b.reshape(b.dynamicSlice(b.constant(counter.values), [trips.get(counter.clock)!], [1]), []);
    }
    const made = new Map(inputs.map((term) => [term, inputFor(term)]));
    const needed = new Set([result]);
    for (const term of needed) if (region.inner.has(term)) for (const operand of term.operands) needed.add(operand);
    for (const term of [...needed].sort((x, y) => x.id - y.id)) {
      if (!made.has(term))
        made.set(
          term,
          emit(b, source, term, (operand) => made.get(operand)!),
        );
    }
    b.graph.setRoot(made.get(result)!);
    const module = source.withEntry(b.graph);
    module.setHeader({ ...devices, isScheduled: false, frontendAttributes: undefined });
    return module;
  }
  return { before: moduleOf(region.old), after: moduleOf(region.now) };
}

function emit(b: Builder, source: Module, term: Term, madeOf: (operand: Term) => Instruction): Instruction {
  const { form, shape } = term;
  const operands = term.operands.map(madeOf);
  if (form.kind === "op") return copyOf(b, source, form.instr, term.operands, madeOf);
  const first = at(operands, 0);
  if (form.kind === "convert") return b.convert(first, asArray(shape).type);
  if (form.kind === "leaf") {
    const path = at(ShapeTree.of(first.shape, (_, index) => index).leaves, form.index);
    return path.reduce(b.getTupleElement, first);
  }
  // True takes the first branch, and an index out of range the last.
  const isTaken = (branch: number): Instruction => (first.type === "pred" ? first : b.eq(first, branch));
  const options = operands.slice(1);
  return options.reduceRight((rest, option, branch) => b.emit("select", [isTaken(branch), option, rest]));
}

function copyOf(
  b: Builder,
  source: Module,
  instr: Instruction,
  leaves: readonly Term[],
  madeOf: (operand: Term) => Instruction,
): Instruction {
  let start = 0;
  const operands = operandsOf(instr).map(({ shape }) => {
    const own = leaves.slice(start, (start += leavesOf(shape).length));
    // An async op must take its start itself, and not a tuple of the same arrays.
    const whole = instr.hasTrait("async") && own[0]?.form.kind === "leaf" ? own[0].operands[0] : undefined;
    if (whole && shape.type === "tuple") return madeOf(whole);
    const value = new ShapeTree(shape, own.map(madeOf)).close((elements) => b.tuple(elements));
    return readsLayouts(source, instr) && !identicalShape(value.shape, shape)
      ? b.emit("copy", [value], {}, shape)
      : value;
  });
  // The module's own computations must not gain callers.
  const copies = new Map<Computation, Computation>();
  const callee = (original: Computation): Computation => copies.get(original)!;
  for (const graph of calleesFirst(instr.callees)) copies.set(graph, copyComputation(graph, { callee }));
  const copy = b.graph.clone(instr, { operands, callee });
  b.graph.annotate(copy, { sharding: undefined, metadata: undefined, origin: undefined });
  return copy;
}
