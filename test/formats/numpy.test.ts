import { readFileSync } from "node:fs";
import fc from "fast-check";
import { zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import { readNpy, writeNpy } from "../../src/formats/npy.js";
import { unpackNpz } from "../../src/formats/npz.js";
import {
  HloError,
  literalOf,
  printLiteral,
  printShape,
  readNpz,
  tupleLiteral,
  valuesOf,
  writeNpz,
} from "../../src/index.js";
import { ELEMENT_TYPES, partsOf } from "../../src/ir/element-type.js";
import { byteSize } from "../../src/ir/shape.js";
import { FUZZ, mutations } from "../support/mutations.js";

const fixture = (name) => new Uint8Array(readFileSync(new URL(`fixtures/${name}`, import.meta.url)));
const unpack = (bytes) => unpackNpz(bytes, 2 ** 20);
const [types, forms] = [unpack(fixture("types.npz")), unpack(fixture("forms.npz"))];
const counting = Array.from({ length: 24 }, (_, i) => i);

describe("files that NumPy saved", () => {
  test.each([...types.keys()])("%s", (type) => {
    const literal = readNpy(types.get(type), type);
    expect(literal.shape.type).toBe(type);
    expect(valuesOf(literal).map(Number)).toEqual(type === "pred" ? [1, 0] : type[0] === "u" ? [1, 14] : [1, -2]);
    // The order mark of a single byte, and the name of f8e5m2, differ.
    if (!/^(f8|f4|.4$)/.test(type)) expect(writeNpy(literal)).toEqual(types.get(type));
    expect(writeNpy(literal).slice(128)).toEqual(types.get(type).slice(128));
  });

  test("Fortran order and big-endian", () => {
    expect(readNpy(forms.get("fortran"))).toEqual(literalOf("f32", [2, 3, 4], counting));
    expect(readNpy(forms.get("big_endian"))).toEqual(literalOf("s64", [2, 3, 4], counting));
    expect(readNpy(forms.get("both"))).toEqual(
      literalOf(
        "c64",
        [2, 3, 4],
        counting.flatMap((x) => [x, 1]),
      ),
    );
  });

  test("no dimensions, no elements, and the second version", () => {
    expect(printLiteral(readNpy(forms.get("scalar")))).toBe("f32[] 2.5");
    expect(printShape(readNpy(forms.get("empty")).shape)).toBe("f32[0,3]");
    expect(printLiteral(readNpy(fixture("version-2.npy")))).toBe("f32[3] {1, 2, 3}");
  });

  test("two nameless bytes are bf16, and one needs to be told", () => {
    expect(readNpy(types.get("bf16"), "f32").shape.type).toBe("bf16");
    expect(() => readNpy(types.get("f8e4m3fn"), "f32")).toThrow("fp8 or sub-byte type, not f32");
  });

  test.each([
    ["strings", 'no type for NumPy\'s "U1"'],
    ["objects", "pickled objects"],
    ["records", "records"],
  ])("%s are refused", (name, message) => expect(() => readNpy(forms.get(name))).toThrow(message));
});

test("every type reads back as it was written", () => {
  const arrays = ELEMENT_TYPES.map((type) =>
    literalOf(type, [3, 1], [1, -1, 0.5, 2, 4, 0].slice(0, 3 * partsOf(type))),
  );
  const named = new Map(arrays.map((array) => [array.shape.type, array]));
  const wanted = Object.fromEntries(ELEMENT_TYPES.map((type) => [type, type]));
  expect([...readNpz(writeNpz(named), { types: wanted })]).toEqual([...named]);
});

test("of the types that NumPy does not name, bf16 alone needs no telling", () => {
  const half = literalOf("bf16", [2], [1, 0.5]);
  expect(readNpz(writeNpz({ "layers/0/w": half }))).toEqual(new Map([["layers/0/w", half]]));
  expect(() => readNpz(writeNpz({ q: literalOf("s4", [1], [3]) }))).toThrow(
    "array q: it holds bytes of an fp8 or sub-byte",
  );
});

test("what a .npz file cannot hold is refused", () => {
  const one = literalOf("f32", [], [1]);
  expect(() => writeNpz({ pair: tupleLiteral([one, one]) })).toThrow("pair is not an array");
  expect(() =>
    writeNpz([
      ["x", one],
      ["x", one],
    ]),
  ).toThrow("x is given twice");
});

test("a damaged file says what is wrong with it", () => {
  const whole = fixture("version-2.npy");
  expect(() => readNpy(whole.subarray(0, -1))).toThrow("f32[3] takes 12 bytes, but it holds 11");
  expect(() => readNpy(whole.subarray(0, 40))).toThrow("cut short");
  expect(() => readNpy(fixture("named.npz"))).toThrow("a zip archive");
  expect(() => unpack(fixture("named.npz").subarray(0, 300))).toThrow("not a whole .npz file");
  expect(() => unpack(fixture("named.npz").with(190, 1))).toThrow('"y.npy" in it is damaged');
  expect(() => unpack(zipSync({ "data.pkl": whole }))).toThrow('"data.pkl", which is not a .npy file');
});

test("an archive's size is checked before it is unpacked", () => {
  expect(() => readNpz(zipSync({ "zeros.npy": new Uint8Array(2 ** 21) }), { maxBytes: 2 ** 20 })).toThrow(
    "over the limit",
  );
});

test("__proto__ is an ordinary name", () => {
  expect([...unpack(zipSync({ "__proto__.npy": fixture("version-2.npy") })).keys()]).toEqual(["__proto__"]);
});

describe("a mutated file is read or refused", () => {
  function expectReadOrRefused(read) {
    try {
      for (const { shape, data } of read()) expect(data.byteLength).toBe(byteSize(shape));
    } catch (error) {
      if (!(error instanceof HloError)) throw error;
    }
  }

  test(".npy", () => {
    const samples = [...types.values(), ...forms.values(), fixture("version-2.npy")];
    fc.assert(
      fc.property(mutations(samples), (bytes) => expectReadOrRefused(() => [readNpy(bytes, "s4")])),
      FUZZ,
    );
  });

  test(".npz", () => {
    const samples = [fixture("named.npz"), fixture("types.npz"), writeNpz({ x: literalOf("f32", [1], [1]) })];
    const originals = new Set(samples.flatMap((sample) => Array.from(unpack(sample).values(), (file) => file.join())));
    const read = (bytes) =>
      Array.from(unpack(bytes).values(), (file) => {
        expect(originals.has(file.join())).toBe(true);
        return readNpy(file, "s4");
      });
    fc.assert(
      fc.property(mutations(samples), (bytes) => expectReadOrRefused(() => read(bytes))),
      FUZZ,
    );
  });
});
