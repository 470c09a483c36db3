import type { Computation } from "../computation.js";
import type { Module, StackFrameTables } from "../module.js";
import { joinIndexed, printShape, printShapeWithLayout } from "../shape.js";
import { isSugared, printInstruction, type PrintOptions } from "./instruction.js";
import { printOrder } from "./order.js";

function printHeader({ name, header }: Module): string {
  const { entryLayout, otherFields } = header;
  const aliases = header.aliases.map(
    (alias) => `{${alias.outputIndex.join()}}: (${alias.parameter}, {${alias.parameterIndex.join()}}, ${alias.kind})`,
  );
  const parameters = joinIndexed(entryLayout.parameters.map(printShapeWithLayout));
  const other = (field: string): [string, string | undefined] => [field, otherFields.get(field)];
  const fields = new Map<string, string | false | undefined>([
    ["is_scheduled", header.isScheduled && "true"],
    ["input_output_alias", aliases.length > 0 && `{ ${aliases.join(", ")} }`],
    other("buffer_donor"),
    other("alias_passthrough_params"),
    ["entry_computation_layout", `{(${parameters})->${printShapeWithLayout(entryLayout.result)}}`],
    other("allow_spmd_sharding_propagation_to_parameters"),
    other("allow_spmd_sharding_propagation_to_output"),
    ["replica_count", header.replicaCount !== 1 && String(header.replicaCount)],
    ["num_partitions", header.partitionCount !== 1 && String(header.partitionCount)],
    other("frontend_attributes"),
    ...otherFields,
  ]);
  return `HloModule ${name}${[...fields].map(([field, value]) => (value ? `, ${field}=${value}` : "")).join("")}\n\n`;
}

function printTables({ fileNames, functionNames, fileLocations, stackFrames }: StackFrameTables): string {
  const table = (title: string, rows: readonly string[]): string =>
    `${title}\n${rows.map((row, i) => `${i + 1} ${row}\n`).join("")}\n`;
  const quoted = (text: string): string => `"${text}"`;
  const record = (fields: ReadonlyMap<string, number>): string =>
    `{${[...fields].map((field) => field.join("=")).join(" ")}}`;
  const tables = [
    table("FileNames", fileNames.map(quoted)),
    table("FunctionNames", functionNames.map(quoted)),
    table("FileLocations", fileLocations.map(record)),
    table("StackFrames", stackFrames.map(record)),
  ];
  return `${tables.join("")}\n`;
}

function printComputation(module: Module, graph: Computation, options: PrintOptions): string {
  const parameters = graph.parameters.map(({ name, shape }) => `${name}: ${printShape(shape)}`).join(", ");
  const lines = [
    `${graph === module.entry ? "ENTRY " : ""}%${graph.name} (${parameters}) -> ${printShape(graph.root.shape)} {`,
  ];
  for (const instr of module.executionOrder(graph)) {
    lines.push(`  ${instr.isRoot ? "ROOT " : ""}${printInstruction(instr, options)}`);
  }
  lines.push(graph.executionThread === "main" ? "}" : `}, execution_thread="${graph.executionThread}"`, "\n");
  return lines.join("\n");
}

const isHidden = (graph: Computation): boolean =>
  graph.callerCount > 0 && graph.callers().every((site) => site.opcode === "async-start") && isSugared(graph);

/** The module in XLA's text form. */
export function printModule(module: Module, options: PrintOptions = {}): string {
  module.settleNames();
  const { stackFrames } = module.header;
  const tables = stackFrames && options.metadata !== false ? printTables(stackFrames) : "";
  const shown = printOrder(module).filter((graph) => !isHidden(graph));
  return printHeader(module) + tables + shown.map((graph) => printComputation(module, graph, options)).join("");
}
