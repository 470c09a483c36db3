// The bodies of entries that use what StableHLO has no op for.
const CALLEES = `
add { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = f32[] add(a, b) }
ge { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = pred[] compare(a, b), direction=GE }
step { x = f32[3] parameter(0) c = f32[3] parameter(1) s = f32[3] subtract(x, c) ROOT t = (f32[3], f32[3]) tuple(c, s) }
negate { x = f32[4] parameter(0) ROOT n = f32[4] negate(x) }
never { s = () parameter(0) ROOT c = pred[] constant(false) }
idle { ROOT s = () parameter(0) }`;

export const textOf = (body, replicas = 1) =>
  `HloModule m, replica_count=${replicas}\n${CALLEES}\nENTRY main {\n${body}\n}`;

const bitcast = (from, to) => `x = ${from} parameter(0) ROOT b = ${to} bitcast(x)`;

const stochastic = (from, random, to) => `x = ${from}[64] parameter(0) r = ${random}[64] parameter(1)
  s = ${from}[] constant(50) b = ${from}[64] broadcast(s), dimensions={} y = ${from}[64] multiply(x, b)
  ROOT c = ${to}[64] stochastic-convert(y, r)`;

export const ON_ONE_DEVICE = {
  "a bitcast between layouts": bitcast("f32[2,3,4]{0,2,1}", "f32[6,4]{0,1}"),
  "a bitcast to a narrower type": bitcast("f32[2,3]{0,1}", "u8[4,6]{0,1}"),
  "a bitcast to a wider type": bitcast("s16[2,4]{0,1}", "s64[2]"),
  "a bitcast from complex": bitcast("c64[2,3]{0,1}", "s32[12]"),
  "a bitcast to complex": bitcast("f32[4,2]{0,1}", "c64[2,2]"),
  "a bitcast from pred": bitcast("pred[8]", "s32[2]"),
  "a bitcast-convert to pred": "x = u8[9] parameter(0) ROOT b = pred[9] bitcast-convert(x)",
  "a complex number as a pred": "x = c64[3] constant({(0, 0), (0, 1), (1, 0)}) ROOT p = pred[3] convert(x)",
  "arithmetic on preds": `x = pred[16] parameter(0) y = pred[16] parameter(1) s = pred[16] add(x, y)
    p = pred[16] multiply(x, y) ROOT t = (pred[16], pred[16]) tuple(s, p)`,
  "mixed operands": "x = bf16[9] parameter(0) y = f16[9] parameter(1) ROOT s = f32[9] add(x, y)",
  "a mixed dot": `x = s8[2,3] parameter(0) y = u8[3,2] parameter(1)
    ROOT d = s32[2,2] dot(x, y), lhs_contracting_dims={1}, rhs_contracting_dims={0}`,
  "a wider reducer": `x = bf16[2,9] parameter(0) z = bf16[] constant(0)
    ROOT r = bf16[2] reduce(x, z), dimensions={1}, to_apply=add`,
  "a reversed scan": `x = f32[3,5] parameter(0) c = f32[3] parameter(1)
    ROOT s = (f32[3,5], f32[3]) scan(x, c), dimensions={1}, num_carries=1, is_reverse=true, to_apply=step`,
  "the smallest k": "x = f32[2,9] parameter(0) ROOT t = (f32[2,3], s32[2,3]) topk(x), k=3, largest=false",
  "a dilated select-and-scatter": `x = f32[8] parameter(0) s = f32[3] parameter(1) z = f32[] constant(0)
    ROOT r = f32[8] select-and-scatter(x, s, z), window={size=2 stride=2 rhs_dilate=2}, select=ge, scatter=add`,
  "a vector of starts": `x = f32[4,5] parameter(0) i = s32[2] constant({1, 2})
    s = f32[2,2] dynamic-slice(x, i), dynamic_slice_sizes={2,2} j = s32[2] constant({2, 0})
    ROOT u = f32[4,5] dynamic-update-slice(x, s, j)`,
  "a dynamic reshape": `x = f32[6] parameter(0) two = s32[] constant(2) four = s32[] constant(4) z = f32[] constant(0)
    d = f32[<=6] set-dimension-size(x, four), dimensions={0} r = f32[<=3,2] dynamic-reshape(d, two, two)
    ROOT s = f32[2] reduce(r, z), dimensions={0}, to_apply=add`,
  "a stochastic convert to integers": stochastic("f32", "u32", "s8"),
  "a stochastic convert from f16": stochastic("f16", "u16", "s32"),
  "a stochastic convert to floats": stochastic("f32", "u32", "f8e5m2"),
  "a scaled dot": `x = f8e4m3fn[2,4] parameter(0) y = f8e4m3fn[4,3] parameter(1)
    s = f32[2,2] constant({{1, 2}, {4, 0.5}}) t = f32[] constant(2)
    ROOT d = f32[2,3] scaled-dot(x, y, s, t), lhs_contracting_dims={1}, rhs_contracting_dims={0}`,
  "a dot with ragged rows, and an infinite group": `x = f32[4,1] parameter(0)
    y = f32[3,1,2] constant({{{1, 2}}, {{inf, nan}}, {{3, 4}}}) g = s32[3] constant({2, 0, 1})
    ROOT d = f32[4,2] ragged-dot(x, y, g), lhs_contracting_dims={1}, rhs_contracting_dims={1}, lhs_ragged_dims={0}, rhs_group_dims={0}`,
  "a batched dot with ragged rows": `x = s32[2,5,3] parameter(0) y = s32[2,3,4,2] parameter(1) g = s32[2,2] constant({{1, 3}, {4, 9}})
    ROOT d = s32[2,5,4] ragged-dot(x, y, g), lhs_batch_dims={0}, lhs_contracting_dims={2}, rhs_batch_dims={0}, rhs_contracting_dims={1}, lhs_ragged_dims={1}, rhs_group_dims={3}`,
  "a dot with a ragged depth": `x = s32[2,5] parameter(0) y = s32[5,3] parameter(1) g = u8[2] constant({1, 3})
    ROOT d = s32[2,2,3] ragged-dot(x, y, g), lhs_contracting_dims={1}, rhs_contracting_dims={0}, lhs_ragged_dims={1}`,
  "signed random bits": `s = u64[2] parameter(0)
    ROOT r = (u64[2], s32[5]) rng-bit-generator(s), algorithm=rng_three_fry`,
  "a dependency, a domain and a copy": `x = f32[4] parameter(0) t = token[] after-all() a = f32[4] add-dependency(x, t)
    d = f32[4] domain(a), domain={kind="sharding", entry={replicated}, exit={replicated}}
    s = (f32[4], f32[4], u32[]) copy-start(d) ROOT c = f32[4] copy-done(s)`,
  "an async chain": `x = f32[4] parameter(0) s = ((f32[4]), f32[4], s32[]) async-start(x), calls=negate
    u = ((f32[4]), f32[4], s32[]) async-update(s) ROOT d = f32[4] async-done(u)`,
  "a tuple as a parameter and as a constant": `p = (f32[2], (s32[])) parameter(0) c = (s32[], f32[1]) constant((1, {2}))
    ROOT t = ((f32[2], (s32[])), (s32[], f32[1])) tuple(p, c)`,
  "a loop without state": `s = () tuple() w = () while(s), condition=never, body=idle
    x = f32[] parameter(0) ROOT t = ((), f32[]) tuple(w, x)`,
};

const TWO = "x = f32[3] parameter(0) y = f32[6] parameter(1)";

export const ON_THREE_REPLICAS = {
  "an all-reduce of two arrays, started": `${TWO} s = (f32[3], f32[6]) all-reduce-start(x, y), to_apply=add
    ROOT d = (f32[3], f32[6]) all-reduce-done(s)`,
  "an all-gather of two arrays, started": `${TWO} s = ((f32[3], f32[6]), (f32[9], f32[18])) all-gather-start(x, y), dimensions={0}
    ROOT d = (f32[9], f32[18]) all-gather-done(s)`,
  "a reduce-scatter of two arrays": `${TWO} ROOT r = (f32[1], f32[2]) reduce-scatter(x, y), dimensions={0}, to_apply=add`,
  "groups of two sizes":
    "x = f32[3] parameter(0) ROOT r = f32[3] all-reduce(x), replica_groups={{0},{2,1}}, to_apply=add",
  "an all-to-all of a tuple": `x = f32[3] parameter(0) y = f32[3] parameter(1) z = f32[3] parameter(2)
    ROOT r = (f32[3], f32[3], f32[3]) all-to-all(x, y, z)`,
  "a permute of two arrays": `${TWO} ROOT r = (f32[3], f32[6]) collective-permute(x, y), source_target_pairs={{0,1},{1,2}}`,
  "a permute in place": `${TWO} zero = s32[] constant(0) one = s32[] constant(1) four = s32[] constant(4)
    a = (s32[]) tuple(zero) b = (s32[]) tuple(one) c = (s32[]) tuple(four)
    from = ((s32[]), (s32[])) tuple(a, b) to = ((s32[]), (s32[])) tuple(c, b)
    ROOT r = f32[6] collective-permute(x, y, from, to), source_target_pairs={{0,1},{0,2},{2,1}}, slice_sizes={{2},{2}}`,
  "a broadcast in groups of two sizes":
    "x = f32[3] parameter(0) ROOT r = f32[3] collective-broadcast(x), replica_groups={{0},{2,1}}",
  "a broadcast from dynamic roots": `${TWO} roots = s32[2] constant({2, 1})
    ROOT r = (f32[3], f32[6]) collective-broadcast(x, y, roots), replica_groups={{0,1,2}}, has_dynamic_root=true`,
  "a ring that receives before it sends": `x = f32[3] parameter(0) t = token[] after-all()
    r = (f32[3], u32[], token[]) recv(t), channel_id=1, frontend_attributes={_xla_send_recv_source_target_pairs={{0,1},{1,2},{2,0}}}
    rd = (f32[3], token[]) recv-done(r), channel_id=1
    s = (f32[3], u32[], token[]) send(x, t), channel_id=1, frontend_attributes={_xla_send_recv_source_target_pairs={{0,1},{1,2},{2,0}}}
    sd = token[] send-done(s), channel_id=1
    ROOT y = f32[3] get-tuple-element(rd), index=0`,
};
