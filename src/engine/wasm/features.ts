import type { V128 } from "./tree.js";
import { Assembler, exportedFunction } from "./module.js";
import { f32x4, v128 } from "./simd.js";

let known: { readonly relaxedSimd: boolean } | undefined;

/** What this runtime's WebAssembly offers beyond fixed-width SIMD. */
export function features(): { readonly relaxedSimd: boolean } {
  known ??= { relaxedSimd: multipliesAndAdds() };
  return known;
}

// Drafts of relaxed SIMD took the operands in another order, so validating is not enough.
function multipliesAndAdds(): boolean {
  const assembler = new Assembler();
  const all = (value: number): V128 => v128.const(new Float32Array(4).fill(value));
  const probe = assembler.function(() => f32x4.extractLane(f32x4.relaxedMadd(all(2), all(3), all(5)), 0));
  assembler.export("probe", probe);
  const bytes = assembler.encode({ pages: 0, shared: false });
  if (!WebAssembly.validate(bytes)) return false;
  const memory = new WebAssembly.Memory({ initial: 0, maximum: 0 });
  const instance = new WebAssembly.Instance(new WebAssembly.Module(bytes), { env: { memory } });
  return exportedFunction(instance, "probe")() === 11;
}
