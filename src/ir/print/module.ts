import { isSugared } from "../async.js";
import type { Computation } from "../computation.js";
import type { Header, Module } from "../module.js";
import { joinIndexed, printShapeWithLayout } from "../shape.js";
import { InstructionPrinter, type PrintOptions } from "./instruction.js";
import { printOrder } from "./order.js";
import { UsedStackFrames } from "./stack-frames.js";

export function printDonors({ donors }: Header): string | undefined {
  const places = donors.map(({ parameter, parameterIndex }) => `(${parameter}, {${parameterIndex.join()}})`);
  return places.length > 0 ? `{ ${places.join(", ")} }` : undefined;
}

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
    ["buffer_donor", printDonors(header)],
    other("alias_passthrough_params"),
    ["entry_computation_layout", `{(${parameters})->${printShapeWithLayout(entryLayout.result)}}`],
    other("allow_spmd_sharding_propagation_to_parameters"),
    other("allow_spmd_sharding_propagation_to_output"),
    ["replica_count", header.replicaCount !== 1 && String(header.replicaCount)],
    ["num_partitions", header.partitionCount !== 1 && String(header.partitionCount)],
    ["frontend_attributes", header.frontendAttributes?.text],
    ...otherFields,
  ]);
  return `HloModule ${name}${[...fields].map(([field, value]) => (value ? `, ${field}=${value}` : "")).join("")}\n\n`;
}

/** Joins lines in batches, since one that is still in pieces takes several times the memory. */
class Lines {
  readonly #batches: string[] = [];
  readonly #pending: string[] = [];

  add(line: string): void {
    if (this.#pending.push(line) === 256) this.#batches.push(this.#pending.splice(0).join("\n"));
  }

  /** All of them, after a text that ends in a line feed. */
  after(text: string): string {
    return [text.slice(0, -1), ...this.#batches, ...this.#pending, ""].join("\n");
  }
}

function printComputation(module: Module, graph: Computation, printer: InstructionPrinter, lines: Lines): void {
  const signature = printer.options.longText === false ? "" : ` ${printer.signature(graph)}`;
  lines.add(`${graph === module.entry ? "ENTRY " : ""}${printer.sigil}${graph.name}${signature} {`);
  for (const instr of module.executionOrder(graph)) {
    if (!printer.isInlined(instr)) lines.add((instr.isRoot ? "  ROOT " : "  ") + printer.print(instr));
  }
  lines.add(graph.executionThread === "main" ? "}\n" : `}, execution_thread="${graph.executionThread}"\n`);
}

const isHidden = (graph: Computation): boolean =>
  graph.callerCount > 0 && graph.callers().every((site) => site.opcode === "async-start") && isSugared(graph);

/** The module in XLA's text form. */
export function printModule(module: Module, options: PrintOptions = {}): string {
  module.settleNames();
  const frames = new UsedStackFrames();
  const printer = new InstructionPrinter(options, frames);
  const shown = printOrder(module).filter((graph) => graph === module.entry || !isHidden(graph));
  const lines = new Lines();
  for (const graph of shown) printComputation(module, graph, printer, lines);
  return lines.after(printHeader(module) + frames.print());
}
