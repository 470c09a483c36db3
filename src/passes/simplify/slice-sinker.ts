import {
  arrayShape,
  at,
  definePass,
  depthsIn,
  editComputations,
  elementCount,
  Equivalence,
  groupBy,
  hashOperands,
  InternTable,
  isSharded,
  operandsOf,
  sameList,
  sum,
  type Instruction,
} from "../../toolkit/index.js";
import { isPlain } from "./algsimp/match.js";

export const sliceSinker = definePass({
  name: "slice-sinker",
  summary: "Where one elementwise op is done on slices that add up to their arrays, do it once and slice the result.",
  run(module) {
    const equivalence = new Equivalence();
    editComputations(module, (graph) => {
      if (!graph.instructions().some(({ opcode }) => opcode === "slice")) return;
      const depths = depthsIn(graph);
      // Peers are equally deep, and sinking their slices may make peers of their users.
      const levels = [...groupBy(graph.schedule(), (instr) => depths.get(instr) ?? 0)].sort(([a], [b]) => a - b);
      for (const [, level] of levels) {
        const table = new InternTable<Sliced>((a, b) => arePeers(a, b, equivalence));
        const candidates = level.flatMap((instr) => (graph.has(instr) && slicedOf(instr)) || []);
        const groups = groupBy(candidates, (each) => table.intern(each, hashOperands(each.instr, sourceId)));
        for (const peers of groups.values()) if (coversItsArrays(peers)) sink(peers);
      }
    });
  },
});

type Slice = Instruction<"slice">;

/** An elementwise op on the same slice of each of `sources`. */
interface Sliced {
  readonly instr: Instruction;
  readonly slice: Slice;
  readonly sources: readonly Instruction[];
}

const isFree = (instr: Instruction): boolean => isPlain(instr) && !isSharded(instr);
const isSlice = (instr: Instruction): instr is Slice => instr.opcode === "slice" && isFree(instr);
const sourceId = (slice: Instruction): number => at(operandsOf(slice), 0).id;
const cutOf = ({ attrs, operands }: Slice): string => JSON.stringify([attrs.slice, operands[0].dims]);

function slicedOf(instr: Instruction): Sliced | undefined {
  const slices = operandsOf(instr);
  if (!instr.hasTrait("elementwise") || instr.opcode === "copy" || !slices.every(isSlice)) return undefined;
  const [slice] = slices;
  if (!slice || !isFree(instr) || !instr.isUsed || !sameList(instr.dims, slice.dims)) return undefined;
  if (slices.some((other) => cutOf(other) !== cutOf(slice))) return undefined;
  return { instr, slice, sources: slices.map(({ operands }) => operands[0]) };
}

const arePeers = (a: Sliced, b: Sliced, equivalence: Equivalence): boolean =>
  sameList(a.sources, b.sources) && a.instr.type === b.instr.type && equivalence.sameOperation(a.instr, b.instr);

function coversItsArrays(peers: readonly Sliced[]): boolean {
  const [source] = at(peers, 0).slice.operands;
  return peers.length > 1 && sum(peers.map(({ instr }) => elementCount(instr.shape))) >= elementCount(source.shape);
}

function sink(peers: readonly Sliced[]): void {
  let whole: Instruction | undefined;
  for (const { instr, slice, sources } of peers) {
    const graph = instr.parent;
    graph.replace(instr, (emit) => {
      whole ??= graph.clone(instr, { operands: sources, shape: arrayShape(instr.type, at(sources, 0).dims) });
      graph.annotate(whole, { origin: undefined });
      return emit("slice", [whole], slice.attrs);
    });
  }
}
