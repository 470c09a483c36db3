// Idioms that do in several ops what one could do.
import type { Instruction } from "../../../ir/instruction.js";
import { at, invert, pick, range } from "../../../ir/lists.js";
import type { Step } from "../grower.js";
import { apply, binaryOpcodes } from "./elementwise.js";
import { axesOf } from "./movement.js";

export const repeatIdioms = {
  /** Dots of one array, perhaps transposed, on either side, with others whose dimensions lie in any order. */
  dotsOfOneOperand: (g, x) => {
    const { dice, emit } = g;
    const axes = dice.shuffled(axesOf(x));
    const contracting = axes.splice(0, dice.oneOf([0, 1, 1, 2]));
    const batch = axes.splice(0, dice.oneOf([0, 0, 1, 2]));
    function product(): Instruction {
      const order = dice.chance(0.3) ? dice.shuffled(axesOf(x)) : axesOf(x);
      const bound = [...dice.shuffled(batch), ...contracting];
      const sizes = [...pick(x.dims, bound), ...range(dice.oneOf([0, 1, 1, 2])).map(() => g.size())];
      const places = dice.shuffled(range(sizes.length));
      const shared = { value: emit.transpose(x, order), bound: pick(invert(order), bound) };
      const own = { value: g.like(x.type, pick(sizes, invert(places))), bound: places.slice(0, bound.length) };
      const [lhs = shared, rhs = own] = dice.shuffled([shared, own]);
      return emit.dot(lhs.value, rhs.value, {
        lhs_batch_dims: lhs.bound.slice(0, batch.length),
        lhs_contracting_dims: lhs.bound.slice(batch.length),
        rhs_batch_dims: rhs.bound.slice(0, batch.length),
        rhs_contracting_dims: rhs.bound.slice(batch.length),
      });
    }
    return x.type !== "pred" && emit.tuple(range(dice.between(2, 3)).map(product));
  },

  /** A dot whose leading dimensions are all batches, one of them of size 1. */
  batchedDot: (g, x) => {
    const lhs = g.emit.reshape(x, x.dims.toSpliced(g.dice.between(0, x.dims.length), 0, 1));
    const batch = range(x.dims.length);
    const contracting = [batch.length];
    const attrs = {
      lhs_batch_dims: batch,
      lhs_contracting_dims: contracting,
      rhs_batch_dims: batch,
      rhs_contracting_dims: contracting,
    };
    return x.type !== "pred" && g.emit.dot(lhs, g.like(x.type, [...lhs.dims, g.size()]), attrs);
  },

  /** One op on the two parts of two arrays. */
  opOnParts: (g, x) => {
    const axis = g.dice.oneOf(axesOf(x));
    const size = at(x.dims, axis);
    const seam = g.dice.between(1, size - 1);
    const opcode = g.dice.oneOf(binaryOpcodes(g, x.type));
    const wholes = [x, g.twin(x)];
    function onPart(start: number, limit: number): Instruction {
      const parts = wholes.map((whole) => g.emit.sliceInDim(whole, start, limit, axis));
      return apply(g, opcode, parts);
    }
    return size > 1 && g.emit.tuple([onPart(0, seam), onPart(seam, size)]);
  },
} satisfies Record<string, Step>;
