import { fail } from "../error.js";
import { Source } from "./source.js";

/** Read as UTF-8: a byte order mark, or else the zeros that stand beside each ASCII character. */
const WIDE_ENCODING = /^(?:\0{0,2}\ufffd{2}[^]*\0|\0{0,3}(?:[^\0]\0{1,3})+[^\0]?$)/;

export function ensureNotWide({ text, start }: Source): void {
  if (!WIDE_ENCODING.test(text.slice(0, 24))) return;
  fail("this text is in UTF-16 or UTF-32; save it as UTF-8", { kind: "syntax", span: start });
}

/** The text of a file, without its byte order mark. Every file of text is read through this. */
export function decodeText(bytes: Uint8Array, sourceName: string): string {
  const text = new TextDecoder().decode(bytes);
  ensureNotWide(new Source(text, { sourceName }));
  return text;
}

/** A lone carriage return ends a line only in a file that has no other kind of line end. */
export const withLineFeeds = (text: string): string => (text.includes("\n") ? text : text.replaceAll("\r", "\n"));
