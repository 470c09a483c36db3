// The words for runs that cannot go on.
import type { Equivalence } from "../analysis/equivalence.js";
import type { Machine } from "../interp/machine.js";
import { freshResultOf, synchronousOpcodeOf } from "../ir/async.js";
import type { Computation } from "../ir/computation.js";
import { HloError, restated } from "../ir/error.js";
import { at, sameList } from "../ir/lists.js";
import { tupleLiteral } from "../ir/literal.js";
import type { Module } from "../ir/module.js";
import { printShape, sameShape } from "../ir/shape.js";
import type { Collective } from "./groups.js";

/** `devices 0-3, 7` */
export function listDevices(devices: readonly number[]): string {
  const runs: [first: number, last: number][] = [];
  for (const device of devices.toSorted((a, b) => a - b)) {
    const run = runs.at(-1);
    if (run?.[1] === device - 1) run[1] = device;
    else runs.push([device, device]);
  }
  const spans = runs.map(([first, last]) => (first === last ? `${first}` : `${first}-${last}`));
  return `device${devices.length === 1 ? "" : "s"} ${spans.join(", ")}`;
}

const dimensionsOf = ({ attrs }: Collective): readonly number[] => ("dimensions" in attrs ? attrs.dimensions : []);

/** Why two instructions, which the same group has reached, are not one collective. */
export function instructionMismatch(a: Collective, b: Collective, equivalence: Equivalence): string | undefined {
  if (a === b) return undefined;
  if (synchronousOpcodeOf(a) !== synchronousOpcodeOf(b)) return "they are different collectives";
  if (a.attrs.channel_id !== b.attrs.channel_id) return "their channels differ";
  if (!sameList(dimensionsOf(a), dimensionsOf(b))) return "their dimensions differ";
  if (!sameShape(freshResultOf(a), freshResultOf(b)))
    return `one gives ${printShape(freshResultOf(a))} and another ${printShape(freshResultOf(b))}`;
  const areAlike = (reducer: Computation, i: number): boolean =>
    equivalence.representative(reducer) === equivalence.representative(at(b.callees, i));
  return a.callees.every(areAlike) ? undefined : "their reducers differ";
}

export function operandMismatch(a: Machine, b: Machine): string | undefined {
  const first = tupleLiteral(a.operands).shape;
  const second = tupleLiteral(b.operands).shape;
  return sameShape(first, second) ? undefined : `one brings ${printShape(first)} and another ${printShape(second)}`;
}

/** Says where each of `machines` stands, and points at the first that waits. `awaited` tells what one waits for. */
export function standstill(
  module: Module,
  headline: string,
  machines: readonly Machine[],
  awaited: (machine: Machine) => string = () => "",
): HloError {
  const places = new Map<string, number[]>();
  for (const machine of machines) {
    let place = "finished";
    if (!machine.result) {
      const { instr } = machine;
      const line = module.locate(instr)?.line;
      const loops = machine.frames.filter(({ plan, position }) => plan.steps[position]?.instr.opcode === "while");
      const iteration = loops.length > 0 ? ` in iteration ${loops.map((frame) => frame.iteration).join(".")}` : "";
      place = `waiting at ${instr.opcode} %${instr.name}${line ? ` (line ${line})` : ""}${iteration}${awaited(machine)}`;
    }
    const { index } = machine.context.device;
    const devices = places.get(place) ?? [];
    devices.push(index);
    places.set(place, devices);
  }
  const lines = Array.from(places, ([place, devices]) => `\n  ${listDevices(devices)}: ${place}`);
  const waiting = machines.find((machine) => !machine.result);
  return new HloError(headline + lines.join(""), { span: waiting && module.locate(waiting.instr) });
}

/** An error as it is, unless it is a fault of the input: that names the device. */
export const onDevice = (error: unknown, device: number): unknown =>
  error instanceof HloError ? restated(error, { reword: (message) => `${message} (on device ${device})` }) : error;
