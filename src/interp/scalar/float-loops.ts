// The commonest float ops as loops of their own. A loop shared by all ops calls each one, and boxes every double.
import type { LaneOp } from "../lanes.js";
import { settled } from "./nans.js";

/** These two set only the sign bit, even of a NaN. */
export const negate: LaneOp = (count, out, x) => {
  for (let i = 0; i < count; i++) out[i] = -x[i]!;
};

export const abs: LaneOp = (count, out, x) => {
  for (let i = 0; i < count; i++) out[i] = Math.abs(x[i]!);
};

export const add: LaneOp = (count, out, x, y) => {
  for (let i = 0; i < count; i++) {
    const a = x[i]!;
    const b = y[i]!;
    out[i] = settled(a + b, a, b);
  }
};

export const subtract: LaneOp = (count, out, x, y) => {
  for (let i = 0; i < count; i++) {
    const a = x[i]!;
    const b = y[i]!;
    out[i] = settled(a - b, a, b);
  }
};

export const multiply: LaneOp = (count, out, x, y) => {
  for (let i = 0; i < count; i++) {
    const a = x[i]!;
    const b = y[i]!;
    out[i] = settled(a * b, a, b);
  }
};

export const divide: LaneOp = (count, out, x, y) => {
  for (let i = 0; i < count; i++) {
    const a = x[i]!;
    const b = y[i]!;
    out[i] = settled(a / b, a, b);
  }
};

export const maximum: LaneOp = (count, out, x, y) => {
  for (let i = 0; i < count; i++) {
    const a = x[i]!;
    const b = y[i]!;
    out[i] = settled(Math.max(a, b), a, b);
  }
};

export const minimum: LaneOp = (count, out, x, y) => {
  for (let i = 0; i < count; i++) {
    const a = x[i]!;
    const b = y[i]!;
    out[i] = settled(Math.min(a, b), a, b);
  }
};

export const sqrt: LaneOp = (count, out, x) => {
  for (let i = 0; i < count; i++) {
    const a = x[i]!;
    out[i] = settled(Math.sqrt(a), a, a);
  }
};

export const exp: LaneOp = (count, out, x) => {
  for (let i = 0; i < count; i++) {
    const a = x[i]!;
    out[i] = settled(Math.exp(a), a, a);
  }
};

export const tanh: LaneOp = (count, out, x) => {
  for (let i = 0; i < count; i++) {
    const a = x[i]!;
    out[i] = settled(Math.tanh(a), a, a);
  }
};
