// Compiles what lies between a module's collectives, once for all its devices.
import { Efforts, timeToCompile, together, type Effort } from "../../analysis/effort.js";
import { Equivalence } from "../../analysis/equivalence.js";
import { times } from "../../analysis/workload.js";
import type { Plan } from "../../interp/plan.js";
import type { Computation } from "../../ir/computation.js";
import type { Instruction } from "../../ir/instruction.js";
import { groupBy, sum } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";
import { byteSize } from "../../ir/shape.js";
import { ensureRunnable } from "../../ir/verify/runnable.js";
import { expansionsIn } from "../graph/expansions.js";
import { withVisibleNaNs } from "../graph/nan-signs.js";
import { compile, declining, type CompileOptions, type Executable } from "../index.js";
import { hasStaticShapes } from "../program/interpreted.js";
import { drivenComputations, GUESSED_TRIPS, type Driven, type Stretch } from "./find.js";
import { pieceOf, planWithPieces, portsOf, type CompiledPiece, type Piece, type Ports } from "./piece.js";

/** In the nanoseconds of `Effort`. */
const TIME_TO_CALL = 10_000;
const TIME_TO_COPY_A_BYTE = 0.5;
/** Each holds gigabytes of address space. */
const MOST_EXECUTABLES = 2_000;

export interface StretchOptions extends Omit<CompileOptions, "infeed" | "outfeed"> {
  /** Also compiles what is quicker to interpret. */
  readonly compilesAll?: boolean | undefined;
}

export interface CompiledStretches {
  /** For the devices to run. */
  readonly plans: readonly Plan[];
  dispose(): void;
}

interface Candidate {
  readonly stretch: Stretch;
  readonly ports: Ports;
  readonly effort: Effort;
  /** The time that compiled code would save all devices together. */
  readonly saving: number;
}

function candidatesIn(
  { stretches, runs }: Driven,
  efforts: Efforts,
  devices: number,
  compilesAll = false,
): Candidate[] {
  function effortOf(instr: Instruction): Effort {
    const effort = efforts.ofInstruction(instr);
    return effort.isBounded ? effort : { ...effort, time: GUESSED_TRIPS * effort.time };
  }
  return stretches.flatMap((stretch) => {
    const effort = together(stretch.work.map(effortOf));
    if (!compilesAll && times(runs * devices, effort.time) < timeToCompile(effort, "later")) return [];
    const ports = portsOf(stretch);
    if (ports.outputs.length === 0) return [];
    const copied = sum([...ports.inputs, ...ports.outputs].map(({ shape }) => byteSize(shape)));
    const saving = times(runs * devices, effort.time - TIME_TO_CALL - TIME_TO_COPY_A_BYTE * copied);
    return [{ stretch, ports, effort, saving }];
  });
}

/** It is settled before the run, so that all devices round alike. The greatest saving comes first. */
function worthCompiling(candidates: readonly Candidate[]): Candidate[] {
  const gainOf = ({ saving, effort }: Candidate): number => saving - timeToCompile(effort, "later");
  const gaining = candidates.filter((candidate) => gainOf(candidate) > 0);
  const isWorthLoading = sum(gaining.map(gainOf)) > timeToCompile(together([]), "first");
  return isWorthLoading ? gaining.sort((a, b) => b.saving - a.saving) : [];
}

type Outlined = Candidate & { readonly piece: Piece };

/** The layers of a model are alike, and share their code and their memory. */
function outlineAlike(module: Module, candidates: readonly Candidate[]): Map<Computation, Outlined[]> {
  const equivalence = new Equivalence();
  const outlined = candidates.map((each) => ({ ...each, piece: pieceOf(module, each.stretch, each.ports) }));
  return groupBy(outlined, ({ piece }) => equivalence.representative(piece.module.entry));
}

/** Whatever is not worth compiling, or cannot be compiled, is left to the interpreter. */
export async function compileStretches(
  module: Module,
  devices: number,
  options: StretchOptions = {},
): Promise<CompiledStretches> {
  const efforts = new Efforts(module);
  const driven = hasStaticShapes(module) ? drivenComputations(module, efforts.workload) : [];
  const candidates = driven.flatMap((each) => candidatesIn(each, efforts, devices, options.compilesAll));
  const chosen = options.compilesAll ? candidates : worthCompiling(candidates);
  if (chosen.length === 0) return { plans: [], dispose() {} };

  for (const { computation } of driven) ensureRunnable(module, computation);
  const visible = withVisibleNaNs(module, expansionsIn(module, options.customCalls ?? {}));
  const pieces = new Map<Stretch, CompiledPiece>();
  const executables: Executable[] = [];
  // The devices' own values need room as well.
  let room = (options.maxMemory ?? Infinity) / 2;
  for (const [entry, alike] of outlineAlike(module, chosen)) {
    if (executables.length === MOST_EXECUTABLES) break;
    const showsNaNs = alike.some(({ ports }) => ports.outputs.some((output) => visible.has(output)));
    const settings = { ...options, showsNaNs, maxMemory: room };
    const executable = await compile(module.withEntry(entry), settings).catch(declining);
    if (!executable) continue;
    executables.push(executable);
    room -= executable.bytes;
    for (const { stretch, piece, effort } of alike)
      pieces.set(stretch, { ...piece, executable, work: Math.min(effort.time, 2 ** 30) });
  }
  return {
    plans: driven.map((each) => planWithPieces(each, pieces)),
    dispose: () => executables.forEach((executable) => executable.dispose()),
  };
}
