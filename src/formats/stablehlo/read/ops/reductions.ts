import type { WindowDimension } from "../../../../ir/attributes.js";
import type { Instruction } from "../../../../ir/instruction.js";
import { range } from "../../../../ir/lists.js";
import { arrayShape, asArray } from "../../../../ir/shape.js";
import type { Lowerings, Site } from "../site.js";
import { oneDimension } from "./movement.js";
import { windowOf } from "./windows.js";

/** StableHLO lets a reducer have wider types than its inputs, which HLO needs converted first. */
export function promoted(site: Site, values: readonly Instruction[], region = 0): Instruction[] {
  const types = site.region(region).arguments;
  return values.map((value, i) => {
    const wanted = types[i % (types.length >> 1)]?.type;
    return !wanted || wanted.type === value.shape.type ? value : site.b.convert(value, asArray(wanted).type);
  });
}

function readWindow({ attributes, operands }: Site): WindowDimension[] {
  const sizes = attributes.get("window_dimensions")?.integers() ?? operands[0]?.dims.map(() => 1) ?? [];
  return windowOf(sizes, {
    strides: attributes.integers("window_strides"),
    padding: attributes.get("padding")?.integerLists() ?? [],
    baseDilations: attributes.integers("base_dilations"),
    windowDilations: attributes.integers("window_dilations"),
  });
}

function selectAndScatter(site: Site): Instruction {
  const attrs = { window: readWindow(site), select: site.computation(0), scatter: site.computation(1) };
  const [input = site.operand(0), ...rest] = promoted(site, site.operands, 1);
  if (input === site.operand(0)) return site.emit("select-and-scatter", attrs, [input, ...rest]);
  // The conversion loses nothing, so the selection can undo it.
  const { type } = site.operand(0);
  const scalar = arrayShape(input.type);
  const select = site.b.computation("select", [scalar, scalar], (b, ...pair) =>
    b.call(
      pair.map((x) => b.convert(x, type)),
      attrs.select,
    ),
  );
  return site.emit("select-and-scatter", { ...attrs, select }, [input, ...rest]);
}

function sort(site: Site): Instruction {
  const dimension = site.attributes.get("dimension")?.integer() ?? -1;
  return site.emit("sort", {
    dimensions: [dimension < 0 ? dimension + site.operand(0).dims.length : dimension],
    is_stable: site.attributes.flag("is_stable"),
    to_apply: site.computation(),
  });
}

const topK = (site: Site): Instruction =>
  site.emit("topk", {
    k: site.attributes.need("k").integer(),
    largest: site.attributes.get("largest")?.flag() ?? true,
    is_stable: site.attributes.get("is_stable")?.flag() ?? true,
  });

/** The carries are the operands that its region takes whole. */
function scan(site: Site): Instruction {
  const { operands, attributes } = site;
  const taken = site.region(0).arguments;
  return site.emit("scan", {
    ...oneDimension(site),
    num_carries: operands.filter(({ dims }, i) => dims.length === taken[i]?.type.dims.length).length,
    is_reverse: attributes.flag("is_reverse"),
    is_associative: attributes.flag("is_associative"),
    to_apply: site.computation(),
  });
}

export const reductionOps: Lowerings = {
  reduce(site) {
    const dimensions = site.attributes.need("dimensions").integers();
    return site.emit("reduce", { dimensions, to_apply: site.computation() }, promoted(site, site.operands));
  },
  reduce_window(site) {
    const attrs = { window: readWindow(site), to_apply: site.computation() };
    return site.emit("reduce-window", attrs, promoted(site, site.operands));
  },
  select_and_scatter: selectAndScatter,
  map: (site) => site.emit("map", { dimensions: range(site.array.dims.length), to_apply: site.computation() }),
  sort,
  topk: topK,
  "chlo.top_k": topK,
  scan,
  "chlo.scan": scan,
};
