// Guard mode packs buffers end to end at odd addresses, with a canary before and after each.
import { describe, expect, test } from "vitest";
import { lower } from "../../src/engine/graph/lower.js";
import { BufferPlan } from "../../src/engine/plan/buffers.js";
import { FusionPlan } from "../../src/engine/plan/fusion.js";
import { planSteps } from "../../src/engine/plan/stages.js";
import { WASM } from "../../src/engine/target.js";
import { randomArguments } from "../../src/interp/index.js";
import { literalOf } from "../../src/ir/literal.js";
import { expectAgreement, parsed } from "./harness.js";

const LENGTHS = [0, 1, 2, 3, 4, 5, 9, 16_388];
const LONGEST = LENGTHS.at(-1);

/** One module with a row of every length, so that the rows are neighbours in memory. */
function rows(type, head, row) {
  let parameters = head.length;
  const next = () => `parameter(${parameters++})`;
  return `ENTRY main {
    ${head.map((declaration, i) => `${declaration} parameter(${i})`).join("\n")}
    ${LENGTHS.map((n) => row(n, `${type}[${n}]`, next)).join("\n")}
    ROOT all = (${LENGTHS.map((n) => `${type}[${n}]`).join()}) tuple(${LENGTHS.map((n) => `r${n}`).join()})
  }`;
}

/** How many buffers as long as the longest row the plan has. */
function longBuffers(text) {
  const graph = lower(parsed(text), WASM);
  const { places } = new BufferPlan(graph, planSteps(graph.main, new FusionPlan(graph.main), WASM, 1), 1);
  return places.filter(({ node }) => node.size === LONGEST).length;
}

async function expectBothWays(text) {
  const args = randomArguments(parsed(text), 2, { awkward: true });
  for (const predicate of [0, 1])
    await expectAgreement(text, { args: args.with(0, literalOf("pred", [], [predicate])) });
}

describe.each(["pred", "s32", "u32", "f16", "bf16", "f32"])("select on %s", (type) => {
  test("an array predicate with scalar branches", async () => {
    const text = rows(
      type,
      [`a = ${type}[]`, `b = ${type}[]`],
      (n, shape, next) => `
      p${n} = pred[${n}] ${next()}
      a${n} = ${shape} broadcast(a), dimensions={}
      b${n} = ${shape} broadcast(b), dimensions={}
      r${n} = ${shape} select(p${n}, a${n}, b${n})`,
    );
    const args = randomArguments(parsed(text)).toSpliced(0, 2, literalOf(type, [], [0]), literalOf(type, [], [3]));
    await expectAgreement(text, { args });
    expect(longBuffers(text)).toBe(2);
  });

  test("a scalar predicate with array branches", async () => {
    const text = rows(
      type,
      ["p = pred[]"],
      (n, shape, next) => `
      a${n} = ${shape} ${next()}
      b${n} = ${shape} ${next()}
      p${n} = pred[${n}] broadcast(p), dimensions={}
      r${n} = ${shape} select(p${n}, a${n}, b${n})`,
    );
    await expectBothWays(text);
    expect(longBuffers(text)).toBe(3);
  });

  test("a scalar predicate, in place over the first branch", async () => {
    // Arguments are never overwritten, so the first branch is a copy with one element changed.
    const text = rows(
      type,
      ["p = pred[]", "i = s32[]", `patch = ${type}[1]`],
      (n, shape, next) => `
      given${n} = ${shape} ${next()}
      a${n} = ${shape} ${n > 0 ? `dynamic-update-slice(given${n}, patch, i)` : `copy(given${n})`}
      b${n} = ${shape} ${next()}
      r${n} = ${shape} select(p, a${n}, b${n})`,
    );
    await expectBothWays(text);
    expect(longBuffers(text)).toBe(3);
  });
});
