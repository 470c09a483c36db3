/** What a format does with its extreme codes. */
type Specials =
  | "ieee" // infinities and NaNs under the top exponent
  | "one-nan" // no infinity; the top code is NaN
  | "unsigned-zero" // no infinity; the code of -0 is NaN
  | "finite" // neither; overflow saturates
  | "exponent-only"; // an unsigned power of two; the top code is NaN

const double = new Float64Array(1);
const words = new Uint32Array(double.buffer);
const POWERS_OF_TWO = Float64Array.from({ length: 512 }, (_, i) => 2 ** (i - 256));
/** Adding and then subtracting this rounds a small double to the nearest even integer. */
const INTEGER_ROUNDER = 2 ** 52;

/** A binary float narrower than f32, held as its bits. */
export class FloatFormat {
  readonly signBit: number;
  readonly largestFiniteCode: number;
  readonly nanCode: number;
  readonly #overflowCode: number;
  readonly #codeCount: number;
  #values: Float32Array | undefined;

  constructor(
    readonly exponentBits: number,
    readonly mantissaBits: number,
    readonly bias: number,
    readonly specials: Specials,
  ) {
    const top = 2 ** (exponentBits + mantissaBits) - 1;
    const infinity = top + 1 - 2 ** mantissaBits;
    this.signBit = specials === "exponent-only" ? 0 : top + 1;
    this.#codeCount = this.signBit * 2 || 2 ** exponentBits;
    const codes: Record<Specials, [number, number, number]> = {
      ieee: [infinity - 1, infinity + 2 ** (mantissaBits - 1), infinity],
      "one-nan": [top - 1, top, top],
      "unsigned-zero": [top, top + 1, top + 1],
      finite: [top, top + 1, top],
      "exponent-only": [top - 1, top, top],
    };
    [this.largestFiniteCode, this.nanCode, this.#overflowCode] = codes[specials];
  }

  /** The value of every code; each is exact in f32. */
  get values(): Float32Array {
    return (this.#values ??= new Float32Array(this.#codeCount).map((_, code) => this.#compute(code)));
  }

  /** Reading a few constants does not make the table of `values`. */
  decode(code: number): number {
    return this.#values?.[code] ?? (code < this.#codeCount ? this.#compute(code) : NaN);
  }

  /** The nearest code, ties to even, in one rounding. */
  encode(value: number): number {
    double[0] = value;
    const high = words[1]!;
    const sign = high >>> 31 ? this.signBit : 0;
    if (Number.isNaN(value)) return this.specials === "finite" ? this.nanCode : sign | this.nanCode;
    if (this.specials === "exponent-only") return this.#encodeExponent(value, high);
    const exponent = Math.max(((high >>> 20) & 0x7ff) - 1023, 1 - this.bias);
    if (exponent > 128) return sign | this.#overflowCode;
    const scaled = Math.abs(value) * POWERS_OF_TWO[256 + this.mantissaBits - exponent]!;
    const code = ((exponent + this.bias - 1) << this.mantissaBits) + (scaled + INTEGER_ROUNDER - INTEGER_ROUNDER);
    if (code > this.largestFiniteCode) return sign | this.#overflowCode;
    return code === 0 && this.specials === "unsigned-zero" ? 0 : sign | code;
  }

  round(value: number): number {
    return this.decode(this.encode(value));
  }

  #encodeExponent(value: number, high: number): number {
    if (value <= 0) return this.nanCode;
    const exponent = (high >>> 20) - 1023 + ((high >>> 19) & 1);
    return Math.min(Math.max(exponent + this.bias, 0), this.nanCode);
  }

  #compute(code: number): number {
    if (this.specials === "exponent-only") return code === this.nanCode ? NaN : 2 ** (code - this.bias);
    if (this.specials === "unsigned-zero" && code === this.nanCode) return NaN;
    const sign = code & this.signBit ? -1 : 1;
    const magnitude = code & (this.signBit - 1);
    if (magnitude > this.largestFiniteCode) {
      return this.specials === "ieee" && magnitude === this.#overflowCode ? sign * Infinity : NaN;
    }
    const exponent = magnitude >> this.mantissaBits;
    const fraction = magnitude - (exponent << this.mantissaBits);
    const significand = exponent === 0 ? fraction : fraction + (1 << this.mantissaBits);
    return sign * significand * POWERS_OF_TWO[256 + Math.max(exponent, 1) - this.bias - this.mantissaBits]!;
  }
}
