// Every way to grow a module: one for each opcode, and idioms of a few ops that chance would seldom put together.
import { fail, suggestion } from "../../../ir/error.js";
import type { elementwiseOps } from "../../../ir/ops/elementwise.js";
import { OPCODES, opOf, type Opcode } from "../../../ir/ops/index.js";
import type { Step } from "../grower.js";
import { callIdioms, callSteps } from "./calls.js";
import { collectiveIdioms, collectiveSteps } from "./collectives.js";
import { contractionIdioms, contractionSteps } from "./contractions.js";
import { conversionIdioms } from "./conversions.js";
import { effectIdioms, effectSteps } from "./effects.js";
import { elementwiseIdioms, plainElementwise, specialElementwiseSteps } from "./elementwise.js";
import { formIdioms } from "./forms.js";
import { indexingIdioms, indexingSteps } from "./indexing.js";
import { movementIdioms, movementSteps } from "./movement.js";
import { numericSteps } from "./numerics.js";
import { reductionIdioms, reductionSteps } from "./reductions.js";
import { repeatIdioms } from "./repeats.js";
import { trafficIdioms } from "./traffic.js";
import { valueIdioms, valueSteps } from "./values.js";

/** The step of an async op makes both its start and its done. Nobody knows what an unknown op takes. */
const OP_STEPS: Readonly<Record<Exclude<Opcode, keyof typeof elementwiseOps>, Step>> = {
  ...valueSteps,
  ...movementSteps,
  ...indexingSteps,
  ...reductionSteps,
  ...contractionSteps,
  ...numericSteps,
  ...callSteps,
  ...effectSteps,
  ...collectiveSteps,
  unknown: () => undefined,
};

const STEPS = new Map<string, Step>([
  ...OPCODES.filter((opcode) => opOf(opcode).traits.has("elementwise")).map(
    (opcode) => [opcode, plainElementwise(opcode)] as const,
  ),
  ...[
    specialElementwiseSteps,
    OP_STEPS,
    valueIdioms,
    elementwiseIdioms,
    conversionIdioms,
    movementIdioms,
    indexingIdioms,
    reductionIdioms,
    contractionIdioms,
    callIdioms,
    effectIdioms,
    collectiveIdioms,
    formIdioms,
    trafficIdioms,
    repeatIdioms,
  ].flatMap((steps) => Object.entries<Step>(steps)),
]);

export const stepNamed = (name: string): Step =>
  STEPS.get(name) ?? fail(`there is no opcode or idiom "${name}"${suggestion(name, STEPS.keys())}`);

/** These need a host that feeds them, or make values that depend on the order of a run or on the implementation. */
const ONLY_IF_ASKED = ["infeed", "send", "send-done", "recv", "recv-done", "rng-get-and-update-state", "boundedDraws"];

/** Each of these is there for one pass, and is made of the usual ops. */
const FOR_ONE_PASS = [formIdioms, trafficIdioms, repeatIdioms].flatMap(Object.keys);

export const USUAL_STEPS = [...STEPS.keys()].filter((name) => ![...ONLY_IF_ASKED, ...FOR_ONE_PASS].includes(name));

/** By an opcode, the idioms whose result is of it. A pattern that does not look at its operands may take these. */
const ENDINGS = new Map<Opcode, readonly Step[]>([
  ["dot", [contractionIdioms.dotOfUnits, contractionIdioms.denseLayer, contractionIdioms.wideningDot]],
  ["concatenate", [movementIdioms.cutAndJoined]],
  ["custom-call", [formIdioms.qr, formIdioms.eigenvalues]],
  ["dynamic-slice", [formIdioms.vectorOfStarts]],
  ["dynamic-update-slice", [indexingIdioms.writtenBack]],
  ["get-tuple-element", [valueIdioms.nestedRead]],
  ["reduce", [reductionIdioms.argmax]],
  ["reduce-window", [formIdioms.cumulative]],
  ["tuple", [valueIdioms.rebuiltTuple]],
]);

export const idiomsEndingIn = (opcode: Opcode): readonly Step[] => ENDINGS.get(opcode) ?? [];

export const COLLECTIVE_STEPS = [...Object.keys(collectiveSteps), ...Object.keys(collectiveIdioms)];

/** The operand that the step of an op is given. It asks for the others in their order. */
export const givenOperandOf = (opcode: Opcode): number =>
  opcode === "select" || opcode === "clamp" || opcode === "triangular-solve" ? 1 : 0;
