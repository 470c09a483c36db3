// The decompositions of cuSOLVER and cuSPARSE, and of their HIP twins, as calls of LAPACK.
import type { Builder } from "../builder/builder.js";
import type { CustomCallTarget, CustomCallTrait } from "../ir/custom-call.js";
import { isComplex } from "../ir/element-type.js";
import type { Instruction } from "../ir/instruction.js";
import { at, omit, range } from "../ir/lists.js";
import { arrayShape } from "../ir/shape.js";
import { defineCustomCall } from "./define.js";
import { FfiSettings } from "./ffi.js";
import { JsonSettings } from "./json-settings.js";
import { ROUTINES, type Letters } from "./lapack-routines.js";
import { callLapack } from "./lapack.js";
import { columnMajor, storedOperands, throughMemory, type Output } from "./matrix-memory.js";

type Expand = (b: Builder, operands: readonly Instruction[], settings: FfiSettings) => readonly Output[];

interface Options {
  readonly traits?: readonly CustomCallTrait[];
  readonly isRowMajor?: (settings: FfiSettings) => boolean;
}

/** `names` come after "cu" or "hip". */
const define = (
  names: readonly string[],
  expand: Expand,
  { traits = [], isRowMajor }: Options = {},
): CustomCallTarget =>
  defineCustomCall({
    targets: names.flatMap((name) => [`cu${name}`, `hip${name}`]),
    traits,
    config: (instr) => new FfiSettings(instr),
    check: (instr) => void storedOperands(instr),
    expand(operands, settings, b, instr) {
      const order = isRowMajor?.(settings) ? arrayShape : columnMajor;
      return throughMemory(b, instr, operands, (seen) => expand(b, seen, settings), order);
    },
  });

const triangleOf = (settings: FfiSettings | JsonSettings): Letters => ({ uplo: settings.boolean("lower") ? "L" : "U" });

function adjoint(b: Builder, x: Instruction): Instruction {
  const rank = x.dims.length;
  const flipped = b.transpose(x, [...range(rank - 2), rank - 1, rank - 2]);
  if (!isComplex(x.type)) return flipped;
  return b.emit("complex", [b.emit("real", [flipped]), b.neg(b.emit("imag", [flipped]))]);
}

/** U and Vᴴ are left out unless the call asks for them. */
function svd(
  b: Builder,
  operands: readonly Instruction[],
  settings: FfiSettings,
): Record<"s" | "u" | "vh" | "info", Output> {
  const mode = settings.boolean("compute_uv") ? (settings.boolean("full_matrices") ? "A" : "S") : "N";
  const [, s, u, vh, info] = callLapack(b, ROUTINES.gesdd, operands, { mode });
  return mode === "N" ? { s, u: undefined, vh: undefined, info } : { s, u, vh, info };
}

/** The library then factors the transpose of a row-major matrix, whose U and Vᴴ change places. */
const isTransposed = (settings: FfiSettings): boolean => settings.boolean("transposed");

function lapackEigen(b: Builder, operands: readonly Instruction[], settings: FfiSettings): Instruction[] {
  const job = (side: string): string => (settings.boolean(side) ? "V" : "N");
  return callLapack(b, ROUTINES.geev, operands, { compute_left: job("left"), compute_right: job("right") });
}

/** A real matrix gets real vectors: the two columns of a conjugate pair hold the first's real and imaginary parts. */
const packedEigen: Expand = (b, operands, settings) => {
  const results = lapackEigen(b, operands, settings);
  if (isComplex(at(operands, 0).type)) return [undefined, ...results];
  const imaginary = at(results, 1);
  const packed = (vectors: Instruction): Instruction => {
    const rank = vectors.dims.length;
    const isSecond = b.broadcastInDim(b.lt(imaginary, 0), vectors.dims, omit(range(rank), [rank - 2]));
    return b.select(isSecond, b.neg(b.emit("imag", [vectors])), b.emit("real", [vectors]));
  };
  const vectors = ["left", "right"].map((side, i) => (settings.boolean(side) ? packed(at(results, 2 + i)) : undefined));
  return [undefined, b.emit("complex", [at(results, 0), imaginary]), ...vectors, at(results, 4)];
};

/** It has no `info`, so a singular system shows in its solution. */
const solveTridiagonal: Expand = (b, operands) => {
  const results = callLapack(b, ROUTINES.gtsv, operands);
  const solution = at(results, 3);
  const info = at(results, 4);
  return [b.select(b.broadcastInDim(b.eq(info, 0), solution.dims, range(info.dims.length)), solution, NaN)];
};

/** What XLA itself made of the `cholesky` op. The second result is workspace. */
const xlaCholesky = defineCustomCall({
  targets: ["__cusolver$cholesky"],
  traits: ["fails-to-nan"],
  config: (instr) => JsonSettings.read(instr, undefined, triangleOf),
  check: (instr) => void storedOperands(instr),
  expand: (operands, letters, b, instr) =>
    throughMemory(b, instr, operands, (seen) => {
      const [factor, info] = callLapack(b, ROUTINES.potrf, seen, letters);
      return [factor, undefined, info];
    }),
});

export const cusolverTargets = [
  define(["solver_getrf_ffi"], (b, operands) => callLapack(b, ROUTINES.getrf, operands)),
  define(
    ["solver_potrf_ffi"],
    (b, operands, settings) => callLapack(b, ROUTINES.potrf, operands, triangleOf(settings)),
    { traits: ["fails-to-nan"] },
  ),
  define(["solver_geqrf_ffi"], (b, operands) => callLapack(b, ROUTINES.geqrf, operands)),
  define(["solver_orgqr_ffi"], (b, operands) => callLapack(b, ROUTINES.orgqr, operands)),
  define(["solver_syevd_ffi"], (b, operands, settings) =>
    callLapack(b, ROUTINES.syevd, operands, { mode: "V", ...triangleOf(settings) }),
  ),
  define(
    ["solver_gesvd_ffi", "solver_gesdd_ffi"],
    (b, operands, settings) => {
      const { s, u, vh, info } = svd(b, operands, settings);
      return isTransposed(settings) ? [undefined, s, vh, u, info] : [undefined, s, u, vh, info];
    },
    { isRowMajor: isTransposed },
  ),
  define(["solver_gesvdj_ffi", "solver_gesvdp_ffi"], (b, operands, settings) => {
    const { s, u, vh, info } = svd(b, operands, settings);
    return [undefined, s, u, vh && adjoint(b, vh), info];
  }),
  define(["solver_geev_ffi"], packedEigen),
  define(["hybrid_eig_real", "hybrid_eig_comp"], lapackEigen),
  define(["sparse_gtsv2_ffi"], solveTridiagonal),
  xlaCholesky,
];
