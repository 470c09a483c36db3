import {
  definePass,
  option,
  type ElementType,
  type Instruction,
  type Module,
  type Option,
} from "../../toolkit/index.js";
import { isCarrier, type Role } from "./flow.js";
import { retypeKeeping } from "./retype-keeping.js";
import { retypeWhere } from "./retype.js";
import {
  FLOAT_TYPES,
  handlesElements,
  isAffected,
  isConvertible,
  reducesAcrossDevices,
  retypingOf,
  standsApart,
  type Retyping,
} from "./retyping.js";
import { select, type Selectors } from "./selection.js";

const FROM: Option<ElementType | readonly ElementType[]> = {
  ...option.list(option.choice("the types to stop computing in", FLOAT_TYPES, "bf16"), []),
  fallback: "bf16",
};

export const elementTypeConverter = definePass({
  name: "element_type_converter",
  summary: "Compute in one float type what the module computes in another, keeping every shape seen from outside.",
  options: {
    from: FROM,
    to: option.choice("the type to compute in", FLOAT_TYPES, "f32"),
    only: option.list(option.string("convert just what these selectors match"), []),
    except: option.list(option.string("leave what these selectors match"), []),
    keep: option.flag("leave values in the new type between converted ops"),
    accumulate: option.flag("when lowering, still sum dots and reductions in the old type"),
  },
  exact: false,
  run(module, { from, to, only, except, keep, accumulate }, context) {
    const types = [from].flat().filter((type) => type !== to);
    if (types.length === 0) return;
    const { version } = module;
    const convert = keep ? convertKeeping : convertEach;
    convert(module, retypingOf(types, to, { accumulates: accumulate }), { only, except });
    if (only.length > 0 && module.version === version)
      context.warn(`nothing that "only" selects computes in ${types.join(" or ")}`);
  },
});

/** An op that calls a computation is converted inside it, but a collective's reducer must stay one op. */
const computesItself = (retyping: Retyping, instr: Instruction): boolean =>
  handlesElements(instr) &&
  (instr.callees.length === 0 || (reducesAcrossDevices(instr) && !retyping.accumulates)) &&
  isAffected(retyping, instr);

/** Puts converts around each op. */
function convertEach(module: Module, retyping: Retyping, selectors: Selectors): void {
  const isChoosy = selectors.only.length + selectors.except.length > 0 || retyping.accumulates;
  const takesReducer = (site: Instruction): boolean => !retyping.accumulates && !reducesAcrossDevices(site);
  const standingOf = isChoosy ? select(module, retyping, selectors, takesReducer) : () => "in";
  retypeWhere(module, retyping, (instr) => standingOf(instr) === "in" && computesItself(retyping, instr));
}

/** Puts converts only where a value passes between converted ops and others. */
export function convertKeeping(module: Module, retyping: Retyping, selectors: Selectors): void {
  const standingOf = select(module, retyping, selectors, (site) => isConvertible(retyping, site));
  function roleOf(instr: Instruction): Role {
    const standing = standingOf(instr);
    if (standing === "out" || standsApart(instr)) return "fixed";
    // Narrowing what only carries a value would round it, and gain nothing.
    const staysFree = standing === "open" || (retyping.narrows && isCarrier(module, instr));
    return !staysFree && isConvertible(retyping, instr) ? "converted" : "free";
  }
  retypeKeeping(module, retyping, roleOf);
  retypeWhere(
    module,
    retyping,
    (instr) => standsApart(instr) && standingOf(instr) === "in" && computesItself(retyping, instr),
  );
}
