import { integerType, isFloat, leastExponentOf, typeInfo, workingType, type ElementType } from "../ir/element-type.js";
import type { Instruction } from "../ir/instruction.js";
import type { Builder } from "./builder.js";

/** The greatest power of two that is no greater than a magnitude, or the least normal number of `target`. */
function binade(b: Builder, magnitude: Instruction, target: ElementType): Instruction {
  const { bits, exponentBits, mantissaBits } = typeInfo[magnitude.type];
  const mask = ((1n << BigInt(exponentBits)) - 1n) << BigInt(mantissaBits);
  const power = b.bitcastConvert(
    b.and(b.bitcastConvert(magnitude, integerType("unsigned", bits)), mask),
    magnitude.type,
  );
  return b.max(power, 2 ** leastExponentOf(target));
}

/**
 * A `stochastic-convert` of `input` to `type`, in plain arithmetic. It rounds the magnitude up if the random bits, read
 * as a fraction, are below what truncation would lose.
 */
export function spellStochasticConvert(
  b: Builder,
  input: Instruction,
  random: Instruction,
  type: ElementType,
): Instruction {
  const wide = workingType(...[input.type, type].filter(isFloat));
  function rounded(units: Instruction): Instruction {
    const whole = b.floor(units);
    const threshold = b.convert(b.mul(b.sub(units, whole), 2 ** typeInfo[random.type].bits), random.type);
    return b.add(whole, b.convert(b.lt(random, threshold), wide));
  }
  const x = b.convert(input, wide);
  let magnitude = b.abs(x);
  if (isFloat(type)) {
    const power = binade(b, magnitude, type);
    const steps = 2 ** typeInfo[type].mantissaBits;
    magnitude = b.mul(b.div(rounded(b.mul(b.div(magnitude, power), steps)), steps), power);
  } else magnitude = rounded(magnitude);
  return b.convert(b.select(b.isFinite(x), b.mul(b.sign(x), magnitude), x), type);
}
