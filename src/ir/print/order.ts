import type { Computation } from "../computation.js";
import type { Instruction } from "../instruction.js";
import { calleesFirst, type Module } from "../module.js";

/** XLA holds a loop's body before its condition, though it prints the two attributes the other way round. */
const calleesOf = (site: Instruction): readonly Computation[] =>
  site.opcode === "while" ? [site.attrs.body, site.attrs.condition] : site.callees;

/** The order in which XLA prints computations: each one that nothing calls, after what it calls in order of first use. */
export function printOrder(module: Module): Computation[] {
  const all = module.computations;
  const callees = new Map(all.map((graph) => [graph, callsInOrder(graph)]));
  const called = new Set<Computation>();
  for (const list of callees.values()) for (const callee of list) called.add(callee);
  const uncalled = all.filter((graph) => !called.has(graph));
  return calleesFirst(uncalled, (graph) => callees.get(graph) ?? []);
}

/** By where each call stands, which after an edit is no longer the order in which the calls were made. */
function callsInOrder(graph: Computation): Computation[] {
  const sites = graph.callSites();
  const calls = [];
  for (const site of sites.length < 2 ? sites : graph.instructions()) {
    if (site.callees.length > 0) for (const callee of calleesOf(site)) calls.push(callee);
  }
  return calls;
}
