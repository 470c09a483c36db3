import fc from "fast-check";
import { expect, test } from "vitest";
import { HloError } from "../../src/index.js";
import { builtInPasses } from "../../src/passes/registry.js";
import { parsePipeline } from "../../src/rewrite/pipeline-syntax.js";
import { FUZZ, mutations } from "../support/mutations.js";

const withDefaults = ({ definition: { name, options = {} } }) =>
  `${name}{${Object.entries(options)
    .map(([key, { fallback }]) => `${key}=${[fallback].flat().join("+") || 1}`)
    .join()}}`;
const SAMPLES = [
  ...builtInPasses.map(withDefaults),
  "fixpoint(cse, fixpoint(dce)), element-type-converter{from=f16,to=f64}",
  "cse{__proto__=1},constructor",
];

test("a mutated pipeline is read, or refused with a place in it", () => {
  const texts = mutations(SAMPLES.map((text) => new TextEncoder().encode(text))).map((bytes) =>
    new TextDecoder().decode(bytes),
  );
  const property = fc.property(texts, (text) => {
    try {
      for (const { name } of parsePipeline(text, builtInPasses))
        expect(text.replaceAll("_", "-")).toContain(name.replaceAll("_", "-"));
    } catch (error) {
      if (!(error instanceof HloError)) throw error;
      expect(error.column).toBeLessThanOrEqual(text.length + 1);
    }
  });
  fc.assert(property, FUZZ);
});

test("a pipeline may not nest without end", () => {
  expect(() => parsePipeline("fixpoint(".repeat(100_000), builtInPasses)).toThrow("nests deeper than the limit of 200");
});
