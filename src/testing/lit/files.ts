// The files of one test. Those that it writes are under %t and stay in memory, so a RUN line cannot touch the disk.
import { existsSync, readFileSync, statSync } from "node:fs";
import { normalize, sep } from "node:path";
import { ensure, fail } from "../../ir/error.js";
import { decodeText } from "../../ir/text/encoding.js";

export const NOWHERE = "/dev/null";

export const temporaryPathOf = (test: string): string => `${test}.tmp`;

export const readTextFile = (path: string): string => decodeText(readFileSync(path), path);

export class Files {
  readonly #written = new Map<string, string>();
  readonly #temporary: string;

  constructor(test: string) {
    this.#temporary = normalize(temporaryPathOf(test));
  }

  write(path: string, text: string): void {
    if (path === NOWHERE) return;
    ensure(normalize(path).startsWith(this.#temporary), () => `cannot write ${path}: a test writes only under %t`);
    this.#written.set(normalize(path), text);
  }

  /** Under %t, a `*` stands for any part of a name. */
  read(path: string): string {
    return decodeText(this.readBytes(path), path);
  }

  readBytes(path: string): Uint8Array {
    if (normalize(path).startsWith(this.#temporary)) return Buffer.from(this.#readWritten(path));
    ensure(existsSync(path) && statSync(path).isFile(), () => `there is no file ${path}`);
    return readFileSync(path);
  }

  #readWritten(path: string): string {
    const pieces = normalize(path).split("*");
    const pattern = new RegExp(`^${pieces.map((piece) => piece.replace(/\W/g, "\\$&")).join("[^/\\\\]*")}$`);
    const [found, other] = [...this.#written].filter(([name]) => pattern.test(name));
    ensure(!other, () => `${path} matches more than one file`);
    return found?.[1] ?? fail(`no RUN line has written ${path}`);
  }

  /** The names in a folder under %t, in order. */
  list(folder: string): string[] {
    const lead = normalize(folder + sep);
    const inside = [...this.#written.keys()].filter((path) => path.startsWith(lead));
    ensure(inside.length > 0, () => `no RUN line has written into ${folder}`);
    return [...new Set(inside.flatMap((path) => path.slice(lead.length).split(sep, 1)))].sort();
  }
}
