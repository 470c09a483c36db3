import { isFloat, widerType, type ElementType } from "../../ir/element-type.js";
import { omit, range } from "../../ir/lists.js";
import type { Opcode } from "../../ir/ops/index.js";
import { arithmeticType } from "../vector/operations.js";
import { type Builder, supported } from "./builder.js";
import type { Lowerings } from "./lowering.js";
import type { Node } from "./nodes.js";
import { fold, monoid } from "./folds.js";

/** Arithmetic on a batch and on vectors with one element for each of its features, in f32 at least. */
class Batch {
  readonly args: readonly Node[];
  private readonly type: ElementType;
  private readonly dims: readonly number[];

  constructor(
    private readonly b: Builder,
    args: readonly Node[],
    private readonly attrs: { readonly feature_index: number; readonly epsilon: number },
  ) {
    supported(args.every(({ type }) => isFloat(type)));
    this.type = arithmeticType(args.map(({ type }) => type).reduce(widerType, "bf16"));
    this.args = args.map((arg) => b.convert(arg, this.type));
    this.dims = args[0]!.dims;
  }

  /** A vector is broadcast if it meets the batch. */
  apply(opcode: Opcode, ...args: readonly Node[]): Node {
    const { b, dims, attrs } = this;
    const isOnBatch = args.some((arg) => arg.dims.length > 1);
    const spread = (arg: Node): Node =>
      isOnBatch && arg.dims.length === 1 ? b.broadcast(arg, dims, [attrs.feature_index]) : arg;
    return b.apply(b.arithmetic(opcode, this.type), ...args.map(spread));
  }

  sums(x: Node): Node {
    const others = omit(range(this.dims.length), [this.attrs.feature_index]);
    return fold(this.b, x, this.b.number(this.type, 0), others, monoid(this.b, "add", this.type));
  }

  means(x: Node): Node {
    return this.apply("divide", this.sums(x), this.b.number(this.type, x.size / this.dims[this.attrs.feature_index]!));
  }

  /** `scale` over the standard deviation. */
  gain(scale: Node, variance: Node): Node {
    const epsilon = this.b.number(this.type, Math.fround(this.attrs.epsilon));
    return this.apply("divide", scale, this.apply("sqrt", this.apply("add", variance, epsilon)));
  }

  normalized(centered: Node, scale: Node, offset: Node, variance: Node): Node {
    return this.apply("add", this.apply("multiply", centered, this.gain(scale, variance)), offset);
  }
}

export const batchNormLowerings: Lowerings<`batch-norm-${"inference" | "training" | "grad"}`> = {
  "batch-norm-inference"({ b }, { attrs }, args) {
    const batch = new Batch(b, args, attrs);
    const [x, scale, offset, mean, variance] = batch.args;
    return batch.normalized(batch.apply("subtract", x!, mean!), scale!, offset!, variance!);
  },

  "batch-norm-training"({ b }, { attrs }, args) {
    const batch = new Batch(b, args, attrs);
    const [x, scale, offset] = batch.args;
    const mean = batch.means(x!);
    const centered = batch.apply("subtract", x!, mean);
    const variance = batch.means(batch.apply("multiply", centered, centered));
    return [batch.normalized(centered, scale!, offset!, variance), mean, variance];
  },

  "batch-norm-grad"({ b }, { attrs }, args) {
    const batch = new Batch(b, args, attrs);
    const [x, scale, mean, variance, gradient] = batch.args;
    const standard = batch.apply(
      "multiply",
      batch.apply("subtract", x!, mean!),
      batch.gain(b.number(x!.type, 1), variance!),
    );
    const weighted = batch.apply("multiply", gradient!, standard);
    const explained = batch.apply(
      "add",
      batch.apply("multiply", standard, batch.means(weighted)),
      batch.means(gradient!),
    );
    const ofInput = batch.apply(
      "multiply",
      batch.apply("subtract", gradient!, explained),
      batch.gain(scale!, variance!),
    );
    return [ofInput, batch.sums(weighted), batch.sums(gradient!)];
  },
};
