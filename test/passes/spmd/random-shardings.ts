// Shardings of every kind, scattered over a module.
import { product, range } from "../../../src/ir/lists.js";
import { isArray, isDynamic } from "../../../src/ir/shape.js";
import { iotaOrder, listedOrder } from "../../../src/ir/sharding/device-order.js";
import { tilesOfMesh } from "../../../src/ir/sharding/placement.js";
import { arraySharding } from "../../../src/ir/sharding/sharding.js";
import { calleesFirst } from "../../../src/ir/module.js";
import { Dice } from "../../../src/tools/fuzz/dice.js";

const MESHES = [[2], [4], [2, 2], [2, 2], [3], [2, 3], [4, 2], [2, 2, 2]];

function meshOf(dice, sizes, isShuffled) {
  const count = product(sizes);
  const order = isShuffled ? listedOrder(dice.shuffled(range(count))) : iotaOrder([count], [0]);
  return { names: sizes.map((_, i) => `axis${i}`), sizes, order };
}

function placementOn(dice, mesh, dims) {
  const dimensions = dims.map(() => ({ axes: [], isOpen: false }));
  for (const name of dice.shuffled(mesh.names))
    if (dims.length > 0 && dice.chance(0.7)) dice.oneOf(dimensions).axes.push({ name });
  return tilesOfMesh({ kind: "mesh", mesh, dimensions, replicated: [], unreduced: [], manual: [] });
}

/** Most are over one mesh. A few are over another order of its devices, or on one device. */
export function withRandomShardings(module, seed) {
  const dice = new Dice(seed);
  const mesh = meshOf(dice, dice.oneOf(MESHES), dice.chance(0.15));
  const share = dice.oneOf([0.05, 0.3, 1]);
  const steps = (graph) => graph.callSites().flatMap((site) => (site.callKind === "steps" ? site.callees : []));
  for (const graph of calleesFirst([module.entry], steps)) {
    for (const instr of graph.instructions()) {
      const isArgument = graph === module.entry && instr.opcode === "parameter";
      if (!isArray(instr.shape) || isDynamic(instr.shape) || !dice.chance(isArgument ? 0.9 : share)) continue;
      const placement = dice.chance(0.02)
        ? { kind: "maximal", device: dice.between(0, mesh.order.count - 1) }
        : placementOn(dice, dice.chance(0.03) ? meshOf(dice, mesh.sizes, true) : mesh, instr.dims);
      graph.annotate(instr, { sharding: arraySharding(placement) });
    }
  }
  module.setHeader({ partitionCount: mesh.order.count });
  return module;
}
