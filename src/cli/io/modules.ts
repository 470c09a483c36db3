// The modules in the files that a command is given.
import type { Format, Snapshot } from "../../formats/format.js";
import {
  choosePart,
  describePart,
  ensureEntryApplies,
  isBinary,
  partsOf,
  type Part,
  type Splitter,
} from "../../formats/parts.js";
import { readPart } from "../../formats/read.js";
import { inSource } from "../../ir/error.js";
import { at } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";
import { Source } from "../../ir/text/source.js";
import { verifyModule } from "../../ir/verify/index.js";
import { targetsIn } from "../../pipeline/plugins.js";
import { UsageError } from "./diagnostics.js";
import { replaces, type OutputOptions } from "./output.js";
import { displayName, ensureFitsString, isFolder, readBytes, SMALL_TEXT, type InputOptions } from "./input.js";
import { showStage, warn } from "./terminal.js";

/** The flags that `addInputOptions` adds. */
export interface ModuleOptions extends InputOptions {
  readonly format?: Format | undefined;
  /** One for each time that the flag is given. */
  readonly module?: readonly (number | string)[];
  readonly entry?: string;
}

let readAgainAndVerify: (() => Promise<void>) | undefined;

/** After a crash under `--no-verify`, throws the module's own faults, which are the likely cause. */
export const blameUnverifiedInput = async (): Promise<void> => readAgainAndVerify?.();

/** A module of a file, which has not been read yet. */
export class Input {
  constructor(
    readonly sourceName: string,
    readonly part: Part,
    /** Its place in the file, from 0. */
    readonly index: number,
    /** How many the file has. */
    readonly count: number,
    /** What `--module` asked for. */
    readonly wanted?: number | string,
  ) {}

  get size(): number {
    return "bytes" in this.part ? this.part.bytes.length : this.part.text.length;
  }

  /** `module 2 (jit_f), at line 40`. */
  get title(): string {
    return `${describePart(this.part, this.index)}, at line ${this.part.line ?? this.part.firstLine}`;
  }

  /** Reads it, declares the plugins' targets, and verifies it unless told not to. */
  async read(options: ModuleOptions): Promise<Snapshot> {
    const { sourceName, part, wanted } = this;
    const { allowUnknown = false, entry } = options;
    const plugins = options.plugin && (await (await import("../passes/plugins.js")).loadPlugins(options.plugin));
    if (this.size > SMALL_TEXT) {
      (await import("./heap.js")).ensureHeapFor(part, sourceName);
      showStage(`reading ${sourceName}`);
    }
    async function read(): Promise<Snapshot> {
      const snapshot = await readPart(part, { allowUnknown, sourceName, entry, module: wanted });
      snapshot.module.declare(...targetsIn(plugins));
      return snapshot;
    }
    const verify = ({ module }: Snapshot): void => inSource(sourceName, () => verifyModule(module));
    const snapshot = await read();
    this.#warnOfUndecoded();
    if (options.verify !== false) verify(snapshot);
    else readAgainAndVerify = async () => verify(await read());
    return snapshot;
  }

  #warnOfUndecoded(): void {
    const { part } = this;
    if ("bytes" in part || !part.text.includes("\ufffd")) return;
    const { line } = new Source(part.text, part).locate(part.text.indexOf("\ufffd"));
    warn(`${this.sourceName} is not all UTF-8: from line ${line} on, other bytes are read as \ufffd`);
  }
}

export const partOf = ({ part }: Input): Part => part;

/** All the modules of a file, whatever `--module` says. */
export async function listInputs(path: string, options: ModuleOptions, split?: Splitter): Promise<Input[]> {
  const sourceName = displayName(path);
  const bytes = await readBytes(path, options).catch(async (error: unknown) => {
    if (isFolder(path)) (await import("./dump-folder.js")).refuseFolder(path);
    throw error;
  });
  if (!isBinary(bytes, options)) ensureFitsString(bytes, path);
  const parts = partsOf(bytes, { format: options.format, sourceName }, split);
  return parts.map((part, index) => new Input(sourceName, part, index, parts.length));
}

/** The one that is wanted. With no wish, there must be only one. */
export function pick(inputs: readonly Input[], wanted: number | string | undefined): Input {
  const { sourceName } = at(inputs, 0);
  const parts = inputs.map(partOf);
  const index = choosePart(parts, { module: wanted, sourceName });
  return new Input(sourceName, at(parts, index), index, parts.length, wanted);
}

function onlyChoice({ module = [] }: ModuleOptions): number | string | undefined {
  if (module.length > 1) throw new UsageError("--module picks one module here, so give it once");
  return module[0];
}

/** The module that `--module` picks, or else all of them. */
export async function chosenInputs(path: string, options: ModuleOptions, split?: Splitter): Promise<Input[]> {
  const wanted = onlyChoice(options);
  const all = await listInputs(path, options, split);
  ensureEntryApplies(all.map(partOf), options.entry);
  return wanted === undefined ? all : [pick(all, wanted)];
}

/** For a command that takes one module. */
export async function chosenInput(path: string, options: ModuleOptions): Promise<Input> {
  const inputs = await chosenInputs(path, options);
  return inputs.length === 1 ? at(inputs, 0) : pick(inputs, undefined);
}

/** Reads and verifies the one module that is meant. */
export const loadModule = async (path: string, options: ModuleOptions): Promise<Module> =>
  (await (await chosenInput(path, options)).read(options)).module;

/** A module of each file. `--module` is given for each; or once, for whichever has several. */
export async function chosenPair(first: string, second: string, options: ModuleOptions): Promise<[Input, Input]> {
  const { module: wanted = [] } = options;
  if (first === "-" && second === "-") throw new UsageError("only one of the two modules can come from stdin");
  if (wanted.length > 2) throw new UsageError("give --module once, or once for each of the two files");
  const a = await listInputs(first, options);
  const b = await listInputs(second, options);
  ensureEntryApplies([...a, ...b].map(partOf), options.entry);
  const isSpared = (own: Input[], other: Input[]): boolean => wanted.length < 2 && own.length === 1 && other.length > 1;
  return [pick(a, isSpared(a, b) ? undefined : wanted[0]), pick(b, isSpared(b, a) ? undefined : wanted.at(-1))];
}

/** What the file holds beside the modules that a command has read of it. */
function leftBehind({ count, wanted }: Input, snapshot: Snapshot, { entry }: ModuleOptions): string | undefined {
  if (snapshot.result || snapshot.arguments?.some((list) => list.length > 0)) return "the values in the snapshot";
  if (count > 1 && wanted !== undefined) return "its other modules";
  return entry === undefined ? undefined : "the functions that --entry leaves out";
}

/** `-o` may name the input, but only if all of that was read. */
export function ensureNothingLost(
  path: string,
  input: Input,
  snapshot: Snapshot,
  options: ModuleOptions & OutputOptions,
): void {
  const lost = leftBehind(input, snapshot, options);
  if (lost && replaces(path, options.output)) {
    throw new UsageError(`writing over ${path} would lose ${lost}; give -o another file`);
  }
}
