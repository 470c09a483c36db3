import {
  anyOp,
  arraysIn,
  definePass,
  editMatches,
  elementsOf,
  hasTargetTrait,
  isArray,
  operandsOf,
  option,
  spellBitcast,
  splice,
  usableExpansion,
  type Instruction,
  type Module,
  type PassContext,
} from "../../../toolkit/index.js";

/** A plugin's target may expand to itself. */
const MOST_LEVELS = 16;

export const KEEP = option.list(option.string("custom calls whose targets start with one of these stay"), []);

export const isKept = (instr: Instruction, keep: readonly string[]): boolean =>
  instr.opcode === "custom-call" && keep.some((start) => instr.attrs.custom_call_target.startsWith(start));

/** Both read layouts, so they go before those do. An expansion may hold more of either. */
export const vendorOpExpander = definePass({
  name: "vendor-op-expander",
  summary: "Spell out bitcasts, and the custom calls that are plain HLO in disguise.",
  options: { keep: KEEP },
  run(module, { keep }, context) {
    const pattern = anyOp("bitcast", "custom-call").where((instr) => !isKept(instr, keep));
    for (let level = 0, version = 0; level < MOST_LEVELS && version !== module.version; level++) {
      version = module.version;
      editMatches(module, pattern, ({ root }) => expand(module, root, context), { reach: "all" });
    }
  },
});

function expand(module: Module, old: Instruction<"bitcast" | "custom-call">, context: PassContext): void {
  if (old.opcode === "bitcast") {
    const [x] = old.operands;
    splice(old, (b) => (isArray(x.shape) && isArray(old.shape) ? spellBitcast(b, x, x.shape, old.shape) : x));
  } else if (hasTargetTrait(module, old, "callback") && isSilent(old)) {
    context.warn(`the callback %${old.name} is dropped, since its Python function is not in the module`);
    const token = operandsOf(old).find(({ shape }) => shape.type === "token");
    splice(old, (b) => (token ? elementsOf(old.shape).map(() => token) : b.zeros(old.shape)));
  } else if (!hasTargetTrait(module, old, "sharding-marker")) {
    const expansion = usableExpansion(module, old);
    // What stands in takes the old layout, which a call of another library must not.
    if (expansion) splice(old, (b, inline) => b.emit("copy", [inline(expansion, old.operands)]));
  }
}

const isSilent = ({ shape }: Instruction): boolean => arraysIn(shape).length === 0;
