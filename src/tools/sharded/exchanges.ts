// Who meets at a collective and what they send, worked out once for all collectives that are alike.
import type { Topology } from "../../analysis/topology.js";
import { GroupTable, isPermute, type Collective } from "../../devices/groups.js";
import { TrafficMeter } from "../../devices/traffic.js";
import { deviceCount, groupMode } from "../../ir/groups.js";
import { operandShapes } from "../../ir/instruction.js";
import { at, invert, range } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";
import { remembered } from "../../ir/remembered.js";
import { byteSize, stridesOf, tupleShape } from "../../ir/shape.js";
import type { Mesh } from "../../ir/sharding/mesh.js";
import type { Exchange } from "./stats.js";

type Measure = Pick<Exchange, "devices" | "axes" | "bytes" | "acrossHosts">;

export class ExchangeMeter {
  readonly #table: GroupTable;
  readonly #positions: readonly number[];
  readonly #measures = new Map<unknown, Map<string, Measure>>();

  constructor(
    readonly module: Module,
    readonly mesh: Mesh | undefined,
    readonly topology: Topology | undefined,
  ) {
    this.#table = new GroupTable(module, module.header);
    this.#positions = invert(mesh?.order.ids() ?? []);
  }

  measure(instr: Collective, runs: number): Measure {
    const peers = isPermute(instr) ? instr.attrs.source_target_pairs : instr.attrs.replica_groups;
    const alike = remembered(this.#measures, peers, () => new Map<string, Measure>());
    const key = `${instr.opcode} ${groupMode(instr.attrs)} ${byteSize(tupleShape(operandShapes(instr)))}`;
    const once = remembered(alike, key, () => this.#measureOnce(instr));
    return { ...once, bytes: Math.round(once.bytes * runs), acrossHosts: Math.round(once.acrossHosts * runs) };
  }

  #measureOnce(instr: Collective): Measure {
    const count = deviceCount(this.module.header);
    const groups = [...new Set(range(count).flatMap((device) => this.#table.groupOf(instr, device) ?? []))];
    const meter = new TrafficMeter(this.topology);
    for (const group of groups) meter.collective(instr, group);
    const [traffic] = meter.report;
    const within = traffic?.withinHosts.bytes ?? 0;
    const across = traffic?.acrossHosts.bytes ?? 0;
    return {
      devices: groups.reduce((most, { members }) => Math.max(most, members.length), 0),
      axes: this.mesh?.names.filter((_, axis) => groups.some(({ members }) => this.#differ(members, axis))) ?? [],
      bytes: (within + across) / count,
      acrossHosts: across / count,
    };
  }

  #differ(devices: readonly number[], axis: number): boolean {
    const sizes = this.mesh?.sizes ?? [];
    const stride = at(stridesOf(sizes), axis);
    const placeOf = (device: number): number =>
      Math.floor(at(this.#positions, device % this.#positions.length) / stride) % at(sizes, axis);
    return new Set(devices.map(placeOf)).size > 1;
  }
}
