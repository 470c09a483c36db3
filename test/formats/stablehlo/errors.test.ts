// FUZZ_RUNS sets the number of mutants, for a longer run.
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseModule, printModule, verifyModule } from "../../../src/index.js";
import { FUZZ } from "../../support/mutations.js";
import { OPS } from "./samples.js";
import { expand, faultOf, fixture, program, read } from "./support.js";

const around = (line, type = "<f32>") => program([type], line, type);
const NEGATE = around("%r = stablehlo.negate %a : <f32>");

test.each([
  [around("%r = stablehlo.negat %a : <f32>"), "2:6", 'unknown op "stablehlo.negat"; did you mean "stablehlo.negate"?'],
  [around("%r = linalg.exp ins(%a)"), "2:6", "MLIR's linalg dialect"],
  [around('%r = "tf.Neg"(%a) : (<f32>) -> <f32>'), "2:6", "MLIR's tf dialect"],
  [around("", "!torch.vtensor<[2],f32>"), "1:21", "MLIR's torch dialect"],
  ['"vhlo.func_v1"() : () -> ()', "1:1", "versioned form"],
  [around("", "<?x4xf32>"), "1:28", "this shape is polymorphic"],
  [around("", "tensor<*xf32>"), "1:28", "this shape is polymorphic"],
  [around("", "tensor<2x!quant.uniform<i8:f32, 0.5>>"), "1:30", "HLO has no quantized types"],
  [around("", "<f33>"), "1:28", 'HLO has no element type "f33"; did you mean "f32"?'],
  [around("%r = stablehlo.negate %b : <f32>"), "2:23", "%b is not defined"],
  [around("%r = stablehlo.negate %a#1 : <f32>"), "2:23", "%a has 1 result"],
  [around("%a = stablehlo.negate %a : <f32>"), "2:1", "%a is defined twice"],
  [around("%r:2 = stablehlo.negate %a : <f32>"), "2:8", "has 1 result, not 2"],
  [around("%r = stablehlo.abs %a : (<f64>) -> <f32>"), "2:25", "operand 0 is f32[], not f64[]"],
  [around("%r = stablehlo.add %a : <f32>"), "2:6", "stablehlo.add: add takes 2 operands, not 1"],
  [around("%r = stablehlo.not %a : <f32>"), "2:6", "the operand must be pred or signed or unsigned"],
  [around("%r = stablehlo.transpose %a, dim = [] : <f32>"), "2:30", 'has no "dim"; did you mean "dims"?'],
  [around("%r = stablehlo.transpose %a : <f32>"), "2:6", "the attribute permutation is missing"],
  [around("%r = stablehlo.constant dense<[1, 2]> : <3xi8>", "<3xi8>"), "2:36", "expected 3 items"],
  [around("%r = stablehlo.constant dense<300> : <i8>", "<i8>"), "2:31", "300 is not a value of type s8"],
  [around('%r = stablehlo.constant dense<"0x00"> : <f32>'), "2:31", "f32[] takes 4 bytes, not 1"],
  [around("%r = stablehlo.constant dense<[1]> : <9999999999xi8>", "<9999999999xi8>"), "2:31", "too few values"],
  [around('%r = stablehlo.abs %a {mhlo.sharding = "{banana}"} : <f32>'), "2:40", "in this sharding"],
  [around("%r = sdy.sharding_constraint %a <@grid, []> : <f32>"), "2:33", "there is no mesh @grid"],
  [around("%r = call @mian(%a) : (<f32>) -> <f32>"), "2:11", 'there is no function @mian; did you mean "main"?'],
  [around("%r = call @main(%a) : (<f32>) -> <f32>"), "2:11", "@main calls itself"],
  [around("^bb1:\n^bb2:"), "3:1", "only one block"],
  [NEGATE.replace("-> <f32>", "-> <f64>"), "3:1", "@main has 1 result (f64[]), but returns (f32[])"],
  [NEGATE.replace(/return.*/, ""), "2:6", "a region must end in a return"],
  [NEGATE.slice(0, -2), "3:24", "the text is cut short"],
  [NEGATE.slice(0, NEGATE.indexOf("ate %a")), "2:19", "the text is cut short"],
  [`${NEGATE.replace("main", "f")}\n${NEGATE.replace("main", "g")}`, "1:1", "no @main; it has f, g"],
  [`module {\n}\n${NEGATE}`, "3:1", "this func.func is outside the module"],
  ["module {\n  module @a {\n  }\n  module @b {\n  }\n}", "4:3", "each must start a line, outside any other"],
  [around("", `${"tuple<".repeat(300)}`), "1:1227", "types nest deeper than the limit"],
  [around('"a.b"() ({'.repeat(300)), "2:2000", "regions nest deeper than the limit"],
])("fault %# is located", (text, place, message) => {
  const fault = faultOf(text);
  expect(fault.message).toContain(message);
  expect(`${fault.line}:${fault.column}`).toBe(place);
});

test("the choices for an entry include the private functions", () => {
  const text = `${NEGATE}\n${NEGATE.replace("@main", "private @helper")}`;
  expect(faultOf(text, { entry: "x" }).message).toBe("the module has no @x; it has main, helper");
});

const AWKWARD = [
  "",
  "-1",
  "0",
  "99999999999",
  "__proto__",
  '"',
  "\\",
  "?",
  "()",
  "[]",
  "{}",
  "<",
  "%a",
  "dense<>",
  "loc(",
];
const samples = [
  ...OPS.map(([, types, body, result]) => expand(program(types, body, result))),
  ...["tour.mlir", "tour.generic.mlir", "sharded.mlir"].map(fixture),
].map((text) => text.match(/[%@#]?[A-Za-z_][\w.]*|%\d+|\d+|\s+|./g));

test("a mutant is refused with a line, or gives HLO that reads back", () => {
  const outcomes = { refused: 0, read: 0 };
  const edit = fc.tuple(fc.nat(), fc.oneof(fc.constantFrom(...AWKWARD), fc.nat()));
  const edits = fc.array(edit, { minLength: 1, maxLength: 2 });
  const property = fc.property(fc.constantFrom(...samples), edits, (pieces, chosen) => {
    const pieceFor = (other) => (typeof other === "string" ? other : pieces[other % pieces.length]);
    const text = chosen.reduce((all, [index, other]) => all.with(index % all.length, pieceFor(other)), pieces).join("");
    const fault = faultOf(text);
    outcomes[fault ? "refused" : "read"]++;
    if (fault) expect(fault.line ?? fault.message).toBeGreaterThan(0);
    else verifyModule(parseModule(printModule(read(text))));
  });
  fc.assert(property, { ...FUZZ, endOnFailure: true });
  expect(Math.min(outcomes.refused, outcomes.read)).toBeGreaterThan(30);
}, 600_000);
