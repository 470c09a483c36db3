// Targets that XLA's own passes emit.
import { atBounds, sizesOf, withSizes } from "../builder/dynamic-sizes.js";
import { ensure } from "../ir/error.js";
import { at } from "../ir/lists.js";
import { zeroLiteral, type Literal } from "../ir/literal.js";
import { printShape } from "../ir/shape.js";
import { defineCustomCall } from "./define.js";
import { ensureArrayOperands, resultOf } from "./library-calls.js";

const onlyOperand = (operands: readonly Literal[]): Literal => at(operands, 0);

/** Gives a dynamic array at its bounds, and then its sizes. */
export const padToStatic = defineCustomCall({
  targets: ["PadToStatic"],
  expand(operands, _, b, instr) {
    ensureArrayOperands(instr, 1);
    const input = at(operands, 0);
    const sizes = sizesOf(b, input).map((size) => (typeof size === "number" ? b.scalar("s32", size) : size));
    return [atBounds(b, input), ...sizes];
  },
});

/** The inverse of `padToStatic`. */
export const sliceToDynamic = defineCustomCall({
  targets: ["SliceToDynamic"],
  expand: (operands, _, b) => withSizes(b, at(operands, 0), operands.slice(1)),
});

export const xlaTargets = [
  defineCustomCall({
    targets: ["TopK", "__gpu$TopK"],
    expand(operands, _, b, instr) {
      ensureArrayOperands(instr, 1);
      const input = at(operands, 0);
      const k = resultOf(instr).dims.at(-1) ?? 0;
      ensure(k <= (input.dims.at(-1) ?? -1), () => `cannot take the top ${k} of ${printShape(input.shape)}`);
      return b.emit("topk", [input], { k });
    },
  }),
  padToStatic,
  sliceToDynamic,
  defineCustomCall({ targets: ["Pin", "Unpin"], kernel: onlyOperand }),
  defineCustomCall({ targets: ["AllocateBuffer"], expand: (_, __, b, { shape }) => b.zeros(shape) }),
  defineCustomCall({ targets: ["CreateBuffer"], kernel: (_, __, { shape }) => zeroLiteral(shape) }),
];
