import { spawnSync } from "node:child_process";
import { readdirSync, existsSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { scratch } from "../cli/harness.js";
import { CASES } from "./filecheck-cases.js";
import { fileCheckFault } from "./harness.js";

test.each(CASES)("$name", (each) => {
  expect(fileCheckFault(each) === undefined).toBe(each.passes);
});

test("a failure shows the check, its variables and where the search began", () => {
  const checks = "// CHECK: [[x:%[a-z]+]] = add\n// CHECK-NEXT: abs([[x]])\n";
  const fault = fileCheckFault({ checks, input: "ENTRY\n%a = add()\n%b = neg(%a)\n%c = abs(%a)\n" });
  expect(fault).toMatchObject({ line: 2, column: 4, sourceLine: "// CHECK-NEXT: abs([[x]])" });
  expect(fault.message.split("\n")).toEqual([
    "found 2 lines after the last match: CHECK-NEXT: abs([[x]])",
    '  with [[x]] as "%a"',
    '  the search began in line 2 of the output, after "%a = add":',
    "     2 | %a = add()",
    "     3 | %b = neg(%a)",
    ">    4 | %c = abs(%a)",
  ]);
});

test.each([
  ["CHECK-NOT: {{\\d+}}", "\\d is not POSIX"],
  ["CHECK-NOT: [[#N+1]]", "no numeric variables"],
  ["CHECK-NOT: [[@LINE]]", "no numeric variables"],
  ["CHECK-NOT: {{[[:digits:]]}}", 'did you mean "digit"'],
  ["CHECK-NOT: {{((a{200}){200}){200} }}", "more than 100000 states"],
  ["CHECK-NOT: {{x", "not closed"],
  ["CHECK-COUNT-0: x", "at least 1"],
])("%s is refused at its line", (check, words) => {
  const fault = fileCheckFault({ checks: `\n${check}`, input: "a" });
  expect(fault).toMatchObject({ line: 2, message: expect.stringContaining(words) });
});

test("patterns that would take a backtracking matcher years still end", () => {
  const input = "a, ".repeat(3000);
  expect(fileCheckFault({ checks: `CHECK: ${"{{.*}}, ".repeat(12)}b`, input }).message).toContain("not found");
  expect(fileCheckFault({ checks: "CHECK: {{([a, ]*)*b}}", input }).message).toContain("not found");
});

/** Debian's packages add their version to the name. */
function findFileCheck() {
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => existsSync(folder));
  const paths = folders.flatMap((folder) =>
    readdirSync(folder).flatMap((name) => (/^FileCheck(-\d+)?$/.test(name) ? join(folder, name) : [])),
  );
  return process.env.FILECHECK || paths[0];
}

describe("beside LLVM's FileCheck", () => {
  const program = findFileCheck();
  function llvm({ skip }) {
    skip(!program, "there is no FileCheck: install Debian's llvm-14-tools, or set FILECHECK to its file");
    const path = scratch().path("checks");
    return ({ checks, input, flags }) => {
      writeFileSync(path, checks);
      return spawnSync(program, [path, "--enable-var-scope", ...flags], { input }).status === 0;
    };
  }

  test("the written cases have the same verdicts", (context) => {
    const passes = llvm(context);
    expect(CASES.filter((each) => passes(each) !== each.passes)).toEqual([]);
  });

  test("generated cases have the same verdicts", (context) => {
    const passes = llvm(context);
    const joined = (item, minLength, maxLength, glue = "") =>
      fc.array(item, { minLength, maxLength, size: "max" }).map((items) => items.join(glue));
    const atom = fc.constantFrom("a", "b", "c", " ", ".", "[ab]", "[^a]", "[[:space:]]", "(a|ab)", "(b|c a)", "\\.");
    const repeat = fc.constantFrom("", "", "", "*", "+", "?", "{1,2}()");
    const anchored = fc.tuple(
      fc.constantFrom("", "", "", "^"),
      joined(
        fc.tuple(atom, repeat).map((each) => each.join("")),
        1,
        2,
      ),
      fc.constantFrom("", "", "", "$", "|b"),
    );
    const regex = anchored.map((each) => each.join(""));
    const name = fc.constantFrom("x", "$g");
    const part = fc.oneof(
      { weight: 8, arbitrary: fc.constantFrom("a", "b", "c", "ab", " a", "b  c") },
      { weight: 4, arbitrary: regex.map((source) => `{{${source}}}`) },
      { weight: 2, arbitrary: fc.tuple(name, regex).map(([variable, source]) => `[[${variable}:${source}]]`) },
      { weight: 1, arbitrary: name.map((variable) => `[[${variable}]]`) },
    );
    const kind = fc.constantFrom("", "", "", "-NEXT", "-SAME", "-NOT", "-DAG", "-DAG", "-LABEL", "-COUNT-2", "-EMPTY");
    const check = fc
      .tuple(kind, joined(part, 1, 2))
      .map(([suffix, text]) => `CHECK${suffix}: ${suffix === "-EMPTY" ? "" : text}`);
    const cases = fc.record({
      checks: fc
        .tuple(fc.constantFrom("", "CHECK: [[x:.]][[$g:.?]]\n"), joined(check, 1, 3, "\n"))
        .map((each) => `${each.join("")}\n`),
      input: joined(joined(fc.constantFrom("a", "b", "c", "ab", " ", "  ", "."), 0, 9), 3, 8, "\n").map(
        (text) => `${text}\n`,
      ),
      flags: fc.constantFrom(
        [],
        [],
        [],
        [],
        ["--match-full-lines"],
        ["--strict-whitespace"],
        ["--implicit-check-not=cc"],
      ),
    });
    const samples = fc.sample(cases, { seed: 1, numRuns: Number(process.env.PROPERTY_RUNS ?? 200) });
    const verdicts = samples.map(passes);
    expect(samples.filter((each, i) => (fileCheckFault(each) === undefined) !== verdicts[i])).toEqual([]);
    const share = verdicts.filter(Boolean).length / samples.length;
    expect(share).toBeGreaterThan(0.15);
    expect(share).toBeLessThan(0.85);
  });
});
