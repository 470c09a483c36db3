// The words by which a user points at instructions: an opcode, a name, a scope, a function, or a file and line.
import {
  allInstructions,
  ensure,
  OPCODES,
  suggestion,
  type Instruction,
  type Module,
  type SourcePosition,
  type StackFrame,
} from "../../toolkit/index.js";

export type Selector = (instr: Instruction) => boolean;

const isOpcode = (word: string): boolean => OPCODES.some((opcode) => opcode === word);

/** JAX wraps scopes in transformations, as in `transpose(jvp(layer0))/mul`. */
const scopesIn = (opName: string): string[] => opName.split(/[/()]+/).filter((word) => word !== "");

function inScope(path: string): Selector {
  const wanted = `/${scopesIn(path).join("/")}/`;
  return ({ metadata }) => `/${scopesIn(metadata?.opName ?? "").join("/")}/`.includes(wanted);
}

/** Whether `test` holds where an instruction was written, or anywhere in the stack that led there. */
function tracedAt(test: (position: SourcePosition) => boolean): Selector {
  const verdicts = new Map<StackFrame | undefined, boolean>([[undefined, false]]);
  return ({ metadata }) => {
    const pending: StackFrame[] = [];
    let frame = metadata?.frame;
    for (; frame && !verdicts.has(frame); frame = frame.parent) pending.push(frame);
    let verdict = verdicts.get(frame) ?? false;
    for (const inner of pending.reverse()) verdicts.set(inner, (verdict ||= test(inner.location)));
    const source = metadata?.source;
    return verdict || (source !== undefined && test(source));
  };
}

/** `Block.__call__` is found by either part. */
const inFunction = (name: string): Selector =>
  tracedAt(({ functionName }) => `.${functionName}.`.includes(`.${name}.`));

function inFile(place: string): Selector {
  const [, path = place, first = 0, last = first || Infinity] = /^(.*):(\d+)(?:-(\d+))?$/.exec(place) ?? [];
  const ending = withSlashes(`/${path}`);
  return tracedAt(
    ({ file, line }) => withSlashes(`/${file}`).endsWith(ending) && line >= Number(first) && line <= Number(last),
  );
}

const withSlashes = (path: string): string => path.replaceAll(/[/\\]+/g, "/");

const KINDS: Readonly<Record<string, (word: string) => Selector>> = {
  "op:": (word) => (instr) => instr.opcode === word,
  "%": (word) => (instr) => instr.name === word,
  "scope:": inScope,
  "fn:": inFunction,
  "file:": inFile,
};

/** A word with no prefix is an opcode if there is one so spelled, and otherwise whatever else it names. */
export function selectorOf(text: string): Selector {
  const kinds = Object.entries(KINDS);
  const word = isOpcode(text) ? `op:${text}` : text;
  for (const [prefix, make] of kinds) if (word.startsWith(prefix)) return make(word.slice(prefix.length));
  const selectors = kinds.map(([, make]) => make(word));
  return (instr) => selectors.some((selects) => selects(instr));
}

export const fileNameOf = (path: string): string => withSlashes(path).split("/").at(-1) ?? path;

/** Where an instruction was written, and then each place in the stack that led there. */
export function placesOf({ metadata }: Instruction): SourcePosition[] {
  const places = metadata?.source ? [metadata.source] : [];
  for (let frame = metadata?.frame?.parent; frame; frame = frame.parent) places.push(frame.location);
  return places;
}

function wordsFor(instr: Instruction): string[] {
  const places = placesOf(instr).flatMap(({ file, line, functionName = "" }) => [
    ...functionName.split("."),
    fileNameOf(file),
    `${fileNameOf(file)}:${line}`,
  ]);
  return [instr.opcode, instr.name, ...scopesIn(instr.metadata?.opName ?? ""), ...places];
}

/** One selector for all of `words`. Each must match one of `steps`. */
export function checkedSelector(module: Module, steps: readonly Instruction[], words: readonly string[]): Selector {
  // A search may name thousands of instructions, so these are looked up and not tried in turn.
  const names = new Set(steps.map(({ name }) => `%${name}`));
  const named = new Set(words.filter((word) => names.has(word)));
  const selectors = words
    .filter((word) => !named.has(word))
    .map((word) => {
      const selects = selectorOf(word);
      ensure(word !== "" && steps.some(selects), () => `"${word}" matches no instruction${hint(module, steps, word)}`);
      return selects;
    });
  return (instr) => named.has(`%${instr.name}`) || selectors.some((selects) => selects(instr));
}

function hint(module: Module, steps: readonly Instruction[], word: string): string {
  if (word === "") return "";
  if (allInstructions(module).some(selectorOf(word))) return " outside reducers; select the op that applies one";
  const prefix = Object.keys(KINDS).find((each) => word.startsWith(each)) ?? "";
  const known = new Set(steps.flatMap(wordsFor).map((each) => prefix + each));
  known.delete(word);
  const hasSources = steps.some(({ metadata }) => metadata?.source);
  const noSources = "; the module has no source lines, which JAX writes with as_text(debug_info=True)";
  return suggestion(word, known) || (hasSources || isOpcode(word) ? "" : noSources);
}
