import { HloError, parseModule, printModule, verifyModule } from "../../src/index.js";

export const ADD = `plus {
  lhs = f32[] parameter(0)
  rhs = f32[] parameter(1)
  ROOT sum = f32[] add(lhs, rhs)
}
`;

/** A module whose entry has the parameter `p` of shape f32[4], and then `lines`. */
export const moduleWith = (lines, { before = "", header = "" } = {}) =>
  `HloModule m${header}\n${before}ENTRY main {\n  p = f32[4] parameter(0)\n  ${lines}\n}\n`;

export const reprint = (text, options?) => printModule(parseModule(text, options), options);

/** The last instruction as it prints, from its shape on. */
export const printedRoot = (text, options?) => [...reprint(text, options).matchAll(/ROOT \S+ = (.*)/g)].at(-1)[1];

export function faultOf(text, options?) {
  try {
    verifyModule(parseModule(text, options));
  } catch (error) {
    if (error instanceof HloError) return error;
    throw error;
  }
}

/** Touches most of the syntax, and verifies. */
export const SAMPLER = `HloModule sampler, is_scheduled=true, input_output_alias={ {0}: (0, {}, may-alias) }, buffer_donor={ (1, {}) }, entry_computation_layout={(f32[4]{0}, f32[1,4,4,2]{3,2,1,0:T(2,128)})->(f32[4]{0}, token[])}, num_partitions=4

FileNames
1 "model.py"

FunctionNames
1 "step"

FileLocations
1 {file_name_id=1 function_name_id=1 line=7 end_line=7 column=4 end_column=9}

StackFrames
1 {file_location_id=1 parent_frame_id=1}


%plus (lhs: f32[], rhs: f32[]) -> f32[] {
  %lhs = f32[] parameter(0)
  %rhs = f32[] parameter(1)
  ROOT %sum = f32[] add(%lhs, %rhs)
}

%fused (in: f32[4]) -> f32[4] {
  %in = f32[4]{0} parameter(0)
  ROOT %out = f32[4]{0} exponential(%in), result_accuracy={mode=highest}
}

%again (state: f32[4]) -> f32[4] {
  %state = f32[4]{0} parameter(0)
  ROOT %next = f32[4]{0} fusion(%state), kind=kLoop, calls=%fused, backend_config={"tiles":[1,2]}
}

%done (unused: f32[4]) -> pred[] {
  %unused = f32[4]{0} parameter(0)
  ROOT %stop = pred[] constant(false)
}

ENTRY %main (x: f32[4], image: f32[1,4,4,2]) -> (f32[4], token[]) {
  %x = f32[4]{0} parameter(0), sharding={devices=[2,2]<=[2,2]T(1,0) last_tile_dim_replicate}, origin={{"x" {0}}}, metadata={op_name="x[\\'a\\']" stack_frame_id=1}
  %image = f32[1,4,4,2]{3,2,1,0:T(2,128)} parameter(1), sharding={mesh['a'=2,'b'=2], [{}, {'a'}, {'b', ?}, {}]}
  %zero = f32[] constant(-0)
  %kernel = bf16[1,1,2,2]{3,2,1,0} constant({ { /*i0=0*/ { /*i1=0*/ { 1, 0.5 }, { -inf, nan(0x1) } } } })
  %pair = (s32[2]{0}, c64[]) constant(( {1, -2}, (1.5, 2e+10) ))
  %at = s32[2]{0} get-tuple-element(%pair), index=0
  %conv = f32[1,2,2,2]{3,2,1,0} convolution(%image, %kernel), window={size=1x1 stride=2x2}, dim_labels=b01f_01io->b01f
  %pool = f32[2]{0} reduce-window(%x, %zero), window={size=2 stride=2}, to_apply=%plus
  %wide = f32[4]{0} pad(%pool, %zero), padding=0_1_1
  %part = f32[2]{0} slice(%wide), slice={[0:4:2]}
  %picked = f32[2]{0} gather(%x, %at), offset_dims={}, collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1, slice_sizes={1}
  %all = f32[4]{0} all-gather(%part), channel_id=1, replica_groups=mesh['a'=2,'b'=2] {'a'}, dimensions={0}, use_global_device_ids=true
  %total = f32[4]{0} all-reduce(%all), channel_id=2, replica_groups=[1,4]<=[4], use_global_device_ids=true, to_apply=%plus
  %moved = f32[4]{0} collective-permute(%total), channel_id=3, source_target_pairs={{0,1},{1,0}}, control-predecessors={%picked}
  %start = ((f32[4]{0}), f32[4]{0}, s32[]) negate-start(%moved), async_execution_thread="side"
  %negated = f32[4]{0} negate-done(%start), frontend_attributes={a="1",b={c}}
  %loop = f32[4]{0} while(%negated), condition=%done, body=%again
  %own = f32[4]{0} custom-call(%loop), custom_call_target="mine", output_to_operand_aliasing={{}: (0, {})}
  %order = token[] after-all()
  ROOT %result = (f32[4]{0}, token[]) tuple(%own, %order)
}

`;
