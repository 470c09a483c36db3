// One Python process, which compiles and runs any number of modules. Starting it takes a second or more.
import { writeStablehlo } from "../formats/stablehlo/write/index.js";
import { ensure, plural } from "../ir/error.js";
import { deviceCount } from "../ir/groups.js";
import type { Module } from "../ir/module.js";
import { verifyModule } from "../ir/verify/index.js";
import { Loaded } from "./executable.js";
import { handOver } from "./handover.js";
import type { XlaExecutable, XlaOptions } from "./index.js";
import { launchOf } from "./launch.js";
import { saying } from "./messages.js";
import { XlaProcess } from "./process.js";
import type { Answers } from "./protocol.js";

/** Seconds to wait for the other processes of a cluster to finish too. */
const FAREWELL_TIMEOUT = 60;

interface Started extends Readonly<Answers["start"]> {
  readonly process: XlaProcess;
  readonly cpuDevices: number;
}

/** XLA reads its flags from a variable, in which a value with a space needs quotes. */
const spellFlag = ([name, value]: [string, string]): string =>
  `--${name}=${/[\s'"]/.test(value) ? JSON.stringify(value) : value}`;

export class XlaSession {
  #started: Started | undefined;
  #programs = 0;

  constructor(readonly options: XlaOptions) {}

  async compile(module: Module, changes: XlaOptions = {}): Promise<XlaExecutable> {
    const options = { ...this.options, ...changes };
    verifyModule(module);
    const launch = launchOf(module, options);
    const count = deviceCount(launch.grid);
    const started = await this.#startFor(count);
    const platform = this.#platformFor(count, started, options);
    const text = writeStablehlo(handOver(module, platform, options), { marksUnknownLocations: true });
    const program = this.#programs++;
    const { replicaCount: replicas, partitionCount: partitions } = launch.grid;
    const request = { program, platform, replicas, partitions, partitioner: launch.partitioner };
    const reply = await started.process
      .ask("compile", request, [new TextEncoder().encode(text)], options.timeout)
      .catch(saying("XLA refuses the module"));
    return new Loaded(started.process, program, platform, module.entry.signature, launch, reply, options);
  }

  async close(): Promise<void> {
    const process = this.#started?.process;
    this.#started = undefined;
    // Whether the others ended well is for them to say.
    if (process?.isAlive && this.options.cluster) await process.ask("stop", {}, [], FAREWELL_TIMEOUT).catch(() => {});
    await process?.kill();
  }

  /** The CPU's devices are fixed at the start, so a module that needs more of them takes a new process. */
  async #startFor(count: number): Promise<Started> {
    const { python, platform, cluster, flags = {}, timeout } = this.options;
    const processes = cluster?.processes ?? 1;
    ensure(
      count % processes === 0,
      () => `the module runs on ${plural(count, "device")}, which ${processes} processes cannot share evenly`,
    );
    const cpuDevices = count / processes;
    if (this.#started?.process.isAlive && this.#started.cpuDevices >= cpuDevices) return this.#started;
    await this.close();
    const { env } = globalThis.process;
    const XLA_FLAGS = [env.XLA_FLAGS ?? "", ...Object.entries(flags).map(spellFlag)].join(" ").trim();
    const process = new XlaProcess(python ?? (env.HLO_OPT_PYTHON || "python3"), { XLA_FLAGS });
    try {
      // Only a cluster's start can hang.
      const found = await process
        .ask("start", { platform, cpuDevices, cluster }, [], cluster && timeout)
        .catch(saying(`JAX cannot start${platform ? ` on ${platform}` : ""}`));
      return (this.#started = { ...found, process, cpuDevices });
    } catch (error) {
      await process.kill();
      throw error;
    }
  }

  #platformFor(count: number, { platform, devices }: Started, options: XlaOptions): string {
    if (devices >= count) return platform;
    const shortage = `the module runs on ${count} devices, and JAX has ${devices} on ${platform}`;
    ensure(options.platform === undefined, () => shortage);
    options.warn?.(`${shortage}, so they are simulated on the CPU`);
    return "cpu";
  }
}
