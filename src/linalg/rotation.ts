/** A plane rotation, by its cosine and sine. */
export interface Rotation {
  readonly c: number;
  readonly s: number;
}

/** Lengths below this are near the subnormals, which have too few digits to give a direction. */
export const TINY = 2 ** -900;

/** The rotation that takes (x, y) to (r, 0). Its cosine is never negative, which settles the signs of all vectors. */
export function rotationOnto(x: number, y: number): Rotation & { readonly r: number } {
  if (y === 0) return { c: 1, s: 0, r: x };
  const length = Math.hypot(x, y);
  const r = x < 0 ? -length : length;
  return length < TINY ? { ...rotationOnto(x / TINY, y / TINY), r } : { c: x / r, s: y / r, r };
}
