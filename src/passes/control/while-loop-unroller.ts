import {
  anyOp,
  at,
  builderOf,
  canInline,
  definePass,
  editMatches,
  inlineAt,
  knownElement,
  option,
  provenTripCount,
  range,
  sameShape,
  splice,
  tidyCallGraph,
  type Computation,
  type Instruction,
} from "../../toolkit/index.js";
import { forgetSettings } from "./loop-state.js";
import type { While } from "./loop.js";

export const whileLoopUnroller = definePass({
  name: "while_loop_unroller",
  summary: "Write out the trips of a loop whose count is known: all of them, or several for each trip that is left.",
  keepsTrips: false,
  options: {
    factor: option.count("the trips to make into one, or 0 for all", 0),
    instructions: option.count("the most instructions in the copies of one body", 10_000),
  },
  run(module, { factor, instructions }) {
    const { version } = module;
    editMatches(module, anyOp("while").where(canUnroll), ({ root: site }) => {
      const trips = provenTripCount(site);
      if (trips === undefined) return;
      const isFull = factor === 0 || trips <= factor;
      const copies = isFull ? trips : factor + (trips % factor);
      if (copies * site.attrs.body.size > instructions) return;
      if (isFull) unrollFully(site, trips);
      else if (factor > 1) unrollBy(site, factor, trips);
    });
    if (module.version !== version) tidyCallGraph(module);
  },
});

function canUnroll(site: While): boolean {
  const { body, condition } = site.attrs;
  // Two transfers may not share a channel.
  const transfers = body.instructions().some(({ opcode }) => opcode === "send" || opcode === "recv");
  const keepsShape = sameShape(site.shape, site.operands[0].shape);
  return keepsShape && !transfers && !condition.hasSideEffect && canInline(site, body, site.operands);
}

function unrollFully(site: While, trips: number): void {
  inlineTrips(splice(site, () => chainOfCalls(site.attrs.body, site.operands[0], trips)));
}

/** The trips that do not fill a longer one come first, so the condition still fails just when it did. */
function unrollBy(site: While, factor: number, trips: number): void {
  const { body } = site.attrs;
  const b = builderOf(site.parent);
  const longer = b.computation(body.name, body.signature.parameters, (_, ...states) =>
    chainOfCalls(body, at(states, 0), factor),
  );
  inlineTrips(longer.instructions());
  const added = splice(site, () => {
    const start = chainOfCalls(body, site.operands[0], trips % factor);
    const loop = site.parent.clone(site, { operands: [start], attrs: { body: longer } });
    if (start !== site.operands[0] && body.hasSideEffect) site.parent.order(start, loop);
    forgetSettings(loop, ["known_trip_count", "known_init_step"]);
    return loop;
  });
  inlineTrips(added);
}

/** Side effects need not pass through the state, so control edges keep them in the order of their trips. */
function chainOfCalls(body: Computation, init: Instruction, count: number): Instruction {
  const graph = init.parent;
  let state = init;
  for (const trip of range(count)) {
    const call = graph.emit("call", [builderOf(graph).convertLike(state, at(body.parameters, 0).shape)], {
      to_apply: body,
    });
    // The body's instructions name their loop already.
    graph.annotate(call, { metadata: undefined });
    if (trip > 0 && body.hasSideEffect) graph.order(state, call);
    state = call;
  }
  return state;
}

/** Inlines the calls among `added`, and lets each trip read what the last one computed, not its tuple. */
function inlineTrips(added: readonly Instruction[]): void {
  for (const call of added) {
    if (call.opcode !== "call" || !call.parent.has(call)) continue;
    for (const instr of inlineAt(call, call.attrs.to_apply, call.operands)) {
      if (instr.opcode !== "get-tuple-element" || !instr.parent.has(instr)) continue;
      instr.parent.replace(instr, () => knownElement(instr.operands[0], instr.attrs.index));
    }
  }
}
