// Which devices share a host. A rank is a device's number.
import { ensure, fail, plural } from "../ir/error.js";
import { at, groupBy, range, sorted, sum } from "../ir/lists.js";

/** What joins two ranks. */
export type Link = "same-device" | "within-host" | "across-hosts";

/** The groups of ranks that one kind of link connects. */
export interface Layer {
  readonly link: Exclude<Link, "same-device">;
  readonly groups: readonly (readonly number[])[];
  readonly sizes: readonly number[];
}

const MAX_DEVICES = 2 ** 20;

/** Devices, ranked from 0, on hosts. */
export class Topology {
  /** The ranks on each host, ascending. */
  readonly hosts: readonly (readonly number[])[];
  readonly #hostOfRank = new Map<number, number>();

  /** Takes the ranks on each host. Every rank below their count must appear once. */
  constructor(hosts: readonly (readonly number[])[]) {
    ensure(hosts.length > 0, () => "a topology needs a host");
    this.hosts = hosts.map(sorted);
    this.hosts.forEach((ranks, host) => {
      ensure(ranks.length > 0, () => `host ${host} has no device`);
      for (const rank of ranks) {
        ensure(!this.#hostOfRank.has(rank), () => `rank ${rank} appears twice in the topology`);
        this.#hostOfRank.set(rank, host);
      }
    });
    for (const rank of range(this.deviceCount)) {
      ensure(
        this.#hostOfRank.has(rank),
        () => `rank ${rank} is missing from a topology of ${this.deviceCount} devices`,
      );
    }
  }

  /** Hosts of these many devices, ranked in order. */
  static ofSizes(sizes: readonly number[]): Topology {
    ensureModest(sum(sizes));
    let next = 0;
    return new Topology(sizes.map((size) => range(next, (next += size))));
  }

  /** Reads devices per host (`4,4,6,8`), hosts by devices (`4x8`), or the JSON of an HCCL rank table. */
  static parse(text: string): Topology {
    const trimmed = text.trim();
    if (trimmed.startsWith("{")) return new Topology(readRankTable(trimmed));
    if (/^\d+(\s*[,+]\s*\d+)*$/.test(trimmed)) return Topology.ofSizes(trimmed.split(/[,+]/).map(Number));
    const [, hosts, size] =
      /^(\d+)\s*[x×]\s*(\d+)$/i.exec(trimmed) ??
      fail(`expected a topology such as 4,4,6,8 or 4x8, or a rank table, got "${/.{0,40}/.exec(trimmed)?.[0]}"`);
    ensureModest(Number(hosts) * Math.max(Number(size), 1));
    return Topology.ofSizes(range(Number(hosts)).map(() => Number(size)));
  }

  get deviceCount(): number {
    return this.#hostOfRank.size;
  }
  /** The number of devices on each host. */
  get sizes(): number[] {
    return this.hosts.map((ranks) => ranks.length);
  }
  /** The hosts, and then, if there are several, the one group of all ranks that the network joins. */
  get layers(): Layer[] {
    const within: Layer = { link: "within-host", groups: this.hosts, sizes: this.sizes };
    if (this.hosts.length === 1) return [within];
    return [within, { link: "across-hosts", groups: [range(this.deviceCount)], sizes: [this.deviceCount] }];
  }

  hostOf(rank: number): number {
    return (
      this.#hostOfRank.get(rank) ?? fail(`rank ${rank} is not in a topology of ${plural(this.deviceCount, "device")}`)
    );
  }

  link(a: number, b: number): Link {
    return this.hostOf(a) !== this.hostOf(b) ? "across-hosts" : a === b ? "same-device" : "within-host";
  }

  /** The topology of these ranks alone, each ranked anew by its place in the list. */
  subTopology(ranks: readonly number[]): Topology {
    const seen = new Set<number>();
    for (const rank of ranks) ensure(seen.size < seen.add(rank).size, () => `rank ${rank} is listed twice`);
    return new Topology(splitByHost(range(ranks.length), (place) => this.hostOf(at(ranks, place))));
  }
}

/** One list for each host that has any of `members`, in the order of the hosts. */
export function splitByHost(members: readonly number[], hostOf: (member: number) => number): number[][] {
  return [...groupBy(members, hostOf)].sort(([a], [b]) => a - b).map(([, local]) => local);
}

function ensureModest(count: number): void {
  ensure(count <= MAX_DEVICES, () => `a topology of ${count} devices is over the limit of ${MAX_DEVICES}`);
}

function readRankTable(text: string): number[][] {
  let table: unknown;
  try {
    table = JSON.parse(text);
  } catch (error) {
    fail(`the rank table is not JSON: ${error instanceof Error ? error.message : String(error)}`);
  }
  const hosts = listAt(table, "server_list", "the rank table").map((server, s) =>
    listAt(server, "device", `server_list[${s}]`).map((device, d) =>
      countAt(device, "rank_id", `server_list[${s}].device[${d}]`),
    ),
  );
  const stated =
    field(table, "server_count") === undefined ? hosts.length : countAt(table, "server_count", "the rank table");
  ensure(
    stated === hosts.length,
    () => `server_count is ${stated}, but the rank table lists ${plural(hosts.length, "server")}`,
  );
  return hosts;
}

const field = (owner: unknown, key: string): unknown =>
  typeof owner === "object" && owner !== null ? Reflect.get(owner, key) : undefined;

function listAt(owner: unknown, key: string, where: string): readonly unknown[] {
  const value = field(owner, key);
  return Array.isArray(value) ? value : fail(`${where} needs a list "${key}"`);
}

function countAt(owner: unknown, key: string, where: string): number {
  const value = field(owner, key);
  const isCount = (typeof value === "string" || typeof value === "number") && /^\d{1,15}$/.test(String(value));
  return isCount
    ? Number(value)
    : fail(`${where} needs a whole number "${key}", but has ${JSON.stringify(value) ?? "none"}`);
}
