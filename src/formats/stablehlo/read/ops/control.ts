// Calls, loops and branches, and the tuples that carry values through them.
import { ensure } from "../../../../ir/error.js";
import type { Instruction } from "../../../../ir/instruction.js";
import { at } from "../../../../ir/lists.js";
import { addFrontendAttributes } from "../annotations.js";
import { instructionOf, variablesIn } from "../body.js";
import type { Lowered, Lowerings, Site } from "../site.js";

/** What its regions use from outside joins the state. */
function loop(site: Site): Lowered {
  const { body, operands } = site;
  const outer = [...new Set([...variablesIn(site.region(0)), ...variablesIn(site.region(1))])];
  const state = body.pack([...operands, ...outer.map(instructionOf)]);
  const attrs = { condition: site.computation(0, { outer }), body: site.computation(1, { outer, handsOn: true }) };
  const main = body.add("while", [state], attrs, state.shape);
  const isTuple = operands.length + outer.length !== 1;
  return { main, results: operands.map((_, i) => (isTuple ? body.element(main, i) : main)) };
}

/** Each branch gets what it uses from outside as its operand. */
function branch(site: Site): Instruction {
  const used = site.operation.regions.map((region) => {
    ensure(region.arguments.length === 0, () => "a branch takes no arguments");
    return variablesIn(region);
  });
  const operands = used.map((outer) => site.body.pack(outer.map(instructionOf)));
  const branch_computations = used.map((outer, i) => site.computation(i, { outer }));
  return site.emit("conditional", { branch_computations }, [site.operand(0), ...operands]);
}

function composite(site: Site): Instruction {
  const { attributes } = site;
  const call = site.emit("call", { to_apply: site.callee("decomposition"), is_composite: true });
  addFrontendAttributes(call, {
    "composite.name": attributes.need("name").string(),
    "composite.attributes": attributes.get("composite_attributes")?.record().spelling ?? "{}",
    "composite.version": String(attributes.get("version")?.integer() ?? 0),
  });
  return call;
}

const call = (site: Site): Instruction => site.emit("call", { to_apply: site.callee("callee") });

export const controlOps: Lowerings = {
  call,
  "func.call": call,
  composite,
  fusion(site) {
    const kind = site.attributes.need("fusion_kind").word(["kLoop", "kInput", "kOutput", "kCustom"]);
    return site.emit("fusion", { kind, calls: site.computation(0, undefined, "fused_computation") });
  },
  while: loop,
  if: branch,
  case: branch,
  get_tuple_element(site) {
    const index = site.attributes.need("index");
    return site.body.element(site.operand(0), index.startsWith("[") ? at(index.integers(), 0) : index.integer());
  },
  optimization_barrier: ({ body, operands }) => body.add("opt-barrier", [body.pack(operands)]),
  add_dependency: (site) => site.emit("add-dependency"),
};
