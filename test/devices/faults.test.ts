import { expect, test } from "vitest";
import { DeviceRun, evaluateOnDevices, HloError } from "../../src/index.js";
import { range } from "../../src/ir/lists.js";
import { elements } from "../interp/harness.js";
import { argumentsOf, deviceModule, diverging, onDevices } from "./harness.js";

const run = (module) => evaluateOnDevices(module, argumentsOf(module));
const ALL_REDUCE = "ROOT r$ = s32[2] all-reduce(x$), to_apply=sum";
const NOTHING = "ROOT r$ = s32[2] negate(x$)";
const PAIRS = "channel_id=1, frontend_attributes={_xla_send_recv_source_target_pairs={{0,1}}}";

test("a deadlock says where each device is", () => {
  expect(() => run(diverging(NOTHING, ALL_REDUCE, 4))).toThrow(
    /^deadlock.*\n {2}device 0: finished\n {2}devices 1-3: waiting at all-reduce %r\.second \(line \d+\) for device 0$/,
  );
});

test("collectives met in opposite orders deadlock", () => {
  const permute = (x) => `p$ = s32[2] collective-permute(${x}), source_target_pairs={{0,1}}`;
  const module = diverging(
    `${permute("x$")}\nROOT r$ = s32[2] all-reduce(p$), to_apply=sum`,
    `r$ = s32[2] all-reduce(x$), to_apply=sum\nROOT ${permute("r$")}`,
  );
  expect(() => run(module)).toThrow(
    /device 0: waiting at collective-permute %p\.first.*\n.*device 1: waiting at all-reduce %r\.second/,
  );
});

test.each([
  ["ROOT r$ = s32[2] all-to-all(x$), dimensions={0}", "they are different collectives"],
  ["ROOT r$ = s32[2] all-reduce(x$), to_apply=most", "their reducers differ"],
  ["ROOT r$ = s32[2] all-reduce(x$), channel_id=1, to_apply=sum", "their channels differ"],
  [
    "y$ = s32[1,2] reshape(x$)\nz$ = s32[1,2] all-reduce(y$), to_apply=sum\nROOT r$ = s32[2] reshape(z$)",
    "one gives s32[2] and another s32[1,2]",
  ],
])("an all-reduce does not match %s", (other, why) => {
  expect(() => run(diverging(ALL_REDUCE, other))).toThrow(
    `mismatched collective: ${why}\n  device 0: waiting at all-reduce %r.first`,
  );
});

test("a recv that nobody sends to, and a send that nobody receives", () => {
  const recv = `t$ = token[] after-all()
    recv$ = (s32[2], u32[], token[]) recv(t$), ${PAIRS}
    done$ = (s32[2], token[]) recv-done(recv$), channel_id=1
    ROOT r$ = s32[2] get-tuple-element(done$), index=0`;
  const send = `t$ = token[] after-all()
    send$ = (s32[2], u32[], token[]) send(x$, t$), ${PAIRS}
    done$ = token[] send-done(send$), channel_id=1
    ${NOTHING}`;
  expect(run(diverging(send, recv)).map(elements)).toEqual([
    [-1, -10],
    [1, 10],
  ]);
  expect(() => run(diverging(NOTHING, recv))).toThrow(/device 1: waiting at recv-done .* for message 0 from device 0/);
  expect(() => run(diverging(send, NOTHING))).toThrow(/message 0 from device 0 to device 1 .* was never received/);
});

test("groups that do not suit the devices", () => {
  expect(() =>
    onDevices(
      "ROOT r = s32[2] all-reduce(x), to_apply=sum, replica_groups={{0,1}}",
      { replicas: 2 },
      { replicas: 1, partitions: 2 },
    ),
  ).toThrow("names replica 1, but the run has 1 replica");
  expect(() =>
    onDevices(
      "ROOT r = s32[2] all-reduce(x), to_apply=sum, replica_groups={{0,1}}",
      { replicas: 2, partitions: 2 },
      { replicas: 4, partitions: 1 },
    ),
  ).toThrow("none of its replica_groups (on device 2)");
  expect(() =>
    onDevices(
      "ROOT r = s32[4] all-gather(x), dimensions={0}",
      { replicas: 2, partitions: 2 },
      { replicas: 4, partitions: 1 },
    ),
  ).toThrow("a group of 4 devices");
});

test("a collective inside a map is refused", () => {
  const computations = "\nbody {\ne = s32[] parameter(0)\nROOT all = s32[] all-reduce(e), to_apply=sum\n}";
  expect(() => onDevices("ROOT r = s32[2] map(x), to_apply=body", { computations })).toThrow(
    "all-reduce %all: cannot wait for other devices",
  );
});

test("whichever transfer fails, each device ends with that error or with its right result", () => {
  const module = deviceModule(`
    a = s32[2] all-reduce(x), replica_groups={{0,1},{2,3}}, to_apply=sum
    b = s32[2] collective-permute(a), source_target_pairs={{1,2}}
    c = s32[2] add(a, b)
    ROOT d = s32[2] all-reduce(c), replica_groups={{0},{1},{2,3}}, to_apply=sum`);
  const right = run(module).map(elements);
  const survivors = range(1, 5).map((failAfter) => {
    const attempt = DeviceRun.start(module, argumentsOf(module), { failAfter });
    expect(() => attempt.resume()).toThrow(`transfer ${failAfter}, among`);
    return attempt.outcomes.flatMap((outcome, device) => {
      if (outcome instanceof HloError) expect(outcome.message).toContain("was made to fail");
      else expect(elements(outcome)).toEqual(right[device]);
      return outcome instanceof HloError ? [] : [device];
    });
  });
  expect(survivors).toEqual([[], [0], [0], [0, 1]]);
  expect(evaluateOnDevices(module, argumentsOf(module), { failAfter: 5 }).map(elements)).toEqual(right);
});
