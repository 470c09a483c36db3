import { describe, expect, test } from "vitest";
import { DeviceRun, evaluate, evaluateOnDevices, parseModule } from "../../src/index.js";
import { arrayLiteral, arraysOf } from "../../src/ir/literal.js";
import { arrayShape } from "../../src/ir/shape.js";

const SIZE = 4096;
const BUFFER = `s32[${SIZE}]`;
const zeros = () => arrayLiteral(arrayShape("s32", [SIZE]));
/** The first three elements of each array. */
const heads = (value) => arraysOf(value).map(({ data }) => [...data.subarray(0, 3)]);

const SCATTER =
  "update_window_dims={0}, inserted_window_dims={}, scatter_dims_to_operand_dims={0}, index_vector_dim=0, to_apply=sum";
const SECOND_UPDATE = `second = ${BUFFER} dynamic-update-slice(first, seven, one)`;

/** `first` is the argument with 7 at index 0, and is the interpreter's own. */
const afterOneUpdate = (rest) =>
  parseModule(`
    HloModule m, is_scheduled=true
    sum {
      a = s32[] parameter(0)
      b = s32[] parameter(1)
      ROOT c = s32[] add(a, b)
    }
    update {
      buffer = ${BUFFER} parameter(0)
      nine = s32[1] constant({9})
      index = s32[] constant(1)
      ROOT updated = ${BUFFER} dynamic-update-slice(buffer, nine, index)
    }
    ENTRY main {
      x = ${BUFFER} parameter(0)
      zero = s32[] constant(0)
      one = s32[] constant(1)
      seven = s32[1] constant({7})
      first = ${BUFFER} dynamic-update-slice(x, seven, zero)
      ${rest}
    }`);

const FIRST_AND_SECOND = [
  [7, 0, 0],
  [7, 7, 0],
];

describe("an update leaves alone", () => {
  test("an argument", () => {
    const x = zeros();
    expect(heads(evaluate(afterOneUpdate(`ROOT ${SECOND_UPDATE}`), [x]))).toEqual([[7, 7, 0]]);
    expect(heads(x)).toEqual([[0, 0, 0]]);
  });

  test.each([
    ["directly", `${SECOND_UPDATE} \n ROOT r = tuple(first, second)`],
    ["through a reshape", `alias = s32[64,64] reshape(first) \n ${SECOND_UPDATE} \n ROOT r = tuple(alias, second)`],
    [
      "out of a tuple",
      `t = tuple(first) \n ${SECOND_UPDATE} \n old = get-tuple-element(t), index=0 \n ROOT r = tuple(old, second)`,
    ],
  ])("a value that is read later %s", (_, rest) => {
    expect(heads(evaluate(afterOneUpdate(rest), [zeros()]))).toEqual(FIRST_AND_SECOND);
  });

  test("a root that comes before it", () => {
    const module = afterOneUpdate(`ROOT r = tuple(first) \n ${SECOND_UPDATE}`);
    expect(heads(evaluate(module, [zeros()]))).toEqual([[7, 0, 0]]);
  });

  test("a value that its caller reads later", () => {
    const module = afterOneUpdate(`second = ${BUFFER} call(first), to_apply=update \n ROOT r = tuple(first, second)`);
    expect(heads(evaluate(module, [zeros()])).flat()).toEqual([7, 0, 0, 7, 9, 0]);
  });

  test("its own updates", () => {
    const module = afterOneUpdate(`${SECOND_UPDATE}
      all = s32[${SIZE},1] broadcast(one), dimensions={}
      ROOT r = ${BUFFER} scatter(second, all, second), update_window_dims={}, inserted_window_dims={0},
        scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=sum`);
    expect(heads(evaluate(module, [zeros()]))).toEqual([[7, 21, 0]]);
  });

  test("what went to the outfeed", () => {
    const outfeed = [];
    const module = afterOneUpdate(
      `t = token[] after-all() \n o = token[] outfeed(first, t), outfeed_shape=${BUFFER} \n ROOT ${SECOND_UPDATE}`,
    );
    const result = evaluate(module, [zeros()], { outfeed });
    expect([...outfeed, result].flatMap(heads)).toEqual(FIRST_AND_SECOND);
  });

  test("what a custom call or an observer kept", () => {
    const module = afterOneUpdate(
      `kept = ${BUFFER} custom-call(first), custom_call_target="keep" \n ROOT ${SECOND_UPDATE}`,
    );
    let kept;
    evaluate(module, [zeros()], { customCalls: { keep: ([value]) => (kept = value) } });
    expect(heads(kept)).toEqual([[7, 0, 0]]);
    const seen = new Map();
    evaluate(afterOneUpdate(`ROOT ${SECOND_UPDATE}`), [zeros()], {
      observe: (instr, _, result) => seen.set(instr.name, result),
    });
    expect([seen.get("first"), seen.get("second")].flatMap(heads)).toEqual(FIRST_AND_SECOND);
  });

  test("a checkpoint", () => {
    const module = afterOneUpdate(`${SECOND_UPDATE}
      total = s32[] all-reduce(one), to_apply=sum
      ROOT third = ${BUFFER} scatter(second, total, seven), ${SCATTER}`);
    const run = DeviceRun.start(module, [[zeros()], [zeros()]], { replicas: 2 });
    expect(run.resume({ suspendAfter: 1 })).toBeUndefined();
    const saved = run.checkpoint();
    const results = [...run.resume(), ...DeviceRun.restore(module, saved).resume()];
    expect(results.flatMap(heads)).toEqual(Array.from({ length: 4 }, () => [7, 7, 7]));
  });

  test("what another device received", () => {
    const module = afterOneUpdate(`got = ${BUFFER} collective-permute(first), source_target_pairs={{0,1},{1,0}}
      ${SECOND_UPDATE} \n ROOT r = tuple(got, second)`);
    const results = evaluateOnDevices(module, [[zeros()], [zeros()]], { replicas: 2 });
    expect(results.map(heads)).toEqual([FIRST_AND_SECOND, FIRST_AND_SECOND]);
  });
});

test.each([`dynamic-update-slice(buffer, item, i)`, `scatter(buffer, i, item), ${SCATTER}`])(
  "a loop copies its buffer once for %s",
  (update) => {
    let copies = 0;
    class Counted extends Int32Array {
      slice() {
        copies++;
        return super.slice();
      }
    }
    const module = parseModule(`
    sum {
      a = s32[] parameter(0)
      b = s32[] parameter(1)
      ROOT c = s32[] add(a, b)
    }
    put {
      buffer = ${BUFFER} parameter(0)
      i = s32[] parameter(1)
      item = s32[1] reshape(i)
      ROOT r = ${BUFFER} ${update}
    }
    more {
      state = (${BUFFER}, s32[]) parameter(0)
      i = get-tuple-element(state), index=1
      n = s32[] constant(50)
      ROOT r = compare(i, n), direction=LT
    }
    body {
      state = (${BUFFER}, s32[]) parameter(0)
      buffer = get-tuple-element(state), index=0
      i = get-tuple-element(state), index=1
      filled = ${BUFFER} call(buffer, i), to_apply=put
      again = get-tuple-element(state), index=1
      one = s32[] constant(1)
      next = add(again, one)
      ROOT r = tuple(filled, next)
    }
    ENTRY main {
      x = ${BUFFER} parameter(0)
      zero = s32[] constant(0)
      start = tuple(x, zero)
      ROOT end = while(start), condition=more, body=body
    }`);
    const x = arrayLiteral(arrayShape("s32", [SIZE]), new Counted(SIZE));
    expect(heads(evaluate(module, [x]))).toEqual([[0, 1, 2], [50]]);
    expect(copies).toBe(1);
  },
);
