// A bundle redistributes its dependencies, so it carries their licences.
import { readdirSync, readFileSync } from "node:fs";

/** These ship no licence file, and the WebAssembly of Viz.js holds two more projects. */
const KEPT_HERE = {
  "@bufbuild/protobuf": [["Protobuf-ES (@bufbuild/protobuf)", "protobuf-es.txt"]],
  "@viz-js/viz": [
    ["Viz.js (@viz-js/viz)", "viz-js.txt"],
    ["Graphviz, in Viz.js; its source code is at https://graphviz.org/download/source/", "graphviz.txt"],
    ["Expat, in Viz.js", "expat.txt"],
  ],
};

function noticesOf(folder) {
  const name = folder.split("node_modules/").at(-1);
  const notice = (title, path) => `${title}\n\n${readFileSync(path, "utf8")}`;
  if (KEPT_HERE[name]) return KEPT_HERE[name].map(([title, file]) => notice(title, `scripts/licenses/${file}`));
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
  if (!file) throw new Error(`${name} is bundled but has no licence file; add its licence to scripts/licenses`);
  return [notice(name, `${folder}/${file}`)];
}

/** The licences of all packages that these builds read, given their esbuild metafiles. */
export function licensesOf(...metafiles) {
  const inputs = metafiles.flatMap((metafile) => Object.keys(metafile.inputs));
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  return [...folders]
    .sort()
    .flatMap(noticesOf)
    .join(`\n${"-".repeat(80)}\n`);
}
