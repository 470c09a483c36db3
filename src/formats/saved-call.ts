// What `hlo_opt.save` writes: a .npz file with a module's text, and the arguments and the result of one call.
import { ensure } from "../ir/error.js";
import { valuesOf, tupleLiteral, type ArrayLiteral } from "../ir/literal.js";
import { arraysIn, tupleShape, type Shape } from "../ir/shape.js";
import type { ReadOptions, Snapshot } from "./format.js";
import { readMember, unpackNpz } from "./npz.js";
import { readStablehlo } from "./stablehlo/read/index.js";

const VERSION = 1;
const ARGUMENTS = "arguments/";
const RESULTS = "results/";

export function readSavedCall(bytes: Uint8Array, options: ReadOptions): Snapshot {
  // Nothing in it is packed.
  const members = unpackNpz(bytes, bytes.length);
  const [version] = valuesOf(readMember(members, "hlo_opt_version"));
  ensure(version === VERSION, () => `it is saved in version ${version} of the format, which needs a later hlo-opt`);
  const module = readStablehlo(new TextDecoder().decode(readMember(members, "module", "u8").data), options);

  const keysUnder = (folder: string): string[] => [...members.keys()].filter((key) => key.startsWith(folder));
  function arraysUnder(folder: string, shape: Shape): ArrayLiteral[] {
    const wanted = arraysIn(shape);
    return keysUnder(folder).map((key, i) => readMember(members, key, wanted[i]?.type));
  }
  const { parameters, result } = module.entry.signature;
  return {
    module,
    arguments: [arraysUnder(ARGUMENTS, tupleShape(parameters))],
    result: tupleLiteral(arraysUnder(RESULTS, result)),
    resultNames: keysUnder(RESULTS).map((key) => key.slice(RESULTS.length)),
  };
}
