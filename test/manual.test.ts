// Runs what the manual shows. Each page gets a scratch folder with a copy of examples/ and the package installed.
// A block whose first line is a comment with a file's name is saved under it; other sh, js and ts blocks run.
import { spawnSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { transformSync } from "esbuild";
import { expect, onTestFinished, test } from "vitest";

const pages = [
  "README.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

function scratchProject() {
  const folder = mkdtempSync(join(tmpdir(), "manual-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync("examples", join(folder, "examples"), { recursive: true });
  mkdirSync(join(folder, "node_modules/.bin"), { recursive: true });
  const links = {
    "hlo-opt": ".",
    vitest: "node_modules/vitest",
    ".bin/hlo-opt": "bin/hlo-opt.js",
    ".bin/vitest": "node_modules/vitest/vitest.mjs",
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(resolve(target), join(folder, "node_modules", name));
  return folder;
}

/** Installing is checked by scripts/check-install.mjs, and npm's other commands are this project's own. */
const withoutNpm = (script) =>
  script
    .replaceAll(/^npm \w+ && /gm, "")
    .replaceAll(/^(npm|git clone) .*$/gm, "")
    .replaceAll("npx ", "");

test.each(pages)("the code in %s runs", (page) => {
  const cwd = scratchProject();
  const env = { ...process.env, PATH: join(cwd, "node_modules/.bin") + delimiter + process.env.PATH };
  const failures = [];
  for (const [, language, code] of readFileSync(page, "utf8").matchAll(/^```(\w*)\n(.*?)^```$/gms)) {
    const name = /^\/\/ ([\w/.-]+\.\w+)\n/.exec(code)?.[1];
    let run;
    if (name) {
      mkdirSync(dirname(join(cwd, name)), { recursive: true });
      writeFileSync(join(cwd, name), code);
    } else if (language === "sh") run = spawnSync("bash", ["-ec", withoutNpm(code)], { cwd, env });
    else if (language === "js" || language === "ts") {
      run = spawnSync("node", ["--input-type=module"], { cwd, env, input: transformSync(code, { loader: "ts" }).code });
    }
    if (run && run.status !== 0) failures.push(`${code}\n${run.output.join("")}`);
  }
  expect(failures).toEqual([]);
});

test.each(pages)("the links in %s lead somewhere", (page) => {
  const prose = readFileSync(page, "utf8").replaceAll(/```.*?```|`.*?`/gs, "");
  const targets = [...prose.matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) => target);
  expect(targets.filter((target) => !existsSync(join(dirname(page), target)))).toEqual([]);
});
