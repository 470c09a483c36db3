import type { Builder } from "../../../../builder/builder.js";
import type { Instruction } from "../../../../ir/instruction.js";
import { at, omit } from "../../../../ir/lists.js";
import { elementsOf } from "../../../../ir/shape.js";
import { elements, type Expand } from "./expansion.js";

/** A loop whose state is a counter, the inputs, the outputs so far and the carries. */
export function scanAsLoop({ attrs, operands, shape }: Instruction<"scan">): Expand {
  const { to_apply, num_carries, is_reverse } = attrs;
  const axis = at(attrs.dimensions, 0);
  const length = at(at(operands, 0).dims, axis);
  const inputCount = operands.length - num_carries;
  const results = elementsOf(shape);
  const outputCount = results.length - num_carries;

  function step(b: Builder, state: Instruction): Instruction {
    const [counter, ...rest] = elements(b, state);
    const inputs = rest.slice(0, inputCount);
    const outputs = rest.slice(inputCount, inputCount + outputCount);
    const position = is_reverse ? b.sub(length - 1, counter!) : counter!;
    const corner = ({ dims }: Instruction): (Instruction | number)[] => dims.map((_, d) => (d === axis ? position : 0));
    const slices = inputs.map((x) =>
      b.reshape(b.dynamicSlice(x, corner(x), x.dims.with(axis, 1)), omit(x.dims, [axis])),
    );
    const args = [...slices, ...rest.slice(inputCount + outputCount)].map((arg, i) =>
      b.convertLike(arg, at(to_apply.parameters, i).shape),
    );
    const given = elements(b, b.call(args, to_apply));
    const updated = outputs.map((output, i) => {
      const slice = b.reshape(b.convert(at(given, i), output.type), output.dims.with(axis, 1));
      return b.dynamicUpdateSlice(output, slice, corner(output));
    });
    return b.convertLike([b.add(counter!, 1), ...inputs, ...updated, ...given.slice(outputCount)], state.shape);
  }

  return (b, ...args) => {
    const blanks = results.slice(0, outputCount).map((output) => b.splat(output, 0));
    const carries = args.slice(inputCount).map((carry, i) => b.convertLike(carry, at(results, outputCount + i)));
    let values = [...blanks, ...carries];
    if (length > 0) {
      const start = b.tuple([b.scalar("s32", 0), ...args.slice(0, inputCount), ...values]);
      const loop = b.while(start, (c, state) => c.lt(c.getTupleElement(state, 0), length), step);
      values = elements(b, loop).slice(1 + inputCount);
    }
    return b.convertLike(values, shape);
  };
}
