import { expect, test } from "vitest";
import { FfiSettings } from "../../src/custom-calls/ffi.js";
import { parseModule } from "../../src/index.js";

const settingsOf = (config) =>
  new FfiSettings(
    parseModule(`ROOT r = f32[] custom-call(), custom_call_target="t", backend_config=${config}`).entry.root,
  );

test("reads each kind of setting, and steps over the others", () => {
  const settings = settingsOf(String.raw`{dims = array<i64: 1, 2>, uplo = 76 : ui8, flag, n = -3, lower = true,
    inner = {a = [1, "}"]}, tol = 1.000000e-03 : f32, top = 0x7F800000 : f32, "odd key" = "a\22b\\", bit = 0 : i1}`);
  expect(settings.letter("uplo", ["L", "U"])).toBe("L");
  expect([settings.integer("n"), settings.float("tol"), settings.float("top")]).toEqual([-3, 0.001, Infinity]);
  expect([settings.boolean("lower"), settings.boolean("bit", true)]).toEqual([true, false]);
  expect(settings.string("odd key")).toBe('a"b\\');
  expect([settings.has("flag"), settings.has("other"), settings.integer("other", 0)]).toEqual([true, false, 0]);
});

test("an empty config has no settings", () => {
  for (const config of ['""', "{}"]) expect(settingsOf(config).has("a")).toBe(false);
});

test("says what is wrong with a setting", () => {
  const settings = settingsOf("{uplo = 77 : ui8, x = 1.5, list = [1]}");
  expect(() => settings.letter("uplo", ["L", "U"])).toThrow('"uplo" in its backend config must be 76 (L) or 85 (U)');
  expect(() => settings.integer("x")).toThrow("must be an integer");
  expect(() => settings.boolean("list", true)).toThrow("must be true or false");
  expect(() => settings.string("name")).toThrow('lacks "name"');
  for (const config of ['{"a":1}', '"{a = <"', '"1,2"']) {
    expect(() => settingsOf(config)).toThrow("is not a dictionary of settings");
  }
});
