// What differs between two computations whose instructions have been paired.
import type { Computation } from "../../ir/computation.js";
import { plural } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import { identicalShape } from "../../ir/shape.js";
import { compareConstants, compareFields, instructionFields, namesCallees, type Change } from "./fields.js";
import { RUNS_EARLIER, type Outline, type Vertex } from "./outline.js";

/** A change, and whether another difference explains it. */
export interface Finding extends Change {
  readonly follows: boolean;
}

interface Context {
  partnerOf(callee: Computation): Computation | undefined;
  /** Whether an argument of the module, or of this computation, has another shape, which may explain any other. */
  readonly argumentsChanged: boolean;
  readonly isEntry: boolean;
}

const nameOf = (vertex: Vertex): string => `%${vertex.instr.name}`;
const cause = (change: Change): Finding => ({ ...change, follows: false });

export const changesShape = ({ instr, partner }: Vertex): boolean =>
  !partner || !identicalShape(instr.shape, partner.instr.shape);

/** An edge that leads elsewhere. If one end came or went, that is the news. */
export const compareEdge = (field: string, before: Vertex, after: Vertex): Finding[] =>
  before.partner === after
    ? []
    : [{ field, before: nameOf(before), after: nameOf(after), follows: !before.partner || !after.partner }];

function compareOperands({ operands: before }: Vertex, { operands: after }: Vertex): Finding[] {
  if (before.length === after.length) return before.flatMap((x, i) => compareEdge(`operand ${i}`, x, at(after, i)));
  const describe = (own: readonly Vertex[], other: readonly Vertex[]): string => {
    const extra = notAmong(own, other).map(nameOf);
    return plural(own.length, "operand") + (extra.length > 0 ? `, with ${extra.join(", ")}` : "");
  };
  return [cause({ field: "operands", before: describe(before, after), after: describe(after, before) })];
}

function notAmong(own: readonly Vertex[], other: readonly Vertex[]): Vertex[] {
  const others = new Set(other);
  return own.filter(({ partner }) => !partner || !others.has(partner));
}

function compareControl(a: Vertex, b: Vertex): Finding[] {
  if (!a.instr.hasControlEdges && !b.instr.hasControlEdges) return [];
  const predecessors = ({ links }: Vertex): Vertex[] =>
    links.filter(({ role }) => role === RUNS_EARLIER).map(({ vertex }) => vertex);
  const [before, after] = [predecessors(a), predecessors(b)];
  if (notAmong(before, after).length + notAmong(after, before).length === 0) return [];
  const print = (vertices: readonly Vertex[]): string => `{${vertices.map(nameOf).join(", ")}}`;
  return [cause({ field: "control-predecessors", before: print(before), after: print(after) })];
}

function compareCallees(a: Instruction, b: Instruction, context: Context): Finding[] {
  const [before, after] = [a.callees, b.callees];
  if (before.length === after.length && before.every((callee, i) => context.partnerOf(callee) === after[i])) return [];
  const attributes = [...(before.length > 0 ? a : b).op.attributes].filter(([, attribute]) => namesCallees(attribute));
  const print = (callees: readonly Computation[]): string => callees.map(({ name }) => `%${name}`).join(", ");
  return [cause({ field: attributes.map(([name]) => name).join(", "), before: print(before), after: print(after) })];
}

/** The fields that restate sizes, and so change along with a shape. */
const SIZES = new Set(["shape", "slice", "dynamic_slice_sizes", "slice_sizes", "operand_layout_constraints"]);

export function compareVertices(a: Vertex, b: Vertex, context: Context): Finding[] {
  const findings = [
    ...compareConstants(a.instr, b.instr).map(cause),
    ...compareOperands(a, b),
    ...compareControl(a, b),
    ...compareCallees(a.instr, b.instr, context),
  ];
  if (a.label === b.label) return findings;
  const isParameter = b.instr.opcode === "parameter";
  const isResized = isParameter ? !context.isEntry : context.argumentsChanged || b.operands.some(changesShape);
  const follows = (field: string): boolean => (isParameter && field === "number") || (isResized && SIZES.has(field));
  const fields = compareFields(instructionFields(a.instr), instructionFields(b.instr));
  return [...fields.map((change) => ({ ...change, follows: follows(change.field) })), ...findings];
}

/** The first place at which the instructions that both have run in another order. */
export function compareSchedules(a: Outline, b: Outline): Finding[] {
  const shared = ({ graph, vertices }: Outline): Vertex[] => {
    const byInstruction = new Map(vertices.map((vertex) => [vertex.instr, vertex]));
    return graph.schedule().flatMap((instr) => {
      const vertex = byInstruction.get(instr);
      return vertex?.partner ? [vertex] : [];
    });
  };
  const [before, after] = [shared(a), shared(b)];
  const step = before.findIndex((vertex, i) => vertex.partner !== after[i]);
  return step < 0 ? [] : compareEdge(`step ${step} of the schedule`, at(before, step), at(after, step));
}
