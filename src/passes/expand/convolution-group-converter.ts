import {
  anyOp,
  arrayShape,
  at,
  defineExpander,
  elementCount,
  option,
  range,
  type Builder,
  type Instruction,
} from "../../toolkit/index.js";
import { canReform, withSettingsOf } from "./forms.js";
import { countedLoop, LOOP_OPS } from "./loop.js";

type Convolution = Instruction<"convolution">;

const groupsOf = ({ attrs }: Convolution): number => attrs.feature_group_count * attrs.batch_group_count;

export const convolutionGroupConverter = defineExpander({
  name: "convolution-group-converter",
  summary: "Turn each convolution with feature or batch groups into a plain one for each group.",
  options: { unroll: option.count("the most groups to write out; more make a loop", 8) },
  pattern: anyOp("convolution").where((convolution) => groupsOf(convolution) > 1 && canReform(convolution)),
  emits: [...LOOP_OPS, "convolution", "slice", "concatenate", "broadcast", "multiply"],
  expand: ({ root }, b, { unroll }) => expandGroups(b, root, unroll),
});

/** One kernel with zeros between the groups would multiply the work, and carry a NaN from one group to all. */
function expandGroups(b: Builder, convolution: Convolution, unroll: number): Instruction {
  const { operands, attrs, type, dims, shape } = convolution;
  const [input, kernel] = operands;
  const { inputBatch, inputFeature, kernelOutput, outputFeature } = attrs.dim_labels;
  const count = groupsOf(convolution);
  if (elementCount(shape) === 0) return b.zeros(shape);

  const shareOf = (sizes: readonly number[], axis: number): number[] => sizes.with(axis, at(sizes, axis) / count);
  const plain = { ...attrs, feature_group_count: 1, batch_group_count: 1 };
  const convolve = (c: Builder, part: (x: Instruction, axis: number) => Instruction): Instruction => {
    const lhs = part(input, attrs.batch_group_count > 1 ? inputBatch : inputFeature);
    const rhs = part(kernel, kernelOutput);
    return withSettingsOf(
      convolution,
      c.emit("convolution", [lhs, rhs], plain, arrayShape(type, shareOf(dims, outputFeature))),
    );
  };

  if (count <= unroll) {
    const groups = range(count).map((group) =>
      convolve(b, (x, axis) => {
        const size = at(x.dims, axis) / count;
        return b.sliceInDim(x, group * size, (group + 1) * size, axis);
      }),
    );
    return b.concatenate(groups, outputFeature);
  }
  const results = countedLoop(b, { count }, [b.zeros(shape)], operands, (c, group, state, outer) => {
    const corner = (sizes: readonly number[], axis: number): (Instruction | number)[] =>
      sizes.map((size, d) => (d === axis ? c.mul(group, size / count) : 0));
    const result = convolve(c, (x, axis) => c.dynamicSlice(outer(x), corner(x.dims, axis), shareOf(x.dims, axis)));
    return [c.dynamicUpdateSlice(at(state, 0), result, corner(dims, outputFeature))];
  });
  return at(results, 0);
}
