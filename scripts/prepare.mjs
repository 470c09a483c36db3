// Builds on install. A global install from git arrives without the dev tools, so it fetches them first.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

const run = (command) => execSync(command, { stdio: ["ignore", process.stderr, "inherit"] });
if (!existsSync("node_modules/esbuild")) run("npm ci --global=false --ignore-scripts --include=dev");
run("npm run --silent build");
