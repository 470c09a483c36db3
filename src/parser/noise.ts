// What comes along when a module is copied from a log, a terminal or a page.
import { dictionaryEnd } from "../ir/text/cursor.js";
import { hloStarts } from "./boundaries.js";
import { MLIR_FUNCTION, MLIR_MODULE_IN_LINE, SIGNS, type Language } from "./languages.js";

const COLOUR = /\p{Cc}\[[\d;]*[mK]/gu;
const GLOG_STAMP = String.raw`[IWEF]\d{4} \d\d:\d\d:[\d.]+ +\d+`;
const TENSORFLOW_STAMP = String.raw`\d{4}-\d\d-\d\d \d\d:\d\d:[\d.]+: [IWEF](?: +\d+)?`;
const LOG_PREFIX = new RegExp(String.raw`^\ufeff?[ \t]*(?:${GLOG_STAMP}|${TENSORFLOW_STAMP}) \S+:\d+\]`, "gm");
const QUOTE_MARK = /^\ufeff?>+/gm;
/** Markdown's fences, and the marks around a graph in a dump from PyTorch/XLA. */
const FENCE = /^(\ufeff?[ \t]*(?:```|~~~|## (?:BEGIN|END)_GRAPH).*)$/m;
/** What PyTorch/XLA adds to a graph, inside those marks. */
const GRAPH_NOTES = /^[ \t]*(?:Graph Hash: \w+|#OUTPUT_SHARDING_BEGIN[^#]*#OUTPUT_SHARDING_END)/gm;

const blank = (text: string): string => text.replace(/[^\r\n]+/g, (run) => " ".repeat(run.length));
const blankMarks = (text: string): string => text.replace(COLOUR, blank).replace(QUOTE_MARK, blank);

/** The text with the colours, and with what a log or a quotation puts before each line, turned to spaces. */
export const blankPrefixes = (text: string): string => blankMarks(text).replace(LOG_PREFIX, blank);

/** Keeps what the fences enclose; or, if some part holds a module, the parts that do. */
function blankAroundFences(text: string, language: Language): string {
  const parts = text.split(FENCE);
  if (parts.length === 1) return text;
  const holdsModule = (part: string): boolean => SIGNS[language].test(part);
  const keeps = parts.some(holdsModule) ? holdsModule : (_: string, i: number): boolean => i % 4 === 2;
  return parts.map((part, i) => (keeps(part, i) ? part : blank(part))).join("");
}

function lineEnd(text: string, offset: number): number {
  const end = text.indexOf("\n", offset);
  return end < 0 ? text.length : end;
}

/** The end of the line that closes the next brace to end a line. */
function blockEnd(text: string, start: number): number {
  const opening = text.slice(start).search(/\{[ \t\r]*\n/);
  const end = opening < 0 ? -1 : dictionaryEnd(text, start + opening);
  return end < 0 ? text.length : lineEnd(text, end);
}

const MORE_HLO = /^\s*(?:\}|%?[\w.-]+ (?:\(.*)?\{[ \t\r]*\n|(?:ROOT )?%?[\w.-]+ = .*\w\()/;

/** Other messages come before a module in a log, and after the brace that ends its entry. */
function blankAroundHlo(text: string): string {
  const starts = hloStarts(text);
  const start = starts[0]?.offset ?? 0;
  const last = starts.at(-1)?.offset ?? 0;
  const entry = text.slice(last).search(/\sENTRY\s/);
  const entryEnd = entry < 0 ? text.length : blockEnd(text, last + entry);
  const rest = text.slice(entryEnd);
  const end = MORE_HLO.test(rest) || SIGNS.hlo.test(rest) ? text.length : entryEnd;
  return blank(text.slice(0, start)) + text.slice(start, end) + blank(text.slice(end));
}

/** MLIR has aliases and resources around its module, and the log's other messages may come anywhere between. */
function blankAroundMlir(text: string): string {
  const line = String.raw`(?<line>#loc\d* = |^[ \t]*(?:[#!][\w$.]+ = |sdy\.mesh\s))`;
  const item = new RegExp(String.raw`${line}|(?<resources>\{-#)|${MLIR_MODULE_IN_LINE}|^[ \t]*${MLIR_FUNCTION}`, "gm");
  let visible = "";
  for (let found = item.exec(text); found; found = item.exec(text)) {
    const { index, groups } = found;
    if (groups?.resources) item.lastIndex = lineEnd(text, Math.max(text.indexOf("#-}", index), 0) || text.length);
    else item.lastIndex = groups?.line ? lineEnd(text, index) : blockEnd(text, index);
    visible += blank(text.slice(visible.length, index)) + text.slice(index, item.lastIndex);
  }
  return visible === "" ? text : visible + blank(text.slice(visible.length));
}

/** The text with its noise turned to spaces, so that every line and column stays where the user sees it. */
export function blankNoise(text: string, language: Language): string {
  const plain = blankMarks(text);
  const unprefixed = plain.replace(LOG_PREFIX, blank);
  const unfenced = blankAroundFences(unprefixed.replace(GRAPH_NOTES, blank), language);
  if (unprefixed === plain || language === "pbtxt") return unfenced;
  return language === "hlo" ? blankAroundHlo(unfenced) : blankAroundMlir(unfenced);
}
