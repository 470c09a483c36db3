import {
  anyOp,
  at,
  builderOf,
  copyInstructions,
  definePass,
  dependencyOrder,
  editMatches,
  elementOf,
  identicalShape,
  isArray,
  isSharded,
  operandsOf,
  readByElement,
  speculationTest,
  tripCount,
  tupleShape,
  type Instruction,
} from "../../toolkit/index.js";
import { Loop, stateIndex, type While } from "./loop.js";

/** Each sweep moves code out of one loop. Without a bound, deep nests would carry quadratically many values. */
const MAX_SWEEPS = 8;

export const whileLoopInvariantCodeMotion = definePass({
  name: "while-loop-invariant-code-motion",
  summary: "Compute before a loop what every trip of its body would compute again, and pass it in as state.",
  run(module) {
    for (let sweep = 0; sweep < MAX_SWEEPS; sweep++) {
      const { version } = module;
      const canSpeculate = speculationTest(module);
      const hoistFrom = ({ root: site }: { root: While }): void => {
        const loop = (tripCount(site) ?? Infinity) > 1 ? Loop.open(site) : undefined;
        if (!loop || !canGrow(loop) || valuesToHoist(loop, canSpeculate).length === 0) return;
        const own = loop.owned();
        hoist(own, valuesToHoist(own, canSpeculate));
      };
      editMatches(module, anyOp("while"), hoistFrom, { from: "callers" });
      if (module.version === version) break;
    }
  },
});

/** A sharding for the whole state would say nothing, or the wrong thing, of new elements. */
const canGrow = ({ site, body, states }: Loop): boolean =>
  [site, site.operands[0], body.root, ...states].every((tuple) => !isSharded(tuple));

/** These cost little or nothing where they are used, so they move only along with something that does. */
function isNearlyFree(instr: Instruction): boolean {
  if (!isArray(instr.shape) || stateIndex(instr) !== undefined || instr.operands.length === 0) return true;
  return instr.opcode === "bitcast" || (instr.hasTrait("picks-from-first") && instr.operands.length === 1);
}

/** The invariant values of the body that are worth carrying: those that what stays in the loop still needs. */
function valuesToHoist(loop: Loop, canSpeculate: (instr: Instruction) => boolean): Instruction[] {
  const order = loop.body.postOrder();
  const invariants = new Set<Instruction>();
  for (const instr of order) {
    const index = stateIndex(instr);
    const isInvariant =
      index === undefined
        ? instr.opcode !== "parameter" && canSpeculate(instr) && operandsOf(instr).every((x) => invariants.has(x))
        : loop.isInvariant(index);
    if (isInvariant && !instr.hasControlEdges && !instr.isRoot) invariants.add(instr);
  }
  const needed = new Set(order.filter((instr) => !invariants.has(instr)));
  const values = [];
  for (const instr of order.reverse()) {
    if (!needed.has(instr)) continue;
    if (invariants.has(instr) && !isNearlyFree(instr)) values.push(instr);
    else for (const operand of operandsOf(instr)) needed.add(operand);
  }
  return values.reverse();
}

function hoist({ site, body, states, elements }: Loop, values: readonly Instruction[]): void {
  const graph = site.parent;
  const [init] = site.operands;
  const substitute = (instr: Instruction): Instruction | undefined => {
    const index = stateIndex(instr);
    if (index === undefined) return;
    const value = elementOf(init, index);
    return identicalShape(value.shape, instr.shape) ? value : graph.emit("copy", [value], {}, instr.shape);
  };
  const moved = dependencyOrder(values).filter((instr) => instr.opcode !== "parameter");
  const copyOf = copyInstructions(moved, graph, { substitute });
  const shape = tupleShape([...elements, ...values.map((value) => value.shape)]);
  const grow = (tuple: Instruction, operands = operandsOf(tuple)): Instruction => {
    const grown = tuple.parent.rebuild(tuple, { shape, operands });
    grown.parent.annotate(grown, { origin: undefined });
    return grown;
  };

  readByElement(site);
  const start = graph.emit("tuple", [...elements.map((_, index) => elementOf(init, index)), ...values.map(copyOf)]);
  graph.annotate(start, { metadata: init.metadata });
  grow(site, [start]);
  graph.prune([init]);

  for (const state of states) grow(state);
  const readers = values.map((_, i) => builderOf(body).getTupleElement(at(body.parameters, 0), elements.length + i));
  grow(body.root, [...operandsOf(body.root), ...readers]);
  values.forEach((value, i) => {
    const { sharding, metadata } = value;
    body.annotate(at(readers, i), { sharding, metadata });
    body.replaceUses(value, at(readers, i));
  });
  body.prune(values);
  for (const original of moved) {
    if (!body.has(original) && stateIndex(original) === undefined) graph.inheritName(copyOf(original), original);
  }
}
