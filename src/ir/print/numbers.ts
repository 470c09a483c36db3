// Floats as C's printf writes them, which is how XLA does.

/** Each is exact in a double. */
export const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, n) => Number(`1e${n}`));

const scale = (value: number, shift: number): number =>
  shift < 0 ? value / (POWERS_OF_TEN[-shift] ?? NaN) : value * (POWERS_OF_TEN[shift] ?? NaN);

/** As `toExponential`, but a tie goes to the even digit. */
function exponential(magnitude: number, digits: number): string {
  // A tie has few decimals, and so few binary places.
  if (Number.isInteger(magnitude * 2 ** 26)) {
    // oxlint-disable-next-line number-arg-out-of-range -- the limit is 100
    const exact = magnitude.toExponential(99);
    const kept = exact.slice(0, digits + 1);
    const rest = exact.slice(digits + 1);
    if (/[02468]\.?$/.test(kept) && /^50*e/.test(rest)) return kept + rest.slice(rest.indexOf("e"));
  }
  return magnitude.toExponential(digits - 1);
}

/** `figures` have no trailing zero, and the first of them counts in units of ten to the `exponent`. */
function layOut(figures: string, exponent: number, digits: number): string {
  const isScientific = exponent < -4 || exponent >= digits;
  if (exponent < 0 && !isScientific) return "0.000".slice(0, 1 - exponent) + figures;
  const whole = isScientific ? 1 : exponent + 1;
  const number =
    figures.length > whole ? `${figures.slice(0, whole)}.${figures.slice(whole)}` : figures.padEnd(whole, "0");
  return isScientific ? `${number}e${exponent < 0 ? "-" : "+"}${String(Math.abs(exponent)).padStart(2, "0")}` : number;
}

function layOutExponential(text: string, digits: number): string {
  const mark = text.indexOf("e");
  let end = mark;
  while (end > 2 && text[end - 1] === "0") end--;
  return layOut(text.charAt(0) + text.slice(2, end), Number(text.slice(mark + 1)), digits);
}

/** The first `digits` figures as an integer, by arithmetic, which is far faster than text. NaN where that is unsure. */
function leadingFigures(magnitude: number, exponent: number, digits: number): number {
  const scaled = scale(magnitude, digits - 1 - exponent);
  const figures = Math.round(scaled);
  const isSure = digits <= 9 && Math.abs(scaled - figures) < 0.499;
  return isSure && scaled >= POWERS_OF_TEN[digits - 1]! && figures < POWERS_OF_TEN[digits]! ? figures : NaN;
}

/** C's `%.{digits}g`, for a finite value. */
export function formatGeneral(value: number, digits: number): string {
  if (value === 0) return Object.is(value, -0) ? "-0" : "0";
  if (value < 0) return `-${formatGeneral(-value, digits)}`;
  const exponent = Math.floor(Math.log10(value));
  let figures = leadingFigures(value, exponent, digits) | 0;
  if (figures === 0) return layOutExponential(exponential(value, digits), digits);
  while (figures % 10 === 0) figures /= 10;
  return layOut(String(figures), exponent, digits);
}

/** An f32 with 6 digits if those read back, or else 9. */
export function formatSingle(value: number): string {
  const magnitude = Math.abs(value);
  const exponent = Math.floor(Math.log10(magnitude));
  const short = scale(leadingFigures(magnitude, exponent, 6), exponent - 5) || Number(magnitude.toExponential(5));
  return formatGeneral(value, Math.fround(short) === magnitude ? 6 : 9);
}

/** An f64 with 15 digits if those read back, or else 17. */
export const formatDouble = (value: number): string =>
  formatGeneral(value, Number(value.toExponential(14)) === value ? 15 : 17);
