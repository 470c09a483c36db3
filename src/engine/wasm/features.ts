import { Assembler, exportedFunction } from "./module.js";
import { f32x4, v128 } from "./simd.js";

let known: { readonly relaxedSimd: boolean } | undefined;

/** What this runtime's WebAssembly offers beyond fixed-width SIMD. */
export function features(): { readonly relaxedSimd: boolean } {
  return (known ??= { relaxedSimd: multipliesAndAdds() });
}

// Drafts of relaxed SIMD took the operands in another order, so validating is not enough.
function multipliesAndAdds(): boolean {
  const assembler = new Assembler();
  const all = (value: number): ReturnType<typeof v128.const> => v128.const(new Float32Array(4).fill(value));
  assembler.export(
    "probe",
    assembler.function(() => f32x4.extractLane(f32x4.relaxedMadd(all(2), all(3), all(5)), 0)),
  );
  const bytes = assembler.encode({ pages: 0, shared: false });
  if (!WebAssembly.validate(bytes)) return false;
  const memory = new WebAssembly.Memory({ initial: 0, maximum: 0 });
  return (
    exportedFunction(new WebAssembly.Instance(new WebAssembly.Module(bytes), { env: { memory } }), "probe")() === 11
  );
}
