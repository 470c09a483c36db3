// Making single instructions compute in another float type, with converts around them.
import {
  anyOp,
  arraysIn,
  at,
  builderOf,
  combinerOf,
  copyComputation,
  copyInstructions,
  editMatches,
  isAsyncWrapper,
  isCollectiveReducer,
  isFloat,
  operandsOf,
  outline,
  tidyCallGraph,
  typeInfo,
  type Builder,
  type Combiner,
  type Computation,
  type ElementType,
  type Instruction,
  type Module,
  type Shape,
} from "../../toolkit/index.js";
import { retypeAsync, wrapperFor } from "./retype-async.js";
import { changes, keepsResult, retypedShape, shapesAround, type Retyping } from "./retyping.js";

const LEAST_F32 = 2 ** -149;

/** Whether its result, an operand or a collective's reducer has an array of this type. */
export const involves = (instr: Instruction, type: ElementType): boolean =>
  shapesAround(instr).some((shape) => arraysIn(shape).some((array) => array.type === type));

/** Whether bf16 and f32 meet in it, and do not just pass side by side as through a sort of keys and values. */
export function mixesBf16AndF32(instr: Instruction): boolean {
  if (!involves(instr, "bf16") || !involves(instr, "f32")) return false;
  if (instr.shape.type !== "tuple") return true;
  const floatsIn = (shape: Shape): ElementType[] =>
    arraysIn(shape).flatMap(({ type }) => (isFloat(type) ? [type] : []));
  const results = floatsIn(instr.shape);
  const inputs = operandsOf(instr).flatMap(({ shape }) => floatsIn(shape));
  return inputs.length < results.length || inputs.some((type, i) => type !== results[i % results.length]);
}

/** Gives each chosen instruction the new types. What it calls gets a signature to match. */
export function retypeWhere(module: Module, retyping: Retyping, isChosen: (instr: Instruction) => boolean): void {
  const retyped = (shape: Shape): Shape => retypedShape(retyping, shape);

  const reducers = module.computations.filter((graph) => changes(retyping, graph.root.shape) && combinerOf(graph));
  for (const reducer of reducers.filter(isCollectiveReducer)) leaveToCollectives(reducer);
  // Taken now, as converts are about to enter the reducers. One that is a single op stays one.
  const combiners = new Map(module.computations.map((graph) => [graph, combinerOf(graph)]));

  const adapters = new Map<Computation, Computation>();
  const adapted = (callee: Computation): Computation => {
    if (![callee.root, ...callee.parameters].some(({ shape }) => changes(retyping, shape))) return callee;
    const adapter = adapters.get(callee) ?? withSignature(callee, retyped, combiners.get(callee));
    adapters.set(callee, adapter);
    return adapter;
  };

  function retype({ root }: { root: Instruction }): void {
    const isWrapped = isAsyncWrapper(root.parent);
    if (root.async?.role === "start") return retypeAsync(root, retyped, adapted);
    // A backend knows an async collective by the op that it wraps, so the converts stay outside.
    if (isWrapped && root.hasTrait("collective")) {
      for (const start of root.parent.callers()) retypeAsync(start, retyped, () => wrapperFor(root, retyped, adapted));
      return;
    }
    const old = isWrapped ? outline(root) : root;
    const b = builderOf(old.parent);
    old.parent.replace(old, () => {
      const operands = operandsOf(old).map((operand) => b.convertLike(operand, retyped(operand.shape)));
      const shape = keepsResult(retyping, old) ? old.shape : retyped(old.shape);
      const heir = b.graph.clone(old, { operands, callee: adapted, shape });
      const value = heir.opcode === "rng" ? keptInRange(b, heir, old.type) : heir;
      return { result: b.convertLike(value, old.shape), heir };
    });
  }
  editMatches(module, anyOp().where(isChosen), retype, { reach: "all" });
  if (adapters.size > 0) tidyCallGraph(module);
}

/** A uniform draw leaves out its upper bound, which rounding it to `type` must not reach either. */
function keptInRange(b: Builder, rng: Instruction<"rng">, type: ElementType): Instruction {
  const { mantissaBits, format } = typeInfo[type];
  if (rng.attrs.distribution !== "rng_uniform" || mantissaBits >= typeInfo[rng.type].mantissaBits) return rng;
  const low = b.convert(rng.operands[0], rng.type);
  const high = b.convert(rng.operands[1], rng.type);
  const leastGap = format?.decode(1) ?? LEAST_F32;
  // Between 5/8 and 5/4 of the gap to the float below `high`, so that the difference rounds to that float.
  const step = b.max(b.mul(b.abs(high), 0.625 * 2 ** -mantissaBits), leastGap);
  return b.min(rng, b.max(b.sub(high, step), low));
}

/** No pass edits a collective's reducer, so its other callers get a copy that may be. */
function leaveToCollectives(reducer: Computation): void {
  const others = reducer.callers().filter((site) => !site.hasTrait("collective"));
  if (others.length === 0) return;
  const copy = copyComputation(reducer);
  for (const site of others) site.parent.retarget(site, (callee) => (callee === reducer ? copy : callee));
}

/** A copy that takes and gives other types. It converts them on the way in and out, unless it is just `combiner`. */
function withSignature(
  original: Computation,
  retyped: (shape: Shape) => Shape,
  combiner: Combiner | undefined,
): Computation {
  const shapes = original.parameters.map(({ shape }) => retyped(shape));
  const copy = builderOf(original).computation(original.name, shapes, (b, ...parameters) => {
    if (combiner) {
      const combined = b.emit(combiner, [at(parameters, 0), at(parameters, 1)]);
      b.graph.annotate(combined, { metadata: original.root.metadata });
      return combined;
    }
    const copyOf = copyInstructions(original.schedule(), b.graph, {
      substitute: (instr) =>
        instr.opcode === "parameter" ? b.convertLike(at(parameters, instr.attrs.number), instr.shape) : undefined,
    });
    return b.convertLike(copyOf(original.root), retyped(original.root.shape));
  });
  copy.prune(copy.instructions());
  return copy;
}
