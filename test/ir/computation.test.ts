import { describe, expect, test } from "vitest";
import { parseModule, printModule, verifyModule } from "../../src/index.js";
import { Computation } from "../../src/ir/computation.js";
import { cloneModule } from "../../src/ir/copy.js";
import { builderOf } from "../../src/builder/builder.js";
import { buildComputation } from "../support/modules.js";
import { arrayShape } from "../../src/ir/shape.js";

function parse(text) {
  const module = parseModule(text);
  const all = module.computations.flatMap((computation) => computation.instructions());
  return { module, graph: module.entry, ...Object.fromEntries(all.map((instr) => [instr.name, instr])) };
}
const names = (instructions) => instructions.map((instr) => instr.name);

describe("emit", () => {
  test("infers the shape", () => {
    const { graph, x } = parse("x = f32[2,3] parameter(0)");
    expect(graph.emit("transpose", [x], { dimensions: [1, 0] }).dims).toEqual([3, 2]);
  });

  test("refuses ill-shaped operands, missing attributes and another graph's instructions", () => {
    const { graph, x, y } = parse("x = f32[2] parameter(0) y = f32[3] parameter(1)");
    expect(() => graph.emit("add", [x, y])).toThrow(/f32\[2\] and f32\[3\]/);
    expect(() => graph.emit("compare", [x, x])).toThrow("compare needs direction");
    expect(() => new Computation("other").emit("negate", [x])).toThrow("x is not an instruction of other");
  });
});

describe("replace", () => {
  const chain = `ENTRY e {
    x = f32[2,2] parameter(0)
    a = f32[2,2] abs(x)
    n = f32[2,2]{0,1} negate(a), metadata={op_name="n"}, sharding={replicated}
    ROOT r = f32[2,2] add(n, n)
  }`;

  test("moves the uses, hands on layout, metadata and sharding, and prunes what died", () => {
    const { graph, x, n, r } = parse(chain);
    expect(graph.replace(n, (emit) => emit("sine", [emit("cosine", [x])]))).toBe(true);
    const [sine] = r.operands;
    expect(r.operands).toEqual([sine, sine]);
    expect(sine.shape.layout.minorToMajor).toEqual([0, 1]);
    expect(sine.annotations).toMatchObject({ metadata: '{op_name="n"}', sharding: "{replicated}" });
    expect(sine.operands[0].annotations).toEqual({ metadata: '{op_name="n"}' });
    expect(names(graph.instructions())).toEqual(["x", "cosine", "sine", "r"]);
  });

  test("lets the replacement use the old value", () => {
    const { graph, a, n } = parse(chain);
    graph.replace(a, (emit) => emit("copy", [a]));
    expect(n.operands[0].operands).toEqual([a]);
  });

  test("leaves no trace when declined, or when the builder throws", () => {
    const { module, graph, x, a } = parse(chain);
    const [text, version] = [printModule(module), module.version];
    expect(graph.replace(a, (emit) => emit("sine", [x]) && false)).toBe(false);
    expect(() => graph.replace(a, () => builderOf(graph).scalar("f32", 1))).toThrow(/cannot be replaced by f32\[\]/);
    expect([printModule(module), module.version]).toEqual([text, version]);
  });

  test("declines to lose a sharding, a control edge or a layout that a bitcast reads", () => {
    const { graph, x, sharded, ordered, turned } = parse(`ENTRY e {
      x = f32[2,2] parameter(0)
      sharded = f32[2,2] copy(x), sharding={replicated}
      ordered = f32[2,2] copy(x), control-predecessors={sharded}
      turned = f32[2,2]{0,1} copy(x)
      flat = f32[4] bitcast(turned)
      ROOT t = tuple(sharded, ordered, flat)
    }`);
    for (const copy of [sharded, ordered, turned]) expect(graph.replace(copy, () => x)).toBe(false);
  });

  test("refuses to replace a side effect unless an heir takes it over, or the replacement uses it", () => {
    const { graph, zero, random } = parse(`ENTRY e {
      zero = f32[] constant(0)
      random = f32[] rng(zero, zero), distribution=rng_normal
      ROOT n = f32[] negate(random)
    }`);
    expect(() => graph.replace(random, () => zero)).toThrow(/has a side effect.*heir/);
    expect(() => graph.replace(random, () => graph.clone(random))).toThrow(/has a side effect.*heir/);
    expect(graph.size).toBe(3);
    expect(graph.replace(random, (emit) => emit("abs", [random]))).toBe(true);
    expect(graph.has(random)).toBe(true);
    graph.replace(random, () => ({ result: zero, heir: zero }));
    expect(graph.has(random)).toBe(false);
  });
});

test("remove relays control edges", () => {
  const { graph, a, b, c } = parse(`a = f32[] constant(0)
    b = f32[] constant(1), control-predecessors={a}
    c = f32[] constant(2), control-predecessors={b}`);
  graph.remove(b);
  expect(c.controlPredecessors).toEqual([a]);
});

test("a side effect is seen through calls, until it is removed", () => {
  const { graph, random, outer } = parse(`
    inner { z = f32[] constant(0)  random = f32[] rng(z, z), distribution=rng_normal  ROOT r = f32[] negate(z) }
    middle { ROOT c = f32[] call(), to_apply=inner }
    ENTRY e { ROOT outer = f32[] call(), to_apply=middle }`);
  expect([outer.hasSideEffect, graph.hasSideEffect]).toEqual([true, true]);
  random.parent.remove(random);
  expect([outer.hasSideEffect, graph.hasSideEffect]).toEqual([false, false]);
});

test("a schedule keeps a replacement in its place, and bends only for a dependency", () => {
  const { graph, x, a, b, c } = parse(`HloModule m, is_scheduled=true ENTRY e {
    x = f32[] parameter(0)  a = f32[] abs(x)  b = f32[] negate(x)  c = f32[] tanh(x)  ROOT t = tuple(c, b, a) }`);
  graph.replace(a, (emit) => emit("sine", [x]));
  graph.setOperand(b, 0, c);
  expect(names(graph.schedule())).toEqual(["x", "sine", "c", "b", "t"]);
});

test("a new computation joins the module once called, and new names never displace old ones", () => {
  const { module, graph, x } = parse("ENTRY e { x = f32[] parameter(0)  ROOT negate = f32[] negate(x) }");
  const callee = buildComputation("callee", [arrayShape("f32")], (emit, [p]) => emit("negate", [p]));
  graph.setOperand(graph.root, 0, graph.emit("call", [x], { to_apply: callee }));
  verifyModule(module);
  expect(names(module.computations)).toEqual(["callee", "e"]);
  expect([graph.root.name, callee.root.name]).toEqual(["negate", "negate.1"]);
});

test("a cloned module prints the same and shares no graph", () => {
  const { module } = parse(`f { ROOT p = f32[] parameter(0) }
    ENTRY e { x = f32[] parameter(0)  c = f32[] call(x), to_apply=f  ROOT n = f32[] negate(x), control-predecessors={c} }`);
  const clone = cloneModule(module);
  expect(printModule(clone)).toBe(printModule(module));
  expect(clone.computations.filter((computation) => module.computations.includes(computation))).toEqual([]);
});

test("parameters are listed by number as they come and go", () => {
  const { graph, a, b } = parse("b = f32[] parameter(1) a = f32[] parameter(0) c = f32[] constant(1)");
  const listed = graph.parameters;
  graph.remove(a);
  graph.rebuild(b, { attrs: { number: 0 } });
  graph.emit("parameter", [], { number: 1 }, arrayShape("f32")).name = "d";
  expect([names(listed), names(graph.parameters), graph.parameterCount]).toEqual([["a", "b"], ["b", "d"], 2]);
});

test("a computation that loses its last caller is unreachable, though nothing was a moment before", () => {
  const { module, graph, x, y } = parse(`f { r = f32[] constant(1) }
    ENTRY main { x = f32[] parameter(0) y = f32[] call(), to_apply=f }`);
  module.removeUnreachable();
  const callee = y.attrs.to_apply;
  expect([callee.isCalledBy("call"), callee.isCalledBy("fusion")]).toEqual([true, false]);
  graph.replace(y, () => x);
  module.removeUnreachable();
  expect([names(module.computations), callee.isCalledBy("call")]).toEqual([["main"], false]);
});
