// Runs the dumps of one module on the same arguments, before and after XLA has partitioned it.
import { Workload } from "../../analysis/workload.js";
import { hasManualRegions, needsPartitioning } from "../../custom-calls/manual-regions.js";
import { isPartitioned as showsPartitioning } from "../../analysis/partitioned.js";
import { evaluateOnDevices } from "../../devices/index.js";
import { cutShards, placementsOf } from "../../devices/shards.js";
import { compile } from "../../engine/index.js";
import { evaluate, type EvaluateOptions, type Observer } from "../../interp/index.js";
import { elementsIn } from "../../interp/kernels/kernel.js";
import { ensure, fail } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import { at, range, sameList, sum } from "../../ir/lists.js";
import { arraysOf, mapLiteral, tupleLiteral, type Literal } from "../../ir/literal.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { arraysIn, sameShape, tupleShape, type Shape } from "../../ir/shape.js";
import type { Placement } from "../../ir/sharding/placement.js";
import type { DeviceArguments } from "../engines/contest.js";
import { partitionedCopy } from "../sharded/partition.js";
import { runOnEach } from "../sharded/run.js";

export type OwnEngine = "interp" | "wasm";
export type RunSettings = Pick<EvaluateOptions, "seed" | "timeout" | "maxMemory" | "customCalls">;

/** A dump's module, with what it is called with. */
export interface Version {
  readonly module: Module;
  readonly isPartitioned: boolean;
  /** The last dump from before the module was partitioned, which has the shardings. */
  readonly whole?: Module;
  readonly args: DeviceArguments;
}

/** From here on, compiling a dump takes less time than it saves. */
const LEAST_FLOPS_FOR_WASM = 2e7;

export function engineFor(module: Module): OwnEngine {
  const workload = new Workload(module);
  const flops = sum(allInstructions(workload).map((instr) => workload.costOf(instr).flops));
  return flops < LEAST_FLOPS_FOR_WASM ? "interp" : "wasm";
}

const signatureOf = ({ entry: { signature } }: Module): Shape =>
  tupleShape([...signature.parameters, signature.result]);

/** Whether it is the program of one partition, which the dump before it may tell too. */
export function isPartitioned(module: Module, previous: Version | undefined): boolean {
  if (module.header.partitionCount === 1 || hasManualRegions(module)) return false;
  if (previous && (previous.isPartitioned || !sameShape(signatureOf(module), signatureOf(previous.module))))
    return true;
  return showsPartitioning(module);
}

/** The value of `whole` on each partition, as `part` takes or gives it. Either may have the sharding. */
function shardsOf(
  value: Literal,
  whole: readonly [Module, Instruction],
  part: readonly [Module, Instruction],
): Literal[] {
  const count = part[0].header.partitionCount;
  const shapes = arraysIn(part[1].shape);
  const placements = [placementsOf(...whole), placementsOf(...part)];
  const arrays = arraysOf(value);
  ensure(arrays.length === shapes.length, () => `%${part[1].name} has other arrays than before it was partitioned`);
  const cuts = arrays.map((array, i) => {
    const candidates: Placement[] = [...placements.flatMap((each) => each[i] ?? []), { kind: "replicated" }];
    return (
      candidates
        .map((placement) => cutShards(array, placement, count))
        .find((shards) => shards && sameList(at(shards, 0).shape.dims, at(shapes, i).dims)) ??
      fail(`no dump tells how %${part[1].name} is sharded`)
    );
  });
  return range(count).map((partition) => {
    let next = 0;
    return mapLiteral(value, () => at(at(cuts, next++), partition));
  });
}

/** The version that follows `previous`, with the arguments cut up if it is the first that is partitioned. */
export function nextVersion(module: Module, previous: Version): Version {
  if (previous.isPartitioned || !isPartitioned(module, previous)) return { ...previous, module };
  const { parameters } = module.entry;
  const old = previous.module.entry.parameters;
  ensure(old.length === parameters.length, () => "it takes other parameters than before it was partitioned");
  const args = previous.args.flatMap((own) => {
    const shards = own.map((arg, k) => shardsOf(arg, [previous.module, at(old, k)], [module, at(parameters, k)]));
    return range(module.header.partitionCount).map((partition) => shards.map((each) => at(each, partition)));
  });
  return { module, isPartitioned: true, whole: previous.module, args };
}

const partitionsOf = (version: Version): number => (version.isPartitioned ? version.module.header.partitionCount : 1);

/** Runs versions. A result is a tuple with an element for each device. */
export class Runner {
  constructor(
    readonly engine: OwnEngine,
    readonly settings: RunSettings,
  ) {}

  async run(version: Version): Promise<Literal> {
    const { engine, settings } = this;
    if (needsPartitioning(version.module)) {
      const { module, whole } = partitionedCopy(version.module);
      return tupleLiteral(whole.join(await runOnEach(module, whole.cut(version.args), { ...settings, engine })));
    }
    if (engine === "interp") return this.interpret(version);
    if (version.args.length > 1) {
      return tupleLiteral(
        await runOnEach(version.module, version.args, { ...settings, partitions: partitionsOf(version) }),
      );
    }
    const executable = await compile(version.module, settings);
    try {
      return tupleLiteral([executable.run(at(version.args, 0))]);
    } finally {
      executable.dispose();
    }
  }

  interpret(version: Version, observe?: Observer): Literal {
    const { module, args } = version;
    const options = { ...this.settings, observe };
    if (args.length === 1) return tupleLiteral([evaluate(module, at(args, 0), options)]);
    return tupleLiteral(evaluateOnDevices(module, args, { ...options, partitions: partitionsOf(version) }));
  }
}

/** The results of `before` in the form that `after` gives them. */
export function resultsFor({ module, whole }: Version, before: Version, results: Literal): Literal {
  if (before.isPartitioned || !whole) return results;
  const cut = (result: Literal): Literal[] => shardsOf(result, [whole, whole.entry.root], [module, module.entry.root]);
  return tupleLiteral(elementsIn(results).flatMap(cut));
}
