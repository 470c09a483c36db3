// Floats as C's printf writes them, which is how XLA does.

/** Each is exact in a double. */
export const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, n) => Number(`1e${n}`));

/** As `toExponential`, but a tie goes to the even digit. */
function exponential(value: number, digits: number): string {
  const longer = value.toExponential(digits);
  const isEvenTie = /[02468]\.?5e/.test(longer) && value.toExponential(99).includes(`5${"0".repeat(99 - digits)}e`);
  return isEvenTie ? longer.replace(/\.?5e/, "e") : value.toExponential(digits - 1);
}

/** The double nearest to `value` rounded to at most 15 significant digits. */
export function roundToDigits(value: number, digits: number): number {
  const shift = digits - 1 - Math.floor(Math.log10(Math.abs(value)));
  const power = POWERS_OF_TEN[Math.abs(shift)];
  if (power !== undefined && digits <= 9) {
    // Several times as fast as going through text, and the same unless close to a tie.
    const scaled = shift < 0 ? value / power : value * power;
    const whole = Math.round(scaled);
    if (Math.abs(scaled - whole) < 0.499) return shift < 0 ? whole * power : whole / power;
  }
  return Number(exponential(value, digits));
}

/** C's `%.{digits}g`, for a finite value. */
export function formatGeneral(value: number, digits: number): string {
  if (value === 0) return Object.is(value, -0) ? "-0" : "0";
  if (digits <= 15) {
    const rounded = roundToDigits(value, digits);
    if (Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < POWERS_OF_TEN[digits]!) return String(rounded);
  }
  const [mantissa = "", exponentText] = exponential(Math.abs(value), digits).split("e");
  const [sign, exponent] = [value < 0 ? "-" : "", Number(exponentText)];
  const figures = mantissa.replace(".", "").replace(/0+$/, "");
  const withPoint = (whole: number): string =>
    sign + figures.slice(0, whole).padEnd(whole, "0") + (figures.length > whole ? `.${figures.slice(whole)}` : "");
  if (exponent < -4 || exponent >= digits) {
    return `${withPoint(1)}e${exponent < 0 ? "-" : "+"}${String(Math.abs(exponent)).padStart(2, "0")}`;
  }
  return exponent < 0 ? `${sign}0.${"0".repeat(-exponent - 1)}${figures}` : withPoint(exponent + 1);
}
