// What is the same for the translation of every operation: its results, its place, and its annotations.
import { ensure, HloError, plural, restated } from "../../../ir/error.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at } from "../../../ir/lists.js";
import { printShape, sameShape } from "../../../ir/shape.js";
import { SHARDY_SHARDING_KEY } from "../../../ir/sharding/shardy.js";
import { addFrontendAttributes, frontendAttributesIn, setSharding } from "./annotations.js";
import type { Attributes } from "./attributes.js";
import type { Body } from "./body.js";
import { loweringOf } from "./ops/index.js";
import { perValue } from "./shardings.js";
import { Site, type Lowered } from "./site.js";
import type { Operation } from "./syntax.js";

export function translateOperation(operation: Operation, body: Body): void {
  try {
    lower(operation, body);
  } catch (error) {
    if (!(error instanceof HloError) || error.span) throw error;
    const span = body.translation.assembler.source?.locate(operation.offset);
    throw restated(error, { reword: (message) => `${operation.name}: ${message}`, span });
  }
}

function lower(operation: Operation, body: Body): void {
  const { results, attributes } = operation;
  const firstNewId = body.graph.idLimit;
  const site = new Site(operation, body, translateOperation);
  const made = loweringOf(operation, body.translation)(site);
  const isAnnotated = attributes.all.size > 0 && ANNOTATIONS.some((name) => attributes.get(name));
  const lowered = "opcode" in made ? resultsOf(made, site, isAnnotated && made.id < firstNewId) : made;
  ensure(
    lowered.results.length === results.length,
    () => `it has ${plural(lowered.results.length, "result")}, not ${results.length}`,
  );
  results.forEach((value, i) => {
    const instr = at(lowered.results, i);
    ensure(
      sameShape(instr.shape, value.type) || instr.async?.role === "start",
      () => `the result must be ${printShape(instr.shape)}, but is ${printShape(value.type)}`,
    );
    value.instr = instr;
  });
  const added = body.place(operation);
  if (isAnnotated) annotate(lowered.main, added, attributes, body);
}

/** An op that does nothing needs an instruction all the same if it has annotations. */
function resultsOf(made: Instruction, { body, operation }: Site, needsCopy: boolean): Lowered {
  const main = needsCopy ? body.add("copy", [made]) : made;
  return { main, results: body.unpack(main, operation.results.length) };
}

const ANNOTATIONS = ["mhlo.sharding", "mhlo.frontend_attributes", "sdy.sharding", "sdy.sharding_rule"];

function annotate(main: Instruction, added: readonly Instruction[], attributes: Attributes, body: Body): void {
  const { shardings } = body.translation;
  const frontend = frontendAttributesIn(attributes);
  const sharding = attributes.get("mhlo.sharding");
  const shardy = attributes.get("sdy.sharding");
  const rule = attributes.get("sdy.sharding_rule");
  // A transfer is two instructions, and XLA looks at both.
  for (const instr of added.filter((each) => each === main || each.async)) {
    if (frontend) addFrontendAttributes(instr, frontend);
    if (sharding) setSharding(instr, shardings.read(sharding));
    if (shardy) addFrontendAttributes(instr, { [SHARDY_SHARDING_KEY]: perValue(shardy) });
    if (shardy && !sharding && instr.opcode === "custom-call") setSharding(instr, shardings.tilesOf(shardy));
    if (rule) addFrontendAttributes(instr, { "xla.sdy.sharding_rule": rule.spelling });
  }
}
