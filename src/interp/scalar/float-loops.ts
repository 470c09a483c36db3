// The commonest float ops as loops of their own. A loop shared by all ops calls each one, and boxes every double.
import type { LaneOp } from "../lanes.js";

export const add: LaneOp = (count, out, x, y) => {
  for (let i = 0; i < count; i++) out[i] = x[i]! + y[i]!;
};

export const subtract: LaneOp = (count, out, x, y) => {
  for (let i = 0; i < count; i++) out[i] = x[i]! - y[i]!;
};

export const multiply: LaneOp = (count, out, x, y) => {
  for (let i = 0; i < count; i++) out[i] = x[i]! * y[i]!;
};

export const divide: LaneOp = (count, out, x, y) => {
  for (let i = 0; i < count; i++) out[i] = x[i]! / y[i]!;
};

export const maximum: LaneOp = (count, out, x, y) => {
  for (let i = 0; i < count; i++) out[i] = Math.max(x[i]!, y[i]!);
};

export const minimum: LaneOp = (count, out, x, y) => {
  for (let i = 0; i < count; i++) out[i] = Math.min(x[i]!, y[i]!);
};

export const negate: LaneOp = (count, out, x) => {
  for (let i = 0; i < count; i++) out[i] = -x[i]!;
};

export const sqrt: LaneOp = (count, out, x) => {
  for (let i = 0; i < count; i++) out[i] = Math.sqrt(x[i]!);
};

export const exp: LaneOp = (count, out, x) => {
  for (let i = 0; i < count; i++) out[i] = Math.exp(x[i]!);
};

export const tanh: LaneOp = (count, out, x) => {
  for (let i = 0; i < count; i++) out[i] = Math.tanh(x[i]!);
};
