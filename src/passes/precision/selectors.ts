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

const NO_SOURCES = "the module has no source lines, which JAX writes with as_text(debug_info=True)";

const isOpcode = (word: string): boolean => OPCODES.some((opcode) => opcode === word);

/** JAX wraps scopes in transformations, as in `transpose(jvp(layer0))/mul`. */
const scopesIn = (opName: string): string[] => opName.split(/[/()]+/).filter((word) => word !== "");

function inScope(path: string): Selector {
  const words = scopesIn(path);
  const wanted = `/${words.join("/")}/`;
  return ({ metadata }) => {
    const opName = metadata?.opName ?? "";
    // Searching for the words is far cheaper than splitting the name.
    const hasWords = words.length > 0 && words.every((word) => opName.includes(word));
    return hasWords && `/${scopesIn(opName).join("/")}/`.includes(wanted);
  };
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
  tracedAt(({ functionName }) => functionName !== undefined && `.${functionName}.`.includes(`.${name}.`));

function inFile(place: string): Selector {
  const [, path = place, first = 0, last = first || Infinity] = /^(.*):(\d+)(?:-(\d+))?$/.exec(place) ?? [];
  // The module does not say which folder a relative path starts from.
  const ending = withSlashes(`/${path}`).replace(/^(\/\.\.?(?=\/))+/, "");
  const name = fileNameOf(path);
  const isFile = (file: string): boolean => file.endsWith(name) && withSlashes(`/${file}`).endsWith(ending);
  return tracedAt(({ file, line }) => line >= Number(first) && line <= Number(last) && isFile(file));
}

const withSlashes = (path: string): string => path.replaceAll(/[/\\]+/g, "/");

interface Kind {
  readonly prefix: string;
  readonly selectorOf: (word: string) => Selector;
  /** The words of this kind that select an instruction. */
  readonly wordsFor: (instr: Instruction) => readonly string[];
}

const KINDS: readonly Kind[] = [
  { prefix: "op:", selectorOf: (word) => (instr) => instr.opcode === word, wordsFor: ({ opcode }) => [opcode] },
  { prefix: "%", selectorOf: (word) => (instr) => instr.name === word, wordsFor: ({ name }) => [name] },
  { prefix: "scope:", selectorOf: inScope, wordsFor: ({ metadata }) => scopesIn(metadata?.opName ?? "") },
  {
    prefix: "fn:",
    selectorOf: inFunction,
    wordsFor: (instr) => placesOf(instr).flatMap(({ functionName }) => functionName?.split(".") ?? []),
  },
  {
    prefix: "file:",
    selectorOf: inFile,
    wordsFor: (instr) => placesOf(instr).flatMap(({ file, line }) => [fileNameOf(file), `${fileNameOf(file)}:${line}`]),
  },
];

const kindOf = (text: string): Kind | undefined => KINDS.find(({ prefix }) => text.startsWith(prefix));

/** A word with no prefix is an opcode if there is one so spelled, and otherwise whatever else it names. */
export function selectorOf(text: string): Selector {
  const word = isOpcode(text) ? `op:${text}` : text;
  const kind = kindOf(word);
  if (kind) return kind.selectorOf(word.slice(kind.prefix.length));
  const selectors = KINDS.map((each) => each.selectorOf(word));
  return (instr) => selectors.some((selects) => selects(instr));
}

export const fileNameOf = (path: string): string => withSlashes(path).split("/").at(-1) ?? path;

/** Where an instruction was written, and then each place in the stack that led there. */
export function placesOf({ metadata }: Instruction): SourcePosition[] {
  const places = metadata?.source ? [metadata.source] : [];
  for (let frame = metadata?.frame?.parent; frame; frame = frame.parent) places.push(frame.location);
  return places;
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
  if (isOpcode(word.replace(/^op:/, ""))) return "";
  const kind = kindOf(word);
  const kinds = kind ? [kind] : KINDS;
  const known = new Set(steps.flatMap((instr) => kinds.flatMap(({ wordsFor }) => wordsFor(instr))));
  const nearest = suggestion(
    word,
    Array.from(known, (each) => (kind?.prefix ?? "") + each).filter((each) => each !== word),
  );
  const hasSources = steps.some(({ metadata }) => metadata?.source);
  return nearest || (hasSources ? "" : `; ${NO_SOURCES}`);
}
