// A module that XLA has compiled, and the values on their way to its devices and back.
import { cutShards, joinShards } from "../devices/shards.js";
import { decodeMessage } from "../formats/proto/binary.js";
import { readSharding } from "../formats/proto/shardings.js";
import { mismatch } from "../interp/arguments.js";
import { ensure, fail, plural } from "../ir/error.js";
import { deviceCount } from "../ir/groups.js";
import { at, range } from "../ir/lists.js";
import { arraysOf, zeroLiteral, type ArrayLiteral, type Literal } from "../ir/literal.js";
import { literalOfTree, ShapeTree } from "../ir/shape-tree.js";
import { arrayShape, arraysIn, isArray, printShape, type ArrayShape, type Signature } from "../ir/shape.js";
import type { Placement } from "../ir/sharding/placement.js";
import { leafShardings } from "../ir/sharding/sharding.js";
import { arrayOfContent, contentOf, dtypeOf } from "./arrays.js";
import type { TimedRuns, XlaExecutable, XlaOptions } from "./index.js";
import { partsIn, type Launch } from "./launch.js";
import { saying } from "./messages.js";
import type { Reply, XlaProcess } from "./process.js";

const placementsIn = (contents: readonly ArrayBuffer[]): Placement[] =>
  contents.flatMap((content) => leafShardings(readSharding(decodeMessage("Sharding", new Uint8Array(content)))));

const REPLICATED: Placement = { kind: "replicated" };

export class Loaded implements XlaExecutable {
  readonly compileSeconds: number;
  readonly deviceCount: number;
  /** How many devices share each whole array. */
  readonly #sharers: number;
  readonly #parameterPlacements: readonly Placement[];
  readonly #resultPlacements: readonly Placement[];
  #isDisposed = false;

  constructor(
    private readonly process: XlaProcess,
    private readonly program: number,
    readonly platform: string,
    private readonly signature: Signature,
    private readonly launch: Launch,
    { seconds, parameterShardings, contents }: Reply<"compile">,
    private readonly options: XlaOptions,
  ) {
    this.compileSeconds = seconds;
    this.deviceCount = partsIn(launch);
    this.#sharers = deviceCount(launch.grid) / this.deviceCount;
    const shardings = this.#sharers > 1 ? contents : [];
    this.#parameterPlacements = placementsIn(shardings.slice(0, parameterShardings));
    this.#resultPlacements = placementsIn(shardings.slice(parameterShardings));
  }

  async run(args: readonly Literal[]): Promise<Literal> {
    return at(await this.runOnDevices([args]), 0);
  }

  async runOnDevices(args: readonly (readonly Literal[])[]): Promise<readonly Literal[]> {
    return (await this.time(args, 1)).results;
  }

  async time(args: readonly (readonly Literal[])[], runs: number): Promise<TimedRuns> {
    ensure(!this.#isDisposed, () => "the executable has been disposed of");
    ensure(Number.isInteger(runs) && runs >= 1, () => `runs must be a whole number from 1 up, not ${runs}`);
    this.#check(args);
    const lists = args.map((own) => own.flatMap(arraysOf));
    const inputs = at(lists, 0).map((_, i) => this.#onOwnDevices(lists.flatMap((list) => this.#cut(at(list, i), i))));
    const shapes = inputs.map((shards) => at(shards, 0).shape);
    const request = {
      program: this.program,
      runs,
      arguments: shapes.map(({ type, dims }) => ({ dtype: dtypeOf(type), dims })),
    };
    const reply = await this.process
      .ask("run", request, inputs.flat().map(contentOf), this.options.timeout)
      .catch(saying("XLA's run failed"));
    return { results: range(this.deviceCount).map((device) => this.#resultOf(device, reply)), seconds: reply.seconds };
  }

  async dispose(): Promise<void> {
    if (!this.#isDisposed && this.process.isAlive) await this.process.ask("release", { program: this.program });
    this.#isDisposed = true;
  }

  #check(args: readonly (readonly Literal[])[]): void {
    const { parameters } = this.signature;
    ensure(
      args.length === this.deviceCount,
      () => `the module runs on ${plural(this.deviceCount, "device")}, but got the arguments of ${args.length}`,
    );
    for (const own of args) {
      ensure(
        own.length === parameters.length,
        () => `the module takes ${plural(parameters.length, "argument")}, but got ${own.length}`,
      );
      own.forEach((value, i) => {
        const fault = mismatch(value, at(parameters, i));
        ensure(fault === undefined, () => `parameter ${i}: ${fault}`);
      });
    }
  }

  #cut(whole: ArrayLiteral, index: number): ArrayLiteral[] {
    const shards = cutShards(whole, this.#parameterPlacements[index] ?? REPLICATED, this.#sharers);
    return shards ?? fail(`XLA wants argument ${index} on its devices in a way that is not a cut of the whole array`);
  }

  #onOwnDevices(shards: readonly ArrayLiteral[]): ArrayLiteral[] {
    const { processes = 1, processId = 0 } = this.options.cluster ?? {};
    const share = shards.length / processes;
    return shards.slice(processId * share, (processId + 1) * share);
  }

  #resultOf(device: number, { dims, contents }: Reply<"run">): Literal {
    const { result } = this.signature;
    const wanted = arraysIn(result).length;
    ensure(dims.length === wanted, () => `XLA gave ${plural(dims.length, "array")}, not ${wanted}`, "xla-refusal");
    let next = 0;
    const arrayOf = (shape: ArrayShape): ArrayLiteral => {
      const index = next++;
      const first = index * deviceCount(this.launch.grid) + device * this.#sharers;
      const given = arrayShape(shape.type, at(dims, index));
      const shards = contents.slice(first, first + this.#sharers).map((content) => arrayOfContent(given, content));
      const whole = shape.dynamic ? shards[0] : joinShards(shards, shape, this.#resultPlacements[index] ?? REPLICATED);
      return whole ?? fail(`XLA gave ${printShape(given)} for ${printShape(shape)}`, { kind: "xla-refusal" });
    };
    return literalOfTree(ShapeTree.of(result, (leaf) => (isArray(leaf) ? arrayOf(leaf) : zeroLiteral(leaf))));
  }
}
