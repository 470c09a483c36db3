import { HloError, suggestion } from "../ir/error.js";
import { LIMITS } from "../ir/limits.js";
import { Source } from "../ir/text/source.js";
import { whyLeftOut } from "./left-out.js";
import { configure, type AnyPassFactory, type Pass, type PassDefinition } from "./pass.js";
import { fixpoint } from "./pipeline.js";

/** XLA's pass names mix `-` and `_`, so neither is told from the other. */
export const normalizeName = (name: string): string => name.replaceAll("_", "-");

/** Reads `a,b{flag,key=value,list=1+2+3},fixpoint(c,d)`. Of two passes with one name, the later wins. */
export function parsePipeline(text: string, available: readonly AnyPassFactory[], sourceName?: string): Pass[] {
  const tokens = [...text.matchAll(/[,(){}=]|[^,(){}=\s]+/g)];
  const definitions = new Map(available.map(({ definition }) => [normalizeName(definition.name), definition]));
  let position = 0;

  function refuse(message: string, index = position): never {
    const start = new Source(text, { sourceName }).locate(tokens[index]?.index ?? text.length);
    throw new HloError(message, { kind: "pipeline", span: { ...start, length: tokens[index]?.[0].length ?? 1 } });
  }
  const expected = (what: string): never =>
    refuse(`expected ${what} in the pipeline, found ${tokens[position] ? `"${tokens[position]?.[0]}"` : "its end"}`);
  const eat = (mark: string): boolean => tokens[position]?.[0] === mark && ++position > 0;
  function word(what: string): string {
    const found = tokens[position]?.[0] ?? ",";
    if (",(){}=".includes(found)) expected(what);
    position++;
    return found;
  }
  function list<T>(item: () => T): T[] {
    const items = [item()];
    while (eat(",")) items.push(item());
    return items;
  }

  function setting({ name: pass, options = {} }: PassDefinition): [string, unknown] {
    const key = word("an option");
    const [name, option] = Object.entries(options).find(([each]) => normalizeName(each) === normalizeName(key)) ?? [];
    if (!name || !option)
      refuse(`${pass} has no option "${key}"${suggestion(key, Object.keys(options))}`, position - 1);
    const value = eat("=") ? word("a value") : "true";
    try {
      return [name, option.parse(value)];
    } catch (error) {
      return refuse(
        `option ${name} of ${pass}: ${error instanceof Error ? error.message : String(error)}`,
        position - 1,
      );
    }
  }

  function step(depth: number): Pass {
    const name = word("a pass");
    if (name === "fixpoint") {
      if (depth >= LIMITS.nesting) refuse(`the pipeline nests deeper than the limit of ${LIMITS.nesting}`);
      const passes = eat("(") ? list(() => step(depth + 1)) : expected('"("');
      return eat(")") ? fixpoint(...passes) : expected('"," or ")"');
    }
    const definition = definitions.get(normalizeName(name));
    if (!definition) {
      const names = available.map((factory) => factory.definition.name);
      const hint = whyLeftOut(normalizeName(name)) ?? suggestion(name, names).replace("; did", " Did");
      // XLA's wording, which people's lit tests match.
      refuse(`INVALID_ARGUMENT: Pass ${name} not found.${hint}`, position - 1);
    }
    if (!eat("{") || eat("}")) return configure(definition, {});
    const settings = Object.fromEntries(list(() => setting(definition)));
    return eat("}") ? configure(definition, settings) : expected('"," or "}"');
  }

  function spelledStep(): Pass {
    const start = position;
    const pass = step(0);
    const words = tokens.slice(start, position).map(([token]) => token);
    return { ...pass, spelling: words.join("") };
  }

  const passes = tokens.length === 0 ? [] : list(spelledStep);
  return position === tokens.length ? passes : expected('","');
}
