#!/usr/bin/env bash
# Builds FOLDER/xla-tools against the XLA in conda-forge's TensorFlow. Needs Linux on x86-64, micromamba and a few gigabytes.
set -euo pipefail
folder=$(realpath -m "${1:?usage: bench/build-xla-tools.sh FOLDER}")
[ -e "$folder/lib/libtensorflow_cc.so" ] ||
  micromamba create -y -q -p "$folder" -c conda-forge 'libtensorflow_cc=2.19.1=cpu*' libabseil libprotobuf gxx_linux-64
includes=()
for each in . tensorflow/third_party{,/xla,/xla/third_party/tsl} external/local_tsl external/llvm-project/{llvm,mlir}/include; do
  includes+=("-I$folder/include/$each")
done
"$folder/bin/x86_64-conda-linux-gnu-g++" -std=c++17 -O2 -DNDEBUG -w "${includes[@]}" "$(dirname "$0")/xla-tools.cc" \
  -o "$folder/xla-tools" -L"$folder/lib" -Wl,-rpath,"$folder/lib",--copy-dt-needed-entries,--allow-shlib-undefined \
  -ltensorflow_cc -ltensorflow_framework
