import {
  anyOp,
  arrayShape,
  asArray,
  at,
  definePass,
  elementCount,
  expandMatches,
  minorToMajor,
  option,
  product,
  sameList,
  type ArrayShape,
  type Builder,
  type Instruction,
} from "../../toolkit/index.js";
import { canReform } from "./forms.js";

type Reshape = Instruction<"reshape">;

export const reshapeDecomposer = definePass({
  name: "reshape-decomposer",
  summary: "Split each reshape into copies that change layouts and a step that moves no data.",
  options: { bitcast: option.flag("make that step a bitcast even if the module is not scheduled") },
  run(module, { bitcast }) {
    // XLA refuses a bitcast in a module whose layouts it has yet to assign.
    const opcode = bitcast || module.header.isScheduled ? "bitcast" : "reshape";
    const pattern = anyOp("reshape").where(
      (reshape) => canReform(reshape) && isPlain(reshape) && (opcode === "bitcast" || movesData(reshape)),
    );
    expandMatches(module, pattern, ({ root }, b) => decompose(b, root, opcode));
  },
});

const isPlain = (reshape: Reshape): boolean =>
  [reshape, ...reshape.operands].every(({ shape }) => shape.type === reshape.type && !asArray(shape).layout?.details);

/** The row-major stride and the length of each run of elements, from the one that lies closest in memory. */
function runsOf(shape: ArrayShape): number[] {
  const runs: { readonly stride: number; length: number }[] = [];
  for (const d of minorToMajor(shape).filter((each) => shape.dims[each] !== 1)) {
    const stride = product(shape.dims.slice(d + 1));
    const last = runs.at(-1);
    if (last && last.stride * last.length === stride) last.length *= at(shape.dims, d);
    else runs.push({ stride, length: at(shape.dims, d) });
  }
  return runs.flatMap(({ stride, length }) => [stride, length]);
}

const movesData = ({ operands: [x], shape }: Reshape): boolean =>
  elementCount(shape) > 0 && !sameList(runsOf(asArray(x.shape)), runsOf(asArray(shape)));

function decompose(b: Builder, reshape: Reshape, opcode: "bitcast" | "reshape"): Instruction {
  const [x] = reshape.operands;
  if (!movesData(reshape)) return b.emit(opcode, [x], {}, reshape.shape);
  const rowMajor = ({ dims }: Instruction): ArrayShape => arrayShape(reshape.type, dims);
  const isRowMajor = (y: Instruction): boolean => sameList(runsOf(asArray(y.shape)), runsOf(rowMajor(y)));
  const source = isRowMajor(x) ? x : b.emit("copy", [x], {}, rowMajor(x));
  if (isRowMajor(reshape)) return b.emit(opcode, [source], {}, reshape.shape);
  return b.emit("copy", [b.emit(opcode, [source], {}, rowMajor(reshape))], {}, reshape.shape);
}
