import { expect, test } from "vitest";
import { parseModule, verifyModule } from "../../src/index.js";
import { ADD, faultOf, moduleWith } from "../parser/support.js";

test("every faulty instruction is reported, with its line and both shapes", () => {
  const fault = faultOf(moduleWith("a = f32[5] negate(p)\n  b = f32[4] abs(p)\n  c = s32[4] abs(p)"));
  expect([fault, ...fault.others].map(({ line, message }) => [line, message])).toEqual([
    [4, "negate %a: the result must be f32[4], but is f32[5]"],
    [6, "abs %c: the result must be f32[4], but is s32[4]"],
  ]);
});

const SAME = "same { in = f32[4] parameter(0) }\n";
const NEVER = "never { state = f32[4] parameter(0), sharding={manual} no = pred[] constant(false) }\n";
const reduce = (attributes) => `x = f32[4] all-reduce(p), to_apply=plus, ${attributes}`;
const fuse = (name) => `${name} = f32[4] fusion(p), kind=kLoop, calls=same`;

/** Each row holds a valid module's lines, a change that breaks it, and what the message then says. */
test.each([
  ["x = f32[4] call(p), to_apply=same", ["x = f32", "x = bf16"], "the result must be f32[4]"],
  ["x = f32[4] parameter(1)", ["4", "?"], "without a bound"],
  ['x = abs(p), origin={{"a"}}', ['{"a"}', '({"a"})'], "its origin is not nested as f32[4] is"],
  ['t = tuple(p) x = tuple(t, p), origin={(({}), {"b" {1}})}', ["({})", "{}"], "its origin is not nested"],
  ['e = tuple() x = tuple(p, e), origin={({"a"})}', ["(p, e)", "(e, p)"], "its origin is not nested"],
  ["x = tuple(p, p), origin={[synthetic_call]}", ["[synthetic_call]", '({"a"})'], "its origin is not nested"],
  ["s = copy-start(p) x = copy-done(s)", ["copy-done", "tuple"], "it needs one user, copy-done"],
  [
    "t = after-all() s = send(p, t), channel_id=1 x = send-done(s), channel_id=1",
    [/1$/, "2"],
    "channel_id must be as in s",
  ],
  [fuse("x"), [/$/, ` ${fuse("y")}`], "a fusion owns its computation"],
  [
    "x = f32[4] fusion(p), kind=kLoop, calls={ a = f32[4] parameter(0) ROOT b = abs(a) }",
    ["abs(a)", "abs(a) c = abs(a)"],
    "c in _ has no user",
  ],
  [
    'x = call(p), to_apply=same, is_composite=true, frontend_attributes={composite.name="a.b"}',
    ["a.b", ""],
    "composite.name",
  ],
  [
    "s = ((f32[4]), f32[4]) call-start(p), to_apply=same d = f32[4] call-done(s) x = call(p), to_apply=same",
    [" d =", ', async_execution_thread="t" d ='],
    'must run on the thread "main"',
  ],
  ["x = abs(p), sharding={devices=[4]<=[4]}", ["[4]<", "[2,2]<"], "tiles 2 dimensions of f32[4]"],
  ["x = abs(p), sharding={devices=[4]<=[4]}", [/4/g, "2"], "not the module's 4 partitions"],
  ["x = abs(p), sharding={devices=[4]0,1,3,2}", ["3", "2"], "names a device twice"],
  ["x = abs(p), sharding={mesh['a'=4], [{'a'}]}", ["}]", "}, {}]"], "tiles 2 dimensions"],
  ["x = tuple(p, p), sharding={{manual}, {replicated}}", ["{manual}, ", ""], "the sharding has 1 element"],
  [
    "x = while(p), condition=never, body=same, sharding={manual}",
    ["manual", "replicated"],
    "the shardings of x and state differ",
  ],
  [reduce("replica_groups={{0},{1}}"), ["1", "0"], "0 appears twice"],
  [reduce("replica_groups={{0},{1}}"), ["1", "2"], "replica_groups lacks 1"],
  [
    reduce("replica_groups=[1,8]<=[8], channel_id=1, use_global_device_ids=true"),
    [/8/g, "4"],
    "names 4 devices, but the module has 8",
  ],
  [
    reduce("replica_groups=[1,8]<=[8], channel_id=1, use_global_device_ids=true"),
    ["channel_id=1,", ""],
    "needs a channel_id",
  ],
  [
    `${reduce("constrain_layout=true")} y = all-reduce(p), to_apply=plus, constrain_layout=true`,
    ["true", "false"],
    "constrain_layout",
  ],
  ["x = f32[32] all-gather(p), dimensions={0}, channel_id=1", ["[32", "[8"], "and so 32 in all, not 8"],
  ["x = all-to-all(p, p)", ["p, p", "p, p, p"], "3 operands cannot be dealt to 2 devices"],
  [
    "x = collective-permute(p), source_target_pairs={{0,1},{1,0}}",
    ["{1,0}", "{2,0}"],
    "names 2, but the module has 2 replicas",
  ],
  ["x = collective-permute(p), source_target_pairs={{0,1},{1,0}}", ["{1,0}", "{1,1}"], "1 is a target 2 times"],
])("%s, broken by %s", (lines, [from, to], message) => {
  const verify = (text) =>
    faultOf(moduleWith(text, { before: ADD + SAME + NEVER, header: ", replica_count=2, num_partitions=4" }));
  expect(verify(lines)).toBeUndefined();
  expect(verify(lines.replace(from, to)).message).toContain(message);
});

test.each([
  ["entry_computation_layout={(bf16[4])->(f32[4], f32[4])}", "the entry must take (bf16[4])"],
  ["input_output_alias={ {0}: (1, {}) }", "the entry has no parameter 1"],
  ["input_output_alias={ {0}: (0, {}), {1}: (0, {}) }", "(0, {}) is aliased twice"],
  ["input_output_alias={ {}: (0, {}) }", "{} of the result is not an array"],
  ["input_output_alias={ {0}: (0, {}) }, buffer_donor={ (0, {}) }", "also in input_output_alias"],
])("the header's %s", (field, message) => {
  const fault = faultOf(moduleWith("x = tuple(p, p)", { header: `, ${field}` }));
  expect([fault.line, fault.message]).toEqual([1, expect.stringContaining(message)]);
});

test("a cycle through a control edge is found", () => {
  const module = parseModule(moduleWith("a = abs(p) b = abs(a)"));
  module.entry.order(module.entry.root, module.entry.root.operands[0]);
  expect(() => verifyModule(module)).toThrow("it depends on itself");
});

test("an instruction is not excused by a sound one that is spelled alike, nor by having passed before", () => {
  const lines = "q = f32[5] parameter(1)\n  a = f32[4] negate(p)\n  b = f32[4] negate(q)\n  c = f32[4] negate(p)";
  const fault = faultOf(moduleWith(lines));
  expect([fault.message, fault.others]).toEqual(["negate %b: the result must be f32[5], but is f32[4]", []]);

  const module = parseModule(moduleWith(lines.replace("(q)", "(p)")));
  verifyModule(module);
  module.entry.setOperand(module.entry.root, 0, module.entry.parameters[1]);
  expect(() => verifyModule(module)).toThrow("negate %c: the result must be f32[5]");
});

test("a sharding that fits one shape is still checked against another", () => {
  const sharding = "sharding={devices=[2]0,1}";
  const lines = `a = f32[4] negate(p), ${sharding}\n  b = f32[2,2] reshape(p), ${sharding}`;
  expect(faultOf(moduleWith(lines)).message).toBe("reshape %b: the sharding tiles 1 dimension of f32[2,2]");
});
