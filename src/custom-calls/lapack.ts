// The LAPACK calls of XLA:CPU. The other libraries' decompositions expand to them.
import type { Builder } from "../builder/builder.js";
import { BackendConfig } from "../ir/annotations/backend-config.js";
import type { CustomCall } from "../ir/custom-call.js";
import { isComplex, partsOf, type ElementType } from "../ir/element-type.js";
import { ensure, plural } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import { at, product } from "../ir/lists.js";
import { asArrayLiteral, tupleLiteral, type Literal } from "../ir/literal.js";
import { asArray, elementCount, elementsOf, oneOrTuple, type ArrayShape, type Shape } from "../ir/shape.js";
import { Matrix } from "../linalg/matrix.js";
import { defineCustomCall } from "./define.js";
import { FfiSettings } from "./ffi.js";
import { Problem, ROUTINES, TYPE_LETTERS, type Letters, type Routine } from "./lapack-routines.js";
import type { Call } from "./library-calls.js";
import { ensureShapes, fromMemory, storedOperands, throughMemory, toMemory } from "./matrix-memory.js";

type Named = Pick<Routine, "names">;

const targetFor = ({ names }: Named, type: ElementType): string =>
  `lapack_${TYPE_LETTERS.get(type)}${names[isComplex(type) ? 1 : 0]}_ffi`;
const targetsOf = (routine: Named): string[] => [...TYPE_LETTERS.keys()].map((type) => targetFor(routine, type));

function ensureNamedForType({ attrs }: Call, routine: Named, type: ElementType): void {
  const wanted = targetFor(routine, type);
  ensure(attrs.custom_call_target === wanted, () => `matrices of ${type} go to "${wanted}"`);
}

/** The problem that these operands pose, and the shapes that they must have. */
function posedBy(routine: Routine, given: readonly Shape[]): { problem: Problem; operands: ArrayShape[] } {
  const { matrixAt = 0 } = routine;
  ensure(given.length > matrixAt, () => `it takes more than ${plural(given.length, "operand")}`);
  const problem = new Problem(asArray(at(given, matrixAt)));
  const operands = routine.operands?.(problem, given) ?? [problem.matrix()];
  ensureShapes("operands", given, operands);
  return { problem, operands };
}

/** Adds a call that XLA:CPU compiles, and gives its results. */
export function callLapack(
  b: Builder,
  routine: Routine,
  args: readonly Instruction[],
  letters: Letters = {},
): Instruction[] {
  const { problem, operands } = posedBy(
    routine,
    args.map(({ shape }) => shape),
  );
  const results = routine.results(problem, letters, []);
  const attrs = {
    custom_call_target: targetFor(routine, problem.type),
    operand_layout_constraints: operands,
    api_version: "API_VERSION_TYPED_FFI",
  } as const;
  const call = b.emit("custom-call", args, attrs, oneOrTuple(results));
  const settings = Object.entries(letters).map(([key, letter]) => `${key} = ${letter.charCodeAt(0)} : ui8`);
  b.graph.annotate(call, { backend_config: BackendConfig.of(`{${settings.join(", ")}}`) });
  return results.length === 1 ? [call] : results.map((_, i) => b.getTupleElement(call, i));
}

interface Plan {
  readonly problem: Problem;
  readonly letters: Letters;
  /** With the layouts that the call states. */
  readonly operands: readonly ArrayShape[];
  readonly results: readonly ArrayShape[];
}

function planOf(routine: Routine, instr: Call): Plan {
  const operands = storedOperands(instr);
  const { problem } = posedBy(routine, operands);
  ensureNamedForType(instr, routine, problem.type);
  const settings = new FfiSettings(instr);
  const choices = Object.entries(routine.settings ?? {});
  const letters = Object.fromEntries(choices.map(([key, allowed]) => [key, settings.letter(key, allowed)]));
  const declared = elementsOf(instr.shape);
  ensureShapes("results", declared, routine.results(problem, letters, declared));
  return { problem, letters, operands, results: declared.map(asArray) };
}

/** Gives the part of an array's memory that belongs to one matrix of the batch. */
function itemsIn(memory: Float64Array, { type, dims }: ArrayShape, { batch }: Problem): (index: number) => Matrix {
  const [rows = 1, columns = 1] = dims.slice(batch.length);
  const width = partsOf(type);
  return (index) => new Matrix(memory, width, rows, columns, index * rows * columns * width);
}

/** `shape` is that of the call, or the same in wider types. */
function runBatch(routine: Routine, args: readonly Literal[], plan: Plan, shape: Shape): Literal {
  const { problem, letters, operands, results } = plan;
  const inputs = operands.map((stored, i) => itemsIn(toMemory(asArrayLiteral(at(args, i)), stored), stored, problem));
  const memories = results.map((stored) => new Float64Array(elementCount(stored) * partsOf(stored.type)));
  const outputs = results.map((stored, i) => itemsIn(at(memories, i), stored, problem));
  const count = product(problem.batch);
  for (let index = 0; index < count; index++) {
    const items = routine.compute(
      inputs.map((itemAt) => itemAt(index)),
      letters,
      problem,
    );
    for (const [i, item] of items.entries()) {
      const output = at(outputs, i)(index);
      if (item instanceof Matrix) output.assign(item);
      else if (item) output.data.set(item, output.start);
    }
  }
  const arrays = elementsOf(shape).map((each, i) => fromMemory(at(memories, i), asArray(each)));
  return shape.type === "tuple" ? tupleLiteral(arrays) : at(arrays, 0);
}

/**
 * Computes a call for operands and results of wider types. It stops iterating where the call itself would, since one
 * more step can flip the sign of an eigenvector.
 */
export function unroundedLapack(instr: Call): CustomCall | undefined {
  const routine = Object.values(ROUTINES).find((each) => targetsOf(each).includes(instr.attrs.custom_call_target));
  return routine && ((operands, { shape }) => runBatch(routine, operands, planOf(routine, instr), shape));
}

const TRSM: Named = { names: ["trsm", "trsm"] };
const TRANSPOSES = { N: "NO_TRANSPOSE", T: "TRANSPOSE", C: "ADJOINT" } as const;

const trsm = defineCustomCall({
  targets: targetsOf(TRSM),
  config(instr) {
    storedOperands(instr);
    const settings = new FfiSettings(instr);
    return {
      left_side: settings.letter("side", ["L", "R"]) === "L",
      lower: settings.letter("uplo", ["L", "U"]) === "L",
      unit_diagonal: settings.letter("diag", ["N", "U"]) === "U",
      transpose_a: TRANSPOSES[settings.letter("trans_x", ["N", "T", "C"])],
    };
  },
  expand: (operands, attrs, b, instr) =>
    throughMemory(b, instr, operands, ([a, rhs, alpha, extra]) => {
      // Older releases of jaxlib pass a scalar factor too.
      ensure(!!a && !!rhs && !extra, () => `it takes 2 or 3 operands, not ${operands.length}`);
      ensureNamedForType(instr, TRSM, new Problem(asArray(a.shape)).type);
      return [b.emit("triangular-solve", [a, alpha ? b.mul(alpha, rhs) : rhs], attrs)];
    }),
});

export const lapackTargets = [
  trsm,
  ...Object.values(ROUTINES).map((routine) =>
    defineCustomCall({
      targets: targetsOf(routine),
      traits: routine.traits ?? [],
      config: (instr) => planOf(routine, instr),
      flops: (_, { problem, letters }) => product(problem.batch) * Math.round(routine.flops(problem, letters)),
      kernel: (operands, plan, { shape }) => runBatch(routine, operands, plan, shape),
    }),
  ),
];
