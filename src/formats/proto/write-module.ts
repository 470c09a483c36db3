// Makes the message of a module.
import type { Computation } from "../../ir/computation.js";
import { fail, HloError, resultOrFault } from "../../ir/error.js";
import { operandShapes, operandsOf, type Instruction } from "../../ir/instruction.js";
import type { Module } from "../../ir/module.js";
import type { PrintOptions } from "../../ir/print/instruction.js";
import { printOrder } from "../../ir/print/order.js";
import { memoized } from "../../ir/remembered.js";
import { parseModule } from "../../parser/index.js";
import { annotationWriter } from "./annotations.js";
import { codecsOf } from "./attributes.js";
import { writeHeader, writeSignature } from "./header.js";
import { withShape, writeLiteral } from "./literals.js";
import { MetadataWriter } from "./metadata.js";
import type { Proto } from "./schema.js";
import { writeShape } from "./shapes.js";
import { textOfEscaped } from "./strings.js";

const codecsFor = memoized(codecsOf);

/** XLA holds a loop's body before its condition. */
const calleesOf = (instr: Instruction): readonly Computation[] =>
  instr.opcode === "while" ? [instr.attrs.body, instr.attrs.condition] : instr.callees;

/** So many take XLA about 600 MB. */
const MOST_ID_SLOTS = 2 ** 24;

/**
 * Older XLAs demand ids that are unique in the module and fit 32 bits. Newer ones take those too, but give each
 * computation a slot for every id up to its last. So the small computations come first, and a module that would still
 * take too many slots gets the newer ids: the computation's above 32 bits that count from 0.
 */
function firstInstructionIds(graphIds: ReadonlyMap<Computation, number>): Map<Computation, number> {
  const firstIds = new Map<Computation, number>();
  let next = 1;
  let slots = 0;
  for (const graph of [...graphIds.keys()].sort((a, b) => a.size - b.size)) {
    firstIds.set(graph, next);
    next += graph.size;
    slots += next;
  }
  return slots <= MOST_ID_SLOTS ? firstIds : new Map([...graphIds].map(([graph, id]) => [graph, id * 2 ** 32]));
}

function writeAttributes(proto: Proto<"Instruction">, instr: Instruction): void {
  for (const [name, codec] of codecsFor(instr.op)) {
    const value = instr.anyAttrs[name];
    if (value !== undefined && !(name === "literal" && instr.opcode === "constant"))
      codec.write(proto, value, operandShapes(instr));
  }
  if (instr.opcode !== "constant") return;
  const literal =
    instr.attrs.literal ?? fail("it was dumped as {...}, so it has no value to write", { kind: "elided-constant" });
  // XLA demands that a constant and its literal have one layout.
  proto.literal = writeLiteral(withShape(literal, instr.shape));
}

export function writeModuleProto(module: Module, options: PrintOptions): Proto<"Module"> {
  module.settleNames();
  const graphs = printOrder(module);
  const graphIds = new Map(graphs.map((graph, i) => [graph, i + 1]));
  const metadata = new MetadataWriter();
  const annotationsOf = annotationWriter(metadata, options);
  const shapeOf = memoized(writeShape);
  const sequences: Proto<"ScheduleEntry">[] = [];
  const firstIds = firstInstructionIds(graphIds);

  function writeComputation(graph: Computation): Proto<"Computation"> {
    const order = graph.schedule();
    const ids = new Float64Array(graph.idLimit);
    order.forEach((instr, i) => (ids[instr.id] = firstIds.get(graph)! + i));
    const idOf = ({ id }: Instruction): number => ids[id]!;
    const writeInstruction = (instr: Instruction): Proto<"Instruction"> => {
      const proto = annotationsOf(instr);
      proto.name = instr.name;
      proto.opcode = instr.opcode;
      proto.shape = shapeOf(instr.shape);
      proto.id = idOf(instr);
      proto.operand_ids = operandsOf(instr).map(idOf);
      proto.control_predecessor_ids = instr.controlPredecessors.map(idOf);
      proto.called_computation_ids = calleesOf(instr).map((callee) => graphIds.get(callee)!);
      writeAttributes(proto, instr);
      return proto;
    };
    const instructions = order.map((instr) => {
      const proto = resultOrFault(() => writeInstruction(instr));
      if (proto instanceof HloError) throw module.errorAt(instr, proto);
      return proto;
    });
    const isFused = graph.isCalledBy("fusion");
    if (!isFused) sequences.push({ key: graphIds.get(graph), value: { instruction_ids: order.map(idOf) } });
    return {
      name: graph.name,
      instructions,
      program_shape: writeSignature(
        graph.signature,
        graph.parameters.map(({ name }) => name),
      ),
      id: graphIds.get(graph),
      root_id: idOf(graph.root),
      is_fusion_computation: isFused,
      execution_thread: graph.executionThread === "main" ? "" : textOfEscaped(graph.executionThread),
    };
  }

  const computations = graphs.map(writeComputation);
  return {
    ...writeHeader(module, (text) => writeModuleProto(parseModule(text), options)),
    name: module.name,
    entry_computation_name: module.entry.name,
    entry_computation_id: graphIds.get(module.entry),
    computations,
    schedule: module.header.isScheduled ? { sequences } : undefined,
    stack_frame_index: metadata.index,
  };
}
