// Runs the RUN lines of a test. No shell and no other process sees them.
import { ensure, fail, HloError, suggestion } from "../../ir/error.js";
import { awaitedAt, locatedAt } from "../faults.js";
import { refuseStrayDirectives } from "../filecheck/strays.js";
import type { PassRunner } from "../pass-runner.js";
import type { TestOutput } from "../test-file.js";
import { fileCheck } from "./filecheck.js";
import { Files } from "./files.js";
import { hloOpt } from "./opt.js";
import type { Program, TestContext } from "./program.js";
import { PIPE, type Command, type RunLine } from "./script.js";

const asText = (lines: readonly string[]): string => lines.map((line) => `${line}\n`).join("");
const linesIn = (stdin: string | undefined): string[] =>
  (stdin ?? fail("a command has no input")).split("\n").filter(Boolean);

function not(words: readonly string[], context: TestContext): Program {
  const program = programOf(words, context);
  return async (stdin) => {
    const { failure, ...streams } = await program(stdin);
    return failure
      ? streams
      : { ...streams, failure: new HloError(`${words[0]} succeeded, but "not" expects it to fail`) };
  };
}

function ls([folder, extra]: readonly string[], { files }: TestContext): Program {
  ensure(folder !== undefined && extra === undefined, () => "ls takes one folder, and no flags");
  return () => ({ stdout: asText(files.list(folder)) });
}

function sort(words: readonly string[]): Program {
  ensure(words.length === 0, () => "sort takes no arguments");
  return (stdin) => ({ stdout: asText(linesIn(stdin).sort()) });
}

function xargs([flag, mark, name, ...words]: readonly string[], context: TestContext): Program {
  ensure(flag === "-I" && !!mark && name === "hlo-opt", () => 'only "xargs -I {} hlo-opt …" is supported');
  return (stdin) => {
    const [line, extra] = linesIn(stdin);
    ensure(line !== undefined && extra === undefined, () => "xargs takes exactly one line");
    return hloOpt(
      words.map((word) => word.split(mark).join(line)),
      context,
    )(undefined);
  };
}

const PROGRAMS = new Map([
  ["hlo-opt", hloOpt],
  ["FileCheck", fileCheck],
  ["not", not],
  ["ls", ls],
  ["sort", sort],
  ["xargs", xargs],
]);

function programOf([name = "", ...words]: readonly string[], context: TestContext): Program {
  const names = [...PROGRAMS.keys()];
  const hint = (name.length > 4 && suggestion(name, names)) || `; it may use ${names.join(", ")}`;
  const prepare = PROGRAMS.get(name) ?? fail(`a RUN line cannot run "${name}"${hint}`);
  return prepare(words, context);
}

/** Gives what the last command prints. As under lit, the failure of any command fails the line. */
async function runCommands(commands: readonly (Command & { program: Program })[], files: Files): Promise<string> {
  let piped: string | undefined;
  for (const { program, stdin, stdout, stderr } of commands) {
    const result = await program(stdin === undefined ? piped : files.read(stdin));
    if (result.failure) throw result.failure;
    const written = new Map([[stderr, result.stderr ?? ""]]);
    written.set(stdout, (written.get(stdout) ?? "") + result.stdout);
    piped = written.get(PIPE) ?? "";
    for (const [path, text] of written) if (path !== PIPE) files.write(path, text);
  }
  return piped ?? "";
}

/** Every line is read, and refused if need be, before the first runs. What no command takes is the output. */
export async function runScript(
  script: readonly RunLine[],
  path: string,
  text: string,
  runner: PassRunner,
): Promise<TestOutput> {
  const context: TestContext = { path, runner, files: new Files(path), prefixes: new Set() };
  const prepared = script.map(({ commands, location }) => ({
    location,
    commands: locatedAt(location, "", () =>
      commands.map((each) => ({ ...each, program: programOf(each.words, context) })),
    ),
  }));
  refuseStrayDirectives(text, [...context.prefixes], true);
  const outputs: string[] = [];
  for (const { commands, location } of prepared)
    outputs.push(await awaitedAt(location, runCommands(commands, context.files)));
  return { text: outputs.join("") || undefined, hasChecks: context.prefixes.size > 0 };
}
