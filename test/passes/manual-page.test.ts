// docs/passes.md ends with tables made from the registry. `npx vitest run -u` rewrites them.
import { readFileSync } from "node:fs";
import { format } from "prettier";
import { expect, test } from "vitest";
import { passGroups } from "../../src/passes/registry.js";

const MARKER = "<!-- The rest is generated from the registry by test/passes/manual-page.test.ts. -->";

function row(factory) {
  const { name, summary, options = {} } = factory.definition;
  const settings = Object.entries(options).map(([key, { help, fallback }]) => {
    const usual = Array.isArray(fallback) ? fallback.join("+") : fallback;
    return `\`${key}\`: ${help}${usual ? ` (default \`${usual}\`)` : ""}`;
  });
  const exact = factory().isExact ? "yes" : options.exact ? "with `exact`" : "no";
  return `| \`${name}\` | ${summary} | ${exact} | ${settings.join("<br>")} |`;
}

test("the manual lists every pass as the registry declares it", async () => {
  const [prose] = readFileSync("docs/passes.md", "utf8").split(MARKER);
  const tables = Object.entries(passGroups).map(([title, passes]) =>
    [`## ${title}\n`, "| Pass | What it does | Exact | Options |", "|-|-|-|-|", ...passes.map(row)].join("\n"),
  );
  const page = await format(`${prose}${MARKER}\n\n${tables.join("\n\n")}`, { parser: "markdown", printWidth: 120 });
  await expect(page).toMatchFileSnapshot("../../docs/passes.md");
});
