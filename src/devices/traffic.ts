// The messages that collectives would send, by the plainest algorithm for each.
import type { Topology } from "../analysis/topology.js";
import type { Members } from "../interp/kernels/collectives.js";
import { numbersOf } from "../interp/lanes.js";
import { operandsOf, type Instruction } from "../ir/instruction.js";
import { at, range, sum } from "../ir/lists.js";
import { asArrayLiteral, type Literal } from "../ir/literal.js";
import { arrayShape, arraysIn, byteSize } from "../ir/shape.js";
import { isPermute, type Collective, type Group } from "./groups.js";

interface Volume {
  messages: number;
  bytes: number;
}

/** What one instruction has sent, over all its groups and all the times that it ran. */
export interface Traffic {
  readonly name: string;
  readonly opcode: string;
  readonly withinHosts: Readonly<Volume>;
  readonly acrossHosts: Readonly<Volume>;
}

export class TrafficMeter {
  readonly #tallies = new Map<Instruction, Record<"within" | "across", Volume>>();

  /** With no topology, all devices share a host. */
  constructor(readonly topology: Topology | undefined) {}

  get report(): Traffic[] {
    return Array.from(this.#tallies, ([{ name, opcode }, { within, across }]) => ({
      name,
      opcode,
      withinHosts: { messages: within.messages, bytes: Math.round(within.bytes) },
      acrossHosts: { messages: across.messages, bytes: Math.round(across.bytes) },
    }));
  }

  /** Counts `messages` of `bytes` each. What a device keeps for itself is no message. */
  link(instr: Instruction, source: number, target: number, bytes: number, messages = 1): void {
    if (source !== target)
      this.#add(instr, this.#hostOf(source) === this.#hostOf(target) ? "within" : "across", bytes, messages);
  }

  /** Without `operands`, a broadcast comes from the first member, and a ragged exchange sends all that it has. */
  collective(instr: Collective, { members, pairs }: Group, operands?: Members): void {
    const count = members.length;
    const bytes = sum((operands ? at(operands, 0) : operandsOf(instr)).map(({ shape }) => byteSize(shape)));
    const ring = (steps: number, size: number): void =>
      members.forEach((device, rank) => this.link(instr, device, at(members, (rank + 1) % count), size, steps));
    if (isPermute(instr)) {
      const size = instr.attrs.slice_sizes ? sliceBytes(instr.operands[0], instr.attrs.slice_sizes) : bytes;
      for (const pair of pairs) this.link(instr, at(pair, 0), at(pair, 1), size);
      return;
    }
    switch (instr.opcode) {
      case "all-reduce":
      case "all-reduce-start":
        return ring(2 * (count - 1), bytes / count);
      case "reduce-scatter":
        return ring(count - 1, bytes / count);
      case "all-gather":
      case "all-gather-start":
        return ring(count - 1, bytes);
      case "collective-broadcast":
        if (operands) return this.#broadcast(instr, members, at(operands, 0));
        return members.forEach((device) => this.link(instr, at(members, 0), device, bytes));
      case "all-to-all":
        return this.#everyPair(instr, members, bytes / count);
      case "ragged-all-to-all": {
        if (!operands) return this.#everyPair(instr, members, byteSize(instr.operands[0].shape) / count);
        const { type, dims } = asArrayLiteral(at(at(operands, 0), 0)).shape;
        const rowBytes = byteSize(arrayShape(type, dims.slice(1)));
        return members.forEach((source, rank) => {
          const sizes = numbersOf(asArrayLiteral(at(at(operands, rank), 3)));
          sizes.forEach((rows, update) => {
            if (rows > 0)
              this.link(instr, source, at(members, Math.floor((update * count) / sizes.length)), rows * rowBytes);
          });
        });
      }
    }
  }

  /** Each root sends its arrays to each other member, as one message. Dynamic roots are the last operand. */
  #broadcast(
    instr: Instruction<"collective-broadcast">,
    members: readonly number[],
    operands: readonly Literal[],
  ): void {
    const { has_dynamic_root: isDynamic } = instr.attrs;
    const arrays = isDynamic ? operands.slice(0, -1) : operands;
    const roots = isDynamic ? numbersOf(asArrayLiteral(at(operands, arrays.length))) : arrays.map(() => 0);
    const bytesFrom = new Map<number, number>();
    for (const [i, { shape }] of arrays.entries()) {
      const root = at(members, at(roots, i));
      bytesFrom.set(root, (bytesFrom.get(root) ?? 0) + byteSize(shape));
    }
    for (const [root, bytes] of bytesFrom) for (const device of members) this.link(instr, root, device, bytes);
  }

  /** One message from each member to each other, counted host by host. */
  #everyPair(instr: Instruction, members: readonly number[], bytes: number): void {
    const perHost = new Map<number, number>();
    for (const device of members) perHost.set(this.#hostOf(device), (perHost.get(this.#hostOf(device)) ?? 0) + 1);
    for (const local of perHost.values()) {
      this.#add(instr, "within", bytes, local * (local - 1));
      this.#add(instr, "across", bytes, local * (members.length - local));
    }
  }

  #hostOf(device: number): number {
    return this.topology?.hostOf(device) ?? 0;
  }

  #add(instr: Instruction, where: "within" | "across", bytes: number, messages: number): void {
    const tally = this.#tallies.get(instr) ?? { within: { messages: 0, bytes: 0 }, across: { messages: 0, bytes: 0 } };
    this.#tallies.set(instr, tally);
    tally[where].messages += messages;
    tally[where].bytes += messages * bytes;
  }
}

/** What one pair of an in-place permute carries: a slice of each array, of the mean size if the pairs' sizes differ. */
function sliceBytes(input: Instruction, sliceSizes: readonly (readonly number[])[]): number {
  const arrays = arraysIn(input.shape);
  const perArray = Math.ceil(sliceSizes.length / arrays.length);
  const bytesOfSlice = (slice: number): number =>
    byteSize(arrayShape(at(arrays, Math.floor(slice / perArray)).type, at(sliceSizes, slice % sliceSizes.length)));
  return sum(range(arrays.length * perArray).map(bytesOfSlice)) / perArray;
}
