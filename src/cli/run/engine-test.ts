// The test of `reduce --against`.
import type { Snapshot } from "../../formats/format.js";
import { HloError } from "../../ir/error.js";
import { tupleLiteral } from "../../ir/literal.js";
import { parseModule } from "../../parser/index.js";
import { Disagreement } from "../../tools/engines/disagreement.js";
import { argumentListCount } from "../flags/devices.js";
import type { EngineName } from "../flags/engines.js";
import type { InputOptions } from "../io/input.js";
import { contestOf, withGridOf } from "./against.js";
import type { EngineOptions } from "./execute.js";
import { describeMismatch } from "./findings.js";
import { argumentsPerDevice, forDevice, PLACEHOLDER } from "./per-device.js";
import { recordedRun } from "./recorded.js";
import { writeResult } from "./results.js";
import { runSettingsOf } from "./settings.js";

export interface EngineTest {
  fails(text: string): Promise<boolean>;
  /** How the last module that failed did so. */
  describe(): string;
  /** Writes that module's arguments beside `path`, and says where. */
  keepArguments(path: string): string;
}

/** Seconds. A cut can make a loop endless, and no candidate has reason to take much longer than the original. */
const patienceAfter = (seconds: number): number => Math.max(5, 3 * seconds);

export async function engineTest(
  snapshot: Snapshot,
  flags: EngineOptions & InputOptions,
  against: EngineName,
): Promise<EngineTest> {
  const { module: original } = snapshot;
  const count = argumentListCount(original, flags);
  const args = await argumentsPerDevice(original, count, { ...flags, recorded: recordedRun(snapshot, flags) });
  const options = { ...withGridOf(original, count, flags), isRerun: true };
  const disagreement = new Disagreement(args, { ...runSettingsOf(options), onCallback: undefined });
  let { timeout } = options;
  return {
    async fails(text) {
      const module = parseModule(text, { allowUnknown: true });
      module.targets = original.targets;
      const start = performance.now();
      const holds = await disagreement.holdsFor(module, contestOf({ ...options, timeout }, against));
      timeout ??= patienceAfter((performance.now() - start) / 1000);
      return holds;
    },
    describe() {
      const { failure } = disagreement.last!;
      return failure instanceof HloError ? failure.message : describeMismatch(failure);
    },
    keepArguments(path) {
      const lists = disagreement.last!.args.map(tupleLiteral);
      const output = `${path}.args${count > 1 ? PLACEHOLDER : ""}.npz`;
      lists.forEach((list, device) => writeResult(list, { output: forDevice(output, device) }));
      return output;
    },
  };
}
