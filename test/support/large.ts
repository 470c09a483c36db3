// Modules that are far too large to run, so that only a check of each change alone can judge a pass on them.
import { applyRules, checkPasses, definePass, parseModule } from "../../src/index.js";

const REDUCERS = ["add", "maximum"]
  .map((op) => `${op}s { lhs = f32[] parameter(0)\n rhs = f32[] parameter(1)\n ROOT both = f32[] ${op}(lhs, rhs) }`)
  .join("\n");

/** `lines` may use x and y, of one shape, the square s, and the integers i and j. The last is the root. */
export const large = (lines, computations = "") =>
  parseModule(`HloModule large\n${REDUCERS}\n${computations}\nENTRY main {
    x = f32[32768,49152] parameter(0)\n y = f32[32768,49152] parameter(1)\n s = f32[32768,32768] parameter(2)
    i = s32[32768,49152] parameter(3)\n j = s32[] parameter(4)\n zero = f32[] constant(0)\n${lines}\n}`);

export const editing = (edit, exact = true) => definePass({ name: "mine", summary: "", exact, run: edit })();
export const applying = (rules, exact = true) => editing((module) => applyRules(module, rules), exact);

export const verdictOn = (module, pass) => checkPasses(module, typeof pass === "string" ? pass : [pass]).at(-1);

export const named = (module, name) =>
  module.computations.flatMap((graph) => graph.instructions()).find((instr) => instr.name === name);

/** Sums the rows of x in a loop, whose state is the trip, the sum and x. `body` may make another `step` of `row` or `n`. */
export const loop = (body = "step = f32[1,49152] negate(row)", trips = 1000) =>
  large(
    `first = f32[1,49152] slice(y), slice={[0:1], [0:49152]}
    start = (s32[], f32[1,49152], f32[32768,49152]) tuple(s32[] constant(0), first, x)
    w = (s32[], f32[1,49152], f32[32768,49152]) while(start), condition=more, body=trip
    r = f32[1,49152] get-tuple-element(w), index=1`,
    `more { p = (s32[], f32[1,49152], f32[32768,49152]) parameter(0)\n count = s32[] get-tuple-element(p), index=0
      limit = s32[] constant(${trips})\n ROOT goes = pred[] compare(count, limit), direction=LT }
    trip { q = (s32[], f32[1,49152], f32[32768,49152]) parameter(0)\n n = s32[] get-tuple-element(q), index=0
      sum = f32[1,49152] get-tuple-element(q), index=1\n table = f32[32768,49152] get-tuple-element(q), index=2
      origin = s32[] constant(0)\n row = f32[1,49152] dynamic-slice(table, n, origin), dynamic_slice_sizes={1,49152}
      ${body}\n total = f32[1,49152] add(sum, step)\n stride = s32[] constant(1)\n later = s32[] add(n, stride)
      ROOT again = (s32[], f32[1,49152], f32[32768,49152]) tuple(later, total, table) }`,
  );
