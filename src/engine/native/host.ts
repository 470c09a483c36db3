// Runs generated x86 code in this process, through koffi.
import { createRequire } from "node:module";
import type * as Koffi from "koffi";
import { fail } from "../../ir/error.js";
import { AVX2, type Target } from "../target.js";
import type { Translator } from "../wasm/index.js";
import { PROBE_WORDS, probeCode, processorOf } from "../x86/processor.js";
import { X86Translator } from "../x86/translate.js";
import { HUGE_PAGE_BYTES, Pager, type Pages } from "./pages.js";

/** A program's native code, once it is in place. */
export interface NativeEntry {
  readonly enter: (frame: number) => number;
  /** For an array that has not been touched yet. */
  readonly preferHugePages: (bytes: Uint8Array) => void;
  /** What another thread makes its own `enter` of. */
  readonly portable: { readonly koffiPath: string; readonly address: bigint };
}

/** The native part of one program. */
export interface NativeCode {
  readonly target: Target;
  readonly translator: Translator;
  /** The code lasts as long as `memory` does. */
  readonly link: (memory: WebAssembly.Memory) => NativeEntry;
}

const require = createRequire(import.meta.url);

function findKoffi(): { koffi: typeof Koffi; koffiPath: string } | undefined {
  if (process.platform !== "linux" || process.arch !== "x64") return undefined;
  try {
    const koffiPath = require.resolve("koffi");
    return { koffi: require(koffiPath), koffiPath };
  } catch {
    // It is optional, and Node may be forbidden to load add-ons.
    return undefined;
  }
}

function start(): ((atMost?: Target["name"]) => NativeCode) | undefined {
  const found = findKoffi();
  if (!found) return undefined;
  const { koffi, koffiPath } = found;
  const pages = new Pager(koffi);
  const probe = pages.install(probeCode());
  if (!probe) return undefined;
  const words = new Int32Array(PROBE_WORDS);
  koffi.call(probe.address, koffi.proto("void", ["int32_t *"]), words);
  pages.release(probe);
  const { target, hasVnni } = processorOf(words);
  if (!target) return undefined;

  const signature = koffi.proto("int32_t", ["int32_t"]);
  const unused = new FinalizationRegistry((code: Pages) => pages.release(code));
  const preferHugePages = (bytes: Uint8Array): void => {
    if (bytes.length >= 2 * HUGE_PAGE_BYTES) pages.preferHuge({ address: koffi.address(bytes), length: bytes.length });
  };
  return (atMost) => {
    const translator = new X86Translator(hasVnni);
    const link = (memory: WebAssembly.Memory): NativeEntry => {
      const heap = new Uint8Array(memory.buffer);
      preferHugePages(heap);
      const { bytes, entry } = translator.link(koffi.address(heap));
      const code = pages.install(bytes) ?? fail("there is no memory left for native code", { kind: "out-of-memory" });
      unused.register(memory, code);
      const address = code.address + BigInt(entry);
      return { enter: koffi.decode(address, signature), preferHugePages, portable: { koffiPath, address } };
    };
    return { target: atMost === AVX2.name ? AVX2 : target, translator, link };
  };
}

/** Nothing where native code cannot run. */
export const newNativeCode = start();
