// What the passes that move and fold converts look for.
import { isSharded, typeInfo, widerType, type ElementType, type Instruction } from "../../toolkit/index.js";
import { isPlain } from "../simplify/algsimp/match.js";

/** f16 is not narrower than bf16 in this sense: it would lose digits. */
export const isNarrower = (type: ElementType, than: ElementType): boolean =>
  type !== than &&
  widerType(than, type) === than &&
  (typeInfo[type].mantissaBits === 0 ||
    (typeInfo[type].mantissaBits <= typeInfo[than].mantissaBits && typeInfo[type].bits < typeInfo[than].bits));

/** Of less than a byte. Backends do little with such a type but convert it. */
export const isPacked = (type: ElementType): boolean => type !== "pred" && typeInfo[type].bits < 8;

/** A dot or a convolution: two factors, with no scales or groups whose types would have a say. */
export const isProduct = (instr: Instruction): instr is Instruction<"dot" | "convolution"> =>
  instr.hasTrait("contraction") && instr.operands.length === 2;

/** Whether its factors may come in other types. An algorithm names the types that it takes. */
export const takesAnyFactors = (instr: Instruction): boolean => isProduct(instr) && instr.attrs.algorithm === undefined;

/** A convert that can be left out with no control edge or sharding lost. */
export const isBareConvert = (instr: Instruction): instr is Instruction<"convert"> =>
  instr.opcode === "convert" && isPlain(instr) && !isSharded(instr);
