// Short selectors for a set of instructions.
import type { Computation } from "../../ir/computation.js";
import type { Instruction } from "../../ir/instruction.js";
import { groupBy } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";
import { stepComputations, type Selectors } from "../../passes/precision/selection.js";
import { fileNameOf, placesOf, selectorOf } from "../../passes/precision/selectors.js";
import { descending } from "./suspects.js";
import type { Unit } from "./units.js";

const MOST_CANDIDATES = 100;
/** What needs no escape in a pipeline, nor between a shell's single quotes. */
const PLAIN_WORD = /^[\w.:<>-]+$/;

function wordsFor({ instr, lines }: Unit): string[] {
  const functions = [...lines, ...placesOf(instr)].flatMap(({ functionName }) =>
    functionName ? [`fn:${functionName}`] : [],
  );
  return [...new Set([...lines.map(({ file, line }) => `${fileNameOf(file)}:${line}`), ...functions, instr.opcode])];
}

/** What a selector picks for some caller of its computation, and what it picks for every one. */
function reachOf(word: string, callersFirst: readonly Computation[]): Record<"some" | "every", Set<Instruction>> {
  const selects = selectorOf(word);
  const some = new Set<Instruction>();
  const every = new Set<Instruction>();
  for (const graph of callersFirst) {
    const callers = graph.callers();
    const isPartlyIn = callers.some((site) => some.has(site));
    const isWhollyIn = isPartlyIn && callers.every((site) => every.has(site));
    for (const instr of graph.instructions()) {
      if (isWhollyIn || selects(instr)) every.add(instr);
      if (isPartlyIn || every.has(instr)) some.add(instr);
    }
  }
  return { some, every };
}

/** Words that pick all of `wanted` and none of `unwanted`. */
function cover(module: Module, wanted: readonly Unit[], unwanted: readonly Instruction[]): string[] {
  const callersFirst = stepComputations(module).reverse();
  const uses = groupBy(wanted.flatMap(wordsFor), (word) => word);
  const plain = [...uses.keys()].filter((word) => PLAIN_WORD.test(word));
  const left = new Set(wanted.map(({ instr }) => instr));
  const words: string[] = [];
  for (const word of descending(plain, (each) => uses.get(each)!.length).slice(0, MOST_CANDIDATES)) {
    const { some, every } = reachOf(word, callersFirst);
    if (unwanted.some((instr) => some.has(instr))) continue;
    const before = left.size;
    for (const instr of every) left.delete(instr);
    if (left.size < before) words.push(word);
  }
  return [...words, ...Array.from(left, ({ name }) => `%${name}`)];
}

/** Selectors that pick `chosen`, and neither `others` nor what is `untouchable`. */
export function selectorsFor(
  module: Module,
  chosen: readonly Unit[],
  others: readonly Unit[],
  untouchable: readonly Instruction[],
): Selectors {
  const instructionsOf = (units: readonly Unit[]): Instruction[] => units.map(({ instr }) => instr);
  const unwanted = [...instructionsOf(others), ...untouchable];
  const opcodes = new Set(chosen.map(({ instr }) => instr.opcode));
  const exempt = [
    ...new Set(unwanted.filter((instr) => instr.hasTrait("contraction")).map(({ opcode }) => opcode)),
  ].filter((opcode) => !opcodes.has(opcode));
  const names = untouchable.map(({ name }) => `%${name}`);
  const forms = [
    { only: cover(module, chosen, unwanted), except: [] },
    {
      only: cover(
        module,
        chosen,
        unwanted.filter(({ opcode }) => !exempt.includes(opcode)),
      ),
      except: exempt,
    },
    { only: [], except: [...cover(module, others, instructionsOf(chosen)), ...names] },
  ];
  return forms.reduce((best, form) => (printSelectors(form).length < printSelectors(best).length ? form : best));
}

/** As options of `element_type_converter`, each after a comma. */
export const printSelectors = ({ only, except }: Selectors): string =>
  Object.entries({ only, except })
    .map(([option, words]) => (words.length > 0 ? `,${option}=${words.join("+")}` : ""))
    .join("");
