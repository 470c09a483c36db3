// Names what a text is when it is not HLO, or not all of it, and says what to do.
import { dictionaryEnd } from "../ir/text/cursor.js";
import { HEAD_LENGTH, isBinaryProto, SIGNS } from "./languages.js";

const DUMP = "dump the module with XLA_FLAGS=--xla_dump_to=DIR";
const OTHER_READER = "and not HLO text; readModule reads it, unless another format is named";

type Signs = readonly (readonly [sign: RegExp, message: string])[];

const ENCODINGS: Signs = [
  [/^(?:(?!\n)\p{Cc}[\x8b\ufffd]\p{Cc}|PK\p{Cc}{2}|\(.\/[\xfd\ufffd])/u, "this is a compressed file; unpack it first"],
  [/^.NUMPY/, "this is a NumPy array, and not a module"],
];
const BYTECODE = /ML[\xef\ufffd]R/;
const BINARY = /[^\P{Cc}\s\u0085](?!\[)/u;

const LANGUAGES: Signs = [
  [SIGNS.stablehlo, `this is StableHLO or other MLIR, ${OTHER_READER}`],
  [SIGNS.pbtxt, `this is an HLO protobuf in text format, ${OTHER_READER}`],
  [/^\s*(?:let .*)?\{ lambda /m, "this is a jaxpr, and not a module; in JAX, print jax.jit(f).lower(*args).as_text()"],
  [
    /^\s*(?:Out ?\[\d+\]:\s*)?b?['"].*\\n/,
    "this is a string as Python shows one, in quotes and with \\n; print() it, or write it to a file",
  ],
  [/^IR \{/m, "this is PyTorch/XLA's own IR, and not a module; set XLA_SAVE_TENSORS_FMT=hlo"],
  [/^\s*(?:<!doctype|<html|<svg|digraph )/i, `this is a page or a drawing, and not a module; ${DUMP}`],
  [/^\s*[[{]\s*"/, `this is JSON, and not a module; ${DUMP}`],
  [/^\s*$/, "the text is empty"],
];

/** One starts with a small offset, of four bytes. */
export const isFlatbuffer = (text: string): boolean => text.startsWith("\0\0\0", 1);

/** `text` is a file read as UTF-8. */
export function describeBytecode(text: string): string | undefined {
  if (BYTECODE.test(text.slice(0, 4))) {
    const tools = "stablehlo-translate --deserialize, or JAX's as_text() or mlir_module()";
    return `this is MLIR bytecode, and StableHLO is read only as text; print it with ${tools}`;
  }
  if (!isFlatbuffer(text) || !BYTECODE.test(text)) return undefined;
  const call = "jax.export.deserialize(data).mlir_module()";
  return `this file holds MLIR bytecode, as a serialized jax.export does; save its text, from ${call}`;
}

/** For a text that did not parse. */
export function describeForeign(text: string): string | undefined {
  const head = text.slice(0, HEAD_LENGTH);
  const find = (signs: Signs): string | undefined => signs.find(([sign]) => sign.test(head))?.[1];
  if (isBinaryProto(head)) return `this is an HLO protobuf, ${OTHER_READER}`;
  const encoding = describeBytecode(text) ?? find(ENCODINGS);
  if (encoding || SIGNS.hlo.test(head)) return encoding;
  if (BINARY.test(head)) return `this is binary data, and not one of XLA's protobufs of a module; ${DUMP}`;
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
