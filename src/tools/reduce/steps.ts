// The ways to make a module smaller. None has to keep its meaning, or even succeed: each candidate is verified and tested.
import { Builder, builderOf } from "../../builder/builder.js";
import { evaluate, randomArguments, type Observer } from "../../interp/index.js";
import type { AnnotationName } from "../../ir/annotations/index.js";
import { Computation } from "../../ir/computation.js";
import { cloneModule, copyInstructions } from "../../ir/copy.js";
import { fail, resultOrFault } from "../../ir/error.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import type { Literal } from "../../ir/literal.js";
import { allInstructions, Module } from "../../ir/module.js";
import { ShapeTree } from "../../ir/shape-tree.js";
import { byteSize, isArray, sameShape, tupleShape, type Shape } from "../../ir/shape.js";
import { runPasses } from "../../pipeline/run-passes.js";
import { extractItem, standInFor } from "../extract.js";

export interface Step {
  /** As in "now cutting instructions". */
  readonly activity: string;
  /** The names of what it may be applied to. */
  targets(module: Module): readonly string[];
  /** Set if it takes one target at a time. */
  readonly oneByOne?: boolean;
  /** Leaves `module` as it was. */
  apply(module: Module, chosen: ReadonlySet<string>): Module;
}

const namesOf = (items: readonly { readonly name: string }[]): string[] => items.map(({ name }) => name);
const outputsOf = ({ root }: Computation): readonly Instruction[] => (root.opcode === "tuple" ? root.operands : [root]);

/** Whether it does anything but bring values in or out. */
export function isWork(instr: Instruction): boolean {
  if (instr.opcode === "broadcast") return instr.operands[0].opcode !== "constant";
  if (instr.opcode === "after-all") return instr.operands.length > 0;
  return !instr.hasTrait("resident") && instr.opcode !== "tuple";
}

/** A module whose entry has just the instructions that `keeps`; what they need from the rest become parameters. */
function keepOnly(module: Module, keeps: (instr: Instruction) => boolean, outputs: readonly Instruction[]): Module {
  const { entry } = module;
  const order = entry.schedule().filter(({ opcode }) => opcode !== "parameter");
  const body = order.filter(keeps);
  const needed = new Set([...body.flatMap(operandsOf), ...outputs]);
  const graph = new Computation(entry.name);
  const isInput = (instr: Instruction): boolean =>
    instr.opcode === "parameter" ? needed.has(instr) || keeps(instr) : needed.has(instr) && !keeps(instr);
  const inputs = new Map(
    [...entry.parameters, ...order].filter(isInput).map((instr) => [instr, standInFor(graph, instr)]),
  );
  const results = outputs.map(copyInstructions(body, graph, { substitute: (original) => inputs.get(original) }));
  graph.setRoot(results.length === 1 ? at(results, 0) : graph.emit("tuple", results));
  graph.prune(graph.instructions());
  return module.withEntry(graph);
}

/** What loses its last user becomes an output, so that any part of the graph can go, whichever end it is at. */
const cutToParameters: Step = {
  activity: "cutting instructions out",
  targets: ({ entry }) =>
    namesOf(entry.postOrder().filter((instr) => instr.opcode !== "parameter" && !isResultTuple(instr))),
  apply(original, chosen) {
    const module = cloneModule(original);
    const keeps = (instr: Instruction): boolean =>
      instr.opcode !== "parameter" && !isResultTuple(instr) && !chosen.has(instr.name);
    const outputs = new Set(outputsOf(module.entry));
    const isOutput = (instr: Instruction): boolean =>
      outputs.has(instr) || (isWork(instr) && !instr.users().some(keeps));
    const kept = module.entry.postOrder().filter(keeps);
    return keepOnly(module, keeps, kept.filter(isOutput));
  },
};

const isResultTuple = (instr: Instruction): boolean => instr.opcode === "tuple" && instr.isRoot;

const dropOutputs: Step = {
  activity: "dropping outputs",
  targets: ({ entry }) => (isResultTuple(entry.root) ? outputsOf(entry).map((_, i) => String(i)) : []),
  apply(original, chosen) {
    const module = cloneModule(original);
    const outputs = outputsOf(module.entry).filter((_, i) => !chosen.has(String(i)));
    return keepOnly(module, (instr) => !isResultTuple(instr), outputs);
  },
};

/** A step that is tried once, on the module as a whole. */
const wholeModule = (activity: string, edit: (copy: Module) => Module | void): Step => ({
  activity,
  targets: () => ["all"],
  apply(module) {
    const copy = cloneModule(module);
    return edit(copy) ?? copy;
  },
});

const dropUnusedParameters = wholeModule("dropping unused parameters", (module) =>
  keepOnly(module, (instr) => instr.opcode !== "parameter" && !isResultTuple(instr), outputsOf(module.entry)),
);

const runningPass = (name: string): Step =>
  wholeModule(`running ${name}`, (module) => {
    try {
      runPasses(module, name);
    } catch {
      // This very crash may be what is being reduced.
      fail(`${name} crashed`);
    }
  });

const stripping = (annotation: AnnotationName): Step =>
  wholeModule(`stripping ${annotation}`, (module) => {
    for (const instr of allInstructions(module)) instr.parent.annotate(instr, { [annotation]: undefined });
  });

const stripOrder = wholeModule("stripping the schedule and control dependencies", (module) => {
  module.setHeader({ isScheduled: false });
  for (const instr of allInstructions(module)) {
    for (const later of instr.controlSuccessors) instr.parent.unorder(instr, later);
  }
});

const stripHeader = wholeModule("stripping the header", (module) => {
  module.setHeader({ otherFields: new Map(), aliases: [], donors: [], frontendAttributes: undefined });
});

const enterCallee: Step = {
  activity: "keeping only a called computation",
  oneByOne: true,
  targets: ({ entry }) => [...new Set(namesOf(entry.callSites().flatMap((site) => site.callees)))],
  apply(module, chosen) {
    const callee = module.computations.find(({ name }) => chosen.has(name))!;
    return Object.assign(extractItem(module, callee), { name: module.name });
  },
};

/** A step that swaps instructions, in any computation, for something simpler. No signature changes. */
function replacing(
  activity: string,
  applies: (instr: Instruction, module: Module) => boolean,
  build: (instr: Instruction, b: Builder, original: Module) => Instruction,
): Step {
  return {
    activity,
    targets: (module) => namesOf(allInstructions(module).filter((instr) => applies(instr, module))),
    apply(original, chosen) {
      const module = cloneModule(original);
      for (const instr of allInstructions(module).reverse()) {
        const graph = instr.parent;
        if (!chosen.has(instr.name) || !graph.has(instr)) continue;
        const standIn = build(instr, builderOf(graph), original);
        graph.replaceUses(instr, standIn);
        graph.remove(instr);
        graph.prune([...operandsOf(instr), standIn]);
      }
      return module;
    },
  };
}

const filled = (b: Builder, shape: Shape, value: number): Instruction =>
  ShapeTree.of(shape, (leaf) => (isArray(leaf) ? b.splat(leaf, value) : b.emit("after-all", []))).close(b.tuple);

const cutToConstant = (value: number): Step =>
  replacing(`replacing instructions by ${value}`, isWork, ({ shape }, b) => filled(b, shape, value));

const MAX_CONSTANT_BYTES = 4096;
const RUN_LIMITS = { maxSteps: 1e6, maxMemory: 2 ** 28, fillElided: true };
const seenValues = new WeakMap<Module, ReadonlyMap<string, Literal>>();

/** The last value of each small array in a run on the default random arguments, as far as that run gets. */
function valuesSeenIn(module: Module): ReadonlyMap<string, Literal> {
  const known = seenValues.get(module);
  if (known) return known;
  const values = new Map<string, Literal>();
  seenValues.set(module, values);
  if (byteSize(tupleShape(module.entry.signature.parameters)) > RUN_LIMITS.maxMemory) return values;
  const observe: Observer = (instr, _, result) => {
    if (result.kind === "array" && result.data.byteLength <= MAX_CONSTANT_BYTES) values.set(instr.name, result);
  };
  resultOrFault(() => evaluate(module, randomArguments(module), { ...RUN_LIMITS, observe }));
  return values;
}

/** For a failure that needs particular values. */
const cutToSeenValue = replacing(
  "replacing instructions by their values",
  (instr, module) => isWork(instr) && valuesSeenIn(module).has(instr.name),
  ({ name }, b, original) => b.constant(valuesSeenIn(original).get(name)!),
);

const likeOperands = (instr: Instruction): Instruction[] =>
  operandsOf(instr).filter(({ shape }) => sameShape(shape, instr.shape));

const bypass = (which: number): Step =>
  replacing(
    "replacing instructions by an operand",
    (instr) => likeOperands(instr).length > which,
    (instr) => at(likeOperands(instr), which),
  );

/** What a call, a fusion, one turn of a loop or one branch runs, and on which operands. */
function bodyOf(instr: Instruction, branch: number): [Computation, readonly Instruction[]] | undefined {
  if (instr.opcode === "conditional") {
    const taken = instr.attrs.branch_computations[branch];
    return taken && [taken, [at(instr.operands, branch + 1)]];
  }
  if (branch > 0) return undefined;
  if (instr.opcode === "while") return [instr.attrs.body, instr.operands];
  return instr.opcode === "call" || instr.opcode === "fusion" ? [at(instr.callees, 0), instr.operands] : undefined;
}

const inline = (branch: number): Step =>
  replacing(
    "inlining computations",
    (instr) => bodyOf(instr, branch) !== undefined,
    (instr) => {
      const [callee, operands] = bodyOf(instr, branch)!;
      const substitute = (original: Instruction): Instruction | undefined =>
        original.opcode === "parameter" ? operands[original.attrs.number] : undefined;
      return copyInstructions(callee.schedule(), instr.parent, { substitute })(callee.root);
    },
  );

/** The steps that take away most at a stroke come first. */
export const STEPS: readonly Step[] = [
  stripping("metadata"),
  stripOrder,
  dropOutputs,
  cutToParameters,
  enterCallee,
  inline(0),
  inline(1),
  cutToConstant(1),
  cutToConstant(0),
  bypass(0),
  bypass(1),
  cutToSeenValue,
  runningPass("tuple-simplifier"),
  runningPass("dce"),
  dropUnusedParameters,
  stripHeader,
  ...(["sharding", "frontend_attributes", "backend_config", "statistics", "origin"] as const).map(stripping),
];
