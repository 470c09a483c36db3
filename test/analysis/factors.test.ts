import { describe, expect, test } from "vitest";
import { factorsOf } from "../../src/analysis/factors.js";
import { Builder, evaluateOnDevices } from "../../src/index.js";
import { randomArguments } from "../../src/interp/index.js";
import { lanesOf, literalFromLanes, widthOf } from "../../src/interp/lanes.js";
import { product, range } from "../../src/ir/lists.js";
import { arraysOf } from "../../src/ir/literal.js";
import { allInstructions } from "../../src/ir/module.js";
import { OPCODES, opOf } from "../../src/ir/ops/index.js";
import { printInstruction } from "../../src/ir/print/instruction.js";
import { elementsOf } from "../../src/ir/shape.js";
import { randomModule } from "../../src/testing/index.js";
import { runsOr, seedsFor } from "../support/tally.js";
import * as samples from "./factor-samples.js";

const MARKS = { parallel: "", reduced: "+", shifted: "~", whole: "!" };

/** A letter for each factor, with its size and a mark for its kind where it first appears. */
function spelled(text) {
  const { operands, results } = factorsOf(samples.moduleAround(text).entry.root);
  const letters = new Map();
  function spell(factor) {
    if (letters.has(factor)) return letters.get(factor);
    letters.set(factor, "abcdefghijkl"[letters.size]);
    return `${letters.get(factor)}${factor.size}${MARKS[factor.kind]}`;
  }
  const list = (arrays) =>
    arrays.map((dims) => `[${dims.map((each) => each.map(spell).join(" ")).join(", ")}]`).join(" ");
  return `${list(operands)} -> ${list(results)}`;
}

test.each([
  ["a dot", samples.BATCHED_DOT, "[a3, b2, c4+] [c, d5, b] -> [b, a, d]"],
  ["a reshape that moves a boundary", "f32[2,16] reshape(f32[8,4])", "[a2 b4, c4] -> [a, b c]"],
  ["a reshape that mixes two dimensions", "f32[4,6,5] reshape(f32[6,4,5])", "[a2 b3!, c4!, d5] -> [a e2!, f6!, d]"],
  ["a broadcast", "f32[3,4,2] broadcast(f32[2,3]), dimensions={2,0}", "[a2, b3] -> [b, c4, a]"],
  ["a convolution of feature groups", samples.FEATURE_GROUPS, "[a2, b5~, c2 d2+] [e2!, d, c f3] -> [a, b, c f]"],
  ["a convolution of batch groups", samples.BATCH_GROUPS, "[a2 b3, c2+, d5~] [a e3, c, f2!] -> [a e, b, d]"],
  ["a batched gather", samples.BATCHED_GATHER, "[a2, b5!, c4] [d3, a, e1!] -> [d, a, c]"],
  ["a batched scatter", samples.BATCHED_SCATTER, "[a2, b5!, c4] [d3+, a, e1!] [d, a, c] -> [a, b, c]"],
])("the factors of %s", (_, text, want) => expect(spelled(text)).toBe(want));

const isSized = ({ kind }) => kind === "parallel" || kind === "reduced";
const has = (array, factor) => array.some((dimension) => dimension.includes(factor));

/** Where the element at this row-major index lies along `factor`. */
function positionAlong(factor, array, dims, index) {
  const d = array.findIndex((dimension) => dimension.includes(factor));
  const coordinate = Math.floor(index / product(dims.slice(d + 1))) % dims[d];
  const minor = array[d].slice(array[d].indexOf(factor) + 1);
  return Math.floor(coordinate / product(minor.map(({ size }) => size))) % factor.size;
}

function faultsOfForm(instr, { operands, results }) {
  const shapes = [...instr.operands.map(({ shape }) => shape), ...elementsOf(instr.shape)];
  const arrays = [...operands, ...results];
  if (operands.length !== instr.operands.length || arrays.length !== shapes.length) return ["it lists other arrays"];
  return arrays.flatMap((array, k) => {
    const { dims } = shapes[k];
    if (array.length !== dims.length) return [`array ${k} has another rank`];
    if (new Set(array.flat()).size !== array.flat().length) return [`array ${k} has a factor twice`];
    if (k >= operands.length && array.flat().some(({ kind }) => kind === "reduced")) return ["a result is reduced"];
    // A lone factor that is shifted or whole may stand for dimensions of several sizes.
    const isOff = (factors, d) =>
      (factors.length > 1 || factors.every(isSized)) && product(factors.map(({ size }) => size)) !== dims[d];
    return array.some(isOff) ? [`the factors of array ${k} do not multiply to its dimensions`] : [];
  });
}

/** Of any other matrices, a Cholesky factor is mostly NaNs. */
function withLargeDiagonal(matrices) {
  const side = matrices.shape.dims.at(-1);
  const lanes = lanesOf(matrices).map((x, i) => (i % side === Math.floor(i / side) % side ? x + 100 : x));
  return literalFromLanes(matrices.shape, lanes);
}

/** Changes the operands at one position of each parallel factor, and looks for results that change elsewhere. */
function probe(instr, { operands, results }, replicaCount) {
  const b = new Builder();
  const parameters = instr.operands.map(({ shape }) => b.parameterOf(shape));
  const module = b.build(b.graph.clone(instr, { operands: parameters }), { replicaCount });
  const fit = instr.opcode === "cholesky" ? withLargeDiagonal : (arg) => arg;
  const draw = (first) => range(replicaCount).map((device) => randomArguments(module, first + device).map(fit));
  const run = (args) => evaluateOnDevices(module, args).flatMap((result) => arraysOf(result).map(lanesOf));
  const args = draw(0);
  const others = draw(replicaCount);
  const usual = run(args);
  const shapes = elementsOf(instr.shape);

  const faults = [];
  let moved = 0;
  for (const factor of new Set([...operands, ...results].flat(2))) {
    if (factor.kind !== "parallel" || factor.size < 2) continue;
    if (!results.some((array) => has(array, factor))) faults.push("the results lack a parallel factor");
    for (const position of new Set([0, factor.size >> 1])) {
      const isThere = (array, { type, dims }, lane) =>
        has(array, factor) && positionAlong(factor, array, dims, Math.floor(lane / widthOf(type))) === position;
      const mixed = (arg, other, array) => {
        const rival = lanesOf(other);
        return literalFromLanes(
          arg.shape,
          lanesOf(arg).map((x, lane) => (isThere(array, arg.shape, lane) ? rival[lane] : x)),
        );
      };
      const changed = run(args.map((own, device) => own.map((arg, k) => mixed(arg, others[device][k], operands[k]))));
      changed.forEach((lanes, place) => {
        const k = place % results.length;
        const differing = range(lanes.length).filter((lane) => !Object.is(lanes[lane], usual[place][lane]));
        if (differing.length > 0) moved++;
        if (!differing.every((lane) => isThere(results[k], shapes[k], lane))) {
          faults.push(`position ${position} of a factor of ${factor.size} reaches others in result ${k}`);
        }
      });
    }
  }
  return { faults, moved };
}

/** These take sizes, which random arguments would put out of bounds. */
const SIZED = ["dynamic-reshape", "set-dimension-size", "custom-call", "ragged-dot"];

describe("the factors of random and chosen instructions", () => {
  const declaring = OPCODES.filter((opcode) => "factors" in opOf(opcode).declaration);
  const alone = (instr) => ({ instr, replicaCount: 1 });
  const cases = [
    ...samples.SAMPLES.map((text) => alone(samples.moduleAround(text).entry.root)),
    ...samples.COLLECTIVE_SAMPLES.map((text) => ({
      instr: samples.moduleAround(text, ", replica_count=2").entry.root,
      replicaCount: 2,
    })),
    ...seedsFor(runsOr(8)).flatMap((seed) =>
      allInstructions(randomModule(seed, { effects: false, without: SIZED })).map(alone),
    ),
  ].filter(({ instr }) => !instr.hasTrait("async") && factorsOf(instr));
  const located = (instr, faults) => faults.map((fault) => `${printInstruction(instr)}: ${fault}`);

  test("multiply to their dimensions", () => {
    expect(cases.flatMap(({ instr }) => located(instr, faultsOfForm(instr, factorsOf(instr))))).toEqual([]);
    expect(cases.map(({ instr }) => instr.opcode)).toEqual(expect.arrayContaining(declaring));
  });

  test("keep the positions of a parallel factor apart", () => {
    const faults = [];
    const movesByOpcode = new Map();
    for (const { instr, replicaCount } of cases.filter((each) => each.instr.operands.length > 0)) {
      const outcome = probe(instr, factorsOf(instr), replicaCount);
      faults.push(...located(instr, outcome.faults));
      movesByOpcode.set(instr.opcode, (movesByOpcode.get(instr.opcode) ?? 0) + outcome.moved);
    }
    expect(faults).toEqual([]);
    // A change that moves no result shows nothing. An iota has no operand to change.
    const unshown = [...declaring, "add", "select", "copy"].filter((opcode) => (movesByOpcode.get(opcode) ?? 0) < 2);
    expect(unshown).toEqual(["iota"]);
  });
});
