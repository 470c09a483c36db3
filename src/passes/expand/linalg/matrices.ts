// The vocabulary of the expansions of linear algebra, on a stack of matrices [batch, rows, columns].
import {
  at,
  Builder,
  isComplex,
  product,
  workingType,
  type ElementType,
  type Instruction,
  type Opcode,
} from "../../../toolkit/index.js";
import { LOOP_OPS } from "../loop.js";

export const ROWS = 1;
export const COLUMNS = 2;
export type Axis = typeof ROWS | typeof COLUMNS;
type Index = Instruction | number;

/** What all of these expansions are made of. */
export const MATRIX_OPS: readonly Opcode[] = [
  ...LOOP_OPS,
  "subtract",
  "negate",
  "multiply",
  "divide",
  "select",
  "iota",
  "broadcast",
  "reshape",
  "transpose",
  "slice",
  "concatenate",
];

/** A row or a column keeps its rank, so that the builder's broadcasting makes outer products. */
export class Matrices extends Builder {
  static in = (b: Builder): Matrices => new Matrices(b.graph);

  /** Any batch dimensions become one, and narrow floats become f32. */
  stack(x: Instruction): Instruction {
    return this.reshape(this.convert(x, workingType(x.type)), [product(x.dims.slice(0, -2)), ...x.dims.slice(-2)]);
  }

  /** Each element's row or column. */
  places({ dims }: Instruction, axis: Axis): Instruction {
    return this.iota("s32", dims, axis);
  }

  /** Row or column `i`. */
  line(x: Instruction, axis: Axis, i: Index): Instruction {
    return this.dynamicSlice(x, cornerAt(axis, i), x.dims.with(axis, 1));
  }

  withLine(x: Instruction, axis: Axis, i: Index, line: Instruction): Instruction {
    return this.dynamicUpdateSlice(x, line, cornerAt(axis, i));
  }

  /** The rows or columns before `middle`, and the rest. */
  cut(x: Instruction, axis: Axis, middle: number): [Instruction, Instruction] {
    return [this.sliceInDim(x, 0, middle, axis), this.sliceInDim(x, middle, at(x.dims, axis), axis)];
  }

  /** `select`, with the dimensions of size 1 stretched to those of `otherwise`. */
  where(test: Instruction, value: Instruction, otherwise: Instruction): Instruction {
    const spread = (x: Instruction): Instruction => this.broadcastInDim(x, otherwise.dims, [...x.dims.keys()]);
    return this.select(spread(test), spread(value), otherwise);
  }

  total(x: Instruction, axis: Axis): Instruction {
    return this.reshape(
      this.reduce(x, 0, [axis], (c, p, q) => c.add(p, q)),
      x.dims.with(axis, 1),
    );
  }

  /** The greatest magnitude in each matrix. */
  largest(x: Instruction): Instruction {
    const each = this.reduce(this.abs(x), 0, [ROWS, COLUMNS], (c, p, q) => c.max(p, q));
    return this.reshape(each, [...each.dims, 1, 1]);
  }

  /** With every digit, where an accelerator would otherwise round the factors. */
  times(x: Instruction, y: Instruction): Instruction {
    return this.dot(x, y, {
      lhs_batch_dims: [0],
      rhs_batch_dims: [0],
      lhs_contracting_dims: [COLUMNS],
      rhs_contracting_dims: [ROWS],
      operand_precision: ["highest", "highest"],
    });
  }

  identity(type: ElementType, dims: readonly number[]): Instruction {
    return this.convert(this.eq(this.iota("s32", dims, ROWS), this.iota("s32", dims, COLUMNS)), type);
  }

  realPart(x: Instruction): Instruction {
    return isComplex(x.type) ? this.emit("real", [x]) : x;
  }

  conjugate(x: Instruction): Instruction {
    return isComplex(x.type) ? this.emit("complex", [this.emit("real", [x]), this.neg(this.emit("imag", [x]))]) : x;
  }

  flipped(x: Instruction): Instruction {
    return this.transpose(x, [0, COLUMNS, ROWS]);
  }

  adjoint(x: Instruction): Instruction {
    return this.conjugate(this.flipped(x));
  }
}

const cornerAt = (axis: Axis, i: Index): Index[] => [0, axis === ROWS ? i : 0, axis === COLUMNS ? i : 0];
