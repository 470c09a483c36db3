// The sliding window that reduce-window, select-and-scatter and convolution share.
import type { WindowDimension } from "../../ir/attributes.js";
import { product } from "../../ir/lists.js";

/** A tap that falls on padding, or between the elements of a dilated input. */
export const HOLE = -1;

export class SlidingWindow {
  /** The offset in the input of each element of the window, in row-major order, or `HOLE`. */
  readonly taps: Int32Array;

  constructor(
    readonly window: readonly WindowDimension[],
    readonly inputDims: readonly number[],
    readonly inputStrides: readonly number[],
    readonly outputDims: readonly number[],
  ) {
    this.taps = new Int32Array(product(window.map(({ size }) => size)));
  }

  /** Sets `taps` for the output element with this row-major index. */
  moveTo(output: number): void {
    const { window, inputDims, inputStrides, outputDims, taps } = this;
    taps[0] = 0;
    let rest = output;
    let known = 1;
    for (let d = window.length - 1; d >= 0; d--) {
      const { size, stride, padLow, baseDilation, windowDilation } = window[d]!;
      const origin = (rest % outputDims[d]!) * stride - padLow;
      // Downwards, since the taps of the inner dimensions are read from where those for k = 0 go.
      for (let k = size - 1; k >= 0; k--) {
        const index = (origin + k * windowDilation) / baseDilation;
        const isInside = index >= 0 && index < inputDims[d]! && Number.isInteger(index);
        const offset = index * inputStrides[d]!;
        for (let i = 0; i < known; i++) taps[k * known + i] = isInside && taps[i] !== HOLE ? taps[i]! + offset : HOLE;
      }
      rest = Math.floor(rest / outputDims[d]!);
      known *= size;
    }
  }
}
