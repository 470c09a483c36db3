// The bytes of a function.
import { TYPE_CODES, flatten, list, unsigned } from "./encoding.js";
import type { Body, Expression, Statement } from "./tree.js";

const BLOCK = 0x02;
const LOOP = 0x03;
const IF = 0x04;
const ELSE = 0x05;
export const END = 0x0b;
const BR = 0x0c;
const BR_IF = 0x0d;
const LOCAL_SET = 0x21;
const NO_RESULT = 0x40;
const EQZ = 0x45;

export function encodeBody({ locals, statements, result }: Body): number[] {
  const bytes = flatten(list(locals.map(({ type }) => [1, TYPE_CODES[type]])));
  addStatements(statements, bytes);
  if (result) addExpression(result, bytes);
  bytes.push(END);
  return bytes;
}

function addExpression({ args, code }: Expression, bytes: number[]): void {
  for (const arg of args) addExpression(arg, bytes);
  flatten(code, bytes);
}

function addStatements(statements: readonly Statement[], bytes: number[]): void {
  for (const statement of statements) addStatement(statement, bytes);
}

function addStatement(statement: Statement, bytes: number[]): void {
  switch (statement.kind) {
    case "do":
      addExpression(statement.effect, bytes);
      break;
    case "set":
      addExpression(statement.value, bytes);
      bytes.push(LOCAL_SET);
      flatten(unsigned(statement.local.index), bytes);
      break;
    case "if":
      addExpression(statement.condition, bytes);
      bytes.push(IF, NO_RESULT);
      addStatements(statement.ifTrue, bytes);
      if (statement.ifFalse.length > 0) bytes.push(ELSE);
      addStatements(statement.ifFalse, bytes);
      bytes.push(END);
      break;
    case "doWhile":
      bytes.push(LOOP, NO_RESULT);
      addStatements(statement.body, bytes);
      addExpression(statement.condition, bytes);
      bytes.push(BR_IF, 0, END);
      break;
    case "while":
      bytes.push(BLOCK, NO_RESULT, LOOP, NO_RESULT);
      for (const condition of statement.conditions) {
        addExpression(condition, bytes);
        bytes.push(EQZ, BR_IF, 1);
      }
      addStatements(statement.body, bytes);
      bytes.push(BR, 0, END, END);
  }
}
