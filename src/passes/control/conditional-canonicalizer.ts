import { anyOp, defineExpander, type Builder, type Instruction } from "../../toolkit/index.js";
import { flatComputation, withSettingsOf } from "../expand/forms.js";

const isTuple = ({ shape }: Instruction): boolean => shape.type === "tuple";

export const conditionalCanonicalizer = defineExpander({
  name: "conditional-canonicalizer",
  summary: "Make each branch of a conditional take a tuple and give one.",
  pattern: anyOp("conditional").where((site) => ![site, ...site.operands.slice(1)].every(isTuple)),
  emits: ["conditional"],
  dissolvesFusions: true,
  expand: ({ root }, b) => withTuples(b, root),
});

function withTuples(b: Builder, site: Instruction<"conditional">): Instruction {
  const [selector, ...given] = site.operands;
  const args = given.map((x) => (isTuple(x) ? x : b.tuple([x])));
  const branch_computations = site.attrs.branch_computations.map((branch, i) =>
    flatComputation(b, branch.name, [args[i]!.shape], (c, arg) => {
      const result = c.call([args[i] === given[i] ? arg : c.getTupleElement(arg, 0)], branch);
      return isTuple(site) ? result : c.tuple([result]);
    }),
  );
  const result = withSettingsOf(site, b.emit("conditional", [selector, ...args], { branch_computations }));
  return isTuple(site) ? result : b.getTupleElement(result, 0);
}
