// The results of a run on whole arrays: joined, unless a flag or the module leaves them with their devices.
import { awaitedOrFault, ensure, HloError } from "../../ir/error.js";
import { at } from "../../ir/lists.js";
import { arraysOf, tupleLiteral, type Literal } from "../../ir/literal.js";
import { arraysIn, printShape, sameShapeUpToPrecision, type Shape } from "../../ir/shape.js";
import type { DeviceArguments } from "../../tools/engines/contest.js";
import { UNKNOWN_RESULT_SHARDING } from "../../tools/sharded/whole-arrays.js";
import { note } from "../io/terminal.js";
import { valuesPerDevice, type Expectation, type Options, type Values } from "./devices.js";
import { ensureAllWritable, PLACEHOLDER, readExpected, writeResults } from "./per-device.js";
import { storedResult, type Program } from "./program.js";
import { ensureWritable, writeResult } from "./results.js";
import type { Spread } from "./spread.js";
import { readResultFile } from "./value-files.js";

const oneOrAll = (results: readonly Literal[]): Literal =>
  results.length === 1 ? at(results, 0) : tupleLiteral(results);

/** Each replica's result, from `--expect` or from the module's snapshot. */
async function givenResults(
  program: Program,
  shape: Shape,
  replicas: number,
  options: Options,
): Promise<readonly Literal[] | undefined> {
  const { expect } = options;
  if (expect !== undefined && replicas > 1) return readExpected(expect, shape, replicas, options);
  if (expect !== undefined) return [await readResultFile(expect, shape, "the result", options)];
  const stored = replicas === 1 ? storedResult(program, options) : undefined;
  return stored && [stored];
}

async function wholeExpectation(
  program: Program,
  { local, whole, resultAsRead }: Spread,
  replicas: number,
  options: Options,
): Promise<Expectation | undefined> {
  const { asRead } = program;
  const given = await givenResults(program, resultAsRead ?? asRead.signature.result, replicas, options);
  const wanted = given?.map((result) => asRead.resultFor(local.module, result));
  if (!wanted) return undefined;
  if (whole.result) {
    const count = replicas > 1 ? replicas : undefined;
    return { value: oneOrAll(wanted), count, gather: (results) => oneOrAll(whole.join(results)) };
  }
  // A whole result that is no larger than a device's is replicated.
  const { shape } = local.module.entry.root;
  ensure(
    wanted.every((result) => sameShapeUpToPrecision(result.shape, shape)),
    () =>
      `${UNKNOWN_RESULT_SHARDING}; expect ${printShape(shape)} of each device, with ${PLACEHOLDER} in the file's name`,
  );
  const all = wanted.flatMap((result) => Array.from({ length: whole.partitions }, () => result));
  return { value: tupleLiteral(all), count: all.length, gather: tupleLiteral };
}

export function wholeValues(program: Program, spread: Spread, lists: DeviceArguments, flags: Options): Values {
  const { local, whole } = spread;
  const options = { ...flags, contents: flags.contents ?? new Map() };
  const { output = "-", expect } = options;
  const perDevice = valuesPerDevice(local, options);
  const joined = output.includes(PLACEHOLDER) ? undefined : whole.result;

  /** One file may also hold the results of all devices, and then has more arrays. */
  async function expectationPerDevice(count: number): Promise<Expectation | undefined> {
    const expected = expect === undefined ? undefined : await awaitedOrFault(perDevice.expectation(count));
    if (!expected || expected instanceof HloError) return undefined;
    return arraysOf(expected.value).length === count * arraysIn(local.module.entry.root.shape).length
      ? expected
      : undefined;
  }

  return {
    padding: whole.padding(),
    arguments: async () => spread.cut(lists),
    async expectation(count) {
      if (expect?.includes(PLACEHOLDER)) return perDevice.expectation(count);
      return (
        (await expectationPerDevice(count)) ?? wholeExpectation(program, spread, count / whole.partitions, options)
      );
    },
    ensureWritable(count) {
      if (!joined) perDevice.ensureWritable(count);
      else if (count === whole.partitions) ensureWritable(joined, options);
      else ensureAllWritable(joined, count / whole.partitions, options);
    },
    write(results) {
      if (!whole.result) note("The module does not say how its result is sharded, so each device gives its own.");
      if (!joined) return perDevice.write(results);
      const wholes = whole.join(results.elements);
      if (wholes.length === 1) writeResult(at(wholes, 0), options);
      else writeResults(tupleLiteral(wholes), options, "replica");
    },
  };
}
