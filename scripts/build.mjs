// Bundles the library, the test kit and the CLI. They share chunks, so a plugin and the CLI see the same classes.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { build } from "esbuild";
import { licensesOf } from "./licenses.mjs";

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

const withoutChildProcess = {
  name: "without-child-process",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^node:child_process$/ }, ({ path, kind }) =>
      kind === "require-call" ? { path, namespace: "none" } : null,
    );
    onLoad({ filter: /./, namespace: "none" }, () => ({ contents: "" }));
  },
};

// The page that `view` writes holds its script and style sheet inline, so they enter the library as text.
async function bundleForPage(file) {
  const entryPoints = [`src/tools/view/page/${file}`];
  const options = { entryPoints, bundle: true, minify: true, format: "esm", write: false, metafile: true };
  const { outputFiles, metafile } = await build(options);
  // esbuild escapes a closing tag, but the start of a comment also changes how HTML reads a script.
  return { text: outputFiles[0].text.replaceAll("<!--", "\\x3c!--"), metafile };
}
const script = await bundleForPage("main.ts");
const style = await bundleForPage("style.css");
const inlinePage = {
  name: "inline-page",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^hlo-opt:page$/ }, () => ({ path: "page", namespace: "page" }));
    onLoad({ filter: /./, namespace: "page" }, () => ({
      contents: JSON.stringify({ script: script.text, style: style.text, licenses: licensesOf(script.metafile) }),
      loader: "json",
    }));
  },
};

// esbuild makes a chunk for each set of lazy imports that reach a file, and each chunk takes Node a millisecond or two.
// Having every lazy import name what is loaded by then anyway keeps that in a few large chunks.
const TEXT = ["src/formats/read.ts", "src/formats/write.ts", "src/ir/verify/index.ts"];
const fewerChunks = {
  name: "fewer-chunks",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^\./ }, ({ kind, path, resolveDir }) =>
      kind === "dynamic-import"
        ? { path: relative(".", join(resolveDir, path)).replaceAll(sep, "/"), namespace: "lazy" }
        : null,
    );
    onLoad({ filter: /./, namespace: "lazy" }, ({ path }) => {
      const loaded = path.startsWith("src/cli/") ? ["src/cli/main.ts"] : TEXT;
      return {
        contents: `${loaded.map((file) => `import "./${file}";`).join("")} export * from "./${path}";`,
        resolveDir: ".",
      };
    });
  },
};

// Our scanner stands in for Chevrotain's lexer, which tree shaking cannot drop: tokens need one constant of it.
const withoutLexer = {
  name: "without-lexer",
  setup({ onLoad }) {
    onLoad({ filter: /chevrotain.*lexer_public\.js$/ }, () => ({
      contents: "export const Lexer = { NA: /NOT_APPLICABLE/ }, LexerDefinitionErrorType = {};",
    }));
  },
};

const common = {
  metafile: true,
  outdir: "dist",
  bundle: true,
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  // Its build for Node imports worker threads, which we do not use and a browser lacks.
  alias: { fflate: "fflate/browser" },
  external: ["vitest", "@viz-js/viz", "jiti"],
  // Reading the code is most of start-up. Names stay, for stack traces and profiles.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  logLevel: "warning",
};

rmSync("dist", { recursive: true, force: true });
const { metafile } = await build({
  ...common,
  entryPoints: {
    index: "src/index.ts",
    toolkit: "src/toolkit/index.ts",
    testing: "src/testing/index.ts",
    cli: "src/cli/main.ts",
  },
  chunkNames: "chunks/[name]-[hash]",
  splitting: true,
  format: "esm",
  plugins: [importNodeModules, inlinePage, fewerChunks, withoutLexer],
});

// The command line once more, as the one function that src/cli/launch.ts calls. A lazy import still runs only when asked.
const SAMPLES = ["transformer-block", "nan-in-scan", "sharded-mlp", "data-parallel"];
const asScript = await build({
  ...common,
  entryPoints: ["src/cli/script.ts"],
  entryNames: "chunks/[name]-[hash]",
  format: "cjs",
  banner: { js: '(function (require, scriptUrl) { "use strict"; const module = {};' },
  footer: { js: "return module.exports; })" },
  supported: { "dynamic-import": false },
  external: [...common.external, "hlo-opt:page"],
  define: {
    "import.meta.url": "scriptUrl",
    SAMPLES: JSON.stringify(SAMPLES.map((name) => readFileSync(`examples/${name}.hlo`, "utf8"))),
  },
  plugins: [withoutChildProcess, withoutLexer],
});
// ASCII is read several times as fast as UTF-8, and esbuild leaves regular expressions as they are.
const [scriptPath] = Object.keys(asScript.metafile.outputs);
const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
writeFileSync(scriptPath, readFileSync(scriptPath, "utf8").replace(/[\u0080-\uffff]/g, escaped));
await build({
  ...common,
  entryPoints: ["src/cli/launch.ts"],
  format: "cjs",
  outExtension: { ".js": ".cjs" },
  define: { SCRIPT: JSON.stringify(relative("dist", scriptPath)) },
});

writeFileSync("dist/THIRD-PARTY-LICENSES.txt", licensesOf(metafile, script.metafile));
