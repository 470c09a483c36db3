import { expect, test } from "vitest";
import { parseModule } from "../../src/index.js";
import { ADD, faultOf, moduleWith, printedRoot, reprint, SAMPLER } from "../parser/support.js";

test("computations come in the order of first use, a loop's body before its condition", () => {
  const text = `${ADD} test { s = f32[] parameter(0) r = pred[] constant(false) } step { s = f32[] parameter(0) }
    ENTRY main { x = f32[] parameter(0) w = while(x), condition=test, body=step c = call(w, w), to_apply=plus }`;
  expect(reprint(text).match(/%\w+(?= \()/g)).toEqual(["%step", "%test", "%plus", "%main"]);
});

test("the short form has no marks, signatures or control edges", () => {
  const text = moduleWith(
    "q = negate(p) x = f32[24] concatenate(q, q, q, q, q, q), dimensions={0}, control-predecessors={p}",
  );
  expect(reprint(text, { longText: false })).toContain("ENTRY main {\n  p = f32[4]{0} parameter(0)\n");
  expect(printedRoot(text, { longText: false })).toBe("f32[24]{0} concatenate(q, q, q, q, q, q), dimensions={0}");
  expect(printedRoot(text)).toContain("/*index=5*/%q), dimensions={0}, control-predecessors={%p}");
  expect(faultOf(reprint(SAMPLER, { longText: false }))).toBeUndefined();
});

test("compact tuple elements read back", () => {
  const text = moduleWith(`t = (f32[], (s32[], f32[4])) parameter(1) a = get-tuple-element(t), index=1
    b = get-tuple-element(a), index=1 x = add(p, b)`);
  const compact = reprint(text, { compactGte: true });
  expect(compact).not.toContain("get-tuple-element");
  expect(compact).toContain("add(%p, %t#1#1)");
  expect(reprint(compact, { compactGte: true })).toBe(compact);
});

test("metadata can be left out, also from shardings, and large constants elided", () => {
  const sharded = moduleWith('x = negate(p), sharding={manual metadata={op_name="}"}}, metadata={op_name="a"}');
  expect(printedRoot(sharded, { metadata: false })).toBe("f32[4]{0} negate(%p), sharding={manual}");
  expect(reprint(SAMPLER, { metadata: false })).not.toContain("FileNames");
  expect(printedRoot("x = s32[11] constant(0)", { largeConstants: false })).toBe("s32[11]{0} constant({...})");
});

test("an async op is sugared only where that reads back the same", () => {
  const around = (root) =>
    reprint(
      moduleWith("s = ((f32[4], f32[4]), f32[4]) async-start(p, p), calls=inner d = f32[4] async-done(s)", {
        before: `inner { a = f32[4] parameter(0) b = f32[4] parameter(1) r = ${root} }\n`,
      }),
    );
  expect(around('subtract(a, b), backend_config="x"')).toContain('subtract-start(%p, %p), backend_config="x"');
  expect(around("subtract(b, a)")).toContain("async-start(%p, %p), calls=%inner");
});

const framed = `HloModule m
FileNames 1 "unused.py" 2 "caf\\303\\251.py" FunctionNames 1 "outer" 2 "inner"
FileLocations 1 {file_name_id=1 function_name_id=1 line=1} 2 {file_name_id=2 function_name_id=1 line=2}
3 {file_name_id=2 function_name_id=2 line=3}
StackFrames 1 {file_location_id=1 parent_frame_id=1} 2 {file_location_id=2 parent_frame_id=1}
3 {file_location_id=3 parent_frame_id=3}
ENTRY main { x = f32[] parameter(0), metadata={op_name="a \\" stack_frame_id=1" stack_frame_id=3} }`;

test("the tables keep the frames in use, and their parents", () => {
  const printed = reprint(framed);
  expect(printed).not.toContain("unused.py");
  expect(printed).toContain("1 {file_location_id=1 parent_frame_id=1}\n2 {file_location_id=2 parent_frame_id=2}\n\n");
  expect(printed).toContain('metadata={op_name="a \\" stack_frame_id=1" stack_frame_id=2}');
});

test.each([framed, reprint(framed)])("metadata gives an op's name and source", (text) => {
  const module = parseModule(text);
  expect(module.entry.root.metadata.opName).toBe('a " stack_frame_id=1');
  expect(module.entry.root.metadata.source).toEqual({ file: "café.py", line: 3, functionName: "inner" });
});
