import fc from "fast-check";

/** Short and seeded. For a long run: FUZZ_RUNS=1000000 FUZZ_SEED=7 npx vitest run -t mutated */
export const FUZZ = { numRuns: Number(process.env.FUZZ_RUNS ?? 1000), seed: Number(process.env.FUZZ_SEED ?? 1) };

const byte = fc.oneof(fc.nat(255), fc.constantFrom(0, 255, ...new TextEncoder().encode("0179,(){}=+' ")));
const edit = fc.record({
  kind: fc.constantFrom("overwrite", "overwrite", "insert", "delete", "repeat", "truncate"),
  place: fc.noBias(fc.nat()),
  bytes: fc.array(byte, { minLength: 1, maxLength: 4 }),
});

function applyEdit(old, { kind, place, bytes }) {
  const at = place % (old.length + 1);
  if (kind === "truncate") return old.slice(0, at);
  const added = kind === "delete" ? [] : kind === "repeat" ? old.slice(at, at + 4 * bytes.length) : bytes;
  return old.toSpliced(at, kind === "overwrite" || kind === "delete" ? bytes.length : 0, ...added);
}

/** The bytes of one of `samples`, after a few small edits. */
export const mutations = (samples) =>
  fc
    .tuple(fc.constantFrom(...samples), fc.array(edit, { minLength: 1, maxLength: 3 }))
    .map(([sample, edits]) => Uint8Array.from(edits.reduce(applyEdit, [...sample])));
