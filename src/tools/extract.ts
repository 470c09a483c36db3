import { Computation } from "../ir/computation.js";
import { copyCallees, copyComputation, copyInstructions } from "../ir/copy.js";
import { ensure } from "../ir/error.js";
import { continuesAsync, isElided, operandsOf, type Instruction } from "../ir/instruction.js";
import { Module } from "../ir/module.js";
import { findByName } from "./lookup.js";

/** How much to extract. */
export interface ExtractOptions {
  /** Levels of operands to keep; with 0 the instruction stands alone. Default: all that it depends on. */
  readonly depth?: number | undefined;
}

/**
 * A new module that computes the named instruction, or whose entry is the named computation.
 * Values from beyond `depth` become parameters, after those of the original parameters that are still used.
 */
export function extractModule(module: Module, name: string, { depth }: ExtractOptions = {}): Module {
  ensure(depth === undefined || depth >= 0, () => `the depth must be 0 or more, not ${depth}`);
  return extractItem(module, findByName(module, name), depth);
}

/** As `extractModule`, for what is already found: an instruction and a computation may share a name. */
export function extractItem(module: Module, found: Instruction | Computation, depth?: number): Module {
  const entry =
    found instanceof Computation && depth === undefined
      ? copyWhole(found)
      : copyCone(found instanceof Computation ? found.root : found, depth ?? Infinity);
  const extracted = module.withEntry(entry);
  extracted.name = `${module.name}.${found.name}`;
  extracted.settleNames();
  return extracted;
}

function copyWhole(graph: Computation): Computation {
  const copy = copyComputation(graph, { callee: copyCallees(graph.callSites()) });
  copy.executionThread = "main";
  return copy;
}

function copyCone(target: Instruction, depth: number): Computation {
  const { kept, root } = selectCone(target, depth);
  const order = target.parent.schedule();
  const body = order.filter((instr) => kept.has(instr));
  const needed = new Set([root, ...body.flatMap(operandsOf)]);
  const inputs = [...target.parent.parameters, ...order.filter((instr) => instr.opcode !== "parameter")].filter(
    (instr) => needed.has(instr) && !kept.has(instr),
  );

  const graph = new Computation("main");
  const standIns = makeInputs(graph, inputs);
  const substitute = (original: Instruction): Instruction | undefined => standIns.get(original);
  const result = copyInstructions(body, graph, { substitute, callee: copyCallees(body) })(root);
  // A transfer that ends in another computation must be handed on in a tuple.
  graph.setRoot(result.opcode === "send" || result.opcode === "recv" ? graph.emit("tuple", [result]) : result);
  return graph;
}

const isAsyncLink = (operand: Instruction, user: Instruction): boolean =>
  continuesAsync(user) && (operand.hasTrait("async") || operand.opcode === "get-tuple-element");

const continuationOf = (instr: Instruction): Instruction | undefined =>
  instr.hasTrait("async") ? instr.users().find(continuesAsync) : undefined;

const hasNoValue = (instr: Instruction): boolean => instr.opcode === "parameter" || isElided(instr);

/** Costs nothing to keep, and a random argument in its place could change what the rest does. */
function isFixed(instr: Instruction): boolean {
  const source = instr.opcode === "broadcast" ? instr.operands[0] : instr;
  return (source.opcode === "constant" || source.opcode === "iota") && !hasNoValue(source);
}

/** The instructions within `depth` operands of `target`. An async operation is kept whole, from start to done. */
function selectCone(target: Instruction, depth: number): { kept: Set<Instruction>; root: Instruction } {
  let root = target;
  for (let next: Instruction | undefined = target; next; next = continuationOf(root)) {
    root = next;
  }
  const kept = new Set<Instruction>();
  let level = [root];
  for (let distance = 0; level.length > 0; distance++) {
    const beyond: Instruction[] = [];
    for (const instr of level) {
      if (kept.has(instr) || hasNoValue(instr) || (distance > depth && !isFixed(instr))) continue;
      kept.add(instr);
      const continuation = continuationOf(instr);
      if (continuation) level.push(continuation);
      for (const operand of operandsOf(instr)) (isAsyncLink(operand, instr) ? level : beyond).push(operand);
    }
    level = beyond;
  }
  // One element of a loop's state should not bring the whole state along as an argument.
  const cone = new Set(kept);
  for (const instr of cone) {
    if (instr.opcode !== "get-tuple-element" || instr === target || cone.has(instr.operands[0])) continue;
    if (!instr.users().some(continuesAsync)) kept.delete(instr);
  }
  return { kept, root };
}

/** The next parameter of `graph`, in place of a value from outside it. A token is made afresh. */
export function standInFor(graph: Computation, { shape, name }: Instruction): Instruction {
  const input =
    shape.type === "token"
      ? graph.emit("after-all", [])
      : graph.emit("parameter", [], { number: graph.parameterCount }, shape);
  input.name = name;
  return input;
}

/** A stand-in for each input. Two reads of one tuple element stay one value. */
function makeInputs(graph: Computation, inputs: readonly Instruction[]): Map<Instruction, Instruction> {
  const byValue = new Map<string, Instruction>();
  const make = (original: Instruction): Instruction => {
    const input = standInFor(graph, original);
    const { sharding, metadata } = original;
    graph.annotate(input, { sharding, metadata });
    return input;
  };
  return new Map(
    inputs.map((instr) => {
      const key = instr.opcode === "get-tuple-element" ? `${instr.operands[0].id}.${instr.attrs.index}` : `${instr.id}`;
      const input = byValue.get(key) ?? make(instr);
      byValue.set(key, input);
      return [instr, input];
    }),
  );
}
