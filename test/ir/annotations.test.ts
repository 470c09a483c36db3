import { describe, expect, test } from "vitest";
import { moduleStats, parseModule, parseShape, printModule, runPasses, verifyModule } from "../../src/index.js";
import {
  BackendConfig,
  FrontendAttributes,
  Metadata,
  ShapeTree,
  describeSource,
  deviceBytes,
  parseSharding,
  printInstruction,
  sameSharding,
  shardingTree,
  shardyAttributesOf,
  shardyMeshesOf,
} from "../../src/toolkit/index.js";

const rootWith = (annotations, shape = "f32[4,4]") =>
  parseModule(`x = ${shape} parameter(0), ${annotations}`).entry.root;

describe("shardings", () => {
  test("are data", () => {
    const tiled = parseSharding("{devices=[2,1,2]<=[2,2]T(1,0) last_tile_dim_replicate shard_as 3}");
    expect(tiled).toMatchObject({
      kind: "tiled",
      tiles: [2, 1],
      subgroups: [{ kind: "replicated", size: 2 }],
      group: { id: 3 },
    });
    expect(tiled.devices.ids()).toEqual([0, 2, 1, 3]);
    expect(parseSharding("{maximal device=2}")).toMatchObject({ kind: "maximal", device: 2 });
    expect(parseSharding("{mesh['x'=2,'y'=4], [{'y':(1)2, ?}, {}], manual={'x'}}")).toMatchObject({
      mesh: { names: ["x", "y"], sizes: [2, 4] },
      dimensions: [{ axes: [{ name: "y", part: { before: 1, size: 2 } }], isOpen: true }, { axes: [] }],
      manual: [{ name: "x" }],
    });
  });

  test.each([
    ["{devices=[2]0,1}", "{devices=[2]<=[2]}", true],
    ["{devices=[2,3]0,2,4,1,3,5}", "{devices=[2,3]<=[3,2]T(1,0)}", true],
    ["{devices=[2,2]<=[2,2]T(1,0)}", "{mesh['x'=2,'y'=2], [{'y'}, {'x'}]}", true],
    ["{devices=[1,2,2]<=[4] last_tile_dim_replicate}", "{mesh['x'=2,'y'=2], [{}, {'x'}]}", true],
    ["{replicated}", '{replicated metadata={op_name="a"}}', true],
    ["{{manual}, {devices=[2]0,1}}", "{{manual}, {devices=[2]<=[2]}}", true],
    ["{devices=[2]1,0}", "{devices=[2]<=[2]}", false],
    ["{devices=[4]0,1,3,2}", "{devices=[4]<=[4]}", false],
    ["{devices=[2,1]<=[2]}", "{devices=[1,2]<=[2]}", false],
    ["{devices=[2]<=[2]}", "{mesh['x'=2], [{'x', ?}]}", false],
    ["{replicated}", "{replicated shard_as 1}", false],
  ])("%s and %s mean the same: %s", (a, b, isSame) => {
    expect(sameSharding(parseSharding(a), parseSharding(b))).toBe(isSame);
    const shape = a.startsWith("{{") ? "(f32[4], f32[4])" : "f32[4]";
    const module = parseModule(
      `x = ${shape} parameter(0)  a = copy(x), sharding=${a}  b = copy(x), sharding=${b}  ROOT t = tuple(a, b)`,
    );
    expect(runPasses(module, "cse")).toBe(isSame);
  });

  test("of a tuple make a tree", () => {
    const { sharding, shape } = rootWith(
      "sharding={{replicated}, {manual}, {maximal device=1}}",
      "(f32[], (f32[], f32[]))",
    );
    expect(
      shardingTree(sharding, shape)
        .at(1)
        .leaves.map(({ kind }) => kind),
    ).toEqual(["manual", "maximal"]);
  });
});

describe("annotate", () => {
  test("reads text, spreads a sharding over a tuple, and counts no change where there is none", () => {
    const x = rootWith('metadata={op_name="x"}', "(f32[], f32[])");
    x.parent.annotate(x, { sharding: "{ manual }" });
    expect(x.annotations).toEqual({ sharding: "{{manual}, {manual}}", metadata: '{op_name="x"}' });
    const { version } = x.parent;
    x.parent.annotate(x, x.annotations);
    expect(x.parent.version).toBe(version);
  });

  test.each([
    [{ sharding: "banana" }, 'sharding=banana: expected "{"'],
    [{ sharding: "{devices=[3]0,1}" }, "does not tile"],
    [{ metadata: '{op_name="x"} and more' }, "expected the end"],
    [{ shardng: "{manual}" }, 'did you mean "sharding"'],
  ])("refuses %o", (changes, message) => {
    const x = rootWith("sharding={replicated}");
    expect(() => x.parent.annotate(x, changes)).toThrow(message);
    expect(x.sharding.kind).toBe("replicated");
  });
});

test("metadata gives its source, and keeps the fields that it does not know when changed", () => {
  const x = rootWith('metadata={op_type="T" source_file="caf\\303\\251.py" source_line=7 novel=1}');
  expect(x.metadata.source).toEqual({ file: "café.py", line: 7 });
  expect(describeSource(x)).toBe("café.py:7");
  x.parent.annotate(x, {
    metadata: x.metadata.with({ opName: 'a"b', line: 8 }).within(Metadata.of({ opName: "outer" })),
  });
  expect(printInstruction(x)).toContain(
    '{op_type="T" op_name="outer/a\\"b" source_file="caf\\303\\251.py" source_line=8 novel=1}',
  );
});

test("frontend attributes are a map of strings", () => {
  const { frontendAttributes } = rootWith('frontend_attributes={b="say \\"hi\\"",a={{0,1}}}');
  expect([frontendAttributes.get("a"), frontendAttributes.get("b")]).toEqual(["{{0,1}}", 'say "hi"']);
  expect(FrontendAttributes.of({ b: undefined, c: "\n" }, frontendAttributes).text).toBe('{a={{0,1}},c="\\n"}');
  expect(() => FrontendAttributes.of({ "a b": "" })).toThrow("cannot name");
});

test("a backend config is JSON that loses no digit, or any other text", () => {
  expect(rootWith('backend_config="{\\"n\\": 9007199254740993, \\"x\\": 0.5}"').backendConfig.json).toEqual({
    n: 9007199254740993n,
    x: 0.5,
  });
  expect(rootWith('backend_config="MLIR\\000"').backendConfig).toMatchObject({ content: "MLIR\0", json: undefined });
  expect(BackendConfig.of({ n: 2n ** 63n }).text).toBe('{"n":9223372036854775808}');
  const merges = (a, b) =>
    runPasses(
      parseModule(
        `x = f32[] parameter(0)  a = abs(x), backend_config=${a}  b = abs(x), backend_config=${b}  ROOT t = tuple(a, b)`,
      ),
      "cse",
    );
  expect(merges('{"a":1,"b":2}', '{ "b": 2, "a": 1 }')).toBe(true);
  expect(merges('{"a":9007199254740993}', '{"a":9007199254740992}')).toBe(false);
});

test("Shardy's attributes are data, and a malformed one is named", () => {
  const module =
    parseModule(String.raw`HloModule m, frontend_attributes={xla.sdy.meshes={mesh = #sdy.mesh<["x"=2, "y"=2], device_ids=[3, 2, 1, 0]>}}
    ENTRY e { x = f32[4] parameter(0), frontend_attributes={xla.sdy.sharding="#sdy.sharding<@mesh, [{\"x\"}], replicated={\"y\"}>",
      xla.sdy.manual_axes="#sdy<manual_axes{\"x\", \"y\"}>",xla.sdy.sharding_group_id="7 : i64"} }`);
  expect(shardyMeshesOf(module).get("mesh").order.ids()).toEqual([3, 2, 1, 0]);
  expect(shardyAttributesOf(module.entry.root)).toMatchObject({
    shardings: [{ mesh: "mesh", dimensions: [{ axes: [{ name: "x" }] }], replicated: [{ name: "y" }] }],
    manualAxes: ["x", "y"],
    groupId: 7,
  });
  expect(() => shardyAttributesOf(rootWith('frontend_attributes={xla.sdy.sharding="banana"}'))).toThrow(
    "xla.sdy.sharding",
  );
});

describe("layouts", () => {
  test("are data", () => {
    const { details } = parseShape("s4[8,128]{1,0:T(8,128)(*,2)E(4)S(1)SC(0:4)}").layout;
    expect(details).toMatchObject({
      tiles: [
        [8, 128],
        ["*", 2],
      ],
      elementBits: 4,
      memorySpace: 1,
      splits: [{ dimension: 0, indices: [4] }],
    });
  });

  test("that pack their elements take less memory", () => {
    expect(["s4[3]{0:E(4)}", "s4[3]", "u2[9]{0:E(2)}"].map((text) => deviceBytes(parseShape(text)))).toEqual([2, 3, 3]);
    const module = parseModule("ENTRY e { ROOT w = s4[1024,1024]{1,0:E(4)} parameter(0) }");
    verifyModule(module);
    expect(moduleStats(module).peak.bytes).toBe(2 ** 19);
    expect(printModule(module)).toContain("{1,0:E(4)}");
  });
});

test("a shape tree opens nested and empty tuples, and closes them again", () => {
  const tree = ShapeTree.of(
    parseShape("(f32[], (), (s32[], token[]))"),
    (leaf, index) => `${leaf.type}@${index.join()}`,
  );
  expect(tree.leaves).toEqual(["f32@0", "s32@2,0", "token@2,1"]);
  expect(tree.at(2, 1).leaves).toEqual(["token@2,1"]);
  expect(tree.map((text) => text[0]).close((parts) => `(${parts.join(" ")})`)).toBe("(f () (s t))");
  expect(() => tree.at(3)).toThrow("has no element");
});

test.each(["sharding", "metadata", "frontend_attributes", "backend_config", "origin"])(
  "annotate refuses a plain object as %s",
  (name) => {
    const { entry } = parseModule("x = f32[] parameter(0)");
    expect(() => entry.annotate(entry.root, { [name]: { a: 1 } })).toThrow(`${name} must be`);
  },
);

test.each([
  ['{"a":0.0}', '{"a":-0.0}', false],
  ['{"a":1e999}', '{"a":-1e999}', false],
  ['{"a":9007199254740993.0}', '{"a":9007199254740992.0}', false],
  ['{"a":1.5,"b":[2]}', '{ "b": [2], "a": 1.5 }', true],
])("cse takes the configs %s and %s for the same: %s", (first, second, isSame) => {
  const call = (config) => `f32[] custom-call(x), custom_call_target="f", backend_config=${config}`;
  const module = parseModule(`x = f32[] parameter(0)  a = ${call(first)}  b = ${call(second)}  ROOT t = tuple(a, b)`);
  expect(runPasses(module, "cse")).toBe(isSame);
});
