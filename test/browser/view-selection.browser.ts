// The text, the graph, the details and the address always speak of the same instruction.
import { describe, expect, it } from "vitest";
import { SAMPLE } from "../tools/view-samples.js";
import { useChromium } from "./chromium.js";
import { viewer } from "./view-page.js";

const view = viewer(useChromium());

describe("a computation with several callers", () => {
  const CALLS = `
    leaf { p = f32[] parameter(0)  ROOT deep = f32[] negate(p) }
    middle {
      q = f32[] parameter(0)
      m1 = f32[] call(q), to_apply=leaf
      ROOT m2 = f32[] call(m1), to_apply=leaf
    }
    ENTRY main {
      x = f32[] parameter(0)
      c1 = f32[] call(x), to_apply=middle
      c2 = f32[] call(c1), to_apply=middle
      ROOT c3 = f32[] call(c2), to_apply=middle
    }`;

  it("is left by the way it was entered, also after moving about and reloading", async () => {
    const { page, press, expectSelected } = await view(CALLS, ["--around", "c2"]);
    await press("i", "i", "ArrowUp");
    await page.reload();
    await expectSelected("p");
    await press("o");
    await expectSelected("m2");
    await press("o");
    await expectSelected("c2");
  });

  it("has crumbs that lead back, however it was entered", async () => {
    const { page, expectSelected } = await view(CALLS);
    const ways = [
      ["#n0", "c3"],
      [".facts .enter", "c3"],
      ['.row:has-text("%c2 =") .callee', "c2"],
    ];
    for (const [way, site] of ways) {
      await page.click(way);
      await expectSelected("m2");
      await page.click(".crumbs a");
      await expectSelected(site);
    }
  });

  it("says that the way is a guess if it was not entered", async () => {
    const { expectText } = await view(CALLS, ["--around", "q"]);
    await expectText(".crumbs", "%main (1 of 3 callers) › %middle");
  });
});

it("an async op keeps its line while it is entered", async () => {
  const text = `
    wrapped { p = f32[4] parameter(0)  ROOT inner = f32[4] sine(p) }
    ENTRY main {
      x = f32[4] parameter(0)
      start = ((f32[4]), f32[4]) async-start(x), calls=wrapped
      ROOT done = f32[4] async-done(start)
    }`;
  const { page, press, expectText, expectSelected } = await view(text, ["--around", "inner"]);
  await expectSelected("start");
  await press("i");
  await page.reload();
  await expectText(".facts .opcode", "sine");
  await expectText(".row.selected", "sine-start(%x)");
  await press("o");
  await expectSelected("start");
});

it.each([
  ["a search", ["/", "f", "i", "r", "s", "t", "Enter"], "first"],
  ["the arrows", ["ArrowUp", "ArrowUp"], "first"],
])("Back undoes %s, and then each click", async (_, keys, reached) => {
  const { page, press, expectSelected } = await view(SAMPLE);
  await page.click('.node:has-text("%joined")');
  await page.click('.node:has-text("%ordered")');
  await press(...keys);
  await expectSelected(reached);
  for (const name of ["ordered", "joined", "out"]) {
    await page.goBack();
    await expectSelected(name);
  }
});

describe("through the steps", () => {
  const text = SAMPLE.replace(", control-predecessors={first}", "");
  const flags = ["--passes", "cse,defuser"];

  it("the next change may be a removed instruction", async () => {
    const { press, address, expectText, expectSelected } = await view(text, flags);
    await press("]", "n");
    await expectSelected("second");
    await expectText(".notices", "%second was removed by cse");
    expect(await address()).toBe("#1/second");
    await press("n");
    await expectSelected("joined");
  });

  it("the selection stays until a step removes it, and comes back", async () => {
    const { page, press, address, expectText, expectSelected } = await view(text, [...flags, "--around", "inside"]);
    await press("]");
    await expectSelected("inside");
    expect(await page.textContent(".notices")).toBe("");
    await page.evaluate(() => (location.hash = "#0/second"));
    await expectSelected("second");
    await press("]", "]");
    await expectText(".notices", "%second was removed by cse");
    expect(await address()).toBe("#2/second");
    expect(await page.locator(".row.selected").count()).toBe(0);
    await page.click('.step:has-text("input")');
    await expectSelected("second");
  });

  it("an address that leads nowhere says so, and selects nothing", async () => {
    const { page, url, expectText, address } = await view(text, flags);
    await page.goto(`${url}#2/`);
    await expect.poll(address).toMatch(/^#2\/\w/);
    const cases = [
      ["#0/secnod", 'No instruction is named %secnod; did you mean "second"?'],
      ["#9/x", "There is no step 9"],
    ];
    for (const [hash, words] of cases) {
      await page.goto(url + hash);
      await expectText(".notices", words);
      expect(await page.locator(".row.selected, .facts, .node").count()).toBe(0);
    }
  });

  it("an address that comes too early names the step that adds it", async () => {
    const { page, press, expectText } = await view("x = f32[] parameter(0)  ROOT y = f32[] logistic(x)", [
      "--passes=logistic-expander",
    ]);
    await press("]");
    await page.click('.row.added .opcode:text-is("exponential")');
    await press("[");
    await expectText(".notices", "is not in this step: logistic-expander adds it later");
    await page.click(".notices a");
    await expectText(".facts .opcode", "exponential");
  });
});
