// Names what a text is when it is not HLO, or not all of it, and says how to get HLO from it.
import { dictionaryEnd } from "../ir/text/cursor.js";

const AS_TEXT = "dump the module as text, with XLA_FLAGS='--xla_dump_to=DIR --xla_dump_hlo_as_text'";
const FROM_JAX = 'in JAX, print jax.jit(f).lower(*args).as_text("hlo")';

type Signs = readonly (readonly [sign: RegExp, message: string])[];

const ENCODINGS: Signs = [
  [/^ML.R/s, `this is MLIR bytecode, such as StableHLO, and not HLO text; ${FROM_JAX}`],
  [/^(?:\p{Cc}[\x8b\ufffd]\p{Cc}|PK\p{Cc}{2}|\(.\/[\xfd\ufffd])/u, "this is a compressed file; unpack it first"],
  [/^.NUMPY/, "this is a NumPy array, and not HLO text"],
];
const BINARY = /[^\P{Cc}\s\u0085](?!\[)/u;
const PROTOBUF = `this is binary data, perhaps an HLO protobuf, and not HLO text; ${AS_TEXT}`;

const LANGUAGES: Signs = [
  [
    /^\s*(?:module\b.*\{|func\.func\s|#loc\d* = )|= "?(?:stablehlo|mhlo|vhlo)\./m,
    `this is StableHLO or other MLIR, and not HLO text; ${FROM_JAX}, or convert it with hlo-translate --mlir-to-hlo`,
  ],
  [
    /^\s*(?:(?:hlo_module|computations) \{|entry_computation_name: )/m,
    `this is an HLO protobuf in text format, and not HLO text; ${AS_TEXT}`,
  ],
  [/^\s*(?:let .*)?\{ lambda /m, `this is a jaxpr, and not HLO text; ${FROM_JAX}`],
  [/^IR \{/m, "this is PyTorch/XLA's own IR, and not HLO text; set XLA_SAVE_TENSORS_FMT=hlo"],
  [/^\s*(?:<!doctype|<html|<svg|digraph )/i, `this is a page or a drawing, and not HLO text; ${AS_TEXT}`],
  [/^\s*[[{]\s*"/, `this is JSON, and not HLO text; ${AS_TEXT}`],
  [/^\s*$/, "the text is empty"],
];

/** For a text that did not parse. */
export function describeForeign(text: string): string | undefined {
  const head = text.slice(0, 4096);
  const find = (signs: Signs): string | undefined => signs.find(([sign]) => sign.test(head))?.[1];
  const encoding = find(ENCODINGS);
  if (encoding || /^\s*(?:HloModule|ENTRY)\s/m.test(head)) return encoding;
  if (BINARY.test(head)) return PROTOBUF;
  // A text that only starts with blanks is not empty.
  if (head.trim() === "" && text.trim() !== "") return undefined;
  return find(LANGUAGES);
}

/** Whether a text that did not parse ends in a computation's head, or with a brace still open. */
export function isCutShort(text: string): boolean {
  const lastLine = text.slice(text.trimEnd().lastIndexOf("\n") + 1).trim();
  if (/^(?:ENTRY )?(?:%$|%?[\w.-]+ \()/.test(lastLine) && !lastLine.endsWith("}")) return true;
  const lastBody = Math.max(text.lastIndexOf("{\n"), text.lastIndexOf("{\r\n"));
  let brace = text.indexOf("{", lastBody);
  while (brace >= 0) {
    const end = dictionaryEnd(text, brace);
    if (end < 0) return true;
    brace = text.indexOf("{", end);
  }
  return false;
}
