import { describe, expect, test } from "vitest";
import { zipSync } from "fflate";
import { assignKeys } from "../../src/cli/run/argument-names.js";
import { writeNpy } from "../../src/formats/npy.js";
import { parseLiteral, parseModule } from "../../src/index.js";
import { scratch } from "./harness.js";

/** Parameters as JAX writes them: the path is always in the name, and with debug_info in op_name too. */
function parametersFor(paths, hasDebugInfo, shapes) {
  const lines = paths.map((path, i) => {
    const metadata = hasDebugInfo ? `, metadata={op_name="${path.replaceAll("'", "\\'")}"}` : "";
    return `${path.replace(/\W/g, "_")}.1 = ${shapes?.[i] ?? "f32[2]"} parameter(${i})${metadata}`;
  });
  return parseModule(`ENTRY e {\n${lines.join("\n")}\n}`).entry.parameters;
}

describe.each([true, false])("with debug_info=%s", (hasDebugInfo) => {
  const assign = (paths, keys, shapes) =>
    assignKeys("in.npz", { keys, keepsOrder: true }, parametersFor(paths, hasDebugInfo, shapes));

  test.each([
    ["p['b'] p['w'] x", "b w x"],
    ["p.w p.b", "w b"],
    ["p['b'] p['ln_b']", "b ln_b"],
    ["p['layers'][0]['w'] p['layers'][1]['w']", "layers/0/w layers.1.w"],
    ["p[0].w p[1].w p[10].w", "0_w 1_w 10_w"],
    ["p['w'] opt.mu['w']", "w mu/w"],
    ["p['w'] w", "p['w'] w"],
  ])("%s takes %s, in any order", (paths, keys) => {
    expect(assign(paths.split(" "), keys.split(" ").toReversed())).toEqual({ keys: keys.split(" ") });
  });

  test("an array that jit dropped is skipped, with a note", () => {
    expect(assign(["p['w']"], ["b", "w"])).toEqual({ keys: ["w"], remark: expect.stringContaining('takes "b"') });
  });

  test.each([
    ["p['w'] q['w']", "w v", '"w" could be parameter 0'],
    ["p['a']['w']", "a.w a/w", 'any of "a.w", "a/w" could be'],
    ["p['ln_b'] p['w']", "w b", "has no array for parameter 0"],
    ["p['b'] p['w']", "weights zeros", "JAX sorts a dict by its keys"],
    ["x y", "arr_0 arr_1 arr_2", "takes 2 arrays, but in.npz holds 3"],
  ])("%s with %s is refused", (paths, keys, message) => {
    expect(() => assign(paths.split(" "), keys.split(" "))).toThrow(message);
  });

  test("other names go in the order saved, where that leaves no doubt", () => {
    expect(assign(["query", "key"], ["q", "k"]).keys).toEqual(["q", "k"]);
    expect(assign(["p['b']", "p['w']"], ["z", "a"], ["f32[2]", "f32[2,2]"]).keys).toEqual(["z", "a"]);
    expect(assign(["p['b']", "p['w']"], ["arr_0", "arr_1"])).toEqual({ keys: ["arr_0", "arr_1"] });
  });
});

test("nameless parameters take arrays of one shape only if the saved order is also the sorted one", () => {
  const parameters = parametersFor(["Arg_0", "Arg_1"], false);
  expect(assignKeys("in.npz", { keys: ["b", "w"], keepsOrder: true }, parameters).keys).toEqual(["b", "w"]);
  expect(() => assignKeys("in.npz", { keys: ["w", "b"], keepsOrder: true }, parameters)).toThrow("either way round");
});

test("a name beside a tuple must agree with the order", () => {
  const parameters = parametersFor(["t", "x"], false, ["(f32[2])"]);
  expect(assignKeys("in.npz", { keys: ["a", "x"], keepsOrder: true }, parameters).keys).toEqual(["a", "x"]);
  expect(() => assignKeys("in.npz", { keys: ["x", "a"], keepsOrder: true }, parameters)).toThrow(
    "has no array for parameter 0",
  );
});

test("a dict that was saved as w, b reaches a function that takes it as b, w", () => {
  const npy = (value) => writeNpy(parseLiteral(`f32[] ${value}`));
  const { run } = scratch({
    "m.hlo": "p__b__.1 = f32[] parameter(0)\np__w__.1 = f32[] parameter(1)\nd = f32[] subtract(p__w__.1, p__b__.1)",
    "p.npz": zipSync({ "w.npy": npy(5), "b.npy": npy(2) }),
  });
  expect(run("run", "m.hlo", "--args=p.npz")).toEqual({ status: 0, stdout: "f32[] 3\n", stderr: "" });
});
