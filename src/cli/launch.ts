// Starts the command line from V8's compiled code, as reading the source takes longer than a small command does.
// Node 20 can keep that code only for a script, so the build makes one beside the modules.
import { accessSync, constants, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { cachedDataVersionTag } from "node:v8";
import { Script } from "node:vm";
import { gunzipSync, gzipSync } from "node:zlib";
import type * as CommandLine from "./script.js";

/** The script's place in `dist`, which the build fills in. Its name has a hash of its content. */
declare const SCRIPT: string;

/** A plugin imports the modules, and must meet their classes. Snapshot tests name plugins, and `view` imports Graphviz. */
const needsModules = (argv: readonly string[]): boolean =>
  argv[0] === "test" || argv[0] === "view" || argv.some((word) => word.startsWith("--plugin"));

function succeeds(action: () => void): boolean {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}

/**
 * Another process may read the file at any moment. Where it cannot be written, the command still runs.
 * V8 crashes on damaged code, so it is wrapped, uncompressed, for gzip's checksum.
 */
function store(path: string, code: Buffer): void {
  const draft = `${path}.${process.pid}.tmp`;
  succeeds(() => {
    writeFileSync(draft, gzipSync(code, { level: 0 }), { flag: "wx", mode: 0o644, flush: true });
    renameSync(draft, path);
  });
  succeeds(() => rmSync(draft, { force: true }));
}

/**
 * The command line as a script; nothing if the modules must serve. Its compiled code lies beside it, so only those who
 * could change the script can change that. V8's tag tells its flags, but not Node's minor releases apart, and it crashes
 * on the code of another.
 */
export async function loadScript(argv: readonly string[]): Promise<typeof CommandLine | undefined> {
  if (needsModules(argv)) return undefined;
  const path = join(__dirname, SCRIPT);
  const cachePath = `${path}.${process.version}-${process.platform}-${process.arch}-${cachedDataVersionTag()}.cache`;
  const canStore = (): boolean => succeeds(() => accessSync(dirname(path), constants.W_OK));
  let cachedData: Buffer | undefined;
  if (!succeeds(() => (cachedData = gunzipSync(readFileSync(cachePath), { chunkSize: 2 ** 22 }))) && !canStore())
    return undefined;

  const script = new Script(readFileSync(path, "latin1"), { filename: path, cachedData });
  const start = (): typeof CommandLine => script.runInThisContext()(createRequire(path), pathToFileURL(path).href);
  if (script.cachedDataRejected !== false && canStore()) {
    // V8 compiles a function when it is first called. A rehearsal makes the cache the same whichever command came first.
    await start().rehearse();
    store(cachePath, script.createCachedData());
  }
  return start();
}
