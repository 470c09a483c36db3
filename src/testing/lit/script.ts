// Reads lit's RUN lines: pipelines of commands, with quotes, redirections and lit's names for paths.
import { dirname } from "node:path";
import { ensure, fail, HloError, type Span } from "../../ir/error.js";
import { linesOf, locatedAt, spanOf } from "../faults.js";
import { NOWHERE, temporaryPathOf } from "./files.js";

export interface Command {
  readonly words: readonly string[];
  /** The files that stand for its streams. */
  readonly stdin?: string | undefined;
  readonly stdout: string;
  readonly stderr: string;
}

export interface RunLine {
  readonly commands: readonly Command[];
  readonly location: Span;
}

/** Where a stream goes that is not sent to a file. */
export const PIPE = "-";

const RUN = /(?:\bRUN|(?<=\/\/ ?)[Rr]un):(.*)/;
const OPENS_COMMENT = /(?:^|\s)\/\/+\s*$/;
const TOKEN = /2>&1|2?>[>&]?|\|[|&]?|&&|<<?|(?<word>(?:[^\s'"\\|&;<>()$`]|\\.|'[^']*'|"(?:[^"\\$`]|\\.)*")+)|\S/g;

const unquoted = (word: string): string =>
  word.replace(
    /\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)"/g,
    (_, char?: string, single?: string, double: string = "") => char ?? single ?? double.replace(/\\(["\\$`])/g, "$1"),
  );

function substituted(word: string, path: string): string {
  const values = new Map([
    ["%s", path],
    ["%S", dirname(path)],
    ["%t", temporaryPathOf(path)],
    ["%%", "%"],
  ]);
  const refuse = (name: string): never => fail(`${name} is not supported: there are %s, %S, %t, and %% for a %`);
  return word.replace(/%(?:\{[^}]*\}?|.?)/g, (name) => values.get(name) ?? refuse(name));
}

function refuseToken(token: string): never {
  if (token === "'" || token === '"') fail(`a ${token} is not closed, or holds a $ or a \``);
  const hint = "()".includes(token) ? "; put a pipeline with parentheses in quotes" : "";
  return fail(`"${token}" is not supported, as no shell runs a RUN line${hint}`);
}

function parseCommands(text: string, path: string): Command[] {
  const tokens = text.matchAll(TOKEN);
  const valueOf = (word: string): string => substituted(unquoted(word), path);
  const fileAfter = (operator: string): string =>
    valueOf(tokens.next().value?.groups?.word ?? fail(`"${operator}" needs a file`));
  const commands: Command[] = [];
  let words: string[] = [];
  let streams: Omit<Command, "words"> = { stdout: PIPE, stderr: NOWHERE };
  const endCommand = (): void => {
    ensure(words.length > 0, () => "a command is missing");
    commands.push({ words, ...streams });
    words = [];
    streams = { stdout: PIPE, stderr: NOWHERE };
  };
  for (const { 0: token, groups } of tokens) {
    if (groups?.word) words.push(valueOf(token));
    else if (token === "<") streams = { ...streams, stdin: fileAfter(token) };
    else if (token === ">") streams = { ...streams, stdout: fileAfter(token) };
    else if (token === "2>") streams = { ...streams, stderr: fileAfter(token) };
    else if (token === "2>&1") streams = { ...streams, stderr: streams.stdout };
    else if (token === "|") endCommand();
    else refuseToken(token);
  }
  endCommand();
  return commands;
}

/** The RUN lines of the file at `path`. One that ends in a backslash goes on in the next. */
export function readScript(text: string, path: string): RunLine[] {
  const script: RunLine[] = [];
  let location: Span | undefined;
  let joined = "";
  let misplaced: Span | undefined;
  for (const [i, sourceLine] of linesOf(text).entries()) {
    const found = RUN.exec(sourceLine);
    const before = sourceLine.slice(0, found?.index);
    if (!found || before.includes("COM:")) continue;
    const here = spanOf(found, i + 1);
    if (!found[0].startsWith("RUN") || !OPENS_COMMENT.test(before)) {
      misplaced ??= here;
      continue;
    }
    location ??= here;
    joined += found[1]?.trimEnd();
    if (joined.endsWith("\\")) {
      joined = joined.slice(0, -1);
      continue;
    }
    script.push({ commands: locatedAt(location, "", () => parseCommands(joined, path)), location });
    location = undefined;
    joined = "";
  }
  if (location) throw new HloError("this RUN line ends in a backslash, but no other follows it", { span: location });
  if (misplaced && script.length > 0) {
    throw new HloError('a RUN line starts with "// RUN:"; if this is prose, start it with "COM:"', { span: misplaced });
  }
  return script;
}
