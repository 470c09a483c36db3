// Finds the elements of a loop's state that start equal and stay equal.
import { at, Equivalence, identicalShape, InternTable, operandsOf, type Instruction } from "../../toolkit/index.js";
import { stateIndex, type Loop } from "./loop.js";

/** Updates are compared this many instructions deep, and this wide; below that they must be the same instruction. */
const MAX_DEPTH = 2;
const MAX_OPERANDS = 8;
const MAX_ROUNDS = 8;

/** For each element that repeats an earlier one, the first that it equals. */
export function findRepeats(loop: Loop, equivalence: Equivalence): Map<number, number> {
  const operations = new InternTable<Instruction>(
    (a, b) => identicalShape(a.shape, b.shape) && equivalence.sameOperation(a, b),
  );
  // Ids would not do, as these come from the body and from around the loop.
  const numbers = new Map<Instruction, number>();
  function operationOf(instr: Instruction): string {
    const first = operations.intern(instr, equivalence.hashOperation(instr));
    if (!numbers.has(first)) numbers.set(first, numbers.size);
    return `op${numbers.get(first)}`;
  }
  const isConstant = (instr: Instruction): boolean => instr.opcode === "constant" && instr.attrs.literal !== undefined;

  // Suppose that elements which start equal stay so, and split the groups until the updates bear that out.
  let firsts = firstWithSameKey(loop.elements.length, (index) => {
    const value = loop.initial(index);
    if (!value) return `element${index}`;
    return isConstant(value) ? operationOf(value) : value.id;
  });
  const describe = (instr: Instruction, depth: number): string => {
    const index = stateIndex(instr);
    if (index !== undefined) return `state${at(firsts, index)}`;
    if (isConstant(instr)) return operationOf(instr);
    const operands = operandsOf(instr);
    if (depth === 0 || operands.length > MAX_OPERANDS || !dependsOnValuesAlone(instr)) return String(instr.id);
    return `${operationOf(instr)}(${operands.map((operand) => describe(operand, depth - 1)).join()})`;
  };
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const repeats = new Map(firsts.flatMap((first, index) => (first === index ? [] : [[index, first] as const])));
    const repeated = new Set(repeats.values());
    const refined = firstWithSameKey(firsts.length, (index) => {
      const first = at(firsts, index);
      return repeated.has(first) ? `${first}:${describe(loop.next(index), MAX_DEPTH)}` : index;
    });
    if (refined.every((first, index) => first === firsts[index])) return repeats;
    firsts = refined;
  }
  return new Map();
}

const dependsOnValuesAlone = (instr: Instruction): boolean =>
  (instr.hasTrait("elementwise") || instr.hasTrait("data-movement")) && !instr.hasTrait("collective");

function firstWithSameKey(count: number, keyOf: (index: number) => string | number): number[] {
  const firsts = new Map<string | number, number>();
  return Array.from({ length: count }, (_, index) => {
    const key = keyOf(index);
    if (!firsts.has(key)) firsts.set(key, index);
    return firsts.get(key) ?? index;
  });
}
