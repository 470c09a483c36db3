// The FileCheck command of a RUN line.
import { resolve } from "node:path";
import { ensure, fail, resultOrFault } from "../../ir/error.js";
import { readChecks, type FileCheckOptions } from "../filecheck/checks.js";
import { matchChecks, Mismatch } from "../filecheck/match.js";
import { Flags } from "./flags.js";
import type { Program, TestContext } from "./program.js";

const SYNTAX = {
  switches: ["allow-unused-prefixes", "enable-var-scope", "match-full-lines", "strict-whitespace", "allow-empty"],
  valued: ["check-prefix", "check-prefixes", "implicit-check-not", "input-file", "dump-input"],
} as const;

function checkedPrefixes(given: readonly string[]): readonly string[] {
  for (const [i, prefix] of given.entries()) {
    ensure(/^[A-Za-z][\w-]*$/.test(prefix) && !["RUN", "COM"].includes(prefix), () => `"${prefix}" cannot be a prefix`);
    ensure(given.indexOf(prefix) === i, () => `the prefix ${prefix} is given twice`);
  }
  return given.length > 0 ? given : ["CHECK"];
}

export function fileCheck(words: readonly string[], context: TestContext): Program {
  const { path, files } = context;
  const flags = new Flags("FileCheck", words, SYNTAX);
  const [checkFile = "", extra] = flags.operands;
  ensure(resolve(checkFile) === resolve(path) && !extra, () => "FileCheck takes its checks from the test: give it %s");
  ensure((flags.value("dump-input") ?? "fail") === "fail", () => "only --dump-input=fail is supported");
  const listed = flags.all("check-prefixes").flatMap((list) => list.split(","));
  const options: FileCheckOptions = {
    prefixes: checkedPrefixes([...flags.all("check-prefix"), ...listed]),
    allowUnusedPrefixes: flags.isOn("allow-unused-prefixes"),
    varScope: flags.isOn("enable-var-scope"),
    matchFullLines: flags.isOn("match-full-lines"),
    strictWhitespace: flags.isOn("strict-whitespace"),
    implicitNots: flags.all("implicit-check-not"),
    allowEmpty: flags.isOn("allow-empty"),
  };
  const inputFile = flags.value("input-file");
  for (const prefix of options.prefixes) context.prefixes.add(prefix);
  const checks = readChecks(files.read(path), options);
  return (stdin) => {
    const input = inputFile ? files.read(inputFile) : (stdin ?? fail("nothing is piped into FileCheck"));
    const fault = resultOrFault(() => matchChecks(checks, input, options));
    if (fault instanceof Mismatch) return { stdout: "", failure: fault };
    if (fault) throw fault;
    return { stdout: "" };
  };
}
