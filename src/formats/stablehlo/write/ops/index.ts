// Every opcode has a writer here.
import type { Instruction } from "../../../../ir/instruction.js";
import type { Opcode } from "../../../../ir/ops/index.js";
import { mixesPrecision } from "../../../../rewrite/guards.js";
import { inOneFloatType } from "../expansions/precision.js";
import type { Site, Writers } from "../site.js";
import type { Value } from "../values.js";
import { asyncWriters } from "./async.js";
import { collectiveWriters } from "./collectives.js";
import { contractionWriters } from "./contractions.js";
import { controlWriters } from "./control.js";
import { effectWriters } from "./effects.js";
import { elementwiseWriters } from "./elementwise.js";
import { movementWriters } from "./movement.js";
import { reductionWriters } from "./reductions.js";
import { valueWriters } from "./values.js";

const writers: Writers<Opcode> = {
  ...valueWriters,
  ...elementwiseWriters,
  ...movementWriters,
  ...reductionWriters,
  ...contractionWriters,
  ...controlWriters,
  ...effectWriters,
  ...collectiveWriters,
  ...asyncWriters,
};

const dispatch = <K extends Opcode>(opcode: K, instr: Instruction<K>, site: Site): Value =>
  writers[opcode](instr, site);

export function writeInstruction(instr: Instruction, site: Site): Value {
  // An op with a region, or one that hands a value on, converts each array by itself.
  const needsOneType = instr.callees.length === 0 && !instr.hasTrait("identity") && mixesPrecision(instr);
  return needsOneType ? site.expand(inOneFloatType(instr)) : dispatch(instr.opcode, instr, site);
}
