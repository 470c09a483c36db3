// What comes along when HLO is copied from a log, a terminal or a page.

const COLOUR = /\p{Cc}\[[\d;]*[mK]/gu;
const GLOG_STAMP = String.raw`[IWEF]\d{4} \d\d:\d\d:[\d.]+ +\d+`;
const TENSORFLOW_STAMP = String.raw`\d{4}-\d\d-\d\d \d\d:\d\d:[\d.]+: [IWEF](?: +\d+)?`;
const LOG_PREFIX = new RegExp(String.raw`^\ufeff?[ \t]*(?:${GLOG_STAMP}|${TENSORFLOW_STAMP}) \S+:\d+\]`, "gm");
const QUOTE_MARK = /^\ufeff?>+/gm;
/** Markdown's fences, and the marks around a graph in a dump from PyTorch/XLA. */
const FENCE = /^(\ufeff?[ \t]*(?:```|~~~|## (?:BEGIN|END)_GRAPH).*)$/m;
const GRAPH_HASH = /^Graph Hash: \w+/gm;
const MODULE_START = /\bHloModule\s/;

const blank = (text: string): string => text.replace(/[^\r\n]+/g, (run) => " ".repeat(run.length));

/** Keeps what the fences enclose; or, if some part holds a module, the parts that do. */
function blankAroundFences(text: string): string {
  const parts = text.split(FENCE);
  if (parts.length === 1) return text;
  const holdsModule = (part: string): boolean => /^\s?[ \t]*(?:HloModule|ENTRY)\s/m.test(part);
  const keeps = parts.some(holdsModule) ? holdsModule : (_: string, i: number): boolean => i % 4 === 2;
  return parts.map((part, i) => (keeps(part, i) ? part : blank(part))).join("");
}

/** Other messages come before a module in a log, and after the brace that ends its entry. */
function blankAroundModule(text: string): string {
  const start = Math.max(text.search(MODULE_START), 0);
  const end = moduleEnd(text);
  return blank(text.slice(0, start)) + text.slice(start, end) + blank(text.slice(end));
}

/** The end of the last line that closes a brace after `ENTRY`, unless more HLO follows it. */
function moduleEnd(text: string): number {
  const entry = text.lastIndexOf(" ENTRY ");
  if (entry < 0) return text.length;
  let end = text.length;
  for (const brace of text.slice(entry).matchAll(/^ *\}.*/gm)) end = entry + brace.index + brace[0].length;
  const rest = text.slice(end);
  const nextLine = /\S.*/.exec(rest)?.[0] ?? "";
  return MODULE_START.test(rest) || /[={]/.test(nextLine) ? text.length : end;
}

/** The text with its noise turned to spaces, so that every line and column stays where the user sees it. */
export function blankNoise(text: string): string {
  const plain = text.replace(COLOUR, blank).replace(QUOTE_MARK, blank).replace(GRAPH_HASH, blank);
  const unprefixed = plain.replace(LOG_PREFIX, blank);
  const unfenced = blankAroundFences(unprefixed);
  return unprefixed === plain ? unfenced : blankAroundModule(unfenced);
}
