// Reads the directives of a check file.
import { ensure, type Span } from "../../ir/error.js";
import { linesOf, locatedAt, spanOf } from "../faults.js";
import { parsePattern, regexPart, type Pattern } from "./pattern.js";

export const KINDS = ["LABEL", "NEXT", "SAME", "NOT", "DAG", "EMPTY", "COUNT"] as const;

export interface Check {
  readonly kind: (typeof KINDS)[number] | "PLAIN";
  readonly count: number;
  readonly pattern: Pattern;
  /** The directive and its pattern, for messages. */
  readonly written: string;
  /** Nothing, for one from the command line. */
  readonly location: Span | undefined;
}

/** FileCheck's flags. */
export interface FileCheckOptions {
  readonly prefixes: readonly string[];
  readonly allowUnusedPrefixes?: boolean | undefined;
  /** Whether a LABEL forgets the variables without a `$`. Default: true, as in XLA's tests. */
  readonly varScope?: boolean | undefined;
  readonly matchFullLines?: boolean | undefined;
  readonly strictWhitespace?: boolean | undefined;
  readonly implicitNots?: readonly string[] | undefined;
  readonly allowEmpty?: boolean | undefined;
}

export const canonical = (text: string, { strictWhitespace }: FileCheckOptions): string =>
  strictWhitespace ? text : text.replace(/[ \t]+/g, " ");

/** Finds the first directive in a line. `COM:` and `RUN:` match too, with no groups, as they hide what follows them. */
export function directiveFinder(prefixes: readonly string[]): RegExp {
  const longestFirst = prefixes.toSorted((a, b) => b.length - a.length).join("|") || "(?!)";
  const suffix = `-(?<suffix>${KINDS.join("|").replace("COUNT", "COUNT-\\d+")})`;
  const directive = `(?<prefix>${longestFirst})(?:${suffix})?(?<literal>\\{ *LITERAL *\\})?`;
  return new RegExp(`(?<![\\w-])(?:COM|RUN|${directive}):`);
}

function patternOf(kind: Check["kind"], text: string, isLiteral: boolean, options: FileCheckOptions): Pattern {
  if (kind === "EMPTY") {
    ensure(text === "", () => "it takes no pattern");
    return [{ kind: "text", text: "\n" }, regexPart("$")];
  }
  ensure(text !== "", () => "it needs a pattern");
  const parts: Pattern = isLiteral ? [{ kind: "text", text }] : parsePattern(text);
  const hasVariable = parts.some((part) => part.kind === "use" || (part.kind === "regex" && part.defines));
  ensure(kind !== "LABEL" || !hasVariable, () => "a label can neither define nor use a variable");
  if (!options.matchFullLines || kind === "NOT") return parts;
  const margin = options.strictWhitespace ? "" : " *";
  return [regexPart(`^${margin}`), ...parts, regexPart(`${margin}$`)];
}

function checkOf(found: RegExpExecArray, line: number, options: FileCheckOptions): Check {
  const { suffix = "", literal } = found.groups ?? {};
  const rest = found.input.slice(found.index + found[0].length);
  const keepsMargins = options.strictWhitespace && options.matchFullLines;
  const text = keepsMargins ? rest : canonical(rest, options).replace(/^[ \t]+|[ \t]+$/g, "");
  const location = spanOf(found, line);
  const kind = KINDS.find((each) => suffix.startsWith(each)) ?? "PLAIN";
  const count = kind === "COUNT" ? Number(suffix.slice("COUNT-".length)) : 1;
  return locatedAt(location, `${found[0]} `, () => {
    ensure(count > 0 && count < 2 ** 31, () => "the count must be at least 1, and fit in 31 bits");
    const pattern = patternOf(kind, text, literal !== undefined, options);
    return { kind, count, pattern, written: `${found[0]} ${text}`.trimEnd(), location };
  });
}

export const isOrdered = ({ kind }: Check): boolean => kind !== "NOT" && kind !== "DAG";

/** The checks in the order that they apply, with the implicit ones at the start and after each ordered one. */
export function readChecks(text: string, options: FileCheckOptions): Check[] {
  const { prefixes, implicitNots = [] } = options;
  const implicit = implicitNots.map((source): Check => {
    const written = `--implicit-check-not=${source}`;
    const pattern = locatedAt(undefined, `${written}: `, () => patternOf("NOT", source.trimEnd(), false, options));
    return { kind: "NOT", count: 1, pattern, written, location: undefined };
  });
  const finder = directiveFinder(prefixes);
  const unused = new Set(prefixes);
  const checks = [...implicit];
  let hasOrdered = false;
  for (const [i, line] of linesOf(text).entries()) {
    const found = finder.exec(line);
    if (!found?.groups?.prefix) continue;
    unused.delete(found.groups.prefix);
    const check = checkOf(found, i + 1, options);
    const follows = check.kind === "NEXT" || check.kind === "SAME" || check.kind === "EMPTY";
    locatedAt(check.location, "", () => ensure(hasOrdered || !follows, () => `${found[0]} has no match to follow`));
    hasOrdered ||= isOrdered(check);
    checks.push(check, ...(isOrdered(check) ? implicit : []));
  }
  const isExcused =
    checks.length > 0 && (options.allowUnusedPrefixes || (implicit.length > 0 && prefixes.join() === "CHECK"));
  ensure(unused.size === 0 || isExcused, () => `no line has the prefix ${[...unused].join(" or ")}`);
  return checks;
}
