// What the passes that merge or move collectives ask about one.
import {
  combinerOf,
  deviceCount,
  deviceGroups,
  elementCount,
  groupMode,
  isArray,
  isDynamic,
  mixesPrecision,
  remembered,
  shardingKey,
  type Combiner,
  type Computation,
  type GroupAttrs,
  type Instruction,
  type Module,
} from "../../toolkit/index.js";

export type Collective = Instruction<"all-reduce" | "all-gather" | "reduce-scatter">;
export type Reduction = Instruction<"all-reduce" | "reduce-scatter">;

/** Whether it has one operand, a free layout and no side effect in its reducer. */
export const isMovable = (instr: Collective | Instruction<"all-to-all">): boolean =>
  instr.operands.length === 1 &&
  isArray(instr.shape) &&
  !instr.attrs.constrain_layout &&
  !instr.callees.some((callee) => callee.hasSideEffect);

/** The one op by which it reduces, if nothing but its user sees how and when it does. */
export function plainCombinerOf(instr: Reduction): Combiner | undefined {
  const reducer = instr.attrs.to_apply;
  const isPlain = isMovable(instr) && !instr.hasControlEdges && !mixesPrecision(instr) && !isDynamic(instr.shape);
  return isPlain && reducer.root.shape.type === instr.type ? combinerOf(reducer) : undefined;
}

const reducerNumbers = new WeakMap<Computation, number>();
let reducerCount = 0;
const numberOfReducer = (reducer: Computation): number => remembered(reducerNumbers, reducer, () => reducerCount++);

/** Equal for movable collectives that do the same to their operands, whatever their channels and sizes. */
export function kindAlongAnyAxis(instr: Collective): string {
  const { opcode, type, shape, operands, attrs, sharding } = instr;
  const [operand] = operands;
  return JSON.stringify([
    [opcode, type, operand.type, elementCount(shape) / elementCount(operand.shape)],
    instr.callees.map((reducer) => [reducer.root.shape.type, combinerOf(reducer) ?? numberOfReducer(reducer)]),
    [groupMode(attrs), attrs.replica_groups.groups],
    [sharding && shardingKey(sharding), instr.frontendAttributes?.text, instr.backendConfig?.text],
  ]);
}

/** The same, and along one dimension. */
export const kindOf = (instr: Collective): string =>
  kindAlongAnyAxis(instr) + ("dimensions" in instr.attrs ? instr.attrs.dimensions.join() : "");

/** The size that all groups share. A header that names one device is no proof: older dumps leave the counts out. */
export function groupSize(attrs: GroupAttrs, { header }: Module): number | undefined {
  const needsHeader = attrs.replica_groups.groups.length === 0 || groupMode(attrs) === "cross-replica-and-partition";
  if (needsHeader && deviceCount(header) === 1) return undefined;
  const [size, ...others] = new Set(deviceGroups(attrs, header).map(({ length }) => length));
  return others.length === 0 ? size : undefined;
}

/** Removes a collective whose work another has taken over. One with a channel may count as a side effect, and linger. */
export function discard(instr: Collective): void {
  const graph = instr.parent;
  if (!graph.has(instr)) return;
  graph.remove(instr);
  graph.prune(instr.operands);
}
