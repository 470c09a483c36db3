// CUB's and rocPRIM's sorts and scans.
import { spellBitcast } from "../builder/bitcasts.js";
import type { Builder } from "../builder/builder.js";
import { isFloat, workingType } from "../ir/element-type.js";
import { ensure } from "../ir/error.js";
import { operandShapes, type Instruction } from "../ir/instruction.js";
import { at, product } from "../ir/lists.js";
import { arrayShape } from "../ir/shape.js";
import { defineCustomCall } from "./define.js";
import { FfiSettings } from "./ffi.js";
import { JsonSettings } from "./json-settings.js";
import { ensureArrayOperands, ensureDims, refuse, resultOf, withScratch, type Call } from "./library-calls.js";

/** Of `kind`, in a scan's settings. */
const SUM = 1;

/** The settings are JSON until XLA has sized the workspace, and always in older releases. */
const hasDictionary = ({ attrs }: Call): boolean => attrs.api_version === "API_VERSION_TYPED_FFI";

function readIsDescending(instr: Call): boolean {
  if (!hasDictionary(instr)) return JsonSettings.read(instr, undefined, (settings) => settings.boolean("descending"));
  const settings = new FfiSettings(instr);
  settings.ensureOnly(["descending", "batch_size"]);
  const rows = product(resultOf(instr).dims.slice(0, -1));
  if (settings.integer("batch_size", rows) !== rows) refuse("what it sorts are not the rows of its operand");
  return settings.boolean("descending");
}

/** A radix sort orders floats by their bits, NaNs too, but takes the two zeros as equal. */
function precedes(b: Builder, x: Instruction, y: Instruction, direction: "LT" | "GT"): Instruction {
  if (!isFloat(x.type)) return b.emit("compare", [x, y], { direction });
  const withOneZero = (key: Instruction): Instruction => b.select(b.eq(key, 0), 0, key);
  return b.emit("compare", [withOneZero(x), withOneZero(y)], { direction, type: "TOTALORDER" });
}

interface Scan {
  /** The array as it lies in memory. The sums run along the middle dimension. */
  readonly dims: readonly number[];
  readonly isReversed: boolean;
}

const SCAN_SIZES = ["column_length", "row_length", "vector_length"];

function scanOf(settings: FfiSettings | JsonSettings, isSum: boolean): Scan {
  if (!isSum) refuse("it is a scan of another kind than a sum");
  const dims = SCAN_SIZES.map((key) => settings.integer(key));
  ensure(Math.min(...dims) >= 0, () => "the lengths in its backend config cannot be negative");
  return { dims, isReversed: settings.boolean("is_reverse") };
}

function readScan(instr: Call): Scan {
  if (!hasDictionary(instr)) {
    return JsonSettings.read(instr, undefined, (settings) =>
      scanOf(settings, settings.choice("kind", ["KIND_INVALID", "SUM"]) === "SUM"),
    );
  }
  const settings = new FfiSettings(instr);
  settings.ensureOnly([...SCAN_SIZES, "kind", "is_reverse"]);
  return scanOf(settings, settings.integer("kind") === SUM);
}

/** Each step doubles the number of terms in a sum. */
function runningSums(b: Builder, x: Instruction, { dims, isReversed }: Scan): Instruction {
  let sums = b.convert(x, workingType(x.type));
  for (let distance = 1; distance < at(dims, 1); distance *= 2) {
    const low = isReversed ? -distance : distance;
    sums = b.add(sums, b.pad(sums, 0, [{}, { low, high: -low }, {}]));
  }
  return b.convert(sums, x.type);
}

export const cubTargets = [
  defineCustomCall({
    targets: [
      "__cub$DeviceRadixSort",
      "__cub$DeviceRadixSortUnassignedScratchSize",
      "xla.gpu.ext.cub_sort_keys",
      "xla.gpu.ext.cub_sort_pairs",
      "xla.gpu.ext.cub_sort_unassigned_scratch_size",
    ],
    config: readIsDescending,
    check: (instr) => ensureArrayOperands(instr, operandShapes(instr).length > 1 ? 2 : 1),
    expand(operands, isDescending, b, instr) {
      const last = at(operands, 0).dims.length - 1;
      const sorted = b.sort(operands, last, (c, x, y) => precedes(c, x, y, isDescending ? "GT" : "LT"));
      return withScratch(b, instr, b.leavesOf(sorted).leaves);
    },
  }),
  defineCustomCall({
    targets: ["xla.gpu.ext.cub_scan", "xla.gpu.ext.cub_scan_unassigned_scratch_size"],
    traits: ["reads-layouts"],
    config: readScan,
    check: (instr) => ensureArrayOperands(instr, 1),
    expand(operands, scan, b, instr) {
      const input = at(operands, 0);
      // The operand is constrained to the result's layout.
      const { dims, layout } = resultOf(instr);
      ensureDims(input, dims, "the operand");
      const logical = arrayShape(input.type, dims, layout);
      const stored = arrayShape(input.type, scan.dims);
      const sums = runningSums(b, spellBitcast(b, input, logical, stored), scan);
      return withScratch(b, instr, [spellBitcast(b, sums, stored, logical)]);
    },
  }),
];
