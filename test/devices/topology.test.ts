import fc from "fast-check";
import { expect, test } from "vitest";
import { HloError, Topology } from "../../src/index.js";

const table = (hosts, extra = {}) => ({
  server_count: String(hosts.length),
  server_list: hosts.map((ranks, i) => ({
    server_id: `${i}`,
    device: ranks.map((rank_id, device_id) => ({ device_id, rank_id })),
  })),
  status: "completed",
  version: "1.0",
  ...extra,
});
const read = (...rest) => Topology.parse(JSON.stringify(table(...rest)));

test("a rank table may give its ranks as strings or numbers, in any order", () => {
  const topology = read([
    ["3", 0],
    [2, "1", 4],
  ]);
  expect(topology.hosts).toEqual([
    [0, 3],
    [1, 2, 4],
  ]);
  expect(topology.layers.map(({ link, sizes }) => [link, sizes])).toEqual([
    ["within-host", [2, 3]],
    ["across-hosts", [5]],
  ]);
  expect([topology.link(0, 3), topology.link(0, 1)]).toEqual(["within-host", "across-hosts"]);
  expect(topology.subTopology([4, 0, 1]).hosts).toEqual([[1], [0, 2]]);
});

test("a faulty rank table names the fault", () => {
  expect(() => read([[0, 1], [1]])).toThrow("rank 1 appears twice");
  expect(() => read([[0, 2]])).toThrow("rank 1 is missing");
  expect(() => read([[0]], { server_count: 2 })).toThrow("server_count is 2");
});

test("any text is a topology or an HloError", () => {
  const text = JSON.stringify(table([["0", "1"], ["2"]]));
  const spliced = fc
    .tuple(fc.nat(text.length), fc.nat(6), fc.string({ maxLength: 3 }))
    .map(([at, cut, insert]) => text.slice(0, at) + insert + text.slice(at + cut));
  const junk = fc.jsonValue({ maxDepth: 2 });
  const odd = fc.oneof(
    junk.map((rank) => table([[0, rank]])),
    junk.map((server_list) => ({ server_list })),
    junk.map((server) => ({ server_list: [server] })),
  );
  const sizes = fc.string({ unit: fc.constantFrom("0", "1", "9", "x", ",", " ", "99999999999"), maxLength: 5 });
  fc.assert(
    fc.property(
      fc.oneof(
        spliced,
        odd.map((value) => JSON.stringify(value)),
        sizes,
      ),
      (input) => {
        try {
          return Topology.parse(input).deviceCount > 0;
        } catch (error) {
          return error instanceof HloError;
        }
      },
    ),
    { seed: 1, numRuns: 3000 },
  );
});
