import {
  allInstructions,
  anyOp,
  arrayShape,
  arraysIn,
  at,
  Builder,
  builderOf,
  combinerOf,
  definePass,
  ELEMENT_TYPES,
  expandMatches,
  HloError,
  holdsEveryValue,
  isInteger,
  mapArrays,
  operandsOf,
  option,
  splice,
  typeInfo,
  withType,
  type Changes,
  type Computation,
  type ElementType,
  type Instruction,
  type Module,
} from "../../toolkit/index.js";

type Reduction = Instruction<"all-reduce" | "all-reduce-start" | "reduce-scatter">;
/** The type to reduce in, for each type. */
type Widen = (type: ElementType) => ElementType;

const COMMON_TYPES: readonly ElementType[] = ["s8", "s16", "s32", "f16", "bf16", "f32"];

export const collectiveTypeLegalizer = definePass({
  name: "collective-type-legalizer",
  summary: "Widen each reducing collective to a type that the collective library supports, or fail.",
  options: {
    reduce: option.list(option.choice("the types that the library can reduce", ELEMENT_TYPES, "f32"), COMMON_TYPES),
  },
  exact: false,
  run(module, { reduce: supported }) {
    const isIllegal = (instr: Instruction): boolean => typesOf(instr).some((type) => !supported.includes(type));
    const illegal = allInstructions(module).filter(isReduction).filter(isIllegal);
    // A failure must leave the module as it was, so every check comes first.
    for (const instr of illegal) ensureWidenable(module, instr, supported);

    const widen: Widen = (type) => narrowestHolding(type, supported) ?? type;
    expandMatches(module, anyOp("all-reduce", "reduce-scatter").where(isIllegal), ({ root }, b) =>
      b.graph.clone(root, widenedParts(b, root, widen)),
    );
    for (const start of illegal) {
      if (start.opcode !== "all-reduce-start") continue;
      const graph = start.parent;
      const done = at(start.users(), 0);
      const wide = graph.rebuild<Reduction>(start, widenedParts(builderOf(graph), start, widen));
      splice(done, () => graph.clone(done, { shape: wide.shape }));
    }
  },
});

const isReduction = (instr: Instruction): instr is Reduction =>
  instr.opcode === "all-reduce" || instr.opcode === "all-reduce-start" || instr.opcode === "reduce-scatter";

const typesOf = (instr: Instruction): ElementType[] =>
  [...operandsOf(instr), instr].flatMap(({ shape }) => arraysIn(shape).map(({ type }) => type));

function ensureWidenable(module: Module, instr: Reduction, supported: readonly ElementType[]): void {
  const isPaired = instr.hasOneUse && at(instr.users(), 0).opcode === "all-reduce-done";
  for (const type of typesOf(instr).filter((each) => !supported.includes(each))) {
    const lead = `cannot reduce ${type}; the supported types are ${supported.join(", ")}`;
    const refusal = (reason: string): HloError =>
      module.errorAt(instr, new HloError(`${lead}, and ${reason}`, { kind: "unsupported" }));
    if (!narrowestHolding(type, supported)) throw refusal("none holds all its values");
    if (instr.opcode === "all-reduce-start" && !isPaired) {
      throw refusal("a start can be widened only if its done alone uses it");
    }
  }
}

/** Of two that are equally narrow, the more precise: f16 before bf16. */
function narrowestHolding(type: ElementType, supported: readonly ElementType[]): ElementType | undefined {
  if (supported.includes(type)) return type;
  return supported
    .filter((wide) => holdsAll(wide, type))
    .sort((a, b) => typeInfo[a].bits - typeInfo[b].bits || typeInfo[b].mantissaBits - typeInfo[a].mantissaBits)[0];
}

/** An integer stays an integer, since its sums must wrap. */
function holdsAll(wide: ElementType, narrow: ElementType): boolean {
  const isAlike =
    isInteger(narrow) || narrow === "pred" ? isInteger(wide) : typeInfo[wide].kind === typeInfo[narrow].kind;
  return isAlike && holdsEveryValue(wide, narrow);
}

function widenedParts(b: Builder, instr: Reduction, widen: Widen): Changes<Reduction> {
  return {
    operands: instr.operands.map((operand) => b.convert(operand, widen(operand.type))),
    shape: mapArrays(instr.shape, (array) => withType(array, widen(array.type))),
    attrs: { to_apply: widenedReducer(b, instr.attrs.to_apply, widen) },
  };
}

/** A plain op runs in the wide type, where a library has it. Any other reducer still sees only narrow values. */
function widenedReducer(b: Builder, reducer: Computation, widen: Widen): Computation {
  const { type } = reducer.root;
  const plain = combinerOf(reducer);
  const wide = arrayShape(widen(type));
  if (wide.type === type) return reducer;
  return b.computation(`${reducer.name}_${wide.type}`, [wide, wide], (c, x, y) => {
    // The sum of preds is their "or", which a wide sum would lose when it wraps.
    if (plain) return c.emit(type === "pred" && plain === "add" ? "maximum" : plain, [x, y]);
    return c.convert(c.call([c.convert(x, type), c.convert(y, type)], reducer), wide.type);
  });
}
