// The simulation. In each round every device runs until it needs another, and then all who have met exchange their data.
import { ensureFitsManualRegions } from "../custom-calls/manual-regions.js";
import { ensureKnownTargets } from "../interp/unknown-targets.js";
import { Equivalence } from "../analysis/equivalence.js";
import { recordsWholes } from "../analysis/partitioned.js";
import type { Topology } from "../analysis/topology.js";
import { Compilations, Context, type EvaluateOptions } from "../interp/context.js";
import {
  exchange,
  isCommunication,
  permute,
  type Arrival,
  type Members,
  type PermuteOpcode,
} from "../interp/kernels/collectives.js";
import { received } from "../interp/kernels/feeds.js";
import { elementAt, numberIn } from "../interp/kernels/kernel.js";
import { withContexts } from "../interp/kernels/values.js";
import { locate, Machine } from "../interp/machine.js";
import type { Plan } from "../interp/plan.js";
import { ensure, HloError, plural } from "../ir/error.js";
import { deviceCount, type DeviceGrid } from "../ir/groups.js";
import type { Instruction } from "../ir/instruction.js";
import { at, range } from "../ir/lists.js";
import { scalarLiteral, zeroLiteral, type Literal } from "../ir/literal.js";
import type { Module } from "../ir/module.js";
import { byteSize, subshape } from "../ir/shape.js";
import { instructionMismatch, listDevices, onDevice, operandMismatch, standstill } from "./faults.js";
import type { GridOptions } from "./grid.js";
import { GroupTable, isPermute, type Collective, type Group } from "./groups.js";
import { Mail } from "./mail.js";
import { TrafficMeter } from "./traffic.js";

/** How to run a module on several devices. `maxMemory` is for all of them together. */
export interface DeviceOptions extends Omit<EvaluateOptions, "infeed" | "outfeed">, GridOptions {
  /** A queue for each device. */
  readonly infeed?: readonly (readonly Literal[])[] | undefined;
  /** A queue for each device; those that are missing are added. */
  readonly outfeed?: Literal[][] | undefined;
  /** Which devices share a host, for the traffic report. */
  readonly topology?: Topology | undefined;
  /** Fails this transfer, counting from 1. A transfer is one send, or one collective among one group. */
  readonly failAfter?: number | undefined;
  /** @internal To run in place of these computations, with the same collectives in the same order. */
  readonly plans?: readonly Plan[] | undefined;
  /** @internal Called before the members of a group are given the results of their collective. */
  readonly onExchange?: ((exchange: Exchange) => void) | undefined;
}

/** One collective among one group. */
export interface Exchange {
  readonly instr: Instruction;
  readonly devices: readonly number[];
  readonly operands: Members;
  readonly results: readonly Literal[];
  /** The same exchange, of other values or under another shape. */
  readonly rerun: (instr: Instruction, operands: Members) => readonly Literal[];
}

/** The devices that have reached a collective, and the instruction that each stands at. */
interface Meeting {
  readonly group: Group;
  readonly arrived: Map<number, Collective>;
}

/** Instructions between two looks at the clock. */
const PAUSE_INTERVAL = 64;

const isCollective = (instr: Instruction): instr is Collective =>
  isCommunication(instr) && instr.opcode !== "send" && instr.opcode !== "recv" && instr.opcode !== "recv-done";

const ticketOf = ({ operands }: Machine): number => numberIn(elementAt(at(operands, 0), 1));

export class Cluster {
  readonly machines: readonly Machine[];
  readonly mail = new Mail();
  readonly traffic: TrafficMeter;
  /** The injected fault, once it has happened. Devices that do not depend on it run on. */
  #fault: HloError | undefined;
  /** Why the first devices that met did not agree. It is reported once all have stopped, to show where each is. */
  #mismatch: string | undefined;
  #transfers = 0;
  #runnable: Machine[];
  readonly #groups: GroupTable;
  readonly #equivalence = new Equivalence();
  readonly #gathering = new Map<Group, Meeting>();
  #met: Meeting[] = [];
  /** The devices at a recv-done, by the message that they lack; and those whose message has come. */
  readonly #receiving = new Map<string, Machine>();
  #delivered: Machine[] = [];

  constructor(
    readonly module: Module,
    readonly grid: DeviceGrid,
    readonly options: DeviceOptions,
  ) {
    const { topology, infeed, outfeed } = options;
    const count = deviceCount(grid);
    const compilations = new Compilations();
    for (const plan of options.plans ?? []) compilations.plans.set(plan.computation, plan);
    ensure(
      !topology || topology.deviceCount === count,
      () => `the topology has ${plural(topology?.deviceCount ?? 0, "device")}, but the run has ${count}`,
    );
    ensureFitsManualRegions(module, grid);
    ensureKnownTargets(module, options);
    this.machines = range(count).map((index) => {
      const replica = Math.floor(index / grid.partitionCount);
      const partition = index % grid.partitionCount;
      // A replica's first partition draws what the replica drew before it was partitioned.
      const rngLabel = recordsWholes(module) ? partition * grid.replicaCount + replica : index;
      const device = { index, replica, partition, rngLabel, hasPeers: count > 1 };
      const feeds = { infeed: infeed?.[index], outfeed: outfeed && (outfeed[index] ??= []) };
      return new Machine(new Context(module, { ...options, ...feeds }, device, compilations), options.observe);
    });
    const { memory } = at(this.machines, 0).context;
    for (const { context } of this.machines) context.memory = memory;
    this.#runnable = this.machines.toReversed();
    this.#groups = new GroupTable(module, grid);
    this.traffic = new TrafficMeter(topology);
  }

  get hasFault(): boolean {
    return this.#fault !== undefined;
  }

  /** Runs every device until it waits or ends. False if the clock passed `pauseAt` first; calling again goes on. */
  compute(pauseAt: number): boolean {
    let steps = 0;
    let isPaused = false;
    function mustStop(instr: Instruction): boolean {
      if (isCommunication(instr)) return true;
      steps++;
      if (steps % PAUSE_INTERVAL === 0) isPaused = performance.now() > pauseAt;
      return isPaused;
    }
    for (let machine = this.#runnable.at(-1); machine; machine = this.#runnable.at(-1)) {
      const current = machine;
      this.#on(current, () => current.run(mustStop));
      if (isPaused) return false;
      const canGoOn = !current.result && this.#on(current, () => this.#arrive(current));
      if (!canGoOn) this.#runnable.pop();
    }
    return true;
  }

  /** Completes the collectives and recvs that can complete. False if there is none. */
  communicate(): boolean {
    if (this.#mismatch) throw standstill(this.module, `mismatched collective: ${this.#mismatch}`, this.machines);
    const met = this.#met;
    const delivered = this.#delivered;
    this.#met = [];
    this.#delivered = [];
    for (const meeting of met) {
      const first = at(this.machines, at(meeting.group.members, 0));
      this.#on(first, () => this.#hold(meeting));
    }
    for (const machine of delivered) this.#on(machine, () => this.#receive(machine));
    this.#runnable.sort((a, b) => b.context.device.index - a.context.device.index);
    return met.length + delivered.length > 0;
  }

  /** Once nothing can run, throws unless the run has ended well. */
  ensureFinished(): void {
    if (this.#fault) throw this.#fault;
    if (this.machines.some((machine) => !machine.result)) {
      const reasons = new Map<Machine, string>(
        Array.from(this.#receiving, ([message, machine]) => [machine, ` for ${message}`]),
      );
      for (const { group, arrived } of this.#gathering.values()) {
        const absent = ` for ${listDevices(group.members.filter((device) => !arrived.has(device)))}`;
        for (const device of arrived.keys()) reasons.set(at(this.machines, device), absent);
      }
      throw standstill(
        this.module,
        "deadlock: no device can go on",
        this.machines,
        (machine) => reasons.get(machine) ?? "",
      );
    }
    const [unread] = this.mail.messages.keys();
    ensure(unread === undefined, () => `every device has finished, but ${unread} was never received`);
  }

  /** Runs `action`; a fault is located at the device's instruction, and names the device. */
  #on<T>(machine: Machine, action: () => T): T {
    const frame = machine.frames.at(-1);
    const instr = frame?.plan.steps[frame.position]?.instr;
    try {
      return action();
    } catch (cause) {
      const error = instr ? locate(cause, this.module, instr) : cause;
      throw this.machines.length > 1 ? onDevice(error, machine.context.device.index) : error;
    }
  }

  /** Deals with the communication that a device has stopped at. True if it can run on at once. */
  #arrive(machine: Machine): boolean {
    const { instr } = machine;
    const device = machine.context.device.index;
    ensure(isCommunication(instr), () => "is not a collective");
    switch (instr.opcode) {
      case "send":
        return this.#send(machine, instr);
      case "recv": {
        const source = this.#groups.peerOf(instr, device);
        const ticket =
          source === undefined
            ? 0
            : this.mail.expect({ source, target: device, channel: this.#groups.channelOf(instr) });
        machine.complete(
          withContexts(instr.shape, [zeroLiteral(subshape(instr.shape, [0])), scalarLiteral("u32", ticket)]),
        );
        return true;
      }
      case "recv-done": {
        const message = this.mail.messageFor(device, ticketOf(machine));
        if (message === undefined || this.mail.messages.has(message)) this.#delivered.push(machine);
        else this.#receiving.set(message, machine);
        return false;
      }
      default:
        return this.#join(machine, instr);
    }
  }

  #send(machine: Machine, instr: Instruction<"send">): boolean {
    const source = machine.context.device.index;
    const data = at(machine.operands, 0);
    const target = this.#groups.peerOf(instr, source);
    if (target !== undefined) {
      if (!this.#transfer(instr, [source, target])) return false;
      const message = this.mail.send({ source, target, channel: this.#groups.channelOf(instr) }, data);
      this.traffic.link(instr, source, target, byteSize(data.shape));
      const receiver = this.#receiving.get(message);
      if (receiver) this.#delivered.push(receiver);
      this.#receiving.delete(message);
    }
    machine.complete(withContexts(instr.shape, [data]));
    return true;
  }

  #receive(machine: Machine): void {
    const { shape } = machine.instr;
    const device = machine.context.device.index;
    const ticket = ticketOf(machine);
    const name = this.mail.messageFor(device, ticket) ?? "the message";
    const value = this.mail.take(device, ticket);
    machine.complete(value ? received(value, shape, name) : zeroLiteral(shape));
    this.#runnable.push(machine);
  }

  #join(machine: Machine, instr: Collective): boolean {
    const device = machine.context.device.index;
    const group = this.#groups.groupOf(instr, device);
    if (!group) {
      ensure(instr.opcode === "collective-broadcast", () => "the device is in none of its replica_groups");
      machine.complete(zeroLiteral(instr.shape));
      return true;
    }
    const meeting = this.#gathering.get(group) ?? { group, arrived: new Map<number, Collective>() };
    this.#gathering.set(group, meeting);
    meeting.arrived.set(device, instr);
    const [firstDevice, firstInstr] = meeting.arrived.entries().next().value!;
    const why =
      instructionMismatch(firstInstr, instr, this.#equivalence) ??
      operandMismatch(at(this.machines, firstDevice), machine);
    if (why) this.#mismatch ??= why;
    if (meeting.arrived.size === group.members.length) {
      this.#gathering.delete(group);
      this.#met.push(meeting);
    }
    return false;
  }

  #hold({ group, arrived }: Meeting): void {
    const { members } = group;
    const machines = members.map((device) => at(this.machines, device));
    const operands = machines.map((machine) => machine.operands);
    const first = arrived.get(at(members, 0))!;
    if (members.length > 1 && !this.#transfer(first, members)) return;
    // Members may stand at different instructions, such as a collective and its start, whose results differ in form.
    const results = new Map<Collective, Literal[]>();
    function rerun(instr: Instruction, values: Members): Literal[] {
      ensure(isCollective(instr), () => "is not a collective");
      return isPermute(instr) ? permuteAmong(instr, group, values) : exchange(instr, values, at(machines, 0).context);
    }
    for (const instr of new Set(arrived.values())) {
      results.set(instr, rerun(instr, operands));
      this.options.onExchange?.({ instr, devices: members, operands, results: results.get(instr)!, rerun });
    }
    this.traffic.collective(first, group, operands);
    machines.forEach((machine, rank) => {
      const instr = arrived.get(at(members, rank))!;
      machine.complete(at(results.get(instr)!, rank));
      this.#runnable.push(machine);
    });
  }

  /** Counts a transfer. False if it is the one to fail, which leaves its devices waiting for good. */
  #transfer(instr: Instruction, devices: readonly number[]): boolean {
    this.#transfers++;
    if (this.#transfers !== this.options.failAfter) return true;
    this.#fault = this.module.errorAt(
      instr,
      `transfer ${this.#transfers}, among ${listDevices(devices)}, was made to fail`,
    );
    return false;
  }
}

function permuteAmong(instr: Instruction<PermuteOpcode>, { members, pairs }: Group, operands: Members): Literal[] {
  const ranks = new Map(members.map((device, rank) => [device, rank]));
  const arrivals = members.map((): Arrival[] => []);
  const sent = members.map(() => 0);
  for (const pair of pairs) {
    const source = ranks.get(at(pair, 0))!;
    const inbox = at(arrivals, ranks.get(at(pair, 1))!);
    inbox.push({ operands: at(operands, source), sourceSlot: sent[source]!++, targetSlot: inbox.length });
  }
  return operands.map((own, rank) => permute(instr, own, at(arrivals, rank)));
}
