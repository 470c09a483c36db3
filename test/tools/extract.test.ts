import { describe, expect, it } from "vitest";
import {
  evaluate,
  extractModule,
  literalOf,
  parseModule,
  printModule,
  valuesOf,
  verifyModule,
} from "../../src/index.js";

const LOOP = `HloModule m, input_output_alias={ {}: (0, {}) }, replica_count=2
sum {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT s = f32[] add(a, b)
}
body {
  state = (f32[4], f32[4], s32[]) parameter(0)
  v = f32[4] get-tuple-element(state), index=0
  again = f32[4] get-tuple-element(state), index=0
  w = f32[4] get-tuple-element(state), index=1
  i = s32[] get-tuple-element(state), index=2
  square = f32[4] multiply(v, again)
  ROOT next = (f32[4], f32[4], s32[]) tuple(square, w, i)
}
ENTRY main {
  x = f32[4] parameter(0)
  y = f32[4] parameter(1)
  e = f32[4] exponential(y), sharding={replicated}
  two = f32[] constant(2)
  twos = f32[4] broadcast(two), dimensions={}
  scaled = f32[4] multiply(e, twos)
  shifted.7 = f32[4] add(scaled, x)
  total = f32[] reduce(shifted.7, two), dimensions={0}, to_apply=sum
  ROOT out = f32[4] broadcast(total), dimensions={}
}`;

function extract(text, name, depth?) {
  const extracted = parseModule(printModule(extractModule(parseModule(text), name, { depth })));
  verifyModule(extracted);
  return extracted;
}
const outline = ({ entry }) =>
  entry
    .instructions()
    .map(({ name, opcode }) => `${name}:${opcode}`)
    .sort();
const parameters = ({ entry }) => entry.parameters.map(({ name }) => name);

describe("extractModule", () => {
  it("keeps all that an instruction depends on, and nothing after it", () => {
    const extracted = extract(LOOP, "%total");
    expect(extracted.entry.root.name).toBe("total");
    expect(parameters(extracted)).toEqual(["x", "y"]);
    expect(extracted.computations.map(({ name }) => name)).toEqual(["sum", "main"]);
    expect(extracted.header).toMatchObject({ aliases: [], replicaCount: 2 });
  });

  it("cuts at the depth, keeping constants and the sharding of what it cuts", () => {
    const extracted = extract(LOOP, "shifted.7", 1);
    expect(outline(extracted)).toEqual(
      ["e:parameter", "scaled:multiply", "shifted.7:add", "two:constant", "twos:broadcast", "x:parameter"].sort(),
    );
    expect(parameters(extracted)).toEqual(["x", "e"]);
    expect(extracted.entry.parameters[1].annotations.sharding).toBe("{replicated}");
    expect(parameters(extract(LOOP, "shifted.7", 0))).toEqual(["x", "scaled"]);
  });

  it("takes only the tuple elements that are read, each once", () => {
    expect(outline(extract(LOOP, "square"))).toEqual(["square:multiply", "v:parameter"]);
  });

  it("makes a computation the entry, or a parameter the root", () => {
    expect(extract(LOOP, "body").entry.size).toBe(7);
    expect(outline(extract(LOOP, "y"))).toEqual(["y:parameter"]);
  });

  it("leaves the original as it was", () => {
    const module = parseModule(LOOP);
    const [text, version] = [printModule(module), module.version];
    extractModule(module, "total");
    expect([printModule(module), module.version]).toEqual([text, version]);
    expect(module.computations[0].callerCount).toBe(1);
  });

  it("keeps an async pair together, and makes tokens and elided constants afresh", () => {
    const text = `ENTRY main {
      c = f32[64] constant({...})
      start = (f32[64], f32[64], u32[]) copy-start(c)
      done = f32[64] copy-done(start)
      t = token[] after-all()
      first = token[] outfeed(done, t), outfeed_shape=f32[64]
      ROOT second = token[] outfeed(done, first), outfeed_shape=f32[64]
    }`;
    for (const name of ["start", "done"]) {
      expect(outline(extract(text, name, 0))).toEqual(["c:parameter", "done:copy-done", "start:copy-start"]);
    }
    expect(outline(extract(text, "second", 0))).toEqual(["done:parameter", "first:after-all", "second:outfeed"]);
  });

  it("moves what ran on another thread to the main one", () => {
    const text = `inner {
      p = f32[] parameter(0)
      ROOT n = f32[] negate(p)
    }, execution_thread="host"
    outer {
      q = f32[] parameter(0)
      ROOT c = f32[] call(q), to_apply=inner
    }, execution_thread="host"
    ENTRY main {
      ROOT x = f32[] parameter(0)
    }`;
    for (const name of ["c", "outer"]) {
      expect(extract(text, name).computations.map((graph) => graph.executionThread)).toEqual(["main", "main"]);
    }
  });

  it("computes what the original did there", () => {
    const [x, y] = [literalOf("f32", [4], [1, 2, 3, 4]), literalOf("f32", [4], [0, 0, 0, 0])];
    const text = LOOP.replace(", replica_count=2", "");
    expect(valuesOf(evaluate(extract(text, "shifted.7"), [x, y]))).toEqual([3, 4, 5, 6]);
    expect(valuesOf(evaluate(extract(text, "total", 0), [x]))).toEqual([12]);
  });

  it("suggests a name", () => {
    expect(() => extract(LOOP, "sclaed")).toThrow('named "sclaed"; did you mean "scaled"?');
    expect(() => extract(LOOP, "shifted")).toThrow('did you mean "shifted.7"?');
  });
});
