// Text in a language of its own, such as JSON. XLA holds it as a string, and prints it bare if it is one dictionary.
import { Cursor, dictionaryEnd } from "./cursor.js";
import { escapeString, unescapeString } from "./strings.js";

const isDictionary = (text: string): boolean =>
  text.startsWith("{") && !text.includes("\ufffd") && !text.includes("\r") && dictionaryEnd(text, 0) === text.length;

/** Reads a string or a `{…}`, and gives it as XLA would print it. */
export function readText(cursor: Cursor): string {
  if (cursor.sees("{")) return cursor.dictionary();
  const written = cursor.string();
  // Only what may be a dictionary is unescaped: others hold kernels of many megabytes.
  if (!/^(?: |\\[nrt])*\{/.test(written.slice(0, 200))) return `"${written}"`;
  const bare = unescapeString(written).trim();
  return isDictionary(bare) ? bare : `"${written}"`;
}

/** How XLA would print this content. */
export const spellText = (content: string): string =>
  isDictionary(content.trim()) ? content.trim() : `"${escapeString(content)}"`;

/** What such a spelling stands for. */
export const contentOf = (spelling: string): string =>
  spelling.startsWith('"') ? unescapeString(spelling.slice(1, -1)) : spelling;
