// The kinds and sizes of matrix that every decomposition is tried on.
import { matrixOf, partsAt, product, random } from "./matrices.js";

export const WIDTHS = [
  ["real", 1],
  ["complex", 2],
];

const changed = (change) => (m, n, width) => {
  const a = random(m, n, width);
  return matrixOf(m, n, width, (i, j) => partsAt(a, i, j).map((x) => x * change(i, j)));
};
const filled = (entry) => (m, n, width) => matrixOf(m, n, width, (i, j) => entry(i, j, n));

export const KINDS = Object.entries({
  random,
  zero: filled(() => 0),
  identity: filled((i, j) => Number(i === j)),
  ones: filled(() => [1, 1]),
  hilbert: filled((i, j) => 1 / (i + j + 1)),
  jordan: filled((i, j) => Number(j === i + 1)),
  "shifted jordan": filled((i, j) => Number(i === j + 1) + 2 * Number(i === j)),
  cyclic: filled((i, j, n) => Number(i === (j + 1) % n)),
  wilkinson: filled((i, j, n) => (i === j ? Math.abs(i - (n - 1) / 2) : Number(Math.abs(i - j) === 1))),
  "rank 2": (m, n, width) => product(random(m, 2, width), random(2, n, width, 2)).copy(width),
  sparse: changed((i, j) => Number((i * 7 + j * 3) % 5 === 0)),
  "graded down": changed((i, j) => 1e-5 ** (i + j)),
  "graded up": changed((i, j) => 3 ** (i + j)),
  huge: changed(() => 1e300),
  tiny: changed(() => 1e-300),
});

export const SIZES = [0, 1, 2, 3, 4, 7, 40];
export const SHAPES = [...SIZES.map((n) => [n, n]), [0, 3], [3, 0], [1, 4], [4, 1], [5, 4], [4, 5], [30, 7], [7, 30]];
