import {
  at,
  builderOf,
  byteSize,
  definePass,
  editComputations,
  groupBy,
  independentBatches,
  invert,
  isSharded,
  option,
  pick,
  product,
  range,
  sorted,
  splice,
  type Instruction,
  type Mergeable,
} from "../../toolkit/index.js";
import { isPlain } from "./algsimp/match.js";
import { resizedDot, freeDimensions, sideOf, type Dot, type Side } from "./dots.js";

export const dotMerger = definePass({
  name: "dot-merger",
  summary: "Turn independent dots that share an operand into one dot with their other operands concatenated.",
  options: { bytes: option.count("the most bytes in a concatenated operand", 64 * 2 ** 20) },
  run(module, { bytes }) {
    const limits = { bytes, count: Infinity, keepsSchedule: module.header.isScheduled };
    editComputations(module, (graph) => {
      if (graph.isCalledBy("fusion")) return;
      const choices = graph
        .instructions()
        .filter(isCandidate)
        .map((dot) => [readingOf(dot, 0), readingOf(dot, 1)] as const);
      const byKind = groupBy(choices.flat(), ({ kind }) => kind);
      const peersOf = ({ kind }: Reading): number => byKind.get(kind)?.length ?? 0;
      const chosen = choices.map(([left, right]) => (peersOf(right) > peersOf(left) ? right : left));
      const candidates = chosen.filter((reading) => peersOf(reading) > 1);
      for (const batch of independentBatches(graph, candidates, limits)) {
        // An earlier merge may have replaced their operands.
        merge(batch.map((reading) => ({ ...reading, ...sidesOf(reading.instr, reading.index) })));
      }
    });
  },
});

const isCandidate = (instr: Instruction): instr is Dot =>
  instr.opcode === "dot" && isPlain(instr) && !isSharded(instr) && (instr.isUsed || instr.isRoot);

/** A dot, seen as the product of a shared operand and one of its own. */
interface Reading extends Mergeable {
  readonly instr: Dot;
  /** Which operand is the shared one. */
  readonly index: 0 | 1;
  readonly shared: Side;
  readonly own: Side;
  /** What each dimension of the shared operand is in the array that it may be a transpose of. */
  readonly origins: readonly number[];
}

const sidesOf = (dot: Dot, index: 0 | 1): Pick<Reading, "shared" | "own"> => ({
  shared: sideOf(dot, index),
  own: sideOf(dot, index === 0 ? 1 : 0),
});

function readingOf(instr: Dot, index: 0 | 1): Reading {
  const { shared, own } = sidesOf(instr, index);
  const { value } = shared;
  const isTransposed = value.opcode === "transpose" && isPlain(value) && !isSharded(value);
  const source = isTransposed ? value.operands[0] : value;
  const origins = isTransposed ? value.attrs.dimensions : range(value.dims.length);
  const { operand_precision: precisions, algorithm } = instr.attrs;
  const kind = JSON.stringify([
    [source.id, sorted(pick(origins, shared.batch)), pick(origins, shared.contracting)],
    [instr.type, own.value.type, index === 0 ? precisions : precisions.toReversed(), algorithm && [algorithm, index]],
    [instr.frontendAttributes?.text, instr.backendConfig?.text],
  ]);
  return { instr, index, shared, own, origins, kind, bytes: byteSize(own.value.shape) };
}

/** The label of the dimension along which the operands are joined. Others are labelled by their origins. */
const JOINED = -1;

const widthOf = ({ own }: Reading): number => product(pick(own.value.dims, freeDimensions(own)));

/** The labels of the dimensions of its own operand. */
function ownLabels({ shared, own, origins }: Reading): number[] {
  const bound = [...own.batch, ...own.contracting];
  const labels = pick(origins, [...shared.batch, ...shared.contracting]);
  return own.value.dims.map((_, d) => labels[bound.indexOf(d)] ?? JOINED);
}

/** The labels of the dimensions of its result, given those of its own operand. */
function resultLabels({ index, shared, origins }: Reading, own: readonly number[]): number[] {
  const rows = pick(origins, freeDimensions(shared));
  const columns = own.filter((label) => label === JOINED);
  return [...pick(origins, shared.batch), ...(index === 0 ? [...rows, ...columns] : [...columns, ...rows])];
}

/** The dimensions that bear `labels`, in the order of `wanted`. */
const orderBy = (labels: readonly number[], wanted: readonly number[]): number[] =>
  wanted.flatMap((label) => range(labels.length).filter((d) => labels[d] === label));

/** The merged dot stands where the last member did, and is arranged like it. */
function merge(members: readonly Reading[]): void {
  const model = at(members, members.length - 1);
  const graph = model.instr.parent;
  const b = builderOf(graph);
  const labels = [...new Set([...ownLabels(model), JOINED])];
  const placesOf = (dimensions: readonly number[]): number[] =>
    pick(model.origins, dimensions).map((label) => labels.indexOf(label));
  const sizeOf = (label: number): number => at(model.shared.value.dims, model.origins.indexOf(label));

  graph.replace(model.instr, () => {
    const parts = members.map((member) => {
      const arranged = b.transpose(member.own.value, orderBy(ownLabels(member), labels));
      const dims = labels.map((label) => (label === JOINED ? widthOf(member) : sizeOf(label)));
      return b.reshape(arranged, dims);
    });
    const joined = {
      value: b.concatenate(parts, labels.indexOf(JOINED)),
      batch: placesOf(model.shared.batch),
      contracting: placesOf(model.shared.contracting),
    };
    const merged =
      model.index === 0 ? resizedDot(model.instr, model.shared, joined) : resizedDot(model.instr, joined, model.shared);
    const mergedLabels = resultLabels(model, labels);

    let end = 0;
    function partFor(member: Reading): Instruction {
      const start = end;
      end += widthOf(member);
      const slice = b.sliceInDim(merged, start, end, mergedLabels.indexOf(JOINED));
      const order = orderBy(resultLabels(member, ownLabels(member)), mergedLabels);
      return b.transpose(b.reshape(slice, pick(member.instr.dims, order)), invert(order));
    }
    for (const member of members.slice(0, -1)) {
      const part = partFor(member);
      graph.annotate(part, { metadata: member.instr.metadata });
      splice(member.instr, () => part);
    }
    return partFor(model);
  });
}
