import { expect, test } from "vitest";
import { provenTripCount, tripCount } from "../../src/analysis/trip-count.js";
import { parseModule } from "../../src/index.js";

/** A loop over (counter, bound). `update` defines `next` from `i`, and `check` defines `more` from `i` and `n`. */
function loop({ type = "s32", start = 0, bound = 10, update = "", check = "", step = 1, direction = "LT", tail = "" }) {
  const reads = `state = (${type}[], ${type}[]) parameter(0)
    i = get-tuple-element(state), index=0
    n = get-tuple-element(state), index=1
    step = ${type}[] constant(${step})`;
  return parseModule(`
    less { a = ${type}[] parameter(0)  b = ${type}[] parameter(1)  ROOT below = compare(a, b), direction=LT }
    body { ${reads}  ${update || "next = add(i, step)"}  ROOT result = tuple(next, n) }
    condition { ${reads}  ${check || `ROOT more = compare(i, n), direction=${direction}`} }
    ENTRY main {
      start = ${type}[] ${start === "?" ? "parameter(0)" : `constant(${start})`}
      bound = ${type}[] constant(${bound})
      init = tuple(start, bound)
      ROOT loop = while(init), condition=condition, body=body ${tail}
    }`).entry.root;
}

const HOLDS = {
  EQ: (a, b) => a === b,
  NE: (a, b) => a !== b,
  LT: (a, b) => a < b,
  LE: (a, b) => a <= b,
  GT: (a, b) => a > b,
  GE: (a, b) => a >= b,
};

test.each([
  ["s8", Int8Array, [-128, -7, 0, 120, 127]],
  ["u8", Uint8Array, [0, 7, 250, 255]],
])("agrees with running a %s counter, and knows every count that does not wrap", (type, Storage, values) => {
  const wrap = (value) => Storage.of(value)[0];
  for (const [direction, holds] of Object.entries(HOLDS)) {
    for (const [start, bound] of values.flatMap((a) => values.map((b) => [a, b]))) {
      for (const step of [-3, -1, 0, 1, 7]) {
        let trips = 0;
        while (trips < 300 && holds(wrap(start + trips * step), bound)) trips++;
        const isPlain = trips < 300 && wrap(start + trips * step) === start + trips * step;
        const allowed = isPlain ? [trips] : trips < 300 ? [trips, undefined] : [undefined];
        expect(allowed).toContain(tripCount(loop({ type, start, bound, step: wrap(step), direction })));
      }
    }
  }
});

test("counts far beyond what could be run", () => {
  expect(tripCount(loop({ type: "s64", bound: 2 ** 50, step: 2 }))).toBe(2 ** 49);
});

test("takes the counter on either side, counting down, and inside a fusion", () => {
  expect(tripCount(loop({ check: "ROOT more = compare(n, i), direction=GT" }))).toBe(10);
  expect(tripCount(loop({ start: 20, update: "next = subtract(i, step)", direction: "GE" }))).toBe(11);
  expect(tripCount(loop({ check: "ROOT more = pred[] fusion(i, n), kind=kLoop, calls=less" }))).toBe(10);
});

test("tries a few trips of a counter that does not step evenly", () => {
  expect(tripCount(loop({ start: 2, update: "next = add(i, i)" }))).toBe(3);
  expect(tripCount(loop({ update: "next = copy(n)" }))).toBe(1);
  expect(tripCount(loop({ start: 1, bound: 1000, update: "next = add(i, i)" }))).toBeUndefined();
});

test("knows nothing of an unknown start or a float counter", () => {
  expect(tripCount(loop({ start: "?" }))).toBeUndefined();
  expect(tripCount(loop({ type: "f32" }))).toBeUndefined();
});

test("reads known_trip_count, which proves nothing", () => {
  const annotated = loop({ start: "?", tail: ', backend_config={"known_trip_count":{"n":"12"}}' });
  expect(tripCount(annotated)).toBe(12);
  expect(provenTripCount(annotated)).toBeUndefined();
});
