import { expect, test } from "vitest";
import { scratch } from "../cli/harness.js";

/** Each of two devices takes the logarithm `l` of its own two numbers. */
const textOf = (body) => `HloModule m, replica_count=2
    sum { a = f32[] parameter(0)\n b = f32[] parameter(1)\n ROOT c = f32[] add(a, b) }
    ENTRY e { x = f32[2] parameter(0)\n l = f32[2] log(x)\n ${body} }`;

function find(body, ...args) {
  const flags = args.map((arg) => `--arg=${arg}`);
  const { status, stdout } = scratch({ "m.hlo": textOf(body) }).run("run", "m.hlo", "--find-nan", "--json", ...flags);
  return { status, ...JSON.parse(stdout) };
}

const PAIRS = "{{0,1},{1,0}}";
const SEND = `frontend_attributes={_xla_send_recv_source_target_pairs="${PAIRS}"}`;

// Both devices make a NaN, and only element 1, which is device 1's, is kept.
test.each([
  ["all-reduce", "y = f32[2] all-reduce(l), to_apply=sum", "[1:2]"],
  ["an async all-reduce", "s = f32[2] all-reduce-start(l), to_apply=sum\n y = f32[2] all-reduce-done(s)", "[1:2]"],
  ["all-gather", "y = f32[4] all-gather(l), dimensions={0}", "[3:4]"],
  [
    "an async all-gather",
    "s = (f32[2], f32[4]) all-gather-start(l), dimensions={0}\n y = f32[4] all-gather-done(s)",
    "[3:4]",
  ],
  ["all-to-all", "y = f32[2] all-to-all(l), dimensions={0}", "[1:2]"],
  ["collective-permute", `y = f32[2] collective-permute(l), source_target_pairs=${PAIRS}`, "[1:2]"],
  [
    "send and recv",
    `t = token[] after-all()\n send = (f32[2], u32[], token[]) send(l, t), channel_id=1, ${SEND}
     sent = token[] send-done(send), channel_id=1\n recv = (f32[2], u32[], token[]) recv(sent), channel_id=1, ${SEND}
     got = (f32[2], token[]) recv-done(recv), channel_id=1\n y = f32[2] get-tuple-element(got), index=0`,
    "[1:2]",
  ],
])("a NaN is followed through %s", (name, exchange, kept) => {
  expect(find(`${exchange}\n ROOT r = f32[1] slice(y), slice={${kept}}`, "{-1, 1}", "{1, -2}")).toMatchObject({
    status: 1,
    device: 1,
    finding: {
      name: "l",
      index: [1],
      operands: [{ values: ["-2"] }],
      reaches: { device: name === "all-to-all" ? 1 : 0 },
    },
  });
});

test("reduce-scatter hands it to one device", () => {
  const { finding } = find("ROOT y = f32[1] reduce-scatter(l), dimensions={0}, to_apply=sum", "{1, -1}", "{1, 1}");
  expect(finding).toMatchObject({ device: 0, index: [1], route: [{ name: "y" }], reaches: { device: 1 } });
});

test("an all-reduce makes one of two devices' infinities", () => {
  const { finding } = find("ROOT y = f32[2] all-reduce(l), to_apply=sum", "{1, 0}", "{1, inf}");
  expect(finding).toMatchObject({
    name: "y",
    operands: [
      { device: 0, values: ["-inf"] },
      { device: 1, values: ["inf"] },
    ],
    infinity: { name: "l", device: 0 },
  });
});

test("one that no device keeps is masked", () => {
  const body = "y = f32[2] all-reduce(l), to_apply=sum\n ROOT r = f32[1] slice(y), slice={[0:1]}";
  expect(find(body, "{1, -1}", "{1, -1}")).toMatchObject({
    status: 0,
    finding: null,
    masked: [{ name: "l", count: 2 }],
  });
});

test("an all-reduce of several arrays makes one in the larger", () => {
  const body = `small = f32[1] slice(x), slice={[0:1]}\n ROOT y = (f32[1], f32[2]) all-reduce(small, l), to_apply=sum`;
  expect(find(body, "{1, 0}", "{1, inf}").finding).toMatchObject({ name: "y", path: [1], index: [1] });
});

function resumedFrom(arg) {
  const { run } = scratch({ "m.hlo": textOf("y = f32[2] all-reduce(l), to_apply=sum\n ROOT r = f32[2] sqrt(y)") });
  run("run", "m.hlo", `--arg=${arg}`, "--checkpoint=saved", "--suspend-after=1");
  return (...flags) => run("run", "m.hlo", "--resume=saved", ...flags);
}

test.each(["--find-nan", "--find-nan=first", "--find-inf"])("%s fails on a NaN from before a checkpoint", (flag) => {
  const resume = resumedFrom("{1, -1}");
  expect(resume(flag)).toEqual({
    status: 1,
    stdout: "",
    stderr: expect.stringMatching(/error: the result has .*a NaN that may have been made before the checkpoint/),
  });
  expect(JSON.parse(resume(flag, "--json").stdout)).toMatchObject({ finding: null, untraced: "checkpoint" });
});

test("a resumed run finds what it makes itself, and vouches for no more than that", () => {
  const made = resumedFrom("{1, 0.5}")("--find-nan");
  expect(made).toMatchObject({ status: 1, stdout: expect.stringContaining("%r in %e makes a NaN") });
  const clean = resumedFrom("{1, 2}")("--find-nan");
  expect(clean).toMatchObject({ status: 0, stderr: "Since the checkpoint: No instruction makes a NaN.\n" });
});
