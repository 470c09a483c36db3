// Compares the built package's exported types and command-line flags with the snapshots in surface/.
// They make a change of the surface show in review. `--update` rewrites them.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Extractor, ExtractorConfig } from "@microsoft/api-extractor";
import { createPatch } from "diff";

/** With the types that exports mention but that have no name of their own in the package. */
function exportedTypes(entry) {
  const folder = mkdtempSync(join(tmpdir(), "surface-"));
  const config = ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: resolve("package.json"),
    configObject: {
      projectFolder: resolve("."),
      mainEntryPointFilePath: resolve(entry),
      newlineKind: "lf",
      compiler: { overrideTsconfig: { compilerOptions: { target: "ES2022", module: "NodeNext", strict: true } } },
      apiReport: {
        enabled: true,
        includeForgottenExports: true,
        reportFileName: "report",
        reportFolder: folder,
        reportTempFolder: folder,
      },
    },
  });
  Extractor.invoke(config, { localBuild: true, messageCallback: (message) => (message.handled = true) });
  const report = readFileSync(join(folder, "report.api.md"), "utf8");
  rmSync(folder, { recursive: true });
  const code = /```ts\n(.*)```/s.exec(report)[1];
  for (const [, name] of code.matchAll(/\(undocumented\)\nexport \w+ (\w+)/g))
    faults.push(`${name} has no doc comment`);
  return `${code.replaceAll(/^ *\/\/.*\n/gm, "").trim()}\n`;
}

function flags() {
  const help = (...words) =>
    execFileSync(process.execPath, ["bin/hlo-opt.js", ...words, "--help"], { encoding: "utf8" });
  const commands = help()
    .split(/^Commands\b.*$/m)[1]
    .match(/(?<=^ {2})[a-z]+(?= {2})/gm);
  const lines = (text) => [text.match(/^Usage: .*/)[0], ...text.match(/^ {2}-.*?(?= {2}|$)/gm).sort()];
  return [help(), ...commands.map((command) => help(command))].map((text) => `${lines(text).join("\n")}\n`).join("\n");
}

/** The published types lack what is `@internal`, so a built-in pass that uses any of it does not compile against them. */
function passesAgainstPublishedTypes() {
  const folder = mkdtempSync("dist/passes-");
  cpSync("dist/types", folder, { recursive: true, filter: (path) => path !== join("dist/types", "passes") });
  cpSync("src/passes", join(folder, "passes"), { recursive: true });
  const compilerOptions = { noEmit: true, emitDeclarationOnly: false, rootDir: "." };
  const config = { extends: resolve("tsconfig.json"), compilerOptions, include: ["passes"], exclude: [] };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config));
  const { status, stdout } = spawnSync("npx", ["tsc", "--project", folder], { encoding: "utf8" });
  rmSync(folder, { recursive: true });
  return status === 0 ? [] : [`a built-in pass uses what plugins cannot:\n${stdout}`];
}

const faults = passesAgainstPublishedTypes();
const snapshots = {
  "surface/library.txt": exportedTypes("dist/types/index.d.ts"),
  "surface/toolkit.txt": exportedTypes("dist/types/toolkit/index.d.ts"),
  "surface/testing.txt": exportedTypes("dist/types/testing/index.d.ts"),
  "surface/flags.txt": flags(),
};
for (const [path, text] of Object.entries(snapshots)) {
  if (process.argv.includes("--update")) writeFileSync(path, text);
  const stored = readFileSync(path, "utf8");
  if (stored !== text) faults.push(createPatch(path, stored, text));
}
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
