// Writes a suspended run as a checkpoint.
import { elidedIn, streamOfElided } from "../interp/elided.js";
import type { Frame } from "../interp/machine.js";
import { bytesOf, type ArrayLiteral, type Literal } from "../ir/literal.js";
import { fingerprint, pack } from "./checkpoint-file.js";
import type { Cluster } from "./cluster.js";

/** An array is its number in the table of arrays, a tuple a list, and a token the word "token". */
type SavedValue = number | "token" | SavedValue[];

export function saveCluster({ module, grid, options, machines, mail }: Cluster): Uint8Array {
  // The module's print gives every instruction its final name.
  const identity = { name: module.name, fingerprint: fingerprint(module) };
  const arrays = new Map<ArrayLiteral, number>();

  function save(value: Literal): SavedValue {
    if (value.kind !== "array") return value.kind === "tuple" ? value.elements.map(save) : "token";
    if (!arrays.has(value)) arrays.set(value, arrays.size);
    return arrays.get(value)!;
  }

  const saveFrame = ({ plan: { computation, steps }, values, position, iteration, loopState }: Frame): unknown => ({
    computation: computation.name,
    at: steps[position]?.instr.name ?? null,
    iteration,
    loopState: loopState && save(loopState),
    values: values.flatMap((value, step) => (value ? [[steps[step]!.instr.name, save(value)]] : [])),
  });

  const devices = machines.map(({ frames, result, context: { random, infeedPosition } }) => ({
    frames: frames.map(saveFrame),
    result: result && save(result),
    rngDraws: [...random.draws],
    rngAdvance: String(random.advance),
    infeedPosition,
  }));
  const messages = Array.from(mail.messages, ([name, value]) => [name, save(value)]);
  const streams = elidedIn(module).map((instr) => [instr.name, streamOfElided(module, instr)]);
  const state = {
    module: identity,
    replicas: grid.replicaCount,
    partitions: grid.partitionCount,
    seed: options.seed ?? 0,
    fillElided: options.fillElided ?? false,
    elidedStreams: [...(options.elidedStreams ?? streams)],
    devices,
    mail: { messages, expected: [...mail.expected], counters: [...mail.counters] },
    arrays: Array.from(arrays.keys(), ({ shape: { type, dims } }) => ({ type, dims })),
  };
  return pack(state, Array.from(arrays.keys(), bytesOf));
}
