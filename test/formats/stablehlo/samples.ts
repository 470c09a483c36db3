const ADD = (type) => `({ ^bb0(%x: <${type}>, %y: <${type}>):
  %s = stablehlo.add %x, %y : <${type}>
  stablehlo.return %s : <${type}> })`;
const GROUPS = "replica_groups = dense<[[0, 1], [2, 3]]> : <2x2xi64>";
const CHANNEL = "channel_handle = #stablehlo.channel_handle<handle = 3, type = 1>";
const TOKEN = "!stablehlo.token";
const V = "<4xf32>";
const M = "<2x4xf32>";

/** What it shows, the arguments' types, the body, the result's type, and a piece of the HLO. */
export const OPS = [
  [
    "a total order",
    [V],
    `%r = stablehlo.compare LT, %a, %a, TOTALORDER : (${V}, ${V}) -> <4xi1>`,
    "<4xi1>",
    "direction=LT, type=TOTALORDER",
  ],
  [
    "an accuracy",
    [V],
    `%r = stablehlo.tanh %a {result_accuracy = #stablehlo.result_accuracy<atol = 1.0e-3, ulps = 2, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : ${V}`,
    V,
    "result_accuracy={tolerance={atol=0.001,rtol=0,ulps=2}}",
  ],
  ["a scalar predicate", ["<i1>", V], `%r = stablehlo.select %a, %b, %b : <i1>, ${V}`, V, "pred[4]{0} broadcast(%)"],
  [
    "a complex number's real part",
    ["<complex<f32>>"],
    "%r = stablehlo.convert %a : (<complex<f32>>) -> <f64>",
    "<f64>",
    "f32[] real(%)",
  ],
  [
    "a stretched dimension",
    ["<1x4xf32>"],
    `%r = stablehlo.broadcast_in_dim %a, dims = [0, 1] : (<1x4xf32>) -> ${M}`,
    M,
    "f32[2,4]{1,0} broadcast(%), dimensions={1}",
  ],
  [
    "a shape as an operand",
    [V],
    `%n = stablehlo.constant dense<[2, 4]> : <2xi64>\n%r = stablehlo.dynamic_broadcast_in_dim %a, %n, dims = [1] : (${V}, <2xi64>) -> ${M}`,
    M,
    "broadcast(%), dimensions={1}",
  ],
  [
    "a slice at run time",
    [V, "<1xi32>"],
    `%n = stablehlo.constant dense<2> : <1xi32>\n%r = stablehlo.real_dynamic_slice %a, %b, %b, %n : (${V}, <1xi32>, <1xi32>, <1xi32>) -> <2xf32>`,
    "<2xf32>",
    "dynamic_slice_sizes={3}",
  ],
  [
    "a bound",
    [V, "<i32>"],
    `%r = stablehlo.set_dimension_size %a, %b, dim = 0 : (${V}, <i32>) -> <?xf32, #stablehlo.bounds<4>>`,
    "<?xf32, #stablehlo.bounds<4>>",
    "f32[<=4]{0} set-dimension-size",
  ],
  [
    "an algorithm",
    [M],
    `%r = stablehlo.dot_general %a, %a, batching_dims = [0] x [0], contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT], algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false> : (${M}, ${M}) -> <2xf32>`,
    "<2xf32>",
    "algorithm=dot_bf16_bf16_f32_x3",
  ],
  [
    "a precision",
    [M, V],
    `%r = stablehlo.dot %a, %b, precision = [HIGH, HIGHEST] : (${M}, ${V}) -> <2xf32>`,
    "<2xf32>",
    "operand_precision={high,highest}",
  ],
  [
    "a reversed window",
    ["<1x4x1xf32>", "<2x1x1xf32>"],
    "%r = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[f, b, 0], window = {pad = [[1, 0]], reverse = [true]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (<1x4x1xf32>, <2x1x1xf32>) -> <1x1x4xf32>",
    "<1x1x4xf32>",
    "window={size=2 pad=1_0 rhs_reversal=1}, dim_labels=b0f_0io->fb0",
  ],
  [
    "a wider reducer",
    [V, "<f32>"],
    `%r = "stablehlo.reduce"(%a, %b) ${ADD("f64")} {dimensions = dense<0> : <1xi64>} : (${V}, <f32>) -> <f64>`,
    "<f64>",
    "f64[4]{0} convert(%)",
  ],
  [
    "groups of unequal size",
    [V],
    `%r = "stablehlo.all_reduce"(%a) ${ADD("f32")} {replica_groups = dense<[[0, 1], [2, -1]]> : <2x2xi64>} : (${V}) -> ${V}`,
    V,
    "replica_groups={{0,1},{2}}",
  ],
  [
    "groups along a mesh",
    [V],
    `%r = "stablehlo.all_gather"(%a) {all_gather_dim = 0 : i64, ${CHANNEL}, use_global_device_ids, replica_groups = #stablehlo.replica_group_mesh_axes<mesh = #stablehlo.mesh<axes = [#stablehlo.mesh_axis<name = "x", size = 2>]>, axes = [#stablehlo.axis_ref<name = "x">]>} : (${V}) -> <8xf32>`,
    "<8xf32>",
    "channel_id=3, replica_groups=mesh['x'=2] {'x'}",
  ],
  [
    "an exchange between dimensions",
    [M],
    `%r = "stablehlo.all_to_all"(%a) {split_dimension = 1, concat_dimension = 0, split_count = 2, ${GROUPS}} : (${M}) -> <4x2xf32>`,
    "<4x2xf32>",
    "transpose(%), dimensions={1,0,2}",
  ],
  [
    "an async collective",
    [V],
    `%f = "stablehlo.async_start"(%a) ({ ^bb0(%z: ${V}):\n%g = "stablehlo.all_reduce"(%z) ${ADD("f32")} {${GROUPS}} : (${V}) -> ${V}\nstablehlo.return %g : ${V} }) : (${V}) -> !stablehlo.future<tensor${V}>\n%r = "stablehlo.async_done"(%f) : (!stablehlo.future<tensor${V}>) -> ${V}`,
    V,
    "all-reduce-done(%)",
  ],
  [
    "a transfer",
    [V, TOKEN],
    `%r = "stablehlo.send"(%a, %b) {${CHANNEL}, source_target_pairs = dense<[[0, 1]]> : <1x2xi64>} : (${V}, ${TOKEN}) -> ${TOKEN}`,
    TOKEN,
    "send-done(%), channel_id=3, frontend_attributes={_xla_send_recv_source_target_pairs={{0,1}}}",
  ],
  [
    "an infeed",
    [TOKEN],
    `%r, %t = "stablehlo.infeed"(%a) {infeed_config = "\\FF", layout = [[0, 1]]} : (${TOKEN}) -> (${M}, ${TOKEN})`,
    M,
    String.raw`((f32[2,4]{0,1}), token[]) infeed(%), infeed_config="\377"`,
  ],
  [
    "random floats",
    ["<2xui64>"],
    `%s, %r = stablehlo.rng_bit_generator %a, algorithm = PHILOX : (<2xui64>) -> (<2xui64>, ${V})`,
    V,
    "(u64[2]{0}, u32[4]{0}) rng-bit-generator(%), algorithm=rng_philox",
  ],
  [
    "a typed custom call",
    [M],
    `%r = stablehlo.custom_call @"my.op"(%a) {backend_config = "", mhlo.backend_config = {z = 1 : i8,\n a = "\\22"}, operand_layouts = [dense<[0, 1]> : <2xindex>], result_layouts = [dense<[0, 1]> : <2xindex>], output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]} : (${M}) -> ${M}`,
    M,
    String.raw`f32[2,4]{0,1} custom-call(%), custom_call_target="my.op", operand_layout_constraints={f32[2,4]{0,1}}, output_to_operand_aliasing={{}: (0, {})}, api_version=API_VERSION_TYPED_FFI, backend_config={a = "\22", z = 1 : i8}`,
  ],
  [
    "an op written as a custom call",
    [V],
    `%r, %i = stablehlo.custom_call @mhlo.topk(%a) {mhlo.attributes = {k = 2 : i64, largest = false}, mhlo.version = 1 : i64} : (${V}) -> (<2xf32>, <2xi32>)`,
    "<2xf32>",
    "topk(%), k=2, largest=false",
  ],
  [
    "annotations",
    [V],
    `%r = mhlo.negate %a {mhlo.frontend_attributes = {k = "v", on = true}, mhlo.sharding = "{devices=[2]0,1}"} : ${V}`,
    V,
    'negate(%), sharding={devices=[2]0,1}, frontend_attributes={k="v",on="true"}',
  ],
  [
    "a sharding as a protobuf",
    [V],
    String.raw`%r = mhlo.negate %a {mhlo.sharding = "\08\03\1A\01\02\22\02\01\00"} : ${V}`,
    V,
    "negate(%), sharding={devices=[2]1,0}",
  ],
  [
    "a scan",
    [V, "<f32>"],
    `%r, %c = chlo.scan(%a) inits (%b) dimension=0 attributes {is_reverse = true} { ^bb0(%x: <f32>, %y: <f32>):\n stablehlo.return %y, %x : <f32>, <f32> } : (${V}, <f32>) -> (${V}, <f32>)`,
    V,
    "num_carries=1, is_reverse=true",
  ],
  [
    "a named computation",
    [V],
    `%r = sdy.named_computation<"inner">(%a) (%x: ${V}) { sdy.return %x : ${V} } : (${V}) -> ${V}`,
    V,
    "call(%), to_apply=%",
  ],
  [
    "a barrier to propagation",
    [V],
    `%r = sdy.propagation_barrier %a allowed_direction=BACKWARD : ${V}`,
    V,
    'xla.sdy.allowed_direction="2 : i32"',
  ],
];
