// How far a float may be from the one wanted, where the user has not said. `--check` and `--expect` both ask here.
import { lanesOf, literalFromLanes } from "../../interp/lanes.js";
import { cloneModule } from "../../ir/copy.js";
import { componentType, isComplex, isFloat, typeInfo, type ElementType } from "../../ir/element-type.js";
import { arraysOf, holdsFloats, mapLiteral, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { arraysIn, isArray } from "../../ir/shape.js";

/** What one array of a result came to, and what it came to on nudged arguments. */
export interface Wobble {
  readonly plain: ArrayLiteral;
  readonly nudged: ArrayLiteral;
  readonly units: number;
}

/** By how many units in the last place a run moves its arguments. `mixer`, any large odd number, picks the directions. */
export interface Nudge {
  readonly units: number;
  readonly mixer: number;
}

/** Runs that together show a program's own rounding noise. A small nudge may be rounded away before it gets anywhere. */
export const NUDGES: readonly Nudge[] = [
  { units: 1, mixer: 0x9e3779b1 },
  { units: 2, mixer: 0x85ebca6b },
  { units: 4, mixer: 0xc2b2ae35 },
];

/** In the narrowest types a few units are no longer a small part of a number. */
const LARGEST_NUDGE = 1 / 8;
/** Values this many times the rest are outliers. */
const OUTLIER_RATIO = 32;
/** So are those above a gap this wide, which chance all but never leaves. */
const WIDE_GAP = 1024;
/** More of a smooth distribution than this never lies that far below its median. */
const SMOOTH_TAIL = 0.1;
/** A few runs show the size of the noise, but not its peak. */
export const NOISE_MARGIN = 4;

/** The mantissa bits of the narrowest float type that the module computes in, or that `values` hold. */
export function precisionOf(module: Module, ...values: readonly Literal[]): number {
  let bits = 52;
  for (const { shape } of [...allInstructions(module), ...values.flatMap(arraysOf)]) {
    if (isArray(shape) && isFloat(componentType(shape.type))) bits = Math.min(bits, typeInfo[shape.type].mantissaBits);
  }
  return bits;
}

/** Eight units in the last place, within bounds. */
export const defaultRtol = (precision: number): number => Math.min(Math.max(1e-3, 2 ** (3 - precision)), 0.25);

/**
 * The median size of the values that are not 0. Where some lie far below it, being many or cut off by a gap, it is
 * the median of those: the large ones are then a mask or the like, however many they are.
 */
function typicalSize(values: Float64Array): number {
  const sizes = values.map(Math.abs).filter((size) => size > 0 && size < Infinity);
  sizes.sort();
  const aboveGap = sizes.findIndex((size, i) => i > 0 && size > WIDE_GAP * sizes[i - 1]!);
  for (let count = aboveGap < 0 ? sizes.length : aboveGap; count > 0;) {
    const median = sizes[(count - 1) >> 1]!;
    const farBelow = sizes.findIndex((size) => size >= median / OUTLIER_RATIO);
    const isCutOff = sizes[farBelow]! > median / 2;
    if (farBelow === 0 || (farBelow <= count * SMOOTH_TAIL && !isCutOff)) return median;
    count = farBelow;
  }
  return 0;
}

/** One step between subnormals, or all of them in the types where XLA flushes them to 0. */
function underflowOf(type: ElementType): number {
  const { exponentBits, mantissaBits, format } = typeInfo[type];
  const smallestNormal = 2 ** (1 - (format?.bias ?? 2 ** (exponentBits - 1) - 1));
  return exponentBits >= 8 ? smallestNormal : smallestNormal * 2 ** -mantissaBits;
}

/** The most that a unit of nudge moves any element that it moves out of tolerance, with a margin. */
export function noiseIn(wobbles: readonly Wobble[], rtol: number, atol: number): number {
  let largest = 0;
  for (const { plain, nudged, units } of wobbles) {
    const moved = lanesOf(nudged);
    lanesOf(plain).forEach((value, i) => {
      const noise = (NOISE_MARGIN * Math.abs(value - (moved[i] ?? value))) / units;
      if (noise < Infinity && noise > atol + rtol * Math.abs(value)) largest = Math.max(largest, noise);
    });
  }
  return largest;
}

/** A Fourier transform spreads the rounding error of its largest element over all, and over both parts of each. */
function spectralNoiseIn(array: ArrayLiteral): number {
  const { type } = array.shape;
  if (!isComplex(type)) return 0;
  const largest = lanesOf(array).reduce((most, x) => (Number.isFinite(x) ? Math.max(most, Math.abs(x)) : most), 0);
  return NOISE_MARGIN * 2 ** -typeInfo[type].mantissaBits * largest;
}

/**
 * A sum that cancels keeps the error of its terms, which the array's typical size hints at. Where whole sums cancel,
 * as in a residual, the values cannot tell small from noise, and only `wobbles` can.
 */
export function defaultAtol(want: ArrayLiteral, rtol: number, wobbles: readonly Wobble[] = []): number {
  if (!holdsFloats(want)) return 0;
  const typical = typicalSize(lanesOf(want));
  const types = [want, ...wobbles.map(({ plain }) => plain)].map(({ shape }) => componentType(shape.type));
  const atol = Math.max(rtol * typical, ...types.map(underflowOf));
  const noise = Math.max(noiseIn(wobbles, rtol, atol), spectralNoiseIn(want));
  // A result that jumps, as a rounding to whole numbers does, must not excuse everything beside it.
  const mostNoise = rtol * Math.max(1, NOISE_MARGIN * typical);
  return Math.max(atol, Math.min(noise, mostNoise));
}

/**
 * The value with its floats moved a little. Equal numbers stay equal. Whole ones may be masks or labels, so 0 and 1
 * stay, and the rest still truncate to what they were.
 */
export function nudged(value: Literal, precision: number, { units, mixer }: Nudge): Literal {
  return mapLiteral(value, (array) => {
    if (!holdsFloats(array)) return array;
    const unit = 2 ** -Math.min(precision, typeInfo[array.shape.type].mantissaBits);
    const step = Math.min(units * unit, LARGEST_NUDGE);
    const lanes = lanesOf(array);
    const words = new Uint32Array(lanes.buffer);
    const moved = lanes.map((x, i) => {
      const hash = Math.imul(words[2 * i]! ^ words[2 * i + 1]!, mixer);
      if (!Number.isInteger(x)) return x * (hash < 0 ? 1 - step : 1 + step);
      return Math.abs(x) > 1 ? x * (1 + step) : x;
    });
    return literalFromLanes(array.shape, moved);
  });
}

/** A module that takes no floats has its constants changed in their place. Any other is returned as it is. */
export function withConstantsChanged(module: Module, change: (value: Literal) => Literal): Module {
  const taken = module.entry.parameters.flatMap(({ shape }) => arraysIn(shape));
  if (taken.some(({ type }) => isFloat(componentType(type)))) return module;
  const copy = cloneModule(module);
  for (const instr of allInstructions(copy)) {
    if (instr.opcode !== "constant" || !instr.attrs.literal) continue;
    instr.parent.rebuild(instr, { attrs: { literal: change(instr.attrs.literal) } });
  }
  return copy;
}
