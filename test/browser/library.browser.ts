// The bundled library, as a web page would load it.
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { expect, it, onTestFinished } from "vitest";
import { useChromium } from "./chromium.js";

const open = useChromium();

const SIZE = 128;
const MODULE = `ENTRY main {
  x = f32[${SIZE},${SIZE}] parameter(0)
  once = f32[${SIZE},${SIZE}] negate(x)
  twice = f32[${SIZE},${SIZE}] negate(once)
  ROOT square = f32[${SIZE},${SIZE}] dot(twice, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
}`;
const INPUT = Array.from({ length: SIZE * SIZE }, (_, i) => (i % 7) - 3);
const SQUARE = INPUT.map((_, i) => {
  const [row, column] = [Math.floor(i / SIZE), i % SIZE];
  return INPUT.slice(row * SIZE, (row + 1) * SIZE).reduce((sum, x, k) => sum + x * INPUT[k * SIZE + column], 0);
});

const PAGE = `<!doctype html><link rel="icon" href="data:,">
<script type="module">import * as hlo from "/index.js"; window.hlo = hlo;</script>`;
const ISOLATION = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };

async function serveBundle(headers) {
  const scripts = readdirSync("dist", { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".js"));
  const server = createServer(({ url }, response) => {
    const script = scripts.find((file) => url === `/${file.replaceAll("\\", "/")}`);
    response.writeHead(script || url === "/" ? 200 : 404, {
      ...headers,
      "Content-Type": script ? "text/javascript" : "text/html",
    });
    response.end(script ? readFileSync(`dist/${script}`) : PAGE);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}/`;
}

it.each([false, true])("parses, optimizes and runs a module (cross-origin isolated: %s)", async (isIsolated) => {
  const { page, requests } = await open(await serveBundle(isIsolated ? ISOLATION : {}));
  await page.waitForFunction("window.hlo");
  expect(requests.filter((url) => /html|drawing|compile|\/(read|write|index)-/.test(url))).toEqual([]);

  const result = await page.evaluate(
    async ({ text, size, input }) => {
      const { compile, evaluate, literalOf, parseModule, runPasses, valuesOf } = window.hlo;
      const module = parseModule(text);
      runPasses(module, "optimize");
      const args = [literalOf("f32", [size, size], input)];
      const executable = await compile(module, { profile: true });
      return {
        isIsolated: crossOriginIsolated,
        opcodes: module.entry.postOrder().map(({ opcode }) => opcode),
        evaluated: valuesOf(evaluate(module, args)),
        compiled: valuesOf(executable.run(args)),
        fellBack: executable.profile().map(({ fellBack }) => fellBack),
      };
    },
    { text: MODULE, size: SIZE, input: INPUT },
  );
  expect(result).toMatchObject({ isIsolated, opcodes: ["parameter", "dot"], evaluated: SQUARE, compiled: SQUARE });
  expect(new Set(result.fellBack)).toEqual(new Set([false]));
});

it.each(["stablehlo", "pb", "pbtxt"])("writes and reads %s", async (format) => {
  const { page } = await open(await serveBundle({}));
  await page.waitForFunction("window.hlo");
  const opcodes = await page.evaluate(
    async ({ text, format }) => {
      const { parseModule, readModule, writeModule } = window.hlo;
      const written = await writeModule(parseModule(text), { format });
      const module = await readModule(format === "pb" ? written : new TextEncoder().encode(written));
      return module.entry.postOrder().map(({ opcode }) => opcode);
    },
    { text: MODULE, format },
  );
  expect(opcodes).toEqual(["parameter", "negate", "negate", "dot"]);
});
