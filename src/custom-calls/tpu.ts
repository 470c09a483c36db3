// The decompositions that XLA's own expanders spell out for a TPU, as calls of LAPACK. Layouts mean nothing to them.
import type { Builder } from "../builder/builder.js";
import type { CustomCallTarget, CustomCallTrait } from "../ir/custom-call.js";
import { workingType } from "../ir/element-type.js";
import { ensure } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import { at } from "../ir/lists.js";
import { asArray } from "../ir/shape.js";
import { defineCustomCall } from "./define.js";
import { permutationOf } from "./jax-gpu.js";
import { ROUTINES } from "./lapack-routines.js";
import { callLapack } from "./lapack.js";
import type { Call } from "./library-calls.js";
import { ensureStatic } from "./matrix-memory.js";

type Expand = (b: Builder, operands: readonly Instruction[], instr: Call) => Instruction[];

/** LAPACK has no narrow floats, so those are computed in f32. */
const define = (target: string, expand: Expand, traits: readonly CustomCallTrait[] = []): CustomCallTarget =>
  defineCustomCall({
    targets: [target],
    traits,
    check: ensureStatic,
    expand(operands, _, b, instr) {
      const widened = operands.map((x) => b.convert(x, workingType(asArray(x.shape).type)));
      return expand(b, widened, instr);
    },
  });

/** Its pivots count from 0, and it gives their permutation of the rows in place of `info`. */
const lu: Expand = (b, operands) => {
  const results = callLapack(b, ROUTINES.getrf, operands);
  const factors = at(results, 0);
  const pivots = b.sub(at(results, 1), 1);
  return [factors, pivots, permutationOf(b, pivots, factors.dims.slice(0, -1))];
};

/** Its config is "lower,sort,iterations,tolerance", or once lacked the second. Sorted values are right either way. */
const eigh: Expand = (b, operands, { backendConfig }) => {
  const fields = backendConfig?.content.split(",") ?? [];
  ensure(
    [3, 4].includes(fields.length) && fields.every((field) => Number.isFinite(Number(field || NaN))),
    () => 'its backend config must be "lower,sort,iterations,tolerance", as in "1,1,100,1e-6"',
  );
  return callLapack(b, ROUTINES.syevd, operands, { mode: "V", uplo: Number(fields[0]) ? "L" : "U" }).slice(0, 2);
};

export const tpuTargets = [
  define("LuDecomposition", lu),
  // The last reflectors of a singular matrix are made of rounding errors.
  define("Qr", (b, operands) => callLapack(b, ROUTINES.geqrf, operands), ["not-unique"]),
  define("ProductOfElementaryHouseholderReflectors", (b, operands) => callLapack(b, ROUTINES.orgqr, operands)),
  define("Eigh", eigh),
];
