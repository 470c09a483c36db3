// How a reader of text deals with what was pasted around a module, and with a module whose end is missing.
import { HloError, resultOrFault } from "../ir/error.js";
import type { Source } from "../ir/text/source.js";
import { isCutShort } from "./foreign.js";
import type { Language } from "./languages.js";
import { blankNoise } from "./noise.js";

/** A fault on the last line of a text that never closes its braces is only a sign of that. */
export function blamingCut(fault: HloError, source: Source, visible: string): HloError {
  const end = source.locate(visible.trimEnd().length);
  if (fault.line !== end.line || !isCutShort(visible)) return fault;
  const message = 'the text is cut short: it ends before its last "}"; copy or dump the whole module';
  return new HloError(message, { kind: "syntax", span: end });
}

/** What `parse` makes of the text, and the text that it saw. Noise never parses, so a clean text is not searched for it. */
export function parsePastNoise<T>(
  source: Source,
  language: Language,
  parse: (visible: string) => T,
): { readonly result: T | HloError; readonly visible: string } {
  const first = resultOrFault(() => parse(source.text));
  const visible = first instanceof HloError ? blankNoise(source.text, language) : source.text;
  return { result: visible === source.text ? first : resultOrFault(() => parse(visible)), visible };
}
