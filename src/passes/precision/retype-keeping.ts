// Converts ops, and leaves the values between them in the new types.
import {
  arrayShape,
  asArray,
  builderOf,
  elementOf,
  elementsOf,
  identicalShape,
  isArray,
  operandsOf,
  sameShape,
  tupleShape,
  typeInfo,
  type ArrayShape,
  type Computation,
  type Instruction,
  type Module,
  type Shape,
} from "../../toolkit/index.js";
import { Flow, type Role } from "./flow.js";
import type { Retyping } from "./retyping.js";

/** The reducer of a converted op must be converted too, and belong to such ops alone. */
export function retypeKeeping(module: Module, retyping: Retyping, roleOf: (instr: Instruction) => Role): void {
  const flow = new Flow(module, retyping, roleOf);
  for (const graph of module.computations) retypeComputation(graph, flow);
}

function retypeComputation(graph: Computation, flow: Flow): void {
  const b = builderOf(graph);
  const conversions = new Map<Instruction, Instruction>();
  const { version } = graph;
  const bypassed: Instruction[] = [];

  function convertedTo(shape: Shape, value: Instruction): Instruction {
    if (sameShape(value.shape, shape)) return value;
    const known = conversions.get(value);
    if (known && graph.has(known) && identicalShape(known.shape, shape)) return known;
    bypassed.push(value);
    const converted = isArray(shape) ? arrayIn(shape, value) : tupleIn(shape, value);
    graph.annotate(converted, { metadata: value.metadata, sharding: value.sharding });
    conversions.set(value, converted);
    return converted;
  }

  /** A value that returns to its old type gets back its tiles, which a bitcast reads and a caller expects. */
  const arrayIn = ({ type, dims, layout }: ArrayShape, array: Instruction): Instruction =>
    b.emit("convert", [array], {}, arrayShape(type, dims, layout, asArray(array.shape).dynamic));

  function tupleIn(shape: Shape, tuple: Instruction): Instruction {
    const operands = elementsOf(shape).map((element, i) => convertedTo(element, elementOf(tuple, i)));
    if (tuple.opcode !== "tuple" || tuple.hasControlEdges) return b.tuple(operands);
    return graph.clone(tuple, { operands, shape: tupleShape(operands.map((operand) => operand.shape)) });
  }

  for (const old of graph.postOrder()) {
    const shape = flow.shapeOf(old);
    const wanted = flow.operandShapesOf(old);
    operandsOf(old).forEach((operand, i) => graph.setOperand(old, i, convertedTo(wanted[i] ?? operand.shape, operand)));
    const instr = sameShape(shape, old.shape) ? old : inShape(old, shape);
    if (instr.opcode === "convert" && instr.operands[0].type === instr.type && instr.touchedAt > version) {
      graph.replace(instr, () => instr.operands[0]);
    }
  }
  graph.setRoot(convertedTo(flow.resultOf(graph), graph.root));
  graph.prune(bypassed);
}

/** JAX's remat pins a saved value to its own type with a reduce-precision, which must not round it in the new one. */
function inShape(old: Instruction, shape: Shape): Instruction {
  if (old.opcode !== "reduce-precision") return old.parent.rebuild(old, { shape });
  const { exponentBits, mantissaBits } = typeInfo[old.type];
  const rounds = old.attrs.exponent_bits < exponentBits || old.attrs.mantissa_bits < mantissaBits;
  const all = typeInfo[asArray(shape).type];
  const attrs = rounds ? old.attrs : { exponent_bits: all.exponentBits, mantissa_bits: all.mantissaBits };
  return old.parent.rebuild(old, { shape, attrs });
}
