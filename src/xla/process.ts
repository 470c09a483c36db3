// The Python process that holds XLA, and the messages to and from it. python/xla_engine.py is the other end.
import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { Socket } from "node:net";
import { fileURLToPath } from "node:url";
import { HloError } from "../ir/error.js";
import { describeEnd, shortened } from "./messages.js";
import type { Answers, Refusal, Requests } from "./protocol.js";

/** An answer, and the runs of bytes that came with it. */
export type Reply<K extends keyof Answers> = Answers[K] & { readonly contents: readonly ArrayBuffer[] };

/** From a chunk of the bundle, and from this file as well. */
const SCRIPT = new URL("../../python/xla_engine.py", import.meta.url);
const GREETING = "hlo-opt engine";
const NEWLINE = 10;
/** An array may have more bytes than one view can. */
const PIECE_BYTES = 2 ** 26;
const LOG_LENGTH = 2 ** 16;
const LONGEST_TIMER = 2 ** 31 - 1;

function* piecesOf(buffer: ArrayBufferLike, start: number, length: number): Iterable<Uint8Array> {
  for (let done = 0; done < length; done += PIECE_BYTES) {
    yield new Uint8Array(buffer, start + done, Math.min(PIECE_BYTES, length - done));
  }
}

export class XlaProcess {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #chunks: AsyncIterator<Buffer>;
  readonly #ended: Promise<HloError>;
  #unread: Buffer = Buffer.alloc(0);
  #log = "";
  #isGreeted = false;
  #isAlive = true;
  #lastRequest: Promise<unknown> = Promise.resolve();

  constructor(python: string, environment: NodeJS.ProcessEnv) {
    const child = spawn(python, ["-B", fileURLToPath(SCRIPT)], { env: { ...process.env, ...environment } });
    this.#child = child;
    this.#chunks = child.stdout[Symbol.asyncIterator]();
    child.stderr.setEncoding("utf8").on("data", (text: string) => (this.#log = (this.#log + text).slice(-LOG_LENGTH)));
    // Its end tells more than the broken pipe does.
    child.stdin.on("error", () => {});
    this.#ended = new Promise((resolve) => {
      child.on("error", (error: NodeJS.ErrnoException) => {
        const reason = error.code === "ENOENT" ? "there is no such program" : (error.code ?? error.message);
        resolve(new HloError(`cannot start ${python}: ${reason}`, { kind: "no-jax" }));
      });
      child.on("close", (status, signal) => {
        const end = signal ?? `status ${status}`;
        resolve(describeEnd(this.#isGreeted ? undefined : python, end, this.#log));
      });
    });
    void this.#ended.then(() => (this.#isAlive = false));
  }

  get isAlive(): boolean {
    return this.#isAlive;
  }

  /** Requests take turns. One that takes over `timeout` seconds ends the process. */
  ask<K extends keyof Requests>(
    kind: K,
    request: Requests[K],
    contents: readonly ArrayBufferView[] = [],
    timeout = Infinity,
  ): Promise<Reply<K>> {
    const reply = this.#lastRequest.then(() => this.#exchange<K>({ kind, ...request }, contents, timeout));
    this.#lastRequest = reply.catch(() => {});
    return reply;
  }

  async kill(): Promise<void> {
    this.#holdEventLoop("ref");
    this.#child.kill("SIGKILL");
    // A wrapper script may have died and left Python, which ends when its input does.
    for (const stream of this.#child.stdio) stream?.destroy();
    await this.#ended;
  }

  async #exchange<K extends keyof Answers>(
    request: object,
    contents: readonly ArrayBufferView[],
    timeout: number,
  ): Promise<Reply<K>> {
    let isLate = false;
    const giveUp = (): void => {
      isLate = true;
      void this.kill();
    };
    const timer = setTimeout(giveUp, Math.min(timeout * 1000, LONGEST_TIMER));
    this.#holdEventLoop("ref");
    try {
      this.#send(request, contents);
      return await this.#receive();
    } catch (error) {
      if (isLate) throw new HloError(`XLA did not finish within ${timeout} s`, { kind: "timeout" });
      throw error;
    } finally {
      clearTimeout(timer);
      this.#holdEventLoop("unref");
    }
  }

  /** An idle process must not keep Node from exiting. */
  #holdEventLoop(method: "ref" | "unref"): void {
    this.#child[method]();
    for (const stream of this.#child.stdio) if (stream instanceof Socket && !stream.destroyed) stream[method]();
  }

  #send(request: object, contents: readonly ArrayBufferView[]): void {
    const { stdin } = this.#child;
    stdin.write(`${JSON.stringify({ ...request, sizes: contents.map(({ byteLength }) => byteLength) })}\n`);
    const pieces = contents.flatMap(({ buffer, byteOffset, byteLength }) => [
      ...piecesOf(buffer, byteOffset, byteLength),
    ]);
    // One at a time, since Node joins the writes that wait, and refuses more than 2 GiB at once.
    const remaining = pieces.values();
    const writeNext = (error?: Error | null): void => {
      const { value } = remaining.next();
      if (value && !error) stdin.write(value, writeNext);
    };
    writeNext();
  }

  async #receive<K extends keyof Answers>(): Promise<Reply<K>> {
    while (!this.#isGreeted) this.#isGreeted = (await this.#readLine()) === GREETING;
    const answer: Answers[K] & Refusal & { sizes: number[] } = JSON.parse(await this.#readLine());
    if (answer.error !== undefined) {
      throw new HloError(shortened(answer.error), { kind: answer.isImport ? "no-jax" : "xla-refusal" });
    }
    const contents = answer.sizes.map((size) => new ArrayBuffer(size));
    for (const content of contents) {
      for (const piece of piecesOf(content, 0, content.byteLength)) await this.#fill(piece);
    }
    return { ...answer, contents };
  }

  /** Up to `limit` bytes, and at least one. */
  async #take(limit: (unread: Buffer) => number): Promise<Buffer> {
    if (this.#unread.length === 0) {
      const next = await this.#chunks.next().catch(() => undefined);
      if (!next || next.done) throw await this.#ended;
      this.#unread = next.value;
    }
    const taken = this.#unread.subarray(0, limit(this.#unread));
    this.#unread = this.#unread.subarray(taken.length);
    return taken;
  }

  async #readLine(): Promise<string> {
    const parts: Buffer[] = [];
    while (parts.at(-1)?.at(-1) !== NEWLINE)
      parts.push(await this.#take((bytes) => bytes.indexOf(NEWLINE) + 1 || Infinity));
    return Buffer.concat(parts).toString().trim();
  }

  async #fill(target: Uint8Array): Promise<void> {
    for (let filled = 0; filled < target.length;) {
      const taken = await this.#take(() => target.length - filled);
      target.set(taken, filled);
      filled += taken.length;
    }
  }
}
