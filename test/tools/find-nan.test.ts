import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { findNonFinite, parseLiteral, parseModule, traceModule } from "../../src/index.js";
import { randomArguments } from "../../src/interp/index.js";
import { example } from "../support/modules.js";

const SCAN = parseModule(example("nan-in-scan"));
const SCAN_ARGS = [parseLiteral("f32[2] {10, 5}"), parseLiteral("f32[4] {1, 2, 3, 1}")];
const SUM = "sum { a = f32[] parameter(0)\n b = f32[] parameter(1)\n ROOT c = f32[] add(a, b) }\n";

const find = (body, args, kinds) =>
  findNonFinite(
    parseModule(`HloModule m\n${SUM}ENTRY e {\n${body}\n}`),
    args.map((text) => parseLiteral(text)),
    { kinds },
  );

describe("findNonFinite", () => {
  test("finds the NaN in a scan's third iteration, with its source line", () => {
    const { finding } = findNonFinite(SCAN, SCAN_ARGS);
    expect(finding).toMatchObject({
      kind: "nan",
      opcode: "log",
      index: [1],
      operands: [{ index: [1], values: ["-1"] }],
      source: { file: "nan-in-scan.py", line: 9, functionName: "spend" },
      stack: [{ opcode: "call" }, { opcode: "while", iteration: 2 }],
    });
    expect(readFileSync("examples/nan-in-scan.py", "utf8").split("\n")[finding.source.line - 1]).toContain("jnp.log");
  });

  test("takes the source from plain metadata too", () => {
    const body = `x = bf16[] parameter(0)\n r = bf16[] sqrt(x), metadata={source_file="a.py" source_line=7}`;
    expect(find(body, ["bf16[] -1"]).finding.source).toEqual({ file: "a.py", line: 7 });
  });

  test("a softmax masked with -inf has no finding", () => {
    const block = parseModule(example("transformer-block"));
    expect(findNonFinite(block, randomArguments(block), { kinds: ["nan", "inf"] }).finding).toBeUndefined();
  });

  test("an overflow is found beside a masked element", () => {
    const body = `x = f32[2] parameter(0)\n mask = f32[2] constant({-inf, 0})\n y = f32[2] add(x, mask)\n z = f32[2] multiply(y, y)`;
    expect(find(body, ["f32[2] {1, 1e30}"], ["inf"]).finding).toMatchObject({ name: "z", index: [1], value: "inf" });
    expect(find(body, ["f32[2] {1, 1e30}"]).finding).toBeUndefined();
  });

  test("shows the row and the column that a dot multiplied", () => {
    const body = `x = f32[2,2] parameter(0)\n y = f32[2,3] parameter(1)
      d = f32[2,3] dot(x, y), lhs_contracting_dims={1}, rhs_contracting_dims={0}`;
    const { finding } = find(body, ["f32[2,2] {{1, 2}, {inf, 4}}", "f32[2,3] {{1, 1, 0}, {1, 1, 7}}"]);
    expect(finding.index).toEqual([1, 2]);
    expect(finding.operands).toMatchObject([
      { index: [1, ":"], values: ["inf", "4"] },
      { index: [":", 2], values: ["0", "7"] },
    ]);
  });

  test("shows what a reduction summed", () => {
    const body = `x = f32[2,2] parameter(0)\n z = f32[] constant(0)\n r = f32[2] reduce(x, z), dimensions={0}, to_apply=sum`;
    const { finding } = find(body, ["f32[2,2] {{1, inf}, {2, -inf}}"]);
    expect(finding.operands[0]).toMatchObject({ index: [":", 1], values: ["inf", "-inf"] });
  });

  test("counts a complex number as one element", () => {
    const body = `x = c64[2] parameter(0)\n y = c64[2] subtract(x, x)`;
    expect(find(body, ["c64[2] {(1, 1), (1, inf)}"]).finding.index).toEqual([1]);
  });

  test("a NaN from an argument or a constant is traced but not blamed", () => {
    const passed = find(`x = f32[2] parameter(0)\n y = f32[2] negate(x)`, ["f32[2] {1, nan}"]);
    expect(passed).toMatchObject({ finding: undefined, inherited: { name: "x", index: [1] } });
    const added = find(`x = f32[] parameter(0)\n n = f32[] constant(nan)\n y = f32[] add(x, n)`, ["f32[] 1"]);
    expect(added).toMatchObject({ finding: undefined, inherited: { name: "n" } });
  });

  test("a select makes the NaN constant that it chooses", () => {
    const body = `p = pred[] parameter(0)\n n = f32[] constant(nan)\n one = f32[] constant(1)\n s = f32[] select(p, n, one)`;
    expect(find(body, ["pred[] true"]).finding).toMatchObject({ name: "s" });
    expect(find(body, ["pred[] false"])).toMatchObject({ finding: undefined, inherited: undefined });
  });

  test.each([
    '"lapack_spotrf_ffi", backend_config={uplo = 76 : ui8}',
    '"cusolver_potrf_ffi", backend_config={lower = true}',
  ])("the NaN that stands for a failure of %s is a finding", (target) => {
    const body = `x = f32[1,1] parameter(0)
        c = (f32[1,1]{0,1}, s32[]) custom-call(x), operand_layout_constraints={f32[1,1]{0,1}}, custom_call_target=${target}
        l = f32[1,1] get-tuple-element(c), index=0\n info = s32[] get-tuple-element(c), index=1
        ok = pred[] compare(info, s32[] constant(0)), direction=EQ\n all = pred[1,1] broadcast(ok), dimensions={}
        factor = f32[1,1] select(all, l, f32[1,1] constant({{nan}}))`;
    expect(find(body, ["f32[1,1] {{-1}}"]).finding).toMatchObject({ kind: "nan", name: "factor" });
    expect(find(body, ["f32[1,1] {{4}}"])).toMatchObject({ finding: undefined, inherited: undefined });
    expect(find(body, ["f32[1,1] {{nan}}"])).toMatchObject({ finding: undefined, inherited: { name: "x" } });
  });
});

describe("traceModule", () => {
  test("summarises each turn of an instruction", () => {
    const rows = traceModule(SCAN, SCAN_ARGS, /sub.3/);
    expect(rows.map(({ iterations, min, max, mean }) => [iterations, min, max, mean])).toEqual([
      [[0], 4, 9, 6.5],
      [[1], 2, 7, 4.5],
      [[2], -1, 4, 1.5],
      [[3], -2, 3, 0.5],
    ]);
  });

  test("matches an opcode, and counts what is not finite", () => {
    const module = parseModule("ENTRY e { x = f16[4] parameter(0)\n y = f16[4] log(x) }");
    const [row] = traceModule(module, [parseLiteral("f16[4] {1, 0, -1, -2}")], /log/);
    expect(row).toMatchObject({ name: "y", min: 0, max: 0, nans: 2, infinities: 1 });
  });

  test("a misspelt name gets a suggestion", () => {
    expect(() => traceModule(SCAN, SCAN_ARGS, /lgo.1/)).toThrow(
      'no instruction matches "lgo.1"; did you mean "log.1"?',
    );
  });
});
