import { pathToFileURL } from "node:url";
import { describe, expect, it } from "vitest";
import { escapeString } from "../../src/ir/text/strings.js";
import { scratch } from "../cli/harness.js";
import { chain, MARKUP, SAMPLE, SHORT_MARKUP } from "../tools/view-samples.js";
import { useChromium } from "./chromium.js";
import { viewer } from "./view-page.js";
import { example } from "../support/modules.js";

const open = useChromium();
const view = viewer(open);

describe("the page", () => {
  it("leads from a use to its definition, along the graph, and back", async () => {
    const { page, url, requests, expectSelected } = await view(SAMPLE);
    await expectSelected("out");
    await page.click('.row.selected a:text-is("%joined")');
    await expectSelected("joined");
    await page.click('.node:has-text("%second")');
    await expectSelected("second");
    await page.goBack();
    await expectSelected("joined");
    await page.keyboard.press("ArrowUp");
    await expectSelected("ordered");
    expect(requests).toEqual([url]);
  });

  it("credits what it embeds", async () => {
    const { page } = await view(SAMPLE);
    expect(await page.textContent("footer")).toMatch(/Graphviz \(Eclipse Public License.*Chevrotain \(Apache-2.0\)/);
    await page.click("footer summary");
    expect(await page.innerText("footer pre")).toMatch(
      /Michael Daines.*Eclipse Public License - v 2.0.*Expat maintainers/s,
    );
  });

  it("dashes control edges, and draws to the chosen depth", async () => {
    const { page } = await view(SAMPLE, ["--around", "ordered", "--depth", "1"]);
    expect(await page.locator(".edge path[stroke-dasharray]").count()).toBe(1);
    expect(await page.locator(".node").count()).toBe(4);
    await page.getByTitle("Show more").click();
    expect(await page.locator(".node").count()).toBe(5);
  });

  it("enters a fusion or a loop's body, and leaves it", async () => {
    const fusion = await view(SAMPLE);
    await fusion.page.click("#n0");
    await fusion.expectSelected("inside");
    await fusion.expectText(".crumbs", "%main › %fused");
    await fusion.page.click(".crumbs a");
    await fusion.expectSelected("out");

    const loop = await view(example("data-parallel"), ["--around", "loop"]);
    await loop.expectText(".facts", "trip count 20");
    await loop.page.click('.enter:has-text("body")');
    await loop.expectSelected("after");
    expect(await loop.page.textContent(".crumbs")).toBe("%main › %train");
  });

  it("searches names, text and source lines", async () => {
    const { page, expectSelected, expectText } = await view(example("transformer-block"));
    await page.keyboard.press("/");
    await page.keyboard.type("%ge.1");
    await expectSelected("ge.1");
    await page.keyboard.press("Enter");
    await expectSelected("ge.1");
    await page.keyboard.press("Enter");
    await expectSelected("jit__where_.1");
    await expectText(".count", "2 of 2");
    await page.fill("[type=search]", "block.py:15");
    await expectText(".facts", "transformer-block.py:15");
    await page.fill("[type=search]", "nowhere");
    await expectText(".count", "no match");
  });

  it("shows the stats, which lead to the costliest instruction", async () => {
    const { page, expectText } = await view(example("transformer-block"));
    await page.click('button:text-is("Stats")');
    await expectText(".totals", "25.0 KiBparameters");
    await page.click('button:text-is("source")');
    await page.click('.groups a:text-is("transformer-block.py:22")');
    await expectText(".facts h2", "%dot_general.10");
  });

  it("lists the instructions by FLOPs", async () => {
    const { page, expectSelected } = await view(
      `ENTRY main {
      a = f32[8,8] parameter(0)
      small = f32[8,8] negate(a)
      large = f32[8,8] dot(small, a), lhs_contracting_dims={1}, rhs_contracting_dims={0}
      ROOT moved = f32[8,8] transpose(large), dimensions={1,0}
      unused = f32[] constant(1)
    }`,
      ["--passes=dce"],
    );
    await page.click('button:text-is("Stats")');
    await page.click('button:text-is("instruction")');
    await page.keyboard.press("]");
    expect(await page.locator(".groups a").allTextContents()).toEqual(["%large", "%small", "%moved"]);
    await page.click('.groups a:text-is("%large")');
    await page.click('button:text-is("Graph")');
    await expectSelected("large");
  });

  it("reaches the end of a long list, and of a long line", async () => {
    const names = Array.from({ length: 500 }, (_, i) => `v${i + 1}`);
    const { page, expectSelected } = await view(chain(500).replace("}", `ROOT all = tuple(${names.join()})}`));
    await page.click('.facts button:text-is("and 300 more")');
    await page.click('.facts a:text-is("%v500")');
    await expectSelected("v500");
    await page.goBack();
    await page.click('.row.selected button:text-is("…")');
    await page.click('.row.selected a:text-is("%v499")');
    await expectSelected("v499");
    await page.click('button:text-is("Stats")');
    await page.click('button:text-is("instruction")');
    await page.click('.groups button:text-is("and 440 more")');
    expect(await page.locator(".groups a").count()).toBe(500);
  });

  it("steps through the passes that changed something", async () => {
    const text = SAMPLE.replace(", control-predecessors={first}", "");
    const { page, expectText, expectSelected } = await view(text, ["--passes", "tuple-simplifier,cse,defuser"]);
    expect(await page.textContent(".step.idle")).toBe("tuple-simplifier");
    await page.keyboard.press("]");
    await expectText(".step.active", "cse−1");
    await expectSelected("out");
    expect(await page.locator(".row.removed").allTextContents()).toEqual([
      expect.stringContaining("%second = "),
      expect.stringContaining("custom-call(%first, %second, %ordered)"),
    ]);
    await page.getByTitle("Next pass").click();
    await expectText(".step.active", "defuser");
    await expectText(".row.added", "exponential(%joined)");
    await page.getByLabel("changes only").check();
    expect(await page.locator(".row.gap").count()).toBeGreaterThan(0);
  });

  it("says why a step cannot be shown", async () => {
    const { parseModule, viewModule } = await import("../../dist/index.js");
    const module = parseModule(SAMPLE);
    const garble = {
      name: "garble",
      run: ({ entry }) => entry.rebuild(entry.root, { shape: { ...entry.root.shape, type: "banana", dims: [] } }),
    };
    const { path } = scratch({ "out.html": await viewModule(module, { passes: [garble] }) });
    const { page } = await open(pathToFileURL(path("out.html")).href);
    await page.click('.step:has-text("garble")');
    expect(await page.textContent(".caveat")).toContain("This step cannot be shown");
  });

  it("holds only the rows in sight of a long module", async () => {
    const { page, expectSelected, expectText } = await view(chain(40_000));
    await expectSelected("v40000");
    expect(await page.locator(".row").count()).toBeLessThan(100);
    await page.locator(".text").evaluate((pane) => (pane.scrollTop = 0));
    await expectText(".row", "HloModule");
  });
});

describe("markup in a module stays text", () => {
  const tooltips = (page) => page.$$eval(".node a", (links) => links.map((link) => link.getAttribute("xlink:title")));
  const labels = (page) => page.locator(".node text").allTextContents();
  const target = `custom_call_target="${escapeString(SHORT_MARKUP)}"`;

  it("in the page", async () => {
    const { page, expectText } = await view(SAMPLE, ["--around", "first"]);
    await expectText(".facts", MARKUP);
    await expectText(".row.selected", MARKUP);
    expect(await tooltips(page)).toContainEqual(expect.stringContaining(MARKUP));
    await page.getByLabel("raw metadata").check();
    await page.click('button:text-is("Stats")');
    await page.click('button:text-is("op_name")');
    await expectText(".groups", MARKUP);
    expect([await page.title(), await page.locator("img").count()]).toEqual(["sample", 0]);
  });

  it("in an SVG", async () => {
    const { page } = await view(SAMPLE, [], "out.svg");
    expect(await page.locator("parsererror, script, img, image").count()).toBe(0);
    expect(await tooltips(page)).toContainEqual(expect.stringContaining(MARKUP));
    expect(await labels(page)).toContain(target);
  });
});
