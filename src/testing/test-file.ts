// One file of a suite: its pipeline, from a `// passes:` comment or from RUN lines, and its CHECK lines.
import { partsOfText } from "../formats/parts.js";
import { ensure, fail } from "../ir/error.js";
import { withLineFeeds } from "../ir/text/encoding.js";
import { printModule } from "../ir/print/module.js";
import { readDirectives } from "./directives.js";
import { linesOf } from "./faults.js";
import { directiveFinder, readChecks } from "./filecheck/checks.js";
import { matchChecks } from "./filecheck/match.js";
import { refuseStrayDirectives } from "./filecheck/strays.js";
import { readScript } from "./lit/script.js";
import { runScript } from "./lit/shell.js";
import { PassRunner, type RunnerOptions } from "./pass-runner.js";

export interface TestOutput {
  /** What a snapshot would hold. Nothing, if there must be none. */
  readonly text: string | undefined;
  /** Whether it says enough without a snapshot. */
  readonly hasChecks: boolean;
}

async function runPassesComment(path: string, input: string, passes: string, runner: PassRunner): Promise<TestOutput> {
  const options = { prefixes: ["CHECK"] };
  const finder = directiveFinder(options.prefixes);
  const hasChecks = linesOf(input).some((line) => finder.exec(line)?.groups?.prefix);
  refuseStrayDirectives(input, options.prefixes, hasChecks);
  const checks = hasChecks ? readChecks(input, options) : [];
  const [part, extra] = partsOfText(withLineFeeds(input));
  ensure(part !== undefined && !extra, () => '"// passes:" is for one module; a RUN line takes several');
  const job = { input: part, passes, sourceName: path };
  const module = await runner.read(job);
  const isChanged = runner.run(job, module);
  const { unchanged, reproducer } = runner.directives;
  ensure(
    isChanged || hasChecks || unchanged || reproducer,
    () => `${passes} changed nothing; if that is right, mark the test "// unchanged"`,
  );
  await runner.vouchFor(job, module, isChanged);
  const output = printModule(module);
  matchChecks(checks, output, options);
  return { text: isChanged ? output : undefined, hasChecks: hasChecks || reproducer };
}

/** Throws if the test fails in anything but its snapshot. `fired` gets the rules that fire, even then. */
export async function runTestFile(
  path: string,
  text: string,
  options: RunnerOptions,
  fired: Set<string>,
): Promise<TestOutput> {
  const directives = readDirectives(text);
  const { passes, fires } = directives;
  const script = readScript(text, path);
  const runner = new PassRunner(directives, options, fired);
  if (passes === undefined && script.length === 0) {
    fail('the file needs a comment such as "// passes: algsimp", or a RUN line');
  }
  ensure(passes === undefined || script.length === 0, () => 'the file has both "// passes:" and RUN lines; keep one');
  const output = await (passes === undefined
    ? runScript(script, path, text, runner)
    : runPassesComment(path, text, passes, runner));
  const silent = fires.filter((rule) => !fired.has(rule));
  ensure(silent.length === 0, () => `${silent.join(", ")} did not fire; these did: ${[...fired].join(", ") || "none"}`);
  return output;
}
