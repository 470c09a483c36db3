import { isFloat, type ElementType } from "../../ir/element-type.js";
import type { Operation } from "./operations.js";
import { isHalf, isWide } from "./types.js";

const HALF_COSTS = {
  bf16: { widen: 1, narrow: 8, round: 8 },
  f16: { widen: 11, narrow: 18, round: 11 },
};

const TO_ODD: Operation = { kind: "round-to-odd", name: "f64 rounded odd", type: "f32", cost: 16 };

/** The operations that take one computable type to another, in order. */
export function conversionSteps(from: ElementType, to: ElementType): Operation[] {
  const step = (type: ElementType, cost: number): Operation => ({
    kind: "convert",
    name: `${from} to ${type}`,
    type,
    cost,
    from,
  });
  const via = (first: Operation): Operation[] => [first, ...conversionSteps(first.type, to)];
  if (from === to) return [];
  if (isHalf(from)) return via(step("f32", HALF_COSTS[from].widen));
  if (from === "pred") return via(step("u8", 1));
  if (isHalf(to)) {
    if (from === "f32") return [step(to, HALF_COSTS[to].narrow)];
    // From an integer XLA rounds twice too. It cannot matter to f16, which overflows long before f32 loses a bit.
    return via(from === "f64" ? TO_ODD : step("f32", 2));
  }
  if (to === "pred" || !isFloat(from)) return [step(to, 2)];
  if (from === "f32" && isWide(to)) return via(step("f64", 3));
  return [step(to, to === "f32" ? 3 : 8)];
}

export const widensHalf = (operation: Operation): boolean => operation.kind === "convert" && isHalf(operation.from);

/** The one operation that does `first` and then `second`, if they go to a narrow float and back. */
export function roundTrip(first: Operation, second: Operation): Operation | undefined {
  const through = first.type;
  if (first.kind !== "convert" || !isHalf(through) || !widensHalf(second)) return undefined;
  return { kind: "round", name: `f32 through ${through}`, type: "f32", cost: HALF_COSTS[through].round, through };
}
