// Bundles the library, the test kit and the CLI. They share chunks, so a plugin and the CLI see the same classes.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

// Commander is CommonJS, and an ES module has no `require`: its requires of Node's modules become imports.
// Two are slow to import, and of those it needs only the global `process`: no command here is a program of its own.
const STAND_INS = { "node:process": "module.exports = process;", "node:child_process": "" };
const importNodeModules = {
  name: "import-node-modules",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^node:/ }, ({ path, kind }) => (kind === "require-call" ? { path, namespace: "node" } : null));
    onLoad({ filter: /./, namespace: "node" }, ({ path }) => ({
      contents: STAND_INS[path] ?? `import api from "${path}"; module.exports = api;`,
    }));
  },
};

// The page that `view` writes holds its script and style sheet inline, so they enter the library as text.
const inlinePage = {
  name: "inline-page",
  setup({ onResolve, onLoad }) {
    const bundle = async (file) => {
      const entryPoints = [`src/tools/view/page/${file}`];
      const { outputFiles } = await build({ entryPoints, bundle: true, minify: true, format: "esm", write: false });
      // esbuild escapes a closing tag, but the start of a comment also changes how HTML reads a script.
      return outputFiles[0].text.replaceAll("<!--", "\\x3c!--");
    };
    onResolve({ filter: /^hlo-opt:page$/ }, () => ({ path: "page", namespace: "page" }));
    onLoad({ filter: /./, namespace: "page" }, async () => ({
      contents: JSON.stringify({ script: await bundle("main.ts"), style: await bundle("style.css") }),
      loader: "json",
    }));
  },
};

rmSync("dist", { recursive: true, force: true });
const { metafile } = await build({
  metafile: true,
  entryPoints: { index: "src/index.ts", testing: "src/testing/index.ts", cli: "src/cli/main.ts" },
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  external: ["vitest", "@viz-js/viz"],
  plugins: [importNodeModules, inlinePage],
  // Reading the code is most of start-up. Names stay, for stack traces and profiles.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  logLevel: "warning",
});

// The bundle redistributes its dependencies, so it carries their licences.
const packages = new Set(
  Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []),
);
const notices = [...packages].sort().map((folder) => {
  const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.split("node_modules/").at(-1)}\n\n${readFileSync(`${folder}/${licence}`, "utf8")}`;
});
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", notices.join(`\n${"-".repeat(80)}\n`));
