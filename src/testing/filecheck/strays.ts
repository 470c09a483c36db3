// FileCheck passes over a line whose prefix it was not given, so a slip there is a check that cannot fail.
import { distance } from "fastest-levenshtein";
import { HloError, suggestion } from "../../ir/error.js";
import { linesOf, spanOf } from "../faults.js";
import { directiveFinder, KINDS } from "./checks.js";

/** The first word of a comment, and any other that has a colon. */
const WORD =
  /(?:(?<=(?<opening>(?:^|[\s)}])\/\/+)[^\w]{0,40})|(?<![\w-])(?=[\w-]+:))(?<word>[A-Za-z][\w-]*)(?<colon>(?:\{[^}]*\})?\s*:)?/g;
const SUFFIX = new RegExp(`[-_](?:${KINDS.join("|")})(?:-\\d+)?$`);
const PROSE = new Set(["NOTE", "NB", "TODO", "FIXME", "XXX", "HACK", "BUG", "WARNING", "IMPORTANT"]);
const OF_LIT = new Set(["REQUIRES", "UNSUPPORTED", "XFAIL", "ALLOW_RETRIES", "DEFINE", "REDEFINE"]);

const lettersOf = (word: string): string => word.split("").sort().join("");
/** One wrong letter, or the right ones in another order. */
const isSlipOf = (word: string, prefix: string): boolean =>
  prefix.length > 3 && (distance(word, prefix) <= 1 || lettersOf(word) === lettersOf(prefix));
const extendsPrefix = (word: string, prefix: string): boolean =>
  word.startsWith(`${prefix}-`) || word.startsWith(`${prefix}_`);

/** Whether a word was meant as a directive. In a file without checks, more words are prose. */
function isMeant({ groups = {} }: RegExpExecArray, prefixes: readonly string[], hasChecks: boolean): boolean {
  const { opening, word = "", colon } = groups;
  const known = [...prefixes, "CHECK"];
  const stem = word.replace(SUFFIX, "");
  if (!opening) return known.some((prefix) => extendsPrefix(word, prefix));
  if (!colon) return known.includes(stem) && (stem.length > 3 || stem !== word);
  const capitals = word.toUpperCase();
  if (known.some((prefix) => extendsPrefix(word, prefix) || capitals.replace(SUFFIX, "") === prefix.toUpperCase()))
    return true;
  if (stem !== word || (word !== word.toLowerCase() && known.some((prefix) => isSlipOf(stem, prefix)))) return true;
  return hasChecks && word === capitals && !PROSE.has(word);
}

function complaintOf({ groups = {} }: RegExpExecArray, prefixes: readonly string[]): string {
  const { word = "", colon = "" } = groups;
  if (OF_LIT.has(word)) return `lit's ${word}: is not supported`;
  const suffixes = ["", ...KINDS.map((kind) => (kind === "COUNT" ? "-COUNT-2" : `-${kind}`))];
  const directives = ["RUN", ...prefixes.flatMap((prefix) => suffixes.map((suffix) => prefix + suffix))];
  if (colon.startsWith("{")) return `the only modifier of ${word} is {LITERAL}`;
  if (directives.includes(word)) return `a colon must follow ${word} directly; if this is prose, start it with "COM:"`;
  const hint = suggestion(word.toUpperCase(), directives) || '; if this is prose, start it with "COM:"';
  return `nothing checks this line, as ${word} is no directive of a prefix in use${hint}`;
}

/** Refuses a comment that looks like a directive, but is none for any of the file's `prefixes`. */
export function refuseStrayDirectives(text: string, prefixes: readonly string[], hasChecks: boolean): void {
  const finder = directiveFinder(prefixes);
  for (const [i, sourceLine] of linesOf(text).entries()) {
    if (!sourceLine.includes("//")) continue;
    const beforeDirective = sourceLine.slice(0, finder.exec(sourceLine)?.index);
    const stray = [...beforeDirective.matchAll(WORD)].find((found) => isMeant(found, prefixes, hasChecks));
    if (stray) throw new HloError(complaintOf(stray, prefixes), { span: spanOf(stray, i + 1, sourceLine) });
  }
}
