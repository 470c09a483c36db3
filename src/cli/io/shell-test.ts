// The user's `--test` command, run on one candidate after another.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ensure } from "../../ir/error.js";

/** What differs between the platforms' shells. */
interface Shell {
  /** What it exits with when it cannot start a command. */
  readonly notRunnable: readonly number[];
  /** Matches a path that is one word as it stands. */
  readonly plainPath: RegExp;
  /** Whether a command gets a process group of its own, so that all it starts can be ended with it. */
  readonly detached: boolean;
  quote(path: string): string;
  killTree(pid: number): unknown;
}

const SH: Shell = {
  notRunnable: [126, 127],
  plainPath: /^[\w./-]+$/,
  detached: true,
  quote: (path) => `'${path.replaceAll("'", "'\\''")}'`,
  killTree: (pid) => process.kill(-pid, "SIGKILL"),
};

const CMD: Shell = {
  notRunnable: [9009],
  plainPath: /^[\w.:~\\-]+$/,
  detached: false,
  quote: (path) => `"${path}"`,
  killTree: (pid) => spawnSync("taskkill", ["/pid", String(pid), "/t", "/f"]),
};

const shell = process.platform === "win32" ? CMD : SH;

/** `command` with `path` as one word in place of each `{}`, or else at its end. */
function fillIn(command: string, path: string): string {
  const template = command.includes("{}") ? command : `${command} {}`;
  // A plain path needs no quotes, so it also works inside the user's own.
  if (shell.plainPath.test(path)) return template.replaceAll("{}", path);
  return template.replace(/'\{\}'|"\{\}"|\{\}/g, () => shell.quote(path));
}

export class ShellTest {
  readonly #folder = mkdtempSync(join(tmpdir(), "hlo-opt-reduce-"));
  /** The exit status, or the signal, that the original module gave. */
  #failure: number | string | undefined;
  #group: number | undefined;

  constructor(
    readonly command: string,
    readonly timeout: number,
    readonly extension: string,
  ) {}

  /** The first module sets the failure, and later ones must end the same way. One that hangs does not fail. */
  readonly fails = async (content: string | Uint8Array): Promise<boolean> => {
    const outcome = await this.#run(content);
    if (this.#failure !== undefined) return outcome === this.#failure;
    ensure(outcome !== "timeout", () => `the test did not end within ${this.timeout} s; --timeout raises the limit`);
    ensure(!shell.notRunnable.includes(Number(outcome)), () => `the shell could not run the test: ${this.command}`);
    this.#failure = outcome;
    return outcome !== 0;
  };

  /** Ends a test that is running, and removes its files. */
  dispose(): void {
    this.#kill();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  async #run(content: string | Uint8Array): Promise<number | string> {
    const path = join(this.#folder, `candidate${this.extension}`);
    writeFileSync(path, content);
    const child = spawn(fillIn(this.command, path), { shell: true, detached: shell.detached, stdio: "ignore" });
    this.#group = child.pid;
    let isLate = false;
    const timer = setTimeout(
      () => {
        isLate = true;
        this.#kill();
      },
      Math.min(this.timeout * 1000, 2 ** 31 - 1),
    );
    try {
      await once(child, "exit");
    } finally {
      clearTimeout(timer);
      this.#group = undefined;
    }
    return isLate ? "timeout" : (child.exitCode ?? String(child.signalCode));
  }

  #kill(): void {
    if (this.#group !== undefined) shell.killTree(this.#group);
  }
}
