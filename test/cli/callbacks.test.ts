import { describe, expect, test } from "vitest";
import { scratch } from "./harness.js";

const CALLBACK = 'custom_call_target="xla_ffi_python_cpu_callback", custom_call_has_side_effect=true';
const run = (text, ...flags) => scratch({ "m.hlo": text }).run("run", "m.hlo", ...flags);

const COUNTING = `
  body {
    i = s32[] parameter(0)
    print = () custom-call(i), ${CALLBACK}, metadata={source_file="train.py" source_line=7}
    ROOT next = s32[] add(i, s32[] constant(1))
  }
  condition {
    i = s32[] parameter(0)
    ROOT less = pred[] compare(i, s32[] constant(3)), direction=LT
  }
  ENTRY main {
    ROOT loop = s32[] while(s32[] parameter(0)), condition=condition, body=body
  }`;

describe("a callback that returns nothing", () => {
  test.each(["--engine=wasm", "--engine=interp", "-O", "--find-nan"])("prints each time with %s", (flag) => {
    const { status, stdout, stderr } = run(COUNTING, "--arg=1", flag);
    expect([status, stdout]).toEqual([0, "s32[] 3\n"]);
    expect(stderr.match(/^train.*/gm)).toEqual(["train.py:7: s32[] 1", "train.py:7: s32[] 2"]);
  });

  test("names its device", () => {
    const { stderr } = run(`HloModule m, replica_count=2
      ENTRY main {
        ROOT id = u32[] replica-id()
        print = () custom-call(id), ${CALLBACK}
      }`);
    expect(stderr).toContain("%print on device 0: u32[] 0\n%print on device 1: u32[] 1\n");
  });

  test.each(["cpu", "gpu"])("does not print the function's address, which older calls on a %s take", (device) => {
    const call = `print = () custom-call(u64[] constant(94), x), custom_call_target="xla_python_${device}_callback"`;
    const { stderr } = run(`ROOT x = f32[] parameter(0)\n ${call}, custom_call_has_side_effect=true`, "--arg=2");
    expect(stderr).toBe("%print: f32[] 2\n");
  });

  test("passes its token on, and does not print that", () => {
    const { stdout, stderr } = run(
      `ROOT x = f32[] parameter(0)\n t = token[] after-all()\n print = (token[]) custom-call(t, x), ${CALLBACK}`,
      "--arg=2",
    );
    expect([stdout, stderr]).toEqual(["f32[] 2\n", "%print: f32[] 2\n"]);
  });
});

describe("calls that cannot be computed", () => {
  const UNKNOWN = `x = f32[2] parameter(0)
    print = () custom-call(x), ${CALLBACK}
    a = f32[2] custom-call(x), custom_call_target="tpu_custom_call"
    b = f32[2] custom-call(a), ${CALLBACK}
    ROOT c = f32[2] custom-call(b), custom_call_target="tpu_custom_call"`;

  test.each(["wasm", "interp"])("are listed in one error before %s runs anything", (engine) => {
    const { status, stderr } = run(UNKNOWN, "--arg={1,2}", `--engine=${engine}`);
    expect(status).toBe(1);
    expect(stderr).toMatch(/^m\.hlo:3:5: error: .*"tpu_custom_call", "xla_ffi_python_cpu_callback" \(its results come/);
    expect(stderr).toMatch(/--plugin.*hlo-opt run --fill-unknown/);
    expect(stderr).not.toContain("%print:");
  });

  test("get the same seeded values on both engines with --fill-unknown, which warns", () => {
    const filled = (...flags) => run(UNKNOWN, "--arg={1,2}", "--fill-unknown", ...flags);
    const { status, stdout, stderr } = filled();
    expect([status, stderr]).toEqual([0, expect.stringMatching(/warning: .*mean nothing/)]);
    expect(filled("--engine=interp").stdout).toBe(stdout);
    expect(filled("--seed=1").stdout).not.toBe(stdout);
  });
});
