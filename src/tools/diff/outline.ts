// A module's graphs in the form that the matcher works on.
import type { Computation } from "../../ir/computation.js";
import { hashText, mix } from "../../ir/hash.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";
import { printShape } from "../../ir/shape.js";
import { hashConstant, instructionFields } from "./fields.js";

/** Instructions with equal fields share one label, in both modules. */
export interface Label {
  readonly hash: number;
}

/** An edge that is not an operand of the vertex that holds it. */
export interface Link {
  readonly vertex: Vertex;
  /** The operand slot that the other end holds the vertex in, or one of the two below. */
  readonly role: number;
}
const RUNS_LATER = -1;
export const RUNS_EARLIER = -2;

export interface Vertex {
  readonly instr: Instruction;
  readonly label: Label;
  /** Hashes all that the instruction is by itself, with its constant and its callees. */
  readonly exact: number;
  /** Hashes what survives a change of shape or attribute. */
  readonly loose: number;
  readonly operands: readonly Vertex[];
  readonly links: Link[];
  /** The matcher's scratch space: a hash of the vertex's surroundings, and how far up they reach. */
  color: number;
  height: number;
  partner: Vertex | undefined;
}

export interface Outline {
  readonly graph: Computation;
  /** The parameters, then the rest with operands first. */
  readonly vertices: readonly Vertex[];
  readonly root: Vertex;
  /** Equal for equal computations. */
  readonly fingerprint: number;
  partner: Outline | undefined;
}

/** Each computation's outline, callees first. */
export function outlineModule(module: Module, labels: Map<string, Label>): Map<Computation, Outline> {
  const outlines = new Map<Computation, Outline>();
  const fingerprintOf = (callee: Computation): number => outlines.get(callee)?.fingerprint ?? 0;
  for (const graph of module.computations) outlines.set(graph, outline(graph, labels, fingerprintOf));
  return outlines;
}

function labelOf(instr: Instruction, labels: Map<string, Label>): Label {
  let key = "";
  for (const [name, text] of instructionFields(instr)) if (text !== undefined) key += `${name}=${text}\0`;
  let label = labels.get(key);
  if (!label) labels.set(key, (label = { hash: hashText(key) }));
  return label;
}

function outline(
  graph: Computation,
  labels: Map<string, Label>,
  fingerprintOf: (callee: Computation) => number,
): Outline {
  const byId = Array.from<Vertex>({ length: graph.idLimit });
  const order = [...graph.parameters, ...graph.postOrder().filter((instr) => instr.opcode !== "parameter")];
  let total = 0;
  const vertices = order.map((instr) => {
    const label = labelOf(instr, labels);
    let hash = mix(label.hash, hashConstant(instr));
    for (const callee of instr.callees) hash = mix(hash + 1, fingerprintOf(callee));
    const operands = operandsOf(instr).map(({ id }) => at(byId, id));
    const vertex: Vertex = {
      instr,
      label,
      // A parameter's number shifts when another is added before it.
      exact: instr.opcode === "parameter" ? hashText(printShape(instr.shape)) : hash,
      loose: mix(hashText(instr.opcode), instr.opcode === "get-tuple-element" ? instr.attrs.index : 0),
      operands,
      links: [],
      color: operands.reduce((cone, operand) => mix(cone + 1, operand.color), hash),
      height: 0,
      partner: undefined,
    };
    operands.forEach((operand, role) => operand.links.push({ vertex, role }));
    total = (total + vertex.color) | 0;
    return (byId[instr.id] = vertex);
  });
  for (const vertex of vertices) {
    for (const { id } of vertex.instr.controlPredecessors) {
      const earlier = at(byId, id);
      earlier.links.push({ vertex, role: RUNS_LATER });
      vertex.links.push({ vertex: earlier, role: RUNS_EARLIER });
      total = (total + mix(earlier.color + 1, vertex.color << 1)) | 0;
    }
  }
  const root = at(byId, graph.root.id);
  return { graph, vertices, root, fingerprint: mix(mix(1, total), root.color), partner: undefined };
}
