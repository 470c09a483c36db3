import {
  anyOp,
  at,
  definePass,
  editMatches,
  elementsOf,
  elementsRead,
  expandedSizes,
  inlineAt,
  isPlainResult,
  isSeparable,
  isSeparableWithReaders,
  knownScalar,
  narrowTuple,
  operandsOf,
  range,
  readersOf,
  splice,
  subtuple,
  withOwnCallees,
  type Computation,
  type Instruction,
} from "../../toolkit/index.js";
import { canInlineBranch, canSelect, replaceBySelects, type Conditional } from "./selects.js";

/** A branch with more instructions than this is worth skipping, however cheap each is. */
const MAX_CHEAP_BRANCH = 10_000;

export const simplifyConditional = definePass({
  name: "simplify-conditional",
  summary: "Inline a branch that is always taken, select between cheap branches, and drop unused operands and results.",
  run(module) {
    if (!module.computations.some(isBranch)) return;
    const costOf = expandedSizes(
      module,
      (site) => site.opcode === "conditional",
      (graph) => (isBranch(graph) && graph.instructions().every(isCheap) ? graph.size : Infinity),
    );
    const simplify = ({ root: site }: { root: Conditional }): Instruction[] | void => {
      const taken = branchTaken(site);
      if (taken !== undefined && canInlineBranch(site, taken)) {
        return inlineAt(site, at(site.callees, taken), [at(site.operands, taken + 1)]);
      }
      const areCheap = site.callees.every((branch) => costOf(branch) <= MAX_CHEAP_BRANCH);
      if (areCheap && isTwoWay(site) && !site.hasSideEffect && canSelect(site)) return replaceBySelects(site);
      dropUnusedOperands(dropUnusedResults(site));
    };
    editMatches(module, anyOp("conditional"), simplify, { from: "callers" });
  },
});

const isBranch = (graph: Computation): boolean => graph.isCalledBy("conditional");
const isTwoWay = (instr: Instruction): boolean =>
  instr.opcode === "conditional" && instr.operands[0].shape.type === "pred";

/** Whether it does no more than a pass over its operands. */
function isCheap(instr: Instruction): boolean {
  if (instr.hasTrait("collective") || instr.hasTrait("barrier") || instr.hasTrait("updates-part")) return false;
  if (instr.hasTrait("elementwise") || instr.hasTrait("resident") || instr.hasTrait("view")) return true;
  if (instr.hasTrait("data-movement")) return !instr.hasTrait("costly");
  if (instr.opcode === "reduce") return instr.attrs.to_apply.callSites().length === 0;
  return instr.opcode === "iota" || isTwoWay(instr);
}

function branchTaken(site: Conditional): number | undefined {
  const [selector, ...args] = site.operands;
  const branches = site.attrs.branch_computations;
  if (branches.length === 0 || branches.length !== args.length) return;
  if (branches.every((branch, index) => branch === branches[0] && args[index] === args[0])) return 0;
  const value = knownScalar(selector);
  if (value === undefined) return;
  if (selector.type === "pred") return value === 0n ? branches.length - 1 : 0;
  return value >= 0n && value < branches.length ? Number(value) : branches.length - 1;
}

/** Also of results that are equal in every branch, only the first stays. */
function dropUnusedResults(shared: Conditional): Conditional {
  const roots = shared.callees.map(({ root }) => root);
  const read = elementsRead([shared]);
  if (!read || !roots.every(isPlainResult)) return shared;
  if (![shared, ...roots].every((tuple) => isSeparableWithReaders(tuple, shared.shape))) return shared;

  const firsts = new Map<string, number>();
  const sources = new Map<number, number>();
  for (const index of read) {
    const values = roots.map((root) => at(root.operands, index).id).join();
    if (!firsts.has(values)) firsts.set(values, index);
    sources.set(index, firsts.get(values) ?? index);
  }
  const kept = [...firsts.values()];
  if (kept.length === elementsOf(shared.shape).length || (kept.length === 0 && !shared.hasSideEffect)) return shared;

  const site = withOwnCallees(shared);
  for (const reader of readersOf(site)) {
    const source = sources.get(reader.attrs.index) ?? reader.attrs.index;
    if (source !== reader.attrs.index) splice(reader, (b) => b.getTupleElement(site, source));
  }
  for (const branch of site.callees) {
    const results = operandsOf(branch.root);
    narrowTuple(branch.root, kept);
    branch.prune(results);
  }
  return narrowTuple(site, kept);
}

function dropUnusedOperands(shared: Conditional): void {
  const keptOf = (site: Conditional, index: number): number[] | undefined => {
    const argument = site.operands[index + 1];
    const [parameter] = at(site.attrs.branch_computations, index).parameters;
    if (argument?.opcode !== "tuple" || argument.hasControlEdges || !parameter) return;
    const read = elementsRead([parameter]);
    if (!read || parameter.attrs.parameter_replication) return;
    if (!isSeparable(argument, argument.shape) || !isSeparableWithReaders(parameter, argument.shape)) return;
    return read.length < argument.operands.length ? read : undefined;
  };
  const keptByBranch = range(shared.callees.length).map((index) => keptOf(shared, index));
  if (!keptByBranch.some(Boolean)) return;

  const site = withOwnCallees(shared);
  keptByBranch.forEach((kept, index) => {
    if (!kept) return;
    const argument = at(site.operands, index + 1);
    narrowTuple(at(at(site.attrs.branch_computations, index).parameters, 0), kept);
    site.parent.setOperand(
      site,
      index + 1,
      argument.hasOneUse ? narrowTuple(argument, kept) : subtuple(argument, kept),
    );
    site.parent.prune([argument, ...operandsOf(argument)]);
  });
}
