import { collectiveBytes } from "../analysis/cost.js";
import { peakMemory } from "../analysis/memory/peak.js";
import { times, Workload } from "../analysis/workload.js";
import { describeSource } from "../ir/annotations/metadata.js";
import { synchronousOpcodeOf } from "../ir/async.js";
import { ensure, suggestion } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import { groupBy, sum } from "../ir/lists.js";
import { allInstructions, type Module } from "../ir/module.js";
import { deviceBytes, printShape } from "../ir/shape.js";

export const GROUPINGS = ["opcode", "op_name", "source"] as const;
export type Grouping = (typeof GROUPINGS)[number];

/** How to break the totals down. */
export interface StatsOptions {
  /** Default: `"opcode"`. */
  readonly by?: Grouping | undefined;
  /** How many of the buffers at the peak to list. Default: 10. */
  readonly buffers?: number | undefined;
}

/** What one run of a module costs on one device. Sizes are in bytes. */
export interface Stats {
  readonly name: string;
  readonly computations: number;
  readonly instructions: number;
  readonly flops: number;
  readonly bytesMoved: number;
  readonly collectiveBytes: number;
  readonly parameterBytes: number;
  readonly constantBytes: number;
  readonly outputBytes: number;
  /** The most memory in use at once, the instruction then running, and the largest buffers then live. */
  readonly peak: {
    readonly bytes: number;
    /** The part that is not for arguments, constants or results. */
    readonly temporaryBytes: number;
    readonly instruction: string;
    readonly buffers: readonly {
      readonly instruction: string;
      /** Where the buffer is in a tuple result. */
      readonly index: readonly number[];
      readonly opcode: string;
      readonly shape: string;
      readonly bytes: number;
      readonly opName: string | undefined;
    }[];
  };
  /** The most FLOPs first. Instructions without the metadata have the key `""`. */
  readonly groups: readonly {
    readonly key: string;
    readonly instructions: number;
    readonly flops: number;
    readonly bytesMoved: number;
    readonly collectiveBytes: number;
    /** The name of the instruction that adds most. */
    readonly costliest: string;
  }[];
  readonly collectives: readonly { readonly opcode: string; readonly runs: number; readonly bytes: number }[];
  /** A loop whose `tripCount` is null counts as one trip. */
  readonly loops: readonly { readonly instruction: string; readonly tripCount: number | null }[];
  /** Unknown operations, and custom calls whose targets give no way to count their FLOPs. */
  readonly opaque: readonly { readonly target: string; readonly instructions: number }[];
}

type Writable<T> = { -readonly [K in keyof T]: T[K] };

/** Counts, FLOPs, memory and traffic, found from shapes alone: nothing is run or allocated. */
export function moduleStats(module: Module, { by = "opcode", buffers = 10 }: StatsOptions = {}): Stats {
  ensure(GROUPINGS.includes(by), () => `cannot group by "${by}"${suggestion(by, GROUPINGS)}`);
  module.settleNames();
  const workload = new Workload(module);
  const reached = allInstructions(workload);
  const running = reached.filter(({ parent }) => workload.runsOf(parent) > 0);
  const groups = groupCosts(module, workload, by);
  const totalBytes = (instructions: readonly Instruction[]): number =>
    sum(instructions.map(({ shape }) => deviceBytes(shape)));
  return {
    name: module.name,
    computations: module.computations.length,
    instructions: module.instructionCount,
    flops: sum(groups.map((group) => group.flops)),
    bytesMoved: sum(groups.map((group) => group.bytesMoved)),
    collectiveBytes: sum(groups.map((group) => group.collectiveBytes)),
    parameterBytes: totalBytes(module.entry.parameters),
    constantBytes: totalBytes(reached.filter(({ opcode }) => opcode === "constant")),
    outputBytes: totalBytes([module.entry.root]),
    peak: describePeak(module, buffers),
    groups,
    collectives: tallyCollectives(running, workload),
    loops: reached
      .filter((instr) => instr.opcode === "while")
      .map((loop) => ({ instruction: loop.name, tripCount: workload.tripsOf(loop) ?? null })),
    opaque: tallyOpaque(running, workload),
  };
}

export function groupCosts(module: Module, workload: Workload, by: Grouping): Stats["groups"] {
  const keyOf: (instr: Instruction) => string | undefined = {
    opcode: (instr: Instruction) => (instr.opcode === "unknown" ? instr.attrs.opcode : instr.opcode),
    op_name: (instr: Instruction) => instr.metadata?.opName,
    source: describeSource,
  }[by];
  const groups = new Map<string, { total: Writable<Stats["groups"][number]>; flops: number; bytes: number }>();
  for (const graph of module.computations) {
    const runs = workload.runsOf(graph);
    for (const instr of graph.instructions()) {
      const [key, { flops, bytes }] = [keyOf(instr) ?? "", workload.costOf(instr)];
      let group = groups.get(key);
      if (!group) {
        const total = { key, instructions: 0, flops: 0, bytesMoved: 0, collectiveBytes: 0, costliest: instr.name };
        groups.set(key, (group = { total, flops, bytes }));
      } else if ((flops - group.flops || bytes - group.bytes) > 0) {
        [group.total.costliest, group.flops, group.bytes] = [instr.name, flops, bytes];
      }
      group.total.instructions++;
      group.total.flops += flops;
      group.total.bytesMoved += bytes;
      group.total.collectiveBytes += times(runs, collectiveBytes(instr) ?? 0);
    }
  }
  return [...groups.values()]
    .map(({ total }) => total)
    .sort((a, b) => b.flops - a.flops || b.bytesMoved - a.bytesMoved || b.instructions - a.instructions);
}

function describePeak(module: Module, count: number): Stats["peak"] {
  const peak = peakMemory(module);
  const largest = peak.buffers.filter(({ bytes }) => bytes > 0).sort((a, b) => b.bytes - a.bytes);
  const buffers = largest.slice(0, count).map(({ instr, path, shape, bytes }) => ({
    instruction: instr.name,
    index: path,
    opcode: instr.opcode,
    shape: printShape(shape),
    bytes,
    opName: instr.metadata?.opName,
  }));
  return { bytes: peak.bytes, temporaryBytes: peak.temporaryBytes, instruction: peak.instr.name, buffers };
}

function tallyCollectives(running: readonly Instruction[], workload: Workload): Stats["collectives"] {
  const totals = new Map<string, Stats["collectives"][number]>();
  for (const instr of running) {
    const each = collectiveBytes(instr);
    if (each === undefined) continue;
    const opcode = synchronousOpcodeOf(instr);
    const count = workload.runsOf(instr.parent);
    const { runs = 0, bytes = 0 } = totals.get(opcode) ?? {};
    totals.set(opcode, { opcode, runs: runs + count, bytes: bytes + times(count, each) });
  }
  return [...totals.values()].sort((a, b) => b.bytes - a.bytes);
}

function tallyOpaque(running: readonly Instruction[], workload: Workload): Stats["opaque"] {
  const targets = running.flatMap((instr) => {
    if (instr.opcode === "custom-call")
      return workload.declaredFlopsOf(instr) === undefined ? instr.attrs.custom_call_target : [];
    return instr.opcode === "unknown" ? instr.attrs.opcode : [];
  });
  return Array.from(groupBy(targets, String), ([target, { length }]) => ({ target, instructions: length }));
}

/** Why the totals may be too low, a sentence for each reason. */
export function caveatsOf({ loops, opaque }: Stats): string[] {
  const some = (items: readonly string[]): string =>
    items.slice(0, 4).join(", ") + (items.length > 4 ? ` and ${items.length - 4} more` : "");
  const unknown = loops.filter(({ tripCount }) => tripCount === null).map(({ instruction }) => `%${instruction}`);
  const targets = opaque.map(({ target, instructions }) => `${target} ×${instructions}`);
  return [
    ...(unknown.length > 0 ? [`The trip count is unknown, and taken as 1, for ${some(unknown)}.`] : []),
    ...(targets.length > 0 ? [`No FLOPs are counted for ${some(targets)}.`] : []),
  ];
}
