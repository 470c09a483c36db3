// Poisons elements of random programs, and holds the search to an oracle that tries each poisoned element alone.
import { expect, test } from "vitest";
import { compile, evaluate, findNonFinite, literalOf, parseModule, valuesOf } from "../../src/index.js";
import { randomArguments } from "../../src/interp/index.js";
import { range } from "../../src/ir/lists.js";
import { arraysOf, holdsFloats, mapLiteral, sameLiteral } from "../../src/ir/literal.js";
import { followQuickly } from "../../src/tools/debug/nan/hybrid-run.js";
import { Dice } from "../../src/tools/fuzz/dice.js";
import { randomModule } from "../../src/testing/index.js";
import { faultsOver, runsOr, seedsFor } from "../support/tally.js";

const T = "f32[4,4]";
const SITES = 3;
const TRIPS = 12;
const ZERO = "f32[] constant(0)";
const reducer = (op) => `${op}_of { a = f32[] parameter(0)\n b = f32[] parameter(1)\n ROOT c = f32[] ${op}(a, b) }`;
const SKIPS_NANS = `skip_of { a = f32[] parameter(0)\n b = f32[] parameter(1)
  ok = pred[] compare(b, b), direction=EQ\n ROOT c = f32[] add(a, f32[] select(ok, b, ${ZERO})) }`;

const listOf = (item) => `{${range(4).map(item).join()}}`;
const grid = (cell) => listOf(() => listOf(cell));
const mask = (dice, density) => `pred[4,4] constant(${grid(() => dice.chance(density))})`;
const rows = (dice) => `s32[4,1] constant(${listOf(() => `{${dice.between(0, 3)}}`)})`;
const index = (dice) => `s32[] constant(${dice.between(0, 2)})`;
const zeros = `«${T} broadcast(${ZERO}), dimensions={}»`;

/** None of these looks at a value to choose a path, so a NaN's fate does not depend on the others. */
const STEPS = [
  (x, y) => `add(${x}, ${y})`,
  (x, y) => `maximum(${x}, ${y})`,
  (x, y, dice) => `select(${mask(dice, 0.5)}, ${x}, ${y})`,
  (x, _, dice) => `select(${mask(dice, 0.4)}, ${x}, ${zeros})`,
  (x) => `transpose(${x}), dimensions={1,0}`,
  (x) => `reverse(${x}), dimensions={0}`,
  (x) => `convert(bf16[4,4] convert(${x}))`,
  (x) => `pad(«f32[2,3] slice(${x}), slice={[1:3], [0:3]}», ${ZERO}), padding=0_1_1x1_0`,
  (x, y) =>
    `concatenate(«f32[1,4] slice(${x}), slice={[2:3], [0:4]}», «f32[3,4] slice(${y}), slice={[0:3], [0:4]}»), dimensions={0}`,
  (x, y, dice) =>
    `dynamic-update-slice(${x}, «f32[2,2] dynamic-slice(${y}, ${index(dice)}, ${index(dice)}), dynamic_slice_sizes={2,2}», ${index(dice)}, ${index(dice)})`,
  (x, y) => `dot(${x}, ${y}), lhs_contracting_dims={1}, rhs_contracting_dims={0}`,
  (x) => `broadcast(«f32[4] reduce(${x}, ${ZERO}), dimensions={0}, to_apply=add_of»), dimensions={0}`,
  (x) => `broadcast(«f32[4] reduce(${x}, ${ZERO}), dimensions={1}, to_apply=skip_of»), dimensions={0}`,
  (x) => `reduce-window(${x}, ${ZERO}), window={size=1x4 pad=0_0x3_0}, to_apply=add_of`,
  (x) => `reduce-window(${x}, ${ZERO}), window={size=2x2 pad=0_1x0_1}, to_apply=maximum_of`,
  (x, y) => `map(${x}, ${y}), to_apply=skip_of`,
  (x) =>
    `reshape(«f32[1,1,4,4] convolution(f32[1,1,4,4] reshape(${x}), f32[1,1,2,1] constant({{{{1}, {2}}}})), window={size=2x1 pad=1_0x0_0}, dim_labels=bf01_oi01->bf01»)`,
  (x, _, dice) =>
    `gather(${x}, ${rows(dice)}), offset_dims={1}, collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1, slice_sizes={1,4}`,
  (x, y, dice) =>
    `scatter(${x}, ${rows(dice)}, ${y}), update_window_dims={1}, inserted_window_dims={0}, scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=add_of`,
];

/** Lines that mix `inputs`, and the name of the last value. */
function mix(dice, prefix, inputs, count) {
  const names = [...inputs];
  const lines = range(count).flatMap((i) => {
    const step = dice.oneOf(STEPS)(names.at(-1), dice.oneOf(names), dice);
    names.push(`${prefix}${i}`);
    return [`${prefix}${i}_raw = ${T} ${step}`, `${prefix}${i} = ${T} tanh(${prefix}${i}_raw)`];
  });
  return { text: lines.join("\n"), last: names.at(-1) };
}

/** Gives each «operand» a line of its own, since one with attributes cannot be nested. */
function hoisted(text) {
  let count = 0;
  return text.replace(/^.*«.*$/gm, (line) => {
    const earlier = [];
    const rest = line.replace(/«(.*?)»/g, (_, operand) => {
      earlier.push(`part${++count} = ${operand}`);
      return `part${count}`;
    });
    return [...earlier, rest].join("\n");
  });
}

/** The last site is in a loop, and takes a new slice of its argument in each iteration. */
function programOf(dice) {
  const STACK = `f32[${TRIPS},4,4]`;
  const STATE = `(s32[], ${T}, ${STACK}, ${STACK})`;
  const part = (name, shape, i) => `${name} = ${shape} get-tuple-element(s), index=${i}`;
  const before = mix(dice, "before", ["site1", "site0"], dice.between(1, 3));
  const inside = mix(dice, "inside", dice.shuffled(["site2", "h"]), dice.between(1, 3));
  const after = mix(dice, "after", dice.shuffled(["site1", "carried", "picked"]), dice.between(1, 3));
  return parseModule(
    hoisted(`HloModule m, is_scheduled=true\n${reducer("add")}\n${reducer("maximum")}\n${SKIPS_NANS}
    test { s = ${STATE} parameter(0)\n ${part("i", "s32[]", 0)}
      ROOT go = pred[] compare(i, s32[] constant(${TRIPS})), direction=LT }
    body { s = ${STATE} parameter(0)\n ${part("i", "s32[]", 0)}\n ${part("h", T, 1)}
      ${part("xs", STACK, 2)}\n ${part("ys", STACK, 3)}\n o = s32[] constant(0)
      site2 = ${T} log(${T} reshape(«f32[1,4,4] dynamic-slice(xs, i, o, o), dynamic_slice_sizes={1,4,4}»))
      ${inside.text}
      stacked = ${STACK} dynamic-update-slice(ys, f32[1,4,4] reshape(${dice.oneOf(["site2", inside.last])}), i, o, o)
      ROOT next = ${STATE} tuple(s32[] add(i, s32[] constant(1)), ${inside.last}, xs, stacked) }
    ENTRY e { x0 = ${T} parameter(0)\n x1 = ${T} parameter(1)\n x2 = ${STACK} parameter(2)
      site0 = ${T} log(x0)\n site1 = ${T} log(x1)\n ${before.text}
      start = ${STATE} tuple(s32[] constant(0), ${before.last}, x2, «${STACK} broadcast(${ZERO}), dimensions={}»)
      s = ${STATE} while(start), condition=test, body=body\n ${part("carried", T, 1)}\n ${part("ys", STACK, 3)}
      picked = ${T} reduce(«f32[4,4,4] slice(ys), slice={[${dice.oneOf(["0:4", "8:12", "0:12:3"])}], [0:4], [0:4]}», ${ZERO}), dimensions={0}, to_apply=add_of
      ${after.text}
      ROOT r = ${T} select(${mask(dice, 0.5)}, ${after.last}, ${zeros}) }`),
  );
}

const DIMS = [
  [4, 4],
  [4, 4],
  [TRIPS, 4, 4],
];
const sizeOf = (site) => (site === 2 ? TRIPS * 16 : 16);
const argumentsWith = (poisons) =>
  DIMS.map((dims, site) =>
    literalOf(
      "f32",
      dims,
      range(sizeOf(site)).map((i) => (poisons.some((each) => each.site === site && each.element === i) ? -1 : 2)),
    ),
  );

function caseOf(seed) {
  const dice = new Dice(seed);
  const module = programOf(dice);
  const poisons = range(SITES).flatMap((site) =>
    range(dice.between(0, site === 2 ? 6 : 3)).map(() => ({ site, element: dice.between(0, sizeOf(site) - 1) })),
  );
  const spoils = poisons.map((poison) => valuesOf(evaluate(module, argumentsWith([poison]))).map(Number.isNaN));
  const reaching = poisons
    .map((poison, i) => ({ ...poison, spoils: spoils[i] }))
    .filter((each) => each.spoils.includes(true));
  return { module, args: argumentsWith(poisons), poisons, reaching };
}

const turnOf = ({ site, element }) => site + Math.floor(element / 16);
const sitesOf = (poisons) => [...new Set(poisons.map(({ site }) => `site${site}`))];

function expectRightFinding(finding, reaching) {
  expect(finding !== undefined).toBe(reaching.length > 0);
  if (!finding) return;
  const { name, index, stack, reaches } = finding;
  const element = (stack[0]?.iteration ?? 0) * 16 + index[0] * 4 + index[1];
  const blamed = reaching.find((each) => `site${each.site}` === name && each.element === element);
  expect(blamed?.spoils[reaches.index[0] * 4 + reaches.index[1]], "the element reaches that result").toBe(true);
  expect(turnOf(blamed)).toBe(Math.min(...reaching.map(turnOf)));
}

test("the earliest NaN that reaches the result is blamed, and the others are sorted into reaching and masked", () => {
  const seeds = seedsFor(runsOr(200));
  const seen = { found: 0, allMasked: 0, firstMasked: 0 };
  const faults = faultsOver(seeds, (seed) => {
    const { module, args, poisons, reaching } = caseOf(seed);
    const { finding, others, masked } = findNonFinite(module, args);
    expectRightFinding(finding, reaching);
    const names = (makers) => makers.map(({ name }) => name).sort();
    expect(names(finding ? [finding, ...others] : others)).toEqual(sitesOf(reaching));
    expect(names(masked)).toEqual(sitesOf(poisons).filter((site) => !sitesOf(reaching).includes(site)));
    seen[finding ? "found" : "allMasked"]++;
    if (finding && Math.min(...poisons.map(turnOf)) < Math.min(...reaching.map(turnOf))) seen.firstMasked++;
  });
  expect(faults).toEqual([]);
  for (const count of Object.values(seen)) expect(count).toBeGreaterThan(seeds.length / 20);
});

test("so it is when stretches of the loop run compiled", async () => {
  const seeds = seedsFor(runsOr(40));
  let compiled = 0;
  for (const seed of seeds) {
    const { module, args, reaching } = caseOf(seed);
    const { verdict, isPartlyCompiled } = await followQuickly(module, args, ["nan"], {
      compile,
      threads: 1,
      haste: 1e6,
    });
    expect(faultsOver([seed], () => expectRightFinding(verdict.finding, reaching))).toEqual([]);
    if (verdict.finding && isPartlyCompiled) compiled++;
  }
  expect(compiled).toBeGreaterThan(seeds.length / 4);
}, 600_000);

test.each([["nan"], ["inf"]])("in modules of every op, a %s in a result always has an origin", (kind) => {
  const seeds = seedsFor(runsOr(150));
  const isSought = (value) => (kind === "nan" ? Number.isNaN(value) : Math.abs(value) === Infinity);
  let found = 0;
  const faults = faultsOver(seeds, (seed) => {
    const dice = new Dice(seed);
    const module = randomModule(seed);
    const spoil = (value) => (dice.chance(0.1) ? dice.oneOf([NaN, Infinity, -Infinity, 0]) : value);
    const spoiled = (array) =>
      holdsFloats(array) ? literalOf(array.shape.type, array.shape.dims, valuesOf(array).map(spoil)) : array;
    const args = randomArguments(module, seed).map((arg) => mapLiteral(arg, spoiled));
    const outfeed = [];
    const result = evaluate(module, args, { outfeed });
    const values = [result, ...outfeed].flatMap(arraysOf).filter(holdsFloats).flatMap(valuesOf);
    const search = findNonFinite(module, args, { kinds: [kind] });
    const origin = search.finding ?? search.inherited;
    if (values.some(isSought)) expect(origin?.kind).toBe(kind);
    if (values.every(Number.isFinite)) expect(origin).toBeUndefined();
    if (search.finding) found++;
    else expect([sameLiteral(search.result, result), search.others]).toEqual([true, []]);
  });
  expect(faults).toEqual([]);
  expect(found).toBeGreaterThan(seeds.length / 20);
});
