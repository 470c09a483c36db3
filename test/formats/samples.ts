/** A module that applies one op to three floats. */
export const hlo = (name, op) => `HloModule ${name}

ENTRY main {
  x = f32[3] parameter(0)
  ROOT y = f32[3] ${op}(x)
}
`;

/** The same as StableHLO, with aliases on both sides as MLIR prints them. */
export const mlir = (name, op) => `#loc1 = loc("x")
module @${name} attributes {mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<3xf32> loc("x")) -> tensor<3xf32> {
    %0 = stablehlo.${op} %arg0 : tensor<3xf32> loc(#loc3)
    return %0 : tensor<3xf32> loc(#loc)
  } loc(#loc)
} loc(#loc)
#loc = loc(unknown)
#loc2 = loc("model.py":7:4)
#loc3 = loc("jit(f)/op"(#loc2))
`;

export const inTorchDump = (text) => `[ScheduleSyncTensorsGraph]
TensorsGraphInfo:
  <module> (train.py:4)

Root Hashes: (aa)

## BEGIN_GRAPH
${text}
#OUTPUT_SHARDING_BEGIN

f32[3] {replicated}

#OUTPUT_SHARDING_END

Graph Hash: aa

## END_GRAPH

`;
