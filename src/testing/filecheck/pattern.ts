// What follows a directive's colon: text, {{regex}}, [[name:regex]] and [[name]].
import { ensure, fail, HloError, resultOrFault } from "../../ir/error.js";
import { compileRegex, type State } from "./regex.js";

export type Part =
  | { readonly kind: "text"; readonly text: string }
  | { readonly kind: "regex"; readonly first: State; readonly defines?: string | undefined }
  | { readonly kind: "use"; readonly name: string };

export type Pattern = readonly Part[];

const MAX_PARTS = 2000;
/** Of three brackets, the first is text, as in `f32[[[size]]]`. */
const OPENING = /\{\{|\[\[(?!\[)/;

export function regexPart(source: string, defines?: string): Part {
  const first = resultOrFault(() => compileRegex(source));
  if (first instanceof HloError) fail(`bad regular expression "${source}": ${first.message}`);
  return { kind: "regex", first, defines };
}

/** Where the `]]` stands. The regular expression may have brackets of its own. */
function endOfVariable(text: string): number {
  let depth = 0;
  for (let i = 0; i < text.length && depth >= 0; i++) {
    if (depth === 0 && text.startsWith("]]", i)) return i;
    if (text[i] === "\\") i++;
    else if (text[i] === "[") depth++;
    else if (text[i] === "]") depth--;
  }
  return fail('a "[[" is not closed by "]]"');
}

function variablePart(text: string): Part {
  ensure(!/^[#@]/.test(text), () => `[[${text}]] is not supported: there are no numeric variables`);
  const [, name, source] = /^(\$?[A-Za-z_]\w*)(?::(.*))?$/s.exec(text) ?? [];
  ensure(name !== undefined, () => `[[${text}]] is neither [[name]] nor [[name:regex]]`);
  return source === undefined ? { kind: "use", name } : regexPart(source || "()", name);
}

export function parsePattern(text: string): Pattern {
  const parts: Part[] = [];
  let rest = text;
  for (let opening = OPENING.exec(rest); opening; opening = OPENING.exec(rest)) {
    ensure(parts.length < MAX_PARTS, () => `the pattern has more than ${MAX_PARTS} parts`);
    if (opening.index > 0) parts.push({ kind: "text", text: rest.slice(0, opening.index) });
    rest = rest.slice(opening.index + 2);
    const isRegex = opening[0] === "{{";
    const end = isRegex ? rest.indexOf("}}") : endOfVariable(rest);
    ensure(end >= 0, () => 'a "{{" is not closed by "}}"');
    parts.push(isRegex ? regexPart(rest.slice(0, end)) : variablePart(rest.slice(0, end)));
    rest = rest.slice(end + 2);
  }
  return rest === "" ? parts : [...parts, { kind: "text", text: rest }];
}
