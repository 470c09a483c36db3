import { expect, it } from "vitest";
import { peakMemory } from "../../src/analysis/memory/peak.js";
import { parseModule, verifyModule } from "../../src/index.js";

function peakOf(text) {
  const module = parseModule(text);
  verifyModule(module);
  const { bytes, instr, buffers } = peakMemory(module);
  return { bytes, at: instr.name, live: buffers.map((buffer) => buffer.instr.name + buffer.path.join()).sort() };
}

it("frees a buffer after its last use, and keeps parameters and constants", () => {
  const text = `ENTRY main {
    x = u8[10] parameter(0)
    wide = u8[10,10] broadcast(x), dimensions={0}
    flipped = u8[10,10] reverse(wide), dimensions={0}
    row = u8[1,10] slice(flipped), slice={[0:1], [0:10]}
    c = u8[] constant(1)
    ROOT padded = u8[2,10] pad(row, c), padding=0_1x0_0
  }`;
  expect(peakOf(text)).toEqual({ bytes: 231, at: "flipped", live: ["c", "flipped", "padded", "wide", "x"] });
  // An elementwise op writes over its operand.
  expect(peakOf(text.replace("reverse(wide), dimensions={0}", "not(wide)")).bytes).toBe(141);
  // A result that is large enough holds one of them until it is written.
  expect(peakOf(text.replace("u8[2,10]", "u8[15,10]").replace("0_1x", "0_14x")).bytes).toBe(271);
});

it("lets a fusion write over an operand only if it reads that in place", () => {
  const fusing = (op) => `fused {
    p = u8[100] parameter(0)
    q = u8[100] ${op}
    ROOT r = u8[100] add(p, q)
  }
  ENTRY main {
    x = u8[] parameter(0)
    wide = u8[100] broadcast(x), dimensions={}
    y = u8[100] fusion(wide), kind=kLoop, calls=fused
    ROOT first = u8[1] slice(y), slice={[0:1]}
  }`;
  expect(peakOf(fusing("not(p)")).bytes).toBe(102);
  expect(peakOf(fusing("reverse(p), dimensions={0}")).bytes).toBe(202);
});

it("sees through tuples and bitcasts, element by element", () => {
  const text = `HloModule m, is_scheduled=true
  ENTRY main {
    x = u8[] parameter(0)
    kept = u8[10] broadcast(x), dimensions={}
    dropped = u8[20] broadcast(x), dimensions={}
    both = (u8[10], u8[20]) tuple(kept, dropped)
    first = u8[10] get-tuple-element(both), index=0
    view = u8[2,5] bitcast(first)
    ROOT big = u8[2,5,10] broadcast(view), dimensions={0,1}
  }`;
  expect(peakOf(text)).toEqual({ bytes: 111, at: "kept", live: ["big", "kept", "x"] });
});

it("follows the schedule", () => {
  const lines = {
    a: "a = u8[100] broadcast(x), dimensions={}",
    b: "b = u8[100] broadcast(x), dimensions={}",
    s: "s = u8[1] slice(a), slice={[0:1]}",
    t: "t = u8[1] slice(b), slice={[0:1]}",
  };
  const scheduled = (order) => `HloModule m, is_scheduled=true
  ENTRY main {
    x = u8[] parameter(0)
    ${order.map((name) => lines[name]).join("\n")}
    ROOT r = u8[1] add(s, t)
  }`;
  expect(peakOf(scheduled(["a", "b", "s", "t"])).bytes).toBe(202);
  expect(peakOf(scheduled(["a", "s", "b", "t"])).bytes).toBe(103);
});

const CALLEE = `inner {
  p = u8[10] parameter(0)
  wide = u8[10,10] broadcast(p), dimensions={0}
  ROOT row = u8[1,10] slice(wide), slice={[0:1], [0:10]}
}`;
const calling = (site) =>
  `${CALLEE}\nENTRY main {\nx = u8[10] parameter(0)\ny = u8[10] not(x)\nROOT r = u8[1,10] ${site}\n}`;

it("counts what a call needs inside, but not what a fusion does", () => {
  expect(peakOf(calling("call(y), to_apply=inner"))).toEqual({
    bytes: 130,
    at: "row",
    live: ["r", "wide", "x", "y"],
  });
  expect(peakOf(calling("fusion(y), kind=kLoop, calls=inner"))).toEqual({ bytes: 30, at: "y", live: ["r", "x", "y"] });
});

it("holds a loop's invariants, and what it updates in place, once", () => {
  const text = `body {
    state = (s32[], u8[1000], u8[100]) parameter(0)
    i = s32[] get-tuple-element(state), index=0
    stack = u8[1000] get-tuple-element(state), index=1
    row = u8[100] get-tuple-element(state), index=2
    written = u8[1000] dynamic-update-slice(stack, row, i)
    ROOT next = (s32[], u8[1000], u8[100]) tuple(i, written, row)
  }
  condition {
    unused = (s32[], u8[1000], u8[100]) parameter(0)
    ROOT no = pred[] constant(false)
  }
  ENTRY main {
    start = s32[] parameter(0)
    x = u8[100] parameter(1)
    empty = u8[1000] iota(), iota_dimension=0
    first = (s32[], u8[1000], u8[100]) tuple(start, empty, x)
    ROOT loop = (s32[], u8[1000], u8[100]) while(first), condition=condition, body=body
  }`;
  expect(peakOf(text).bytes).toBe(1105);
  // An argument is the caller's, so the loop needs a copy to write to.
  expect(peakOf(text.replace("iota(), iota_dimension=0", "parameter(2)")).bytes).toBe(2105);
});

const looping = (next, first) => `body {
    state = (u8[100], u8[100]) parameter(0)
    a = u8[100] get-tuple-element(state), index=0
    b = u8[100] get-tuple-element(state), index=1
    zero = s32[] constant(0)
    row = u8[0] constant({})
    c = u8[100] ${next("a")}
    d = u8[100] ${next("b")}
    ROOT next = (u8[100], u8[100]) tuple(c, d)
  }
  condition {
    unused = (u8[100], u8[100]) parameter(0)
    ROOT no = pred[] constant(false)
  }
  ENTRY main {
    p = u8[100] iota(), iota_dimension=0
    q = u8[100] iota(), iota_dimension=0
    first = (u8[100], u8[100]) tuple(${first})
    loop = (u8[100], u8[100]) while(first), condition=condition, body=body
    last = u8[100] get-tuple-element(loop), index=0
    ROOT none = u8[0] slice(last), slice={[0:0]}
  }`;

it("gives each array of a loop's state one place, and a second only if the body cannot write over it", () => {
  expect(peakOf(looping((x) => `not(${x})`, "p, q")).bytes).toBe(205);
  expect(peakOf(looping((x) => `reverse(${x}), dimensions={0}`, "p, q")).bytes).toBe(405);
});

it("counts two arrays of a loop's state that start as one", () => {
  expect(peakOf(looping((x) => `dynamic-update-slice(${x}, row, zero)`, "p, p")).bytes).toBe(205);
});

it("lets a branch write straight to the module's result", () => {
  const text = `branch {
    p = u8[] parameter(0)
    ROOT wide = u8[100] broadcast(p), dimensions={}
  }
  ENTRY main {
    which = pred[] parameter(0)
    x = u8[] parameter(1)
    ROOT r = u8[100] conditional(which, x, x), true_computation=branch, false_computation=branch
  }`;
  expect(peakOf(text).bytes).toBe(102);
});

it("sorts in place", () => {
  const text = `less {
    a = u8[] parameter(0)
    b = u8[] parameter(1)
    ROOT c = pred[] compare(a, b), direction=LT
  }
  ENTRY main {
    x = u8[100] iota(), iota_dimension=0
    sorted = u8[100] sort(x), dimensions={0}, to_apply=less
    ROOT least = u8[1] slice(sorted), slice={[0:1]}
  }`;
  expect(peakOf(text).bytes).toBe(101);
});

it("writes an aliased output over its parameter", () => {
  const text = "ENTRY main {\nx = u8[10] parameter(0)\nROOT y = u8[10] not(x)\n}";
  expect(peakOf(text).bytes).toBe(20);
  expect(peakOf(`HloModule m, input_output_alias={ {}: (0, {}, may-alias) }\n${text}`).bytes).toBe(10);
});
