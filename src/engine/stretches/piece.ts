// The work of a stretch as a module of its own, and the plan that calls such modules.
import { planInOrder, type Plan, type Step } from "../../interp/plan.js";
import { Computation } from "../../ir/computation.js";
import { copyCallees, copyInstructions } from "../../ir/copy.js";
import { isElided, operandsOf, type Instruction } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";
import type { Executable } from "../executable.js";
import type { Driven, Stretch } from "./find.js";

/** What some work takes from the rest of its computation, and what it gives. */
export interface Ports {
  readonly constants: readonly Instruction[];
  readonly inputs: readonly Instruction[];
  readonly outputs: readonly Instruction[];
}

export interface Piece extends Ports {
  /** Takes the inputs, and gives a tuple of the outputs. */
  readonly module: Module;
}

export interface CompiledPiece extends Piece {
  readonly executable: Executable;
  /** About as many elements as take the interpreter the same time, so that it knows when to look at the clock. */
  readonly work: number;
}

const isKnownConstant = (instr: Instruction): boolean => instr.opcode === "constant" && !isElided(instr);

export function portsOf({ work }: Stretch): Ports {
  const inside = new Set(work);
  const read = [...new Set(work.flatMap(operandsOf))].filter((instr) => !inside.has(instr));
  return {
    constants: read.filter(isKnownConstant),
    inputs: read.filter((instr) => !isKnownConstant(instr)),
    outputs: work.filter((instr) => instr.isRoot || instr.someUser((user) => !inside.has(user))),
  };
}

export function pieceOf(module: Module, { work }: Stretch, ports: Ports): Piece {
  const graph = new Computation(at(work, 0).parent.name);
  const parameters = new Map(
    ports.inputs.map((input, number) => [input, graph.emit("parameter", [], { number }, input.shape)]),
  );
  const copyOf = copyInstructions([...ports.constants, ...work], graph, {
    substitute: (instr) => parameters.get(instr),
    callee: copyCallees(work),
  });
  graph.setRoot(graph.emit("tuple", ports.outputs.map(copyOf)));
  return { ...ports, module: module.withEntry(graph) };
}

/** In place of the work that is compiled, it has a call, and a step to take each output from the call's result. */
export function planWithPieces({ computation, stretches }: Driven, pieces: ReadonlyMap<Stretch, CompiledPiece>): Plan {
  const scratch = new Computation(computation.name);
  const order: Instruction[] = [];
  const positions = new Map<Instruction, number>();
  const calls = new Map<Instruction, CompiledPiece>();
  function append(instr: Instruction, standsFor = instr): void {
    positions.set(instr, order.length).set(standsFor, order.length);
    order.push(instr);
  }
  function appendCall(piece: CompiledPiece): void {
    const { entry } = piece.module;
    const stubs = entry.parameters.map((parameter) => scratch.clone(parameter));
    const call = scratch.emit("call", stubs, { to_apply: entry });
    calls.set(call, piece);
    append(namedAfter(call, at(piece.outputs, 0)));
    piece.outputs.forEach((output, index) =>
      append(namedAfter(scratch.emit("get-tuple-element", [call], { index }), output), output),
    );
  }
  for (const stretch of stretches) {
    const piece = pieces.get(stretch);
    for (const instr of stretch.before) append(instr);
    if (piece) appendCall(piece);
    else for (const instr of stretch.work) append(instr);
    for (const instr of stretch.after) append(instr);
  }

  const inputsOf = (instr: Instruction): readonly Instruction[] => calls.get(instr)?.inputs ?? operandsOf(instr);
  const plan = planInOrder(computation, order, (instr) => positions.get(instr)!, inputsOf);
  const steps = plan.steps.map((step): Step => {
    const piece = calls.get(step.instr);
    return piece ? { ...step, work: piece.work, kernel: (operands) => piece.executable.run(operands) } : step;
  });
  return { ...plan, steps };
}

/** So that a limit that is met there is reported at the user's text. */
function namedAfter(standIn: Instruction, { name, offset }: Instruction): Instruction {
  return Object.assign(standIn, { name, offset });
}
