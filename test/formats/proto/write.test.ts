import { expect, test } from "vitest";
import { writeBinaryProto, writeTextProto } from "../../../src/formats/proto/write.js";
import { parseModule, printModule } from "../../../src/index.js";
import { asHloProto } from "../../../src/tools/xla/output.js";
import { ADD, moduleWith, SAMPLER } from "../../parser/support.js";
import { F32, faultOf, fixture, printed, protoWith, read } from "./support.js";

const RECOVERY = `{
  {"old" {0}} : {"new"},
  "
    HloModule inner, entry_computation_layout={(f32[])->f32[]}

    ENTRY %e (q: f32[]) -> f32[] {
      ROOT %q = f32[] parameter(0), metadata={op_name=\\"q\\"}
    }


  "
}`;
const DEBUG = `{\n  {"p"}:({log_mode=default,callback_id=3},{partitioned=true,op_id=1})\n}`;

test.each([
  fixture("attributes.hlo").toString(),
  fixture("dump.txt").toString(),
  SAMPLER,
  moduleWith("n = f32[4] negate(p)", { header: ", replica_count=2, num_partitions=3, alias_passthrough_params=true" }),
  moduleWith("n = f32[4] negate(p)", { header: `, origin_recovery_table=${RECOVERY}, debug_attributes=${DEBUG}` }),
  moduleWith("u = f32[?,<=2] parameter(1), sharding={maximal_mesh[device_id=3]}"),
  moduleWith("t = (f32[2], s32[2]) topk(p), k=2, is_stable=false"),
  moduleWith('e = () tuple()\nt = ((), f32[4]) tuple(e, p), origin={((), {"p"})}'),
  moduleWith("c = (s1[2], u1[1], f6e2m3fn[], f6e3m2fn[], f64[1]) constant(({0, -1}, {1}, -1.5, 3, {-nan}))"),
  moduleWith(`i = s32[] constant(0)
    one = (s32[]) tuple(i)
    two = ((s32[]), (s32[])) tuple(one, one)
    c = f32[4] collective-permute(p, p, two, two), source_target_pairs={{0,1}}, slice_sizes={{1},{2}}`),
])("a module that is written and read again prints the same: %#", (text) => {
  const module = parseModule(text);
  for (const write of [writeBinaryProto, writeTextProto, (each) => asHloProto(writeTextProto(each))]) {
    expect(printed(write(module))).toBe(printModule(module));
  }
});

test("text is laid out as protobuf prints it", () => {
  const module = parseModule("HloModule m\nENTRY e { ROOT c = s8[1] constant({-1}) }");
  expect(writeTextProto(module)).toMatch(/^name: "m"\nentry_computation_name: "e"\ncomputations \{\n {2}name: "e"\n/);
  expect(writeTextProto(module)).toContain('\n      s8s: "\\377"\n');
});

test("metadata can be left out", () => {
  const module = parseModule(fixture("dump.txt").toString());
  expect(printed(writeBinaryProto(module, { metadata: false }))).toBe(printModule(module, { metadata: false }));
});

test("what only a protobuf says is written back, until the signature changes", () => {
  const after = "is_dynamic: true spmd_output_sharding { type: MANUAL }";
  const { module } = read(protoWith(`opcode: "negate" operand_ids: 1 ${F32}`, { after }));
  expect(writeTextProto(module)).toContain("is_dynamic: true\nspmd_output_sharding {\n  type: MANUAL\n}");
  module.changeSignature({});
  expect(writeTextProto(module)).not.toContain("spmd_output_sharding");
});

test("compact groups are also listed, for an XLA that does not know them", () => {
  const line = "r = f32[4] all-reduce(p), replica_groups=[2,2]<=[2,2]T(1,0), to_apply=plus";
  const text = writeTextProto(parseModule(moduleWith(line, { before: ADD })));
  expect(printed(text.replace(/iota_collective_device_list \{.*?\}/s, ""))).toContain("replica_groups={{0,2},{1,3}}");
});

test("ids are unique in the module and small, unless there are so many computations that XLA would pay for it", () => {
  const lastId = (count) => {
    const computations = Array.from({ length: count }, (_, i) => `c${i} { r = f32[] parameter(0) }`).join("\n");
    const module = parseModule(computations);
    const text = writeTextProto(module);
    expect(printed(writeBinaryProto(module))).toBe(printModule(module));
    return Number([...text.matchAll(/root_id: (\d+)/g)].at(-1)[1]);
  };
  expect(lastId(100)).toBe(100);
  expect(lastId(6000)).toBe(6000 * 2 ** 32);
});

test.each([
  ["c = f32[20] constant({...})", "constant %c: it was dumped as {...}", "elided-constant"],
  ["c = f32[4] spin(p)", "%c: a protobuf cannot hold an opcode or an attribute that is unknown", "unknown-op"],
  [
    "c = f32[4] all-gather(p), dimensions={0}, channel_id=0",
    "all-gather %c: a protobuf takes channel_id=0 for no",
    "invalid",
  ],
  ['c = f32[4] custom-call(p), custom_call_target="\\377"', "custom-call %c: this string is not UTF-8", "invalid"],
  ['c = f32[4] negate(p), frontend_attributes={a="\\377"}', "negate %c: a frontend attribute is not UTF-8", "invalid"],
  ["c = f32[4] negate(p), metadata={future=1}", "no field for its metadata's future", "invalid"],
  ["c = f32[] dot(p, p), algorithm=dot_new", 'dot %c: a protobuf has no value for "dot_new"', "invalid"],
])("%s cannot be written", (line, message, kind) => {
  const module = parseModule(moduleWith(line), { allowUnknown: true });
  expect(faultOf(() => writeBinaryProto(module))).toMatchObject({
    kind,
    line: 4,
    message: expect.stringContaining(message),
  });
});

test.each(["f32", "f64"])("only the binary form holds the bits of a NaN of %s", (type) => {
  const module = parseModule(moduleWith(`c = ${type}[] constant(nan(0x1))`));
  expect(printed(writeBinaryProto(module))).toContain("constant(nan(0x1))");
  expect(faultOf(() => writeTextProto(module)).message).toContain("constant %c: a protobuf's text cannot hold");
});
