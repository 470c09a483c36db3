import type { HloError } from "../../ir/error.js";
import type { PassRunner } from "../pass-runner.js";
import type { Files } from "./files.js";

export interface Result {
  readonly stdout: string;
  readonly stderr?: string;
  /** Why the exit status is not 0. `not` expects such a failure; what a program throws fails the test regardless. */
  readonly failure?: HloError;
}

/** A command whose arguments have been read. It gets no `stdin` if nothing is piped or redirected to it. */
export type Program = (stdin: string | undefined) => Result | Promise<Result>;

/** What the commands of one test file share. */
export interface TestContext {
  readonly path: string;
  readonly files: Files;
  readonly runner: PassRunner;
  /** Those that some FileCheck applies to the test file itself. */
  readonly prefixes: Set<string>;
}
