// An instruction of each op that declares factors, in the forms that random modules lack.
import { parseModule, verifyModule } from "../../src/index.js";

const COMPUTATIONS = `
  add { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT r = f32[] add(a, b) }
  ge { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT r = pred[] compare(a, b), direction=GE }
  by_key {
    a = f32[] parameter(0)  b = f32[] parameter(1)  c = s32[] parameter(2)  d = s32[] parameter(3)
    ROOT r = pred[] compare(a, b), direction=LT
  }
  add_pairs {
    a = f32[] parameter(0)  b = s32[] parameter(1)  c = f32[] parameter(2)  d = s32[] parameter(3)
    x = f32[] add(a, c)  y = s32[] add(b, d)  ROOT r = (f32[], s32[]) tuple(x, y)
  }`;

/** Reads an instruction whose operands are written as their shapes. Each becomes a parameter. */
export function moduleAround(text, header = "") {
  const [, result, opcode, operands, attrs] = /^(\(.*?\)|\S+) ([\w-]+)\((.*?)\)(.*)$/s.exec(text);
  const shapes = operands.match(/\w+\[[\d,]*\]/g) ?? [];
  const module = parseModule(`HloModule m${header} ${COMPUTATIONS}
    ENTRY main {
      ${shapes.map((shape, k) => `p${k} = ${shape} parameter(${k})`).join("\n")}
      ROOT r = ${result} ${opcode}(${shapes.map((_, k) => `p${k}`).join(", ")})${attrs}
    }`);
  verifyModule(module);
  return module;
}

export const BATCHED_DOT = `f32[2,3,5] dot(f32[3,2,4], f32[4,5,2]),
  lhs_batch_dims={1}, lhs_contracting_dims={2}, rhs_batch_dims={2}, rhs_contracting_dims={0}`;
export const FEATURE_GROUPS = `f32[2,4,6] convolution(f32[2,5,4], f32[2,2,6]),
  window={size=2}, dim_labels=b0f_0io->b0f, feature_group_count=2`;
export const BATCH_GROUPS = `f32[6,3,4] convolution(f32[6,2,5], f32[6,2,2]),
  window={size=2}, dim_labels=bf0_oi0->fb0, batch_group_count=2`;
export const BATCHED_GATHER = `f32[3,2,4] gather(f32[2,5,4], s32[3,2,1]), offset_dims={2}, collapsed_slice_dims={1},
  start_index_map={1}, operand_batching_dims={0}, start_indices_batching_dims={1}, index_vector_dim=2, slice_sizes={1,1,4}`;
export const BATCHED_SCATTER = `f32[2,5,4] scatter(f32[2,5,4], s32[3,2,1], f32[3,2,4]), update_window_dims={2},
  inserted_window_dims={1}, scatter_dims_to_operand_dims={1}, input_batching_dims={0},
  scatter_indices_batching_dims={1}, index_vector_dim=2, to_apply=add`;

export const SAMPLES = [
  BATCHED_DOT,
  FEATURE_GROUPS,
  BATCH_GROUPS,
  BATCHED_GATHER,
  BATCHED_SCATTER,
  "f32[2,2] dot(f32[2,3,4], f32[4,2,3]), lhs_contracting_dims={2,1}, rhs_contracting_dims={0,2}",
  "f32[2,3,3,2] convolution(f32[2,3,4,3], f32[1,2,3,2]), window={size=1x2}, dim_labels=b01f_01io->b01f",
  `f32[2,3,3] gather(f32[4,3,5], s32[1,3]), offset_dims={0,2}, collapsed_slice_dims={2}, start_index_map={2},
    index_vector_dim=0, slice_sizes={2,3,1}`,
  `f32[2,4,3] gather(f32[4,3], s32[2]), offset_dims={1,2}, collapsed_slice_dims={}, start_index_map={0},
    index_vector_dim=1, slice_sizes={4,3}`,
  `(f32[4,3], s32[4,3]) scatter(f32[4,3], s32[4,3], s32[5], f32[3,5], s32[3,5]), update_window_dims={0},
    inserted_window_dims={0}, scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=add_pairs`,
  `f32[4,3,2] scatter(f32[4,3,2], s32[5], f32[5,2,2]), update_window_dims={1,2}, inserted_window_dims={0},
    scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=add`,

  "f32[2,16] reshape(f32[8,4])",
  "f32[4,6,5] reshape(f32[6,4,5])",
  "f32[2,3,2,4] reshape(f32[2,2,3,4])",
  "f32[3,1,4,2] reshape(f32[1,12,2,1])",
  "f32[3,4,2] broadcast(f32[2,3]), dimensions={2,0}",
  "f32[4,2,3] transpose(f32[2,3,4]), dimensions={2,0,1}",
  "f32[2,3] reverse(f32[2,3]), dimensions={1}",
  "f32[2,2] slice(f32[2,4]), slice={[0:2], [1:4:2]}",
  "f32[3,2] dynamic-slice(f32[3,4], s32[], s32[]), dynamic_slice_sizes={3,2}",
  "f32[3,4] dynamic-update-slice(f32[3,4], f32[3,2], s32[], s32[])",
  "f32[2,5] concatenate(f32[2,3], f32[2,2]), dimensions={1}",
  "f32[3,4] pad(f32[3,4], f32[]), padding=0_0x1_-1",
  "u8[2,3,4] bitcast-convert(s32[2,3])",
  "s32[2,3] bitcast-convert(u8[2,3,4])",
  "u32[2,3] bitcast-convert(s32[2,3])",
  "s32[2,3] iota(), iota_dimension=1",
  "f32[2,3] clamp(f32[], f32[2,3], f32[2,3])",

  "(f32[2,4], s32[2,4]) reduce(f32[2,3,4], s32[2,3,4], f32[], s32[]), dimensions={1}, to_apply=add_pairs",
  "f32[3,4,2] reduce-window(f32[3,4,4], f32[]), window={size=1x2x1 stride=1x1x2 pad=0_0x1_0x0_0}, to_apply=add",
  "f32[3,4] select-and-scatter(f32[3,4], f32[3,2], f32[]), window={size=1x2 stride=1x2}, select=ge, scatter=add",
  "f32[2,3] map(f32[2,3], f32[2,3]), dimensions={0,1}, to_apply=add",
  "(f32[4,3], s32[4,3]) sort(f32[4,3], s32[4,3]), dimensions={0}, is_stable=true, to_apply=by_key",
  "(f32[3,2], s32[3,2]) topk(f32[3,5]), k=2",

  "c64[3,4,3] fft(f32[3,4,4]), fft_type=RFFT, fft_length={4,4}",
  "f32[2,3,4] fft(c64[2,3,3]), fft_type=IRFFT, fft_length={4}",
  "f32[3,2,2] cholesky(f32[3,2,2]), lower=true",
  "f32[2,3,4] triangular-solve(f32[2,3,3], f32[2,3,4]), left_side=true, lower=true, transpose_a=NO_TRANSPOSE",
  "f32[2,3,4] batch-norm-inference(f32[2,3,4], f32[3], f32[3], f32[3], f32[3]), epsilon=9, feature_index=1",
  "(f32[2,3], f32[3], f32[3]) batch-norm-training(f32[2,3], f32[3], f32[3]), epsilon=9, feature_index=1",
  "(f32[2,3], f32[2], f32[2]) batch-norm-grad(f32[2,3], f32[2], f32[2], f32[2], f32[2,3]), epsilon=9, feature_index=0",
];

/** For two replicas. */
export const COLLECTIVE_SAMPLES = [
  "f32[4,3] all-to-all(f32[4,3]), replica_groups={}, dimensions={0}",
  "(f32[3], f32[3]) all-to-all(f32[3], f32[3]), replica_groups={}",
  "f32[2,3] collective-permute(f32[2,3]), source_target_pairs={{0,1},{1,0}}",
  "(f32[2,3], f32[4]) all-reduce(f32[2,3], f32[4]), replica_groups={}, to_apply=add",
  "f32[2,6] all-gather(f32[2,3]), replica_groups={}, dimensions={1}",
  "f32[2,3] reduce-scatter(f32[4,3]), replica_groups={}, dimensions={0}, to_apply=add",
];
