// Makes a module of its message.
import { ComputationAssembler } from "../../assembler/computation.js";
import { ModuleAssembler } from "../../assembler/module.js";
import type { ReplicaGroups } from "../../ir/attributes.js";
import type { Computation } from "../../ir/computation.js";
import { ensure, fail, HloError, plural, restated, suggestion } from "../../ir/error.js";
import { shapeOf, type Instruction } from "../../ir/instruction.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { sanitizeName } from "../../ir/names.js";
import { findOp, OPCODES, opOf, type AnyAttrs, type AnyOp } from "../../ir/ops/index.js";
import { printModule } from "../../ir/print/module.js";
import { printShape, sameShape, type Shape } from "../../ir/shape.js";
import type { Source } from "../../ir/text/source.js";
import { escapeString } from "../../ir/text/strings.js";
import { memoized } from "../../ir/remembered.js";
import { OpaqueAttributes } from "../../parser/opaque.js";
import { constantShape, RETIRED, SPELLINGS, type Written } from "../../parser/spellings.js";
import { annotationReader } from "./annotations.js";
import { codecsOf } from "./attributes.js";
import { keepUnprinted, readHeader } from "./header.js";
import { readLiteral, withShape } from "./literals.js";
import type { Proto, Remarks } from "./schema.js";
import { readShape } from "./shapes.js";
import { printMessage } from "./text.js";

export interface ModuleOptions {
  /** The text that the messages' offsets point into. */
  readonly source?: Source | undefined;
  readonly allowUnknown: boolean;
}

const UNKNOWN = opOf("unknown");
const NONE: readonly never[] = [];
const codecsFor = memoized(codecsOf);

const offsetOf = ({ $offset }: Remarks): number => $offset ?? -1;
const labelOf = (name = ""): string => `%${sanitizeName(name.slice(0, 200))}`;

/** Those that are read whatever the opcode. */
const COMMON_FIELDS = new Set([
  "name",
  "opcode",
  "shape",
  "id",
  "operand_ids",
  "control_predecessor_ids",
  "called_computation_ids",
  "metadata",
  "sharding",
  "frontend_attributes",
  "statistics_viz",
  "original_value",
  "backend_config",
  "backend_config_payload",
]);

/** The fields of an instruction that we do not know, as one attribute that shows them. */
function opaqueAttributes(proto: Proto<"Instruction">, callees: readonly Computation[]): AnyAttrs {
  const rest = Object.entries(proto).filter(([name]) => !COMMON_FIELDS.has(name));
  const fields = printMessage("Instruction", Object.fromEntries(rest)).replace(/\n */g, " ").trim();
  const opaque = new OpaqueAttributes();
  if (fields) opaque.addUnknown("fields", `"${escapeString(fields)}"`, () => undefined);
  if (proto.$unknown) opaque.addUnknown("unread", `"${escapeString(proto.$unknown)}"`, () => undefined);
  if (callees.length > 0)
    opaque.addKnown("called_computations", { syntax: "computations", printed: "always" }, callees);
  return { opcode: sanitizeName(proto.opcode ?? ""), fragments: opaque.fragments, callees: opaque.callees };
}

function readConstant({ literal: proto }: Proto<"Instruction">, shape: Shape): Literal | undefined {
  if (!proto) return undefined;
  const stated = readShape(proto.shape);
  ensure(sameShape(stated, shape), () => `it is ${printShape(shape)}, but its literal is ${printShape(stated)}`);
  return withShape(readLiteral(proto), shape);
}

class ModuleReader {
  readonly #assembler: ModuleAssembler;
  readonly #computations = new Map<number, Computation>();
  readonly #groups = new Map<string, ReplicaGroups>();
  readonly #annotationsOf: ReturnType<typeof annotationReader>;
  readonly #sequences: ReadonlyMap<number, readonly number[]>;

  constructor(
    readonly proto: Proto<"Module">,
    readonly options: ModuleOptions,
  ) {
    this.#assembler = new ModuleAssembler(options.source);
    this.#annotationsOf = annotationReader(proto);
    this.#sequences = new Map(
      proto.schedule?.sequences?.map(({ key = 0, value }) => [key, value?.instruction_ids ?? []]),
    );
  }

  read(): Module {
    const { proto, options } = this;
    const assembler = this.#assembler;
    const computations = proto.computations ?? fail("the module has no computations; is the file cut short?");
    const printInner = (inner: Proto<"Module">): string => {
      ensure(!inner.original_value_recovery_table?.entries, () => "a recovery module cannot have a recovery table");
      return printModule(readModuleProto(inner, options));
    };
    Object.assign(assembler.header, readHeader(proto, options.allowUnknown, printInner));
    if (proto.name) assembler.name = sanitizeName(proto.name);
    for (const computation of computations) this.#addComputation(computation);
    const { entry_computation_id: id, entry_computation_name: name } = proto;
    // A file that is cut just before the id would otherwise pass for a module whose entry has the id 0.
    const named = id === undefined && name !== undefined ? assembler.findCallee(name) : undefined;
    const entry = named ?? this.#computations.get(id ?? 0) ?? fail(`no computation has the entry's id, ${id ?? 0}`);
    const module = assembler.finish(entry);
    keepUnprinted(module, proto);
    return module;
  }

  #addComputation(proto: Proto<"Computation">): void {
    const { id = 0, name = "", instructions = [], root_id: rootId = 0 } = proto;
    const scope = new ComputationAssembler(this.#assembler, name, offsetOf(proto));
    const byId = new Map<number, Instruction>();
    let current: Proto<"Instruction"> | undefined;
    try {
      ensure(!this.#computations.has(id), () => `another computation has its id, ${id}`);
      for (current of instructions) {
        const { id: instructionId = 0 } = current;
        const instr = this.#addInstruction(scope, current, byId);
        const { size } = byId;
        if (byId.set(instructionId, instr).size === size) fail(`another instruction has its id, ${instructionId}`);
        scope.define(current.name ?? instr.opcode, instr, instructionId === rootId ? "root" : "plain");
      }
      current = undefined;
      ensure(byId.has(rootId), () => `no instruction has its root's id, ${rootId}`);
      const graph = scope.finish();
      if (proto.execution_thread) graph.executionThread = escapeString(proto.execution_thread);
      this.#reorder(graph, byId, this.#sequences.get(id));
      this.#assembler.add(graph, "plain");
      this.#computations.set(id, graph);
    } catch (error) {
      if (!(error instanceof HloError)) throw error;
      const place = `${current ? `${labelOf(current.name)} in ` : ""}computation ${labelOf(name)}`;
      const span = error.span ?? this.options.source?.locate(offsetOf(current ?? proto));
      throw restated(error, { reword: (message) => `${place}: ${message}`, span });
    }
  }

  /** The order of definition is the schedule, or else that of the ids, as in XLA. */
  #reorder(graph: Computation, byId: ReadonlyMap<number, Instruction>, sequence: readonly number[] | undefined): void {
    const ids = sequence ?? [...byId.keys()].sort((a, b) => a - b);
    const order = ids.map((id) => byId.get(id) ?? fail(`its schedule names the id ${id}, which no instruction has`));
    if (order.length !== graph.size || order.some((instr, i) => instr.id !== i)) graph.reorder(order);
  }

  #addInstruction(
    scope: ComputationAssembler,
    proto: Proto<"Instruction">,
    byId: ReadonlyMap<number, Instruction>,
  ): Instruction {
    const find = (id: number): Instruction =>
      byId.get(id) ?? fail(`it uses the id ${id}, which no instruction before it has`);
    const operands = proto.operand_ids?.map(find) ?? [];
    const callees =
      proto.called_computation_ids?.map(
        (id) => this.#computations.get(id) ?? fail(`it calls the id ${id}, which no computation before it has`),
      ) ?? NONE;
    const op = this.#opOf(proto, operands);
    const stated = readShape(proto.shape);
    const written: Written = { shape: stated, operands: operands.map(shapeOf), given: {} };
    if (op === UNKNOWN) Object.assign(written.given, opaqueAttributes(proto, callees));
    else this.#readAttributes(op, proto, written, callees);
    const instr = scope.add({
      op,
      operands,
      attrs: op.attributes.size > 0 ? written.given : undefined,
      shape: written.shape,
      annotations: this.#annotationsOf(proto, stated),
      predecessors: proto.control_predecessor_ids?.map(find),
      offset: offsetOf(proto),
    });
    // Older XLAs repeat the computation of an async start on the rest of its chain.
    if (instr.callees.length !== callees.length && !op.async) {
      fail(`${op.opcode} calls ${plural(instr.callees.length, "computation")}, not ${callees.length}`);
    }
    return instr;
  }

  #opOf({ opcode = "", $unknown }: Proto<"Instruction">, operands: readonly Instruction[]): AnyOp {
    const op = findOp(opcode) ?? opOf(RETIRED.get(opcode)?.opcode ?? "unknown");
    if ((opcode === "async-update" || opcode === "async-done") && operands[0]?.op === UNKNOWN) return UNKNOWN;
    if (op !== UNKNOWN && !$unknown) return op;
    // A parameter or a constant stays one, whatever else it carries.
    if (this.options.allowUnknown) return op.traits.has("resident") ? op : UNKNOWN;
    if (op !== UNKNOWN) fail(`${$unknown} is unknown; is it from a newer XLA?`, { kind: "unknown-op" });
    const others = OPCODES.filter((other) => other !== "unknown");
    const word = opcode.slice(0, 200);
    return fail(`unknown opcode ${JSON.stringify(word)}${suggestion(word, others)}`, { kind: "unknown-op" });
  }

  #readAttributes(op: AnyOp, proto: Proto<"Instruction">, written: Written, callees: readonly Computation[]): void {
    const { given, operands } = written;
    // XLA leaves the count of an rng's operands to its verifier.
    if (op.opcode !== "rng" || operands.length < 2) op.ensureArity(operands.length);
    if (proto.$unknown) given.unknown_attributes = `, unread="${escapeString(proto.$unknown)}"`;
    if (op.opcode === "constant" && written.shape) {
      written.shape = constantShape(written.shape);
      given.literal = readConstant(proto, written.shape);
      return;
    }
    if (proto.opcode !== op.opcode) Object.assign(given, RETIRED.get(proto.opcode ?? "")?.attrs);
    const around = { operands, callees, groups: this.#groups };
    for (const [name, codec] of codecsFor(op)) {
      const value = codec.read(proto, around);
      if (value === undefined) continue;
      const words = typeof value === "string" ? op.attributes.get(name)?.words : undefined;
      if (words?.every((word) => word !== value)) fail(`${name} must be one of ${words.join(", ")}`);
      given[name] ??= value;
    }
    SPELLINGS.get(op.opcode)?.settle?.(written);
  }
}

export const readModuleProto = (proto: Proto<"Module">, options: ModuleOptions): Module =>
  new ModuleReader(proto, options).read();
