// Bundles the library, the test kit and the CLI. They share chunks, so a plugin and the CLI see the same classes.
import { rmSync } from "node:fs";
import { build } from "esbuild";

// Commander is CommonJS, and an ES module has no `require`: its requires of Node's modules become imports.
const importNodeModules = {
  name: "import-node-modules",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^node:/ }, ({ path, kind }) => (kind === "require-call" ? { path, namespace: "node" } : null));
    onLoad({ filter: /./, namespace: "node" }, ({ path }) => ({
      contents: `import api from "${path}"; module.exports = api;`,
    }));
  },
};

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: { index: "src/index.ts", testing: "src/testing/index.ts", cli: "src/cli/main.ts" },
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  external: ["vitest"],
  plugins: [importNodeModules],
  logLevel: "warning",
});
