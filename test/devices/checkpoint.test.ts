import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { pack, unpack } from "../../src/devices/checkpoint-file.js";
import { DeviceRun, evaluateOnDevices, HloError, literalToJSON, parseModule, printModule } from "../../src/index.js";
import { randomArguments } from "../../src/interp/index.js";
import { range } from "../../src/ir/lists.js";
import { elements, verified } from "../interp/harness.js";
import { argumentsOf, deviceModule } from "./harness.js";

const TRAINING = readFileSync("examples/data-parallel.hlo", "utf8");
const training = verified(TRAINING);
const batches = range(4).map((device) => randomArguments(training, device));
const start = () => DeviceRun.start(training, batches, { seed: 11 });
const bits = (results) => results.map(literalToJSON);
const uninterrupted = bits(start().resume());

function savedAfter(suspendAfter, run = start()) {
  expect(run.resume({ suspendAfter })).toBeUndefined();
  return run.checkpoint();
}

describe("suspending", () => {
  test("a training loop recovers to the same bits from every collective", () => {
    expect(bits(evaluateOnDevices(training, batches, { seed: 12 }))).not.toEqual(uninterrupted);
    for (const collectives of range(21)) {
      const run = start();
      const saved = savedAfter(collectives, run);
      expect(run.collectives).toBe(collectives);
      expect(bits(DeviceRun.restore(parseModule(TRAINING), saved).resume())).toEqual(uninterrupted);
      expect(bits(run.resume())).toEqual(uninterrupted);
    }
  });

  test("a run may be saved between any two instructions, again and again", () => {
    let [run, results, pauses] = [start(), undefined, 0];
    for (; !(results = run.resume({ suspendAfterSeconds: -1 })); pauses++)
      run = DeviceRun.restore(training, run.checkpoint());
    expect(pauses).toBeGreaterThan(10);
    expect(bits(results)).toEqual(uninterrupted);
  });

  test("messages in flight, and a run whose root is its last collective, are saved", () => {
    const route = "channel_id=1, frontend_attributes={_xla_send_recv_source_target_pairs={{0,1},{1,2},{2,3},{3,0}}}";
    const module = deviceModule(`
      t = token[] after-all()
      send = (s32[2], u32[], token[]) send(x, t), ${route}
      sent = token[] send-done(send), channel_id=1
      recv = (s32[2], u32[], token[]) recv(sent), ${route}
      between = s32[2] all-reduce(x), to_apply=sum, control-predecessors={recv}
      received = (s32[2], token[]) recv-done(recv), channel_id=1, control-predecessors={between}
      r = s32[2] get-tuple-element(received), index=0
      ROOT last = s32[2] collective-permute(r), source_target_pairs={{0,3}}`);
    for (const collectives of range(4)) {
      const saved = savedAfter(collectives, DeviceRun.start(module, argumentsOf(module)));
      expect(unpack(saved).state.mail.messages).toHaveLength(collectives === 1 ? 4 : 0);
      expect(DeviceRun.restore(module, saved).resume().map(elements)[3]).toEqual([4, 40]);
    }
  });

  test("only a suspended run can be resumed, saved or discarded", () => {
    const [finished, discarded] = [start(), start()];
    expect(() => finished.outcomes).toThrow("the run has no outcome, as it is suspended");
    finished.resume();
    discarded.discard();
    expect(() => finished.resume()).toThrow("cannot resume a run that is finished, not suspended");
    expect(() => finished.checkpoint()).toThrow("cannot save a run that is finished");
    expect(() => discarded.resume()).toThrow("cannot resume a run that is discarded");
    expect(() => discarded.discard()).toThrow("cannot discard a run that is discarded");
  });
});

describe("the file", () => {
  const saved = savedAfter(3);
  const restore = (bytes, module = training) => DeviceRun.restore(module, bytes, { maxSteps: 5000 });

  test("of version 1 still opens", () => {
    const folder = "test/devices/fixtures";
    const module = verified(readFileSync(`${folder}/version-1.hlo`, "utf8"));
    const results = restore(readFileSync(`${folder}/version-1.ckpt`), module).resume();
    expect(bits(results)).toEqual(bits(evaluateOnDevices(module, argumentsOf(module), { seed: 5 })));
  });

  test("belongs to one module, however its text is laid out", () => {
    expect(bits(restore(saved, parseModule(printModule(training))).resume())).toEqual(uninterrupted);
    expect(() => restore(saved, parseModule(TRAINING.replace("0.01", "0.02")))).toThrow(
      "a different version of this module",
    );
    expect(() => restore(saved, deviceModule("ROOT r = s32[2] negate(x)"))).toThrow('another module, "data_parallel"');
  });

  test("is refused if it is something else, newer, cut short or changed", () => {
    expect(() => restore(new TextEncoder().encode(TRAINING))).toThrow("not an hlo-opt checkpoint");
    expect(() => restore(saved.with(8, 2))).toThrow("format version 2");
    for (const length of range(saved.length)) expect(() => restore(saved.subarray(0, length))).toThrow(HloError);
    for (const i of range(saved.length))
      expect(() => restore(saved.with(i, saved[i] ^ (1 << (i % 8))))).toThrow(HloError);
  });

  test("with a forged state and a true checksum runs or is an HloError", () => {
    const { state, data } = unpack(saved);
    const paths = (value) =>
      typeof value === "object" && value
        ? Object.keys(value).flatMap((key) => [[key], ...paths(value[key]).map((rest) => [key, ...rest])])
        : [];
    const valueAt = (root, path) => path.reduce((owner, key) => owner?.[key], root);
    const anyPath = fc.constantFrom(...paths(state));
    const forgery = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.nat(30),
      fc.constant(undefined),
      anyPath.map((path) => valueAt(state, path)),
    );
    let refused = 0;
    fc.assert(
      fc.property(anyPath, forgery, (path, value) => {
        const forged = structuredClone(state);
        valueAt(forged, path.slice(0, -1))[path.at(-1)] = value;
        try {
          restore(pack(forged, [data])).resume({ suspendAfter: 2 });
        } catch (error) {
          if (!(error instanceof HloError)) throw error;
          refused++;
        }
      }),
      { seed: 1, numRuns: 1500 },
    );
    expect(refused).toBeGreaterThan(750);
  });
});
