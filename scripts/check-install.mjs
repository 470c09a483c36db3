// Installs the package as a stranger would, from its tarball and from a git URL, in empty folders, and uses it.
// The git install sees only what is committed.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

const scratch = mkdtempSync(join(tmpdir(), "hlo-opt-install-"));
const shell = (command, cwd) => execSync(command, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
const { devDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const tools = Object.fromEntries(["typescript", "vitest", "@types/node"].map((name) => [name, devDependencies[name]]));
const gitUrl = `git+${pathToFileURL(resolve(".")).href}#${shell("git rev-parse HEAD").trim()}`;

function checkCommand(command, cwd) {
  const example = resolve("examples/transformer-block.hlo");
  assert.match(shell(`${command} "${example}" --passes element_type_converter`, cwd), /= f32\[16,96\]\S* dot\(/);
  assert.match(shell(`${command} run "${example}" --passes element_type_converter`, cwd), /bf16\[16,32\]/);
  // A plugin in TypeScript that imports "hlo-opt/toolkit".
  assert.equal(shell(`${command} run twice.hlo --plugin my-target.ts`, cwd), "f32[2] {2, 4}\n");
  // The engine's Python program must be in the package.
  const onXla = `${command} run twice.hlo --plugin my-target.ts --engine=xla`;
  if (process.env.HLO_OPT_PYTHON) assert.equal(shell(onXla, cwd), "f32[2] {2, 4}\n");
  // Large enough to be split across the threads.
  const [one, several] = [1, 3].map((count) => shell(`${command} run matmul.hlo --json --threads ${count}`, cwd));
  assert.equal(several, one);
}

function checkProject(name, source) {
  const project = join(scratch, name);
  cpSync("test/stranger", project, { recursive: true });
  const manifest = { private: true, type: "module", dependencies: { "hlo-opt": source, ...tools } };
  writeFileSync(join(project, "package.json"), JSON.stringify(manifest));
  shell("npm install --no-audit --no-fund", project);
  checkCommand("npx hlo-opt", project);
  execSync("npx tsc && npx vitest run", { cwd: project, stdio: "inherit" });
  console.log(`Installed from the ${name} and used.`);
  return project;
}

try {
  const tarball = join(scratch, shell(`npm pack --silent --pack-destination "${scratch}"`).trim());
  execSync(`npx publint --strict "${tarball}"`, { stdio: "inherit" });
  checkProject("tarball", `file:${tarball}`);
  const project = checkProject("repository", gitUrl);
  shell(`npm install --global --prefix "${scratch}/global" --install-links "${gitUrl}"`, scratch);
  checkCommand(`"${scratch}/global/bin/hlo-opt"`, project);
  console.log("Installed globally and used.");
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
