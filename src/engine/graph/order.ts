import type { Item, ArrayNode, Region } from "./nodes.js";

const MOST_MOVED = 64;
/** Above any id, so that an id fits between two whole positions. */
const FRACTIONS = 2 ** 26;

/**
 * Moves reads of an array ahead of the update that overwrites it, where only a few formulas have to move. The update
 * can then work in place: swapping two rows would otherwise copy the whole array.
 */
export function readBeforeUpdating({ items }: Region): void {
  const updates = new Map<ArrayNode, Item>();
  for (const item of items) {
    for (const target of item.kind === "update" ? item.targets : []) {
      if (!updates.has(target)) updates.set(target, item);
    }
    if (item.kind !== "formula") continue;
    for (const { node } of item.operands) {
      const update = updates.get(node);
      if (update) moveBefore(item, update);
    }
  }
  if (updates.size > 0) items.sort((a, b) => a.position - b.position);
}

function moveBefore(reader: ArrayNode, { position }: Item): void {
  const late = new Set(reader.position > position ? [reader] : []);
  for (const node of late) {
    if (node.kind !== "formula" || late.size > MOST_MOVED) return;
    for (const operand of node.operands) {
      if (operand.node.position > position && !isLiteral(operand.node)) late.add(operand.node);
    }
  }
  for (const node of late) node.position = position - 1 + node.id / FRACTIONS;
}

const isLiteral = (node: ArrayNode): boolean => node.kind === "stored" && node.literal !== undefined;
