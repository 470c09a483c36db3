import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { parseModule, printModule, viewModule } from "../../src/index.js";
import { range } from "../../src/ir/lists.js";
import { applyDelta, encodeDelta } from "../../src/tools/view/page-data.js";
import { addressOf, routeOf } from "../../src/tools/view/page/route.js";
import { buildRows, changeStops, foldUnchanged } from "../../src/tools/view/page/rows.js";
import { definitionAmong } from "../../src/tools/view/page/search.js";
import { chain, SAMPLE } from "./view-samples.js";

const drawn = (dot) => [...dot.matchAll(/tooltip="%([\w.]+)/g)].map(([, name]) => String(name)).sort();
const dotOf = (text, options = {}) => viewModule(parseModule(text), { format: "dot", ...options });

describe("drawings", () => {
  it("hold the whole module, with a frame for each computation and control edges dashed", async () => {
    const dot = await dotOf(SAMPLE);
    expect(drawn(dot)).toEqual(["first", "inside", "joined", "ordered", "out", "p", "second", "x"]);
    expect(dot.match(/subgraph cluster/g)).toHaveLength(2);
    expect(dot.match(/style=dashed/g)).toHaveLength(1);
  });

  it("hold a neighbourhood, and say what lies beyond it", async () => {
    const dot = await dotOf(chain(20), { around: "v10", depth: 1 });
    expect(drawn(dot)).toEqual(["v10", "v11", "v9"]);
    expect(dot).toMatch(/\+1 input.*\n.*\+1 user/);
    await expect(dotOf(SAMPLE, { around: "secnod" })).rejects.toThrow('did you mean "second"?');
  });

  it("show the result of passes, and leave the module alone", async () => {
    const module = parseModule(chain(2).replace("}", "dead = f32[4] abs(v0)\nROOT r = f32[4] abs(v2)\n}"));
    const text = printModule(module);
    expect(drawn(await viewModule(module, { format: "dot", passes: "dce" }))).toEqual(["r", "v0", "v1", "v2"]);
    expect(printModule(module)).toBe(text);
  });

  it("in SVG keep markup as text", async () => {
    const svg = await viewModule(parseModule(SAMPLE), { format: "svg" });
    expect(svg).toContain("&lt;/script&gt;&lt;img");
    expect(svg).not.toMatch(/<(script|img|b)\b|&x;/);
    expect(svg).toContain("stroke-dasharray");
  });

  it("in SVG stop at a size that Graphviz can place, with a warning", async () => {
    const warnings = [];
    const svg = await viewModule(parseModule(chain(1000)), { format: "svg", onWarning: (text) => warnings.push(text) });
    expect(svg.match(/class="node"/g)).toHaveLength(300);
    expect(warnings).toEqual([expect.stringContaining("the 300 instructions nearest to %v1000")]);
  });
});

describe("the steps of a page", () => {
  const body = (names) => ["HloModule m", "", "ENTRY %main () -> f32[] {", ...names.map((name) => `  %${name}`), "}"];

  it("are stored as what changed", () => {
    const before = range(1000).map(String);
    const after = before.toSpliced(500, 1, "new");
    expect(encodeDelta(before, after)).toEqual([[0, 500], "new", [501, 499]]);
    expect(applyDelta(before, encodeDelta(before, after.toReversed()))).toEqual(after.toReversed());
  });

  it("show removed, added and changed lines in place", () => {
    const rows = buildRows(body(["a = 1", "n = 2", "c = 4"]), body(["a = 1", "b = 2", "c = 3"]));
    expect(rows.slice(3, -1).map(({ mark, text }) => mark + text)).toEqual([
      "same  %a = 1",
      "removed  %b = 2",
      "added  %n = 2",
      "removed  %c = 3",
      "added  %c = 4",
    ]);
  });

  it("show as few lines as possible as moved, at both their places", () => {
    const rows = buildRows(body(["b = 2", "c = 3", "d = 4", "a = 1"]), body(["a = 1", "b = 2", "c = 3", "d = 4"]));
    expect(rows.slice(3, -1).map(({ mark, name }) => `${mark} ${name}`)).toEqual([
      "removed a",
      "same b",
      "same c",
      "same d",
      "added a",
    ]);
    expect([...changeStops(rows)]).toEqual([rows.at(-2)]);
  });

  it("stop at an edit, and not at the lines that it moved", () => {
    const rows = buildRows(
      body(["b = 2", "c = 3", "d = 5", "e = 0", "a = 1"]),
      body(["a = 1", "b = 2", "c = 3", "d = 4", "e = 0"]),
    );
    expect([...changeStops(rows)].map(({ text }) => text)).toEqual(["  %d = 5"]);
  });

  it("show computations that changed places", () => {
    const block = (name) => [`%${name} () -> f32[] {`, `  ROOT %${name}.root = 0`, "}", ""];
    const text = (...names) => ["HloModule m", "", ...names.flatMap(block)];
    const stops = changeStops(buildRows(text("f", "g", "h"), text("g", "h", "f")));
    expect([...stops].map(({ subject }) => subject)).toEqual(["f.root"]);
  });

  it("let an exact name win a search", () => {
    const rows = buildRows(body(["exp.10 = 0", "Exp.1 = 0", "exp.1 = 1"]), body(["exp.1 = 0"]));
    expect(rows[definitionAmong(rows, "%exp.1")]).toMatchObject({ name: "exp.1", mark: "added" });
    expect(rows[definitionAmong(rows, "EXP.10")].name).toBe("exp.10");
    expect(rows[definitionAmong(rows, "main")].text).toMatch(/^ENTRY/);
    expect(definitionAmong(rows, "exp")).toBe(-1);
  });

  it("fold what did not change", () => {
    const before = range(100).map((i) => `v${i} = 0`);
    const folded = foldUnchanged(buildRows(body(before.with(50, "v50 = 1")), body(before)), undefined);
    expect(folded.map(({ name, mark }) => name ?? mark).join(" ")).toBe("gap same gap v48 v49 v50 v50 v51 v52 gap");
  });
});

it("an address reads back, also as people write it", () => {
  const route = { step: 3, name: "x.1", via: ["call.2", "loop"] };
  expect(routeOf(addressOf(route))).toEqual(route);
  for (const written of ["#0/x.1", "#0/%x.1", "#0/%25x.1", "#x.1"]) {
    expect(routeOf(written)).toEqual({ step: 0, name: "x.1", via: [] });
  }
});

it("the package carries the licences of what the page embeds", () => {
  const licenses = readFileSync("dist/THIRD-PARTY-LICENSES.txt", "utf8");
  for (const part of [
    "Michael Daines",
    "Eclipse Public License - v 2.0",
    "Expat maintainers",
    "lodash",
    "chevrotain",
  ]) {
    expect(licenses).toContain(part);
  }
});
