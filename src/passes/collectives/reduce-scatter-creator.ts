import {
  anyOp,
  at,
  definePass,
  deviceCount,
  deviceGroups,
  editMatches,
  evaluateConstant,
  isArray,
  memoized,
  mixesPrecision,
  operandsOf,
  range,
  scalarAt,
  scalarLiteral,
  type DeviceGrid,
  type Instruction,
  type Literal,
} from "../../toolkit/index.js";
import { discard, groupSize, plainCombinerOf } from "./kinds.js";

export const reduceScatterCreator = definePass({
  name: "reduce-scatter-creator",
  summary: "Turn an all-reduce of which each device keeps only its own shard into a reduce-scatter.",
  run(module) {
    const { header } = module;
    if (deviceCount(header) === 1) return;
    const startsOf = memoized((start: Instruction) => valuesByDevice(start, header));
    editMatches(module, anyOp("dynamic-slice"), ({ root }) => {
      const [whole, ...starts] = root.operands;
      if (whole.opcode !== "all-reduce" || !whole.hasOneUse || !plainCombinerOf(whole) || mixesPrecision(root)) return;
      const [axis, ...otherAxes] = range(root.dims.length).filter((d) => root.dims[d] !== whole.dims[d]);
      if (axis === undefined || otherAxes.length > 0 || starts.some(({ dims }) => dims.length > 0)) return;
      const size = at(root.dims, axis);
      const room = at(whole.dims, axis) - size;
      if (groupSize(whole.attrs, module) !== room / size + 1) return;

      const offsets = startsOf(at(starts, axis))?.map((start) => Math.min(Math.max(start, 0), room));
      const keepsOwnShard = (device: number, rank: number): boolean => offsets?.[device] === rank * size;
      if (!deviceGroups(whole.attrs, header).every((group) => group.every(keepsOwnShard))) return;
      const graph = root.parent;
      const isReplaced = graph.replace(root, (emit) => {
        const shard = emit("reduce-scatter", whole.operands, { ...whole.attrs, dimensions: [axis] }, root.shape);
        const { metadata, frontendAttributes, backendConfig } = whole;
        graph.annotate(shard, { metadata, frontend_attributes: frontendAttributes, backend_config: backendConfig });
        return shard;
      });
      if (isReplaced) discard(whole);
    });
  },
});

/** An offset is a few steps from an id, perhaps by way of a table. */
const MAX_STEPS = 64;
const MAX_MEMORY = 2 ** 20;

/** What a scalar is on each device, if it follows from constants and the device's ids. */
function valuesByDevice(scalar: Instruction, grid: DeviceGrid): number[] | undefined {
  const ids: Instruction[] = [];
  const steps = new Set([scalar]);
  for (const step of steps) {
    if (step.opcode === "replica-id" || step.opcode === "partition-id") ids.push(step);
    else if (steps.size > MAX_STEPS || !dependsOnOperandsAlone(step)) return undefined;
    for (const operand of operandsOf(step)) steps.add(operand);
  }
  const { partitionCount } = grid;
  return range(deviceCount(grid)).map((device) => {
    const valueOf = ({ opcode }: Instruction): Literal =>
      scalarLiteral("u32", opcode === "replica-id" ? Math.floor(device / partitionCount) : device % partitionCount);
    const value = evaluateConstant(scalar, { maxMemory: MAX_MEMORY }, new Map(ids.map((id) => [id, valueOf(id)])));
    return value?.kind === "array" ? Number(scalarAt(value, 0)) : NaN;
  });
}

function dependsOnOperandsAlone(instr: Instruction): boolean {
  if (instr.opcode === "constant") return instr.attrs.literal !== undefined;
  if (instr.hasSideEffect || instr.hasTrait("collective") || !isArray(instr.shape)) return false;
  return instr.opcode === "iota" || instr.hasTrait("elementwise") || instr.hasTrait("data-movement");
}
