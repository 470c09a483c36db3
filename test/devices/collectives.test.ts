import { describe, expect, test } from "vitest";
import { DeviceRun, evaluateOnDevices, literalOf, parseLiteral, Topology } from "../../src/index.js";
import { range } from "../../src/ir/lists.js";
import { elements, moduleOf } from "../interp/harness.js";
import { argumentsOf, deviceModule, diverging, onDevices, ring, SUM } from "./harness.js";

const firsts = (results) => results.map(([first]) => first);

describe("group modes, on two replicas of two partitions", () => {
  test.each([
    ["all-reduce(x), replica_groups={}, to_apply=sum", [4, 6, 4, 6]],
    ["all-reduce(x), replica_groups={{0},{1}}, to_apply=sum", [1, 2, 3, 4]],
    ["all-reduce(x), channel_id=1, replica_groups={{0},{1}}, to_apply=sum", [3, 3, 7, 7]],
    [
      "all-reduce(x), channel_id=1, replica_groups={{0,3},{1,2}}, use_global_device_ids=true, to_apply=sum",
      [5, 5, 5, 5],
    ],
    [
      "all-reduce(x), channel_id=1, replica_groups=[2,2]<=[2,2]T(1,0), use_global_device_ids=true, to_apply=sum",
      [4, 6, 4, 6],
    ],
    ["collective-permute(x), source_target_pairs={{0,1}}", [0, 0, 1, 2]],
    ["collective-permute(x), channel_id=1, source_target_pairs={{0,1},{1,0}}", [2, 1, 4, 3]],
    ["collective-broadcast(x), channel_id=1, replica_groups={{1,0}}", [2, 2, 4, 4]],
  ])("%s", (op, want) => {
    expect(firsts(onDevices(`ROOT r = s32[2] ${op}`, { replicas: 2, partitions: 2 }))).toEqual(want);
  });

  test("ids", () => {
    const body = "a = u32[] replica-id()\nb = u32[] partition-id()\nROOT r = (u32[], u32[]) tuple(a, b)";
    expect(onDevices(body, { replicas: 2, partitions: 2 }).map((ids) => ids.join())).toEqual([
      "0,0",
      "0,1",
      "1,0",
      "1,1",
    ]);
  });
});

describe("collectives, in the order of their group", () => {
  const GROUP = "replica_groups={{1,0}}";
  test.each([
    [
      `ROOT r = s32[4] all-gather(x), ${GROUP}, dimensions={0}`,
      [
        [2, 20, 1, 10],
        [2, 20, 1, 10],
      ],
    ],
    [`ROOT r = s32[1] reduce-scatter(x), ${GROUP}, dimensions={0}, to_apply=sum`, [[30], [3]]],
    [
      `ROOT r = s32[2] all-to-all(x), ${GROUP}, dimensions={0}`,
      [
        [20, 10],
        [2, 1],
      ],
    ],
    [
      `y = s32[2] negate(x)\nROOT r = (s32[2], s32[2]) all-to-all(x, y), ${GROUP}`,
      [
        [
          [-2, -20],
          [-1, -10],
        ],
        [
          [2, 20],
          [1, 10],
        ],
      ],
    ],
    [
      `y = s32[] constant(7)\nROOT r = (s32[2], s32[]) all-reduce(x, y), ${GROUP}, to_apply=sum`,
      [
        [[3, 30], [14]],
        [[3, 30], [14]],
      ],
    ],
    [
      `s = s32[2] all-reduce-start(x), ${GROUP}, to_apply=sum\nROOT r = s32[2] all-reduce-done(s)`,
      [
        [3, 30],
        [3, 30],
      ],
    ],
    [
      `s = (s32[2], s32[4]) all-gather-start(x), ${GROUP}, dimensions={0}\nROOT r = s32[4] all-gather-done(s)`,
      [
        [2, 20, 1, 10],
        [2, 20, 1, 10],
      ],
    ],
    [
      "s = (s32[2], s32[2], u32[], u32[]) collective-permute-start(x), source_target_pairs={{1,0}}\nROOT r = s32[2] collective-permute-done(s)",
      [
        [2, 20],
        [0, 0],
      ],
    ],
    [
      `s = ((s32[2]), s32[1]) reduce-scatter-start(x), ${GROUP}, dimensions={0}, to_apply=sum\nROOT r = s32[1] reduce-scatter-done(s)`,
      [[30], [3]],
    ],
  ])("%s", (body, want) => {
    expect(onDevices(body, { replicas: 2 })).toEqual(want);
  });

  test("a device outside a broadcast's groups gets zeros", () => {
    expect(firsts(onDevices("ROOT r = s32[2] collective-broadcast(x), replica_groups={{2,0,1}}"))).toEqual([
      3, 3, 3, 0,
    ]);
  });

  test("an in-place permute overwrites a slice", () => {
    const body = `zero = s32[] constant(0)
      one = s32[] constant(1)
      from = (s32[]) tuple(one)
      to = (s32[]) tuple(zero)
      ROOT r = s32[2] collective-permute(x, x, from, to), source_target_pairs={{0,1}}, slice_sizes={{1}}`;
    expect(onDevices(body, { replicas: 2 })).toEqual([
      [1, 10],
      [10, 20],
    ]);
  });
});

describe("ragged-all-to-all", () => {
  const lists = ["starts", "sizes", "targets", "expected"].map((name, i) => `${name} = s32[2] parameter(${i + 2})`);
  const module = moduleOf(
    `input = s32[3] parameter(0)\noutput = s32[4] parameter(1)\n${lists.join("\n")}
     ROOT r = s32[4] ragged-all-to-all(input, output, starts, sizes, targets, expected), replica_groups={{0,1}}`,
    "",
    ", replica_count=2",
  );
  const device = (...values) => values.map((list) => literalOf("s32", [list.length], list));
  const run = (targets, expected) =>
    evaluateOnDevices(module, [
      device([1, 2, 3], [9, 9, 9, 9], [0, 1], [1, 2], targets, [1, 0]),
      device([4, 5, 6], [9, 9, 9, 9], [0, 2], [0, 1], [0, 3], expected),
    ]).map(elements);

  test("moves uneven runs of rows", () => {
    expect(run([2, 0], [2, 1])).toEqual([
      [9, 9, 1, 9],
      [2, 3, 9, 6],
    ]);
  });

  test("refuses sizes that disagree or do not fit", () => {
    expect(() => run([2, 0], [1, 1])).toThrow("sends 2 rows to member 1, which expects 1");
    expect(() => run([2, 3], [2, 1])).toThrow("at offset 3 do not fit in s32[4]");
  });
});

describe("send and recv", () => {
  test("a ring sends before it waits", () => {
    expect(firsts(onDevices(ring("{{0,1},{1,2},{2,3},{3,0}}"), { replicas: 1, partitions: 4 }))).toEqual([4, 1, 2, 3]);
  });

  test("a device with no source gets zeros, and unlike channels match by order", () => {
    expect(firsts(onDevices(ring("{{0,1},{1,2}}", 1, 2)))).toEqual([0, 1, 2, 0]);
  });

  test("each recv gets the send of its turn, whichever is done first", () => {
    const route = "channel_id=1, frontend_attributes={_xla_send_recv_source_target_pairs={{0,1}}}";
    const body = `t = token[] after-all()
      y = s32[2] negate(x)
      s1 = (s32[2], u32[], token[]) send(x, t), ${route}
      s2 = (s32[2], u32[], token[]) send(y, t), ${route}, control-predecessors={s1}
      sd1 = token[] send-done(s1), channel_id=1
      sd2 = token[] send-done(s2), channel_id=1
      r1 = (s32[2], u32[], token[]) recv(t), ${route}
      r2 = (s32[2], u32[], token[]) recv(t), ${route}, control-predecessors={r1}
      d2 = (s32[2], token[]) recv-done(r2), channel_id=1
      d1 = (s32[2], token[]) recv-done(r1), channel_id=1, control-predecessors={d2}
      ROOT r = ((s32[2], token[]), (s32[2], token[])) tuple(d1, d2)`;
    expect(onDevices(body, { replicas: 2 })[1]).toEqual([
      [1, 10],
      [-1, -10],
    ]);
  });
});

test("like collectives in different branches meet", () => {
  const module = diverging(
    "ROOT r$ = s32[2] all-reduce(x$), to_apply=sum",
    "y$ = s32[2] negate(x$)\ns$ = s32[2] all-reduce-start(y$), to_apply=plus\nROOT r$ = s32[2] all-reduce-done(s$)",
  );
  expect(evaluateOnDevices(module, argumentsOf(module)).map(elements)).toEqual([
    [-1, -10],
    [-1, -10],
  ]);
});

test("each device has its own random stream and feeds", () => {
  const body = `t = token[] after-all()
    fed = (s32[], token[]) infeed(t)
    low = s32[] get-tuple-element(fed), index=0
    out = token[] outfeed(x, t)
    high = s32[] constant(1000000)
    ROOT r = s32[] rng(low, high), distribution=rng_uniform`;
  const [infeed, outfeed] = [range(2).map(() => [parseLiteral("s32[] 0")]), []];
  const [first, second] = onDevices(body, { replicas: 2 }, { infeed, outfeed });
  expect(first).not.toEqual(second);
  expect(outfeed.map((queue) => queue.map(elements))).toEqual([[[1, 10]], [[2, 20]]]);
});

describe("the number of devices", () => {
  const one = [[parseLiteral("s32[2] {1, 2}")]];

  test("a sharded module that is not yet partitioned is one program", () => {
    const module = deviceModule("ROOT r = s32[2] negate(x), sharding={devices=[2]<=[2]}", {
      replicas: 1,
      partitions: 2,
    });
    expect(evaluateOnDevices(module, one).map(elements)).toEqual([[-1, -2]]);
    expect(evaluateOnDevices(module, argumentsOf(module))).toHaveLength(2);
  });

  test("options override the header", () => {
    const module = moduleOf("x = s32[2] parameter(0)\nROOT r = s32[2] all-reduce(x), to_apply=sum", SUM);
    expect(evaluateOnDevices(module, [...one, ...one, ...one], { replicas: 3 }).map(elements)[2]).toEqual([3, 6]);
    expect(() => evaluateOnDevices(module, [...one, ...one])).toThrow(
      "1 replica of 1 partition, but there are arguments for 2 devices",
    );
    expect(() => evaluateOnDevices(module, [...one, []], { replicas: 2 })).toThrow(
      "device 1: the module takes 1 argument",
    );
  });

  test("a thousand devices", () => {
    const results = onDevices("ROOT r = s32[2] all-reduce(x), to_apply=sum", { replicas: 1024 });
    expect(new Set(firsts(results))).toEqual(new Set([(1024 * 1025) / 2]));
  });
});

describe("traffic on two hosts of two", () => {
  test.each([
    ["s32[2] collective-broadcast(x), replica_groups={{0,1,2,3}}", [1, 8, 2, 16]],
    ["s32[2] collective-permute(x), source_target_pairs={{0,0},{1,2},{2,3}}", [1, 8, 1, 8]],
    ["s32[2] all-reduce(x), to_apply=sum", [12, 24, 12, 24]],
    ["s32[2] all-reduce(x), replica_groups={{0,1},{2,3}}, to_apply=sum", [8, 32, 0, 0]],
    ["s32[8] all-gather(x), dimensions={0}", [6, 48, 6, 48]],
    ["s32[1] reduce-scatter(x), replica_groups={{0,2},{1,3}}, dimensions={0}, to_apply=sum", [0, 0, 4, 16]],
    ["(s32[2], s32[2], s32[2], s32[2]) all-to-all(x, x, x, x)", [4, 32, 8, 64]],
  ])("%s", (op, want) => {
    const module = deviceModule(`ROOT r = ${op}`);
    const run = DeviceRun.start(module, argumentsOf(module), { topology: Topology.parse("2x2") });
    run.resume();
    const [{ name, withinHosts, acrossHosts }] = run.traffic;
    expect([name, withinHosts.messages, withinHosts.bytes, acrossHosts.messages, acrossHosts.bytes]).toEqual([
      "r",
      ...want,
    ]);
  });

  test("a topology of another size is refused", () => {
    expect(() => onDevices("ROOT r = s32[2] negate(x)", {}, { topology: Topology.parse("3") })).toThrow(
      "the topology has 3 devices, but the run has 4",
    );
  });
});
