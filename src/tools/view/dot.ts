// Draws instructions in Graphviz's language.
import { describeSource } from "../../ir/annotations/metadata.js";
import type { Computation } from "../../ir/computation.js";
import { plural } from "../../ir/error.js";
import { operandsOf, predecessorsOf, type Instruction } from "../../ir/instruction.js";
import { at, groupBy, range } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";
import { families } from "../../ir/ops/index.js";
import { printAttributes } from "../../ir/print/attributes.js";
import { printValues } from "../../ir/print/literal.js";
import { elementCount, isArray, printShape } from "../../ir/shape.js";
import { clip } from "../../ir/units.js";
import { successorsOf } from "./neighbourhood.js";
import { describeSharding } from "./sharding.js";

export interface Drawing {
  /** The node of the i-th has the id `n${i}`. */
  readonly instructions: readonly Instruction[];
  readonly selected?: Instruction | undefined;
  readonly caption?: string | undefined;
}

const FILLS: Readonly<Record<keyof typeof families | "parameter", string>> = {
  parameter: "#d6e6ff",
  values: "#eef0f3",
  elementwise: "#fff6d6",
  movement: "#dcf3ee",
  indexing: "#c6ebe2",
  reductions: "#e9defb",
  contractions: "#ffd9b8",
  numerics: "#ffe6cf",
  control: "#d5f0c8",
  effects: "#ffd9d9",
  collectives: "#fbd5ec",
  async: "#fbe4f2",
};
const fillByFamily = new Map<string, string>(Object.entries(FILLS));
const fillByOpcode = new Map(
  Object.entries(families).flatMap(([family, ops]) =>
    Object.keys(ops).map((opcode) => [opcode, fillByFamily.get(opcode) ?? fillByFamily.get(family)]),
  ),
);

const LABEL_WIDTH = 36;
const MAX_DETAILS = 4;

/** Graphviz reads entities and backslash escapes, in quoted strings and in HTML labels alike. */
const escape = (text: string, width: number): string =>
  clip(text, width).replace(/[&<>"\\]/g, (char) => (char === "\\" ? "\\\\" : `&#${char.charCodeAt(0)};`));

/** A computation that is one operation on its parameters, such as most reducers, is drawn as a word. */
export const isOneOperation = (graph: Computation): boolean =>
  graph.size === graph.parameters.length + 1 && graph.root.callees.length === 0 && graph.root.dims.length === 0;

function detailsOf(instr: Instruction): string[] {
  if (instr.opcode === "parameter") return [];
  if (instr.opcode === "constant") {
    const { literal } = instr.attrs;
    return literal && isArray(instr.shape) && elementCount(instr.shape) <= 10 ? [printValues(literal)] : [];
  }
  const [callee] = instr.callees;
  const details = printAttributes(instr)
    .split(/, (?=\w+=)/)
    .filter((attribute) => attribute !== "" && !attribute.endsWith("={}"))
    .map((text) => (callee && isOneOperation(callee) && text.startsWith("to_apply=") ? callee.root.opcode : text));
  return details.length > MAX_DETAILS ? [...details.slice(0, MAX_DETAILS - 1), "…"] : details;
}

function hiddenNeighbours(instr: Instruction, isShown: (other: Instruction) => boolean): string {
  const count = (others: readonly Instruction[], noun: string): string[] => {
    const hidden = new Set(others.filter((other) => !isShown(other))).size;
    return hidden > 0 ? [`+${plural(hidden, noun)}`] : [];
  };
  return [...count(predecessorsOf(instr), "input"), ...count(successorsOf(instr), "user")].join(", ");
}

function nodeAttributes(module: Module, instr: Instruction, hidden: string, isSelected: boolean): string {
  const small = (text: string, color: string): string =>
    `<br/><font point-size="9" color="${color}">${escape(text, LABEL_WIDTH)}</font>`;
  const written = instr.opcode === "unknown" ? escape(instr.attrs.opcode, LABEL_WIDTH) : instr.opcode;
  const opcode = instr.opcode === "parameter" ? `parameter ${instr.attrs.number}` : written;
  const sharding = describeSharding(module, instr);
  const label = [
    `<b>${opcode}</b>${small(`%${instr.name}`, "#39414d")}${small(printShape(instr.shape), "#0b5c8a")}`,
    sharding && small(sharding, "#8a2f7a"),
    ...detailsOf(instr).map((text) => small(text, "#5d6673")),
    hidden && small(hidden, "#a3480a"),
  ];
  const tooltip = [`%${instr.name}`, printShape(instr.shape), sharding, instr.metadata?.opName, describeSource(instr)];
  return [
    `label=<${label.join("")}>`,
    `tooltip="${tooltip.flatMap((text) => (text ? [escapeTooltip(text)] : [])).join("&#10;")}"`,
    `fillcolor="${fillByOpcode.get(instr.opcode)}"`,
    ...(instr.isRoot ? ["peripheries=2"] : []),
    ...(isSelected ? ['color="#2563eb"', "penwidth=2.5"] : []),
  ].join(", ");
}

/** Graphviz reads a tooltip's backslashes twice. */
const escapeTooltip = (text: string): string => escape(clip(text, 300).replaceAll("\\", "\\\\"), Infinity);

function edgesInto(instr: Instruction, ids: ReadonlyMap<Instruction, string>): string[] {
  const edge = (from: Instruction, attributes: string): string[] =>
    ids.has(from) ? [`${ids.get(from)} -> ${ids.get(instr)}${attributes && ` [${attributes}]`};`] : [];
  const operands = operandsOf(instr);
  const slots = groupBy(range(operands.length), (i) => at(operands, i));
  const isOrdered = instr.operands.length > 1 && (slots.size === 1 || !instr.hasTrait("commutative"));
  return [
    ...[...slots].flatMap(([operand, indices]) =>
      edge(operand, isOrdered ? `headlabel="${clip(indices.join(), 12)}"` : ""),
    ),
    ...instr.controlPredecessors.flatMap((earlier) => edge(earlier, 'style=dashed, color="#d1453b", class="control"')),
    ...instr.callees.flatMap(({ root }) => edge(root, 'style=dotted, arrowhead=empty, class="call"')),
  ];
}

const PREAMBLE = [
  'graph [fontname="Helvetica", fontsize=11, labelloc=t, nodesep=0.25, ranksep=0.32, pad=0.15];',
  // Without these bounds, a few hundred nodes with long edges take minutes to place.
  "graph [nslimit=2, mclimit=0.5];",
  'node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled", color="#9aa3af", margin="0.12,0.05"];',
  'edge [fontname="Helvetica", labelfontsize=8, labeldistance=1.3, labelangle=-40, color="#7b8594", fontcolor="#7b8594", arrowsize=0.6];',
];

/** Control edges are dashed. If several computations are drawn, each has a frame and a dotted edge to its callers. */
export function printDot(module: Module, { instructions, selected, caption }: Drawing): string {
  const ids = new Map(instructions.map((instr, i) => [instr, `n${i}`]));
  const clusters = groupBy(instructions, ({ parent }) => parent);
  const node = (instr: Instruction): string => {
    const hidden = hiddenNeighbours(instr, (other) => ids.has(other));
    return `${ids.get(instr)} [id="${ids.get(instr)}", ${nodeAttributes(module, instr, hidden, instr === selected)}];`;
  };
  const framed = ([{ name }, members]: [Computation, Instruction[]], i: number): string[] => [
    `subgraph cluster${i} {`,
    `  label="%${escape(name, 80)}"; style=rounded; color="#b8c0cc";`,
    ...members.map((instr) => `  ${node(instr)}`),
    "}",
  ];
  const lines = [
    ...PREAMBLE,
    ...(caption ? [`label="${escape(caption, 200)}";`] : []),
    ...(clusters.size > 1 ? [...clusters].flatMap(framed) : instructions.map(node)),
    ...instructions.flatMap((instr) => edgesInto(instr, ids)),
  ];
  return `digraph hlo {\n${lines.map((line) => `  ${line}\n`).join("")}}\n`;
}
