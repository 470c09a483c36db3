// Functions become computations, from the entry's innermost callee outward.
import type { Computation } from "../../../ir/computation.js";
import { plural } from "../../../ir/error.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at, dependenciesFirst } from "../../../ir/lists.js";
import type { Module } from "../../../ir/module.js";
import { sanitizeName } from "../../../ir/names.js";
import { isArray, leavesOf, printShape, sameShape, tupleShape } from "../../../ir/shape.js";
import { leafShardings, tupleSharding, type Sharding } from "../../../ir/sharding/sharding.js";
import { SHARDY_SHARDING_KEY } from "../../../ir/sharding/shardy.js";
import type { ReadOptions } from "../../format.js";
import { addFrontendAttributes, frontendAttributesIn, setSharding } from "./annotations.js";
import type { Attributes } from "./attributes.js";
import { Body, instructionOf } from "./body.js";
import { readEntryHeader, readModuleHeader } from "./header.js";
import { translateOperation } from "./operation.js";
import { shardyCall } from "./ops/shardy.js";
import type { Reading } from "./reading.js";
import { fitted, perValue, REPLICATED } from "./shardings.js";
import type { Declared } from "./symbols.js";
import type { Argument, Operation } from "./syntax.js";
import { Translation } from "./translation.js";

export function translateModule(reading: Reading, { entry: wanted, allowUnknown = false }: ReadOptions): Module {
  const translation = new Translation(reading, allowUnknown);
  const { assembler, symbols, computations } = translation;
  const main = symbols.entry(wanted);
  const located = <T>({ offset }: Operation, action: () => T): T => reading.cursor.blaming(offset, action);
  located(symbols.module ?? main.operation, () => readModuleHeader(symbols, assembler.header));
  const translate = (declared: Declared): Computation =>
    located(declared.operation, () => translateFunction(declared, translation));
  // As in XLA, public functions stay though nothing calls them. Nothing may call the entry, so its callers get a copy.
  const roots = wanted === undefined ? [main, ...symbols.publicFunctions] : [main];
  const called = new Set<Declared>();
  const order = dependenciesFirst(roots, (caller) => {
    const callees = symbols.calleesOf(caller);
    for (const callee of callees) called.add(callee);
    return callees;
  });
  for (const declared of order) {
    if (declared !== main || called.has(main)) computations.set(declared, translate(declared));
  }
  const entry = translate(main);
  located(main.operation, () => readEntryHeader(symbols, main, entry.signature, assembler.header));
  assembler.name = sanitizeName(symbols.name ?? main.name);
  return assembler.finish(entry, [entry]);
}

function translateFunction(declared: Declared, translation: Translation): Computation {
  const { name, operation, argumentAttributes, results } = declared;
  const { assembler, reading } = translation;
  const region = declared.body ?? assembler.fail(`@${name} is declared, but has no body`, operation.offset);
  const body = new Body(translation, name, operation.offset, operation.attributes.get("execution_thread")?.string());
  region.arguments.forEach((argument, i) =>
    addParameter(body, argument, argumentAttributes[i] ?? reading.noAttributes),
  );
  const returned = body.run(region, translateOperation);
  const given = tupleShape(returned.operands.map(({ type }) => type));
  const promised = tupleShape(results.map(({ type }) => type));
  if (!sameShape(given, promised)) {
    const count = plural(results.length, "result");
    assembler.fail(`@${name} has ${count} ${printShape(promised)}, but returns ${printShape(given)}`, returned.offset);
  }

  const shardings = results.map(({ attributes }) => shardingIn(attributes, translation));
  const values = returned.operands.map((value, i) => markResult(body, instructionOf(value), at(results, i).attributes));
  if (shardings.every((sharding) => !sharding)) return body.finish(values, returned);
  // The result's sharding belongs on the root, and must not displace that of the op that made it.
  const [only] = values.length === 1 ? values : [];
  const root = only ? body.add(isArray(only.shape) ? "reshape" : "copy", [only], {}, only.shape) : body.pack(values);
  const leaves = values.flatMap(({ shape }, i) => leafShardings(fitted(shardings[i] ?? REPLICATED, shape)));
  setSharding(root, tupleSharding(leaves));
  return body.finish([root], returned);
}

function shardingIn(attributes: Attributes, { shardings }: Translation): Sharding | undefined {
  const sharding = attributes.get("mhlo.sharding");
  const shardy = attributes.get("sdy.sharding");
  return sharding ? shardings.read(sharding) : shardy && shardings.tilesOf(shardy);
}

function addParameter(body: Body, argument: Argument, attributes: Attributes): void {
  const isSame = attributes.flag("mhlo.is_same_data_across_replicas");
  const listed = attributes.get("mhlo.parameter_replication")?.integers().map(Boolean);
  const parameter = body.parameter(argument.type, isSame ? leavesOf(argument.type).map(() => true) : listed);
  argument.instr = parameter;
  body.place(argument);
  setSharding(parameter, shardingIn(attributes, body.translation));
  const frontend = frontendAttributesIn(attributes);
  if (frontend) addFrontendAttributes(parameter, frontend);
  const shardy = attributes.get("sdy.sharding");
  if (shardy) addFrontendAttributes(parameter, { [SHARDY_SHARDING_KEY]: shardy.spelling });
}

function markResult(body: Body, value: Instruction, attributes: Attributes): Instruction {
  const shardy = attributes.get("sdy.sharding");
  if (!shardy) return value;
  return shardyCall(body, "FuncResultSharding", [value], value.shape, { sharding: perValue(shardy) });
}
