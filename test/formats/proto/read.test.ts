import { describe, expect, test } from "vitest";
import { evaluate, parseModule, printLiteral, printModule } from "../../../src/index.js";
import { binaryWith, F32, faultOf, field, fixture, printed, protoWith, read } from "./support.js";

const rootOf = (data, options?) => /ROOT %r = (.*)/.exec(printed(data, options))[1];
const NEGATE = `opcode: "negate" operand_ids: 1 ${F32}`;
const PLUS = `computations { name: "plus" id: 3 root_id: 4 instructions { name: "a" opcode: "parameter" id: 4 ${F32} } }`;

describe("what XLA wrote", () => {
  test("an HloModuleProto is the module that XLA made it from", () => {
    expect(printed(fixture("attributes.pb"))).toBe(printModule(parseModule(fixture("attributes.hlo").toString())));
  });

  test("a dumped HloProto is the module of the text dump, with its schedule and its stack frames", () => {
    const text = fixture("dump.txt")
      .toString()
      .replaceAll(/, allow_spmd\w+=\{.*?\}/g, "");
    expect(text).toContain("stack_frame_id=4");
    expect(printed(fixture("dump.pb"))).toBe(text);
  });

  test.each([
    ["snapshot.pb", "f32[3] {3, 0, 7}"],
    ["unoptimized.pb", undefined],
    ["unoptimized.pbtxt", undefined],
  ])("%s has the real arguments", (name, stored) => {
    const { module, arguments: lists, result } = read(name.endsWith("txt") ? fixture(name).toString() : fixture(name));
    expect(lists.map((list) => list.map(printLiteral))).toEqual([
      ["f32[2,3] { { 0, 1, 2 }, { 3, 4, 5 } }", "pred[3] {1, 0, 1}"],
    ]);
    expect(result && printLiteral(result)).toBe(stored);
    expect(printLiteral(evaluate(module, lists[0]))).toBe("f32[3] {3, 0, 7}");
  });
});

describe("a snapshot's values", () => {
  const snapshot = (rest) => read(`hlo { hlo_module { ${protoWith(NEGATE)} } } ${rest}`);

  test("are row-major whatever their layout, and hold only their real elements", () => {
    const shape = "element_type: S32 dimensions: [2, 3] layout { minor_to_major: [0, 1] }";
    const { arguments: lists, result } = snapshot(`
      arguments { shape { ${shape} } s32s: [1, 4, 2, 5, 3, 6] }
      result { shape { ${shape} is_dynamic_dimension: [false, true] } s32s: [1, 4, 2, 5, 3, 6] dynamic_sizes: [2, 2] }`);
    expect(printLiteral(lists[0][0])).toBe("s32[2,3] { { 1, 2, 3 }, { 4, 5, 6 } }");
    expect(printLiteral(result)).toBe("s32[2,2] { { 1, 2 }, { 4, 5 } }");
  });

  test("come in a list for each device", () => {
    const partition = (value) => `partitions { arguments { ${F32} f32s: ${value} } }`;
    const { arguments: lists } = read(`hlo_module { ${protoWith(NEGATE)} } ${partition(1)} ${partition(2)}`);
    expect(lists.map(([value]) => printLiteral(value))).toEqual(["f32[] 1", "f32[] 2"]);
  });

  test("are absent from a plain module", () => {
    expect(read(fixture("dump.pb"))).toMatchObject({ arguments: undefined, result: undefined });
  });
});

describe("older and newer XLAs", () => {
  const reduce = `opcode: "all-reduce" operand_ids: 1 called_computation_ids: 3 ${F32}`;
  const iota = "num_replica_groups: 2 num_devices_per_group: 2 iota_reshape_dims: [2, 2] iota_transpose_perm: [1, 0]";

  test.each([
    [`opcode: "less-than" operand_ids: [1, 1] shape { element_type: PRED }`, "pred[] compare(%p, %p), direction=LT"],
    [
      `opcode: "cross-replica-sum" operand_ids: 1 called_computation_ids: 3 ${F32} all_reduce_id: 7 all_reduce_barrier: "b"`,
      "f32[] all-reduce(%p), channel_id=7, replica_groups={}, to_apply=%plus",
    ],
    [`${reduce} replica_groups { replica_ids: [1, 0] }`, "replica_groups={{1,0}}"],
    [`${reduce} collective_device_list { iota_replica_group_list { ${iota} } }`, "replica_groups=[2,2]<=[2,2]T(1,0)"],
    [`opcode: "custom-call" ${F32} custom_call_opaque: "x"`, 'backend_config="x"'],
    [`opcode: "copy-start" operand_ids: 1 ${F32} is_cross_program_prefetch: true`, "cross_program_prefetch_index=0"],
    [
      `opcode: "iota" dimensions: 0 shape { element_type: S32 dimensions: 2 layout { format: DENSE } }`,
      "s32[2]{0} iota()",
    ],
    [`${NEGATE} metadata { op_name: "n" creation_pass_id: -1 }`, 'metadata={op_name="n"}'],
    [`opcode: "negate" operand_ids: ${9 * 2 ** 32 + 1} ${F32}`, "negate(%p)"],
    [`${NEGATE} backend_config_payload { id: 0 }`, 'backend_config={"a":1}'],
    [`${NEGATE} metadata { metadata_payload { id: 1 } }`, 'metadata={metadata_payload="\\377"}'],
    [
      `${NEGATE} sharding { type: UNREDUCED metadata { op_type: "sdy::reduction_op" op_name: "SUM" } }`,
      "sharding={unreduced}",
    ],
  ])("%s", (fields, expected) => {
    expect(rootOf(protoWith(fields, { before: `${PLUS} payloads: ['{"a":1}', "\\377"]` }))).toContain(expected);
  });

  test("the device assignment gives the counts of replicas and partitions", () => {
    const after = "device_assignment { replica_count: 2 computation_count: 4 }";
    expect(read(protoWith(NEGATE, { after })).module.header).toMatchObject({ replicaCount: 2, partitionCount: 4 });
  });

  test("a list may come unpacked or in pieces", () => {
    const values = Buffer.concat([field(4, 5), field(4, [6, 7]), field(4, 8)]);
    const literal = field(8, field(1, field(2, 4), field(3, 2), field(3, [2])), values);
    expect(rootOf(binaryWith("custom-call", literal))).toContain("literal=s32[2,2]{1,0} { { 5, 6 }, { 7, 8 } }");
  });

  test.each([
    [binaryWith("negat"), '%r in computation %main: unknown opcode "negat"; did you mean "negate"?', "negat(%p)"],
    [binaryWith("negate", field(200, 1)), "field 200 of Instruction is unknown", 'unread="field 200 of Instruction"'],
    [binaryWith("fft", field(31, 9)), "the value 9 of fft_type is unknown", "the value 9 of fft_type"],
    [protoWith(`opcode: "spin" ${F32} k: 3`), 'unknown opcode "spin"', 'spin(), fields="k: 3"'],
    [protoWith(`${NEGATE} dimension: 1`), 'the field dimension is unknown here; did you mean "dimensions"?', "unread="],
  ])("what is unknown is refused, or carried on request: %#", (data, message, carried) => {
    expect(faultOf(() => read(data))).toMatchObject({ kind: "unknown-op", message: expect.stringContaining(message) });
    expect(rootOf(data, { allowUnknown: true })).toContain(carried);
  });

  test("an unknown field that is empty, or is metadata, changes nothing", () => {
    expect(rootOf(binaryWith("negate", field(200, ""), field(7, field(90, 1))))).toBe("f32[] negate(%p)");
  });
});

describe("text as it is written and pasted", () => {
  const clean = fixture("unoptimized.pbtxt").toString();
  test.each([
    ["CRLF", clean.replaceAll("\n", "\r\n")],
    ["comments", `# proto-file: hlo.proto\n${clean.replaceAll("{\n", "{ # a } brace\n")}`],
    ["one line", clean.replaceAll(/\n */g, " ")],
    ["angle brackets and commas", clean.replaceAll(" {\n", ": <\n").replaceAll("}\n", ">,\n")],
    ["numbers for enums", clean.replaceAll("element_type: F32", "element_type: 11")],
    ["split strings", clean.replaceAll('"parameter"', `"para" 'm\\145ter'`)],
    ["DebugString's mark", `goo.gle/debugstr\n${clean}`],
    ["a fence", `See:\n\`\`\`\n${clean}\`\`\`\nThanks.`],
    ["a log's prefix", clean.replaceAll(/^(?=.)/gm, "I0102 03:04:05.678901 1234 dump.cc:56] ")],
  ])("%s", (_, text) => {
    expect(printed(text)).toBe(printed(clean));
  });
});

describe("bad input", () => {
  const constant = (shape, data = "") => `opcode: "constant" shape { ${shape} } literal { shape { ${shape} } ${data} }`;
  const nested = (depth) =>
    `${"element_type: TUPLE tuple_shapes { ".repeat(depth)} element_type: F32 ${"}".repeat(depth)}`;
  const many = 2 ** 30;

  test.each([
    [
      `opcode: "negate" operand_ids: 2 ${F32}`,
      "%r in computation %main: it uses the id 2, which no instruction before it has",
    ],
    [`opcode: "call" called_computation_ids: 9 ${F32}`, "it calls the id 9, which no computation before it has"],
    [`opcode: "add" operand_ids: 1 ${F32}`, "add takes 2 operands, not 1"],
    [`opcode: "call" ${F32}`, "call needs to_apply"],
    [`opcode: "compare" operand_ids: [1, 1] ${F32} comparison_direction: "XX"`, "direction must be one of"],
    [`opcode: "negate" operand_ids: 1`, "a shape is missing"],
    [`${NEGATE} name: "again"`, "name is given twice"],
    [`${NEGATE} k: 9007199254740993`, "9007199254740993 is out of range"],
    [`${NEGATE} backend_config_payload { id: 0 }`, "the module has no payload 0"],
    [constant(`element_type: F32 dimensions: ${many}`, "f32s: 1"), `a value of f32[${many}] holds 1 element`],
    [constant(`element_type: F32 dimensions: [${many}, 0]`), "too large for a value that holds no data"],
    [constant("element_type: F32 dimensions: [1, 1] layout { minor_to_major: [0, 0] }"), "does not order 2 dimensions"],
    [
      `opcode: "iota" shape { element_type: F32 dimensions: [${Array(201).fill(1).join()}] }`,
      "rank is above the limit",
    ],
    [`opcode: "tuple" shape { ${nested(201)} }`, "deeper than the limit of 200"],
    [`opcode: "tuple" shape { ${nested(20_000)} }`, "deeper than the limit of 200"],
    [
      `${NEGATE} sharding { type: OTHER tile_assignment_dimensions: ${many} iota_reshape_dims: ${many} iota_transpose_perm: 0 }`,
      "more devices than the limit",
    ],
  ])("in text has a line: %#", (fields, message) => {
    const fault = faultOf(() => read(protoWith(fields), { sourceName: "m.pbtxt" }));
    expect(fault).toMatchObject({ sourceName: "m.pbtxt", line: 5, message: expect.stringContaining(message) });
  });

  test("a text that ends within a field's name is cut short, and has no unknown field", () => {
    expect(faultOf(() => read('name: "m"\ncomputations {\n  instruc')).message).toContain("the text is cut short");
  });

  test("a schedule must hold each instruction once", () => {
    const after = "schedule { sequences { key: 9 value { instruction_ids: [1, 1] } } }";
    expect(faultOf(() => read(protoWith(NEGATE, { after }))).message).toContain("each of its instructions once");
  });

  const deep = Array.from({ length: 300 }).reduce((inner) => field(4, inner), "");
  test.each([
    [Buffer.alloc(0), "this protobuf is empty"],
    [fixture("attributes.pb").subarray(0, 3000), "this protobuf is cut short"],
    [fixture("snapshot.pb").subarray(0, -1), "this protobuf is cut short"],
    [fixture("unoptimized.pb").subarray(0, 500), "this snapshot is cut short"],
    [fixture("unoptimized.pb").subarray(0, -1), "argument 1: this snapshot is cut short"],
    [Buffer.concat([fixture("attributes.pb"), fixture("attributes.pb")]), "name is given twice"],
    [binaryWith("negate", field(7, 1)), 'in computation "main", in instruction "r": a field has the wrong type'],
    [binaryWith("negate", field(29, deep)), "deeper than the limit of 200"],
    [Buffer.from("83af70d10d884a3f0000000000000000", "hex"), "this is a riegeli file"],
    [field(1, field(1, field(1, fixture("attributes.pb")))), "this is a serialized executable"],
    [Buffer.from("a101080312", "hex").toString("latin1") + "\tpjrt_ifrt", "this is a serialized executable"],
  ])("in binary names the file and the cause: %#", (data, message) => {
    const fault = faultOf(() => read(Buffer.from(data, "latin1"), { sourceName: "m.pb" }));
    expect(fault).toMatchObject({ sourceName: "m.pb", message: expect.stringContaining(message) });
  });
});
