// Loops whose elements are often equal, constant, swapped, invariant or unread, which random modules seldom are.
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseModule, verifyModule } from "../../../src/index.js";
import { expectAtLeast, FIRST_SEED, runsOr, Tally } from "../../support/tally.js";

const WIDTH = 5;
const STATE = `(${Array(WIDTH + 1)
  .fill("s32[]")
  .join()})`;
const indices = Array.from({ length: WIDTH }, (_, i) => i + 1);
const reads = (tuple) => [0, ...indices].map((i) => `e${i} = get-tuple-element(${tuple}), index=${i}`).join("\n");
const CONSTANTS = "zero = s32[] constant(0)  one = s32[] constant(1)";

// `#` stands for the element's own index.
const value = fc.constantFrom("e#", "e#", "e#", "e0", "e1", "e2", "e3", "zero", "one", "twice");
const perElement = (item) => fc.array(item, { minLength: WIDTH, maxLength: WIDTH });
const loops = fc.record({
  trips: fc.constantFrom(0, 1, 2, 3, 3),
  keepsFirst: fc.boolean(),
  starts: perElement(fc.constantFrom("p", "p", "q", "zero", "one")),
  updates: perElement(fc.tuple(fc.constantFrom("keep", "keep", "add", "subtract"), value, value)),
  sent: fc.option(fc.constantFrom(...indices)),
  results: fc.option(fc.subarray(indices, { minLength: 1 })),
  isShared: fc.boolean(),
});

function moduleOf({ trips, keepsFirst, starts, updates: drawn, sent, results, isShared }) {
  const updates = keepsFirst ? drawn.with(0, ["keep", "e#", "e#"]) : drawn;
  const own = (text, i) => text.replaceAll("#", i + 1);
  const work = updates.map(([op, x, y], i) => (op === "keep" ? "" : own(`n# = ${op}(${x}, ${y})`, i)));
  const nexts = updates.map(([op, x], i) => own(op === "keep" ? x : "n#", i));
  const loop = (init) => `${STATE} while(${init}), condition=condition, body=body`;
  return parseModule(`
    condition {
      state = ${STATE} parameter(0)  ${reads("state")}
      limit = s32[] constant(${trips})
      ROOT more = compare(e0, limit), direction=LT
    }
    body {
      state = ${STATE} parameter(0)  ${reads("state")}  ${CONSTANTS}
      n0 = add(e0, one)  twice = add(e1, e1)
      ${work.join("\n")}
      ${sent ? `t = token[] after-all()  sent = token[] outfeed(e${sent}, t)` : ""}
      ROOT result = tuple(n0, ${nexts})
    }
    ENTRY main {
      p = s32[] parameter(0)  q = s32[] parameter(1)  ${CONSTANTS}
      init = tuple(zero, ${starts})
      loop = ${loop("init")}  ${reads("loop")}
      other = ${isShared && !sent ? loop("init") : "copy(p)"}
      ROOT r = tuple(other, ${results ? results.map((i) => `e${i}`) : "loop"})
    }`);
}

test.each([
  { passes: "simplify-while-loops", share: 0.75 },
  { passes: "while-loop-invariant-code-motion", share: 0.15 },
  { passes: "fixpoint(while-loop-constant-sinking,simplify-while-loops,computation-deduplicator)", share: 0.75 },
])("$passes keeps what random loops compute and send", { timeout: 0 }, ({ passes, share }) => {
  const tally = new Tally();
  const holds = (loop) => {
    const module = moduleOf(loop);
    tally.check(module, passes);
    expect(tally.compared).toBe(tally.changed);
    verifyModule(module);
  };
  fc.assert(fc.property(loops, holds), { seed: FIRST_SEED + 1, numRuns: runsOr(60) });
  expectAtLeast(tally, { changed: share, compared: share });
});
