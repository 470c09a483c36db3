import type { Instruction } from "../../../ir/instruction.js";
import { at } from "../../../ir/lists.js";
import { leavesOf } from "../../../ir/shape.js";
import { withoutMetadata } from "../../../ir/sharding/sharding.js";
import { frontendAttributes, frontendOf, valueSharding } from "./annotations.js";
import { Body } from "./body.js";
import { entryArgumentAttributes, entryResultAttributes, isLeftToPropagation } from "./entry.js";
import type { Callable, Program } from "./program.js";
import { after, dictionary, list, quote, type Attributes } from "./syntax.js";
import { flatten, nest, withTypes, type Leaf, type Value } from "./values.js";

/** A parameter as the function declares it, and as its body sees it. */
interface Parameter {
  readonly declarations: readonly string[];
  readonly value: Value;
}

function parameterOf(body: Body, { caller }: Callable, instr: Instruction<"parameter">, own?: Attributes): Parameter {
  const { module, placements, options } = body.program;
  const leafShapes = leavesOf(instr.shape);
  const staysTuple = caller === "outside" && instr.shape.type === "tuple";
  const given = placements.of(instr, leafShapes.length);
  const leaves = staysTuple ? body.arguments([instr.shape]) : body.arguments(leafShapes, given);
  const name = instr.metadata?.opName ?? (instr.parent === module.entry ? instr.name : undefined);
  const location = name && options.metadata !== false ? ` loc(${quote(name)})` : "";
  const flags = instr.attrs.parameter_replication;
  const declarations = leaves.map((leaf, i) => {
    const attributes = dictionary({
      ...own,
      ...(staysTuple
        ? { "mhlo.sharding": instr.sharding && quote(withoutMetadata(instr.sharding).text) }
        : valueSharding(leaf.placement)),
      ...frontendAttributes(frontendOf(instr.frontendAttributes), leaf.placement),
      "mhlo.parameter_replication": flags && list(staysTuple ? flags : flags.slice(i, i + 1)),
    });
    return `${leaf.name}: ${leaf.type}${after(" ", attributes)}${location}`;
  });
  return { declarations, value: staysTuple ? body.unpack(at(leaves, 0)) : nest(instr.shape, leaves) };
}

function resultTypes({ program, graph }: Body, results: readonly Leaf[]): string {
  const isEntry = graph === program.module.entry;
  const placements = program.placements.ofView(graph.root, results.length);
  const ofEntry = isEntry ? entryResultAttributes(program.module) : [];
  const isOpen = isLeftToPropagation(program.module);
  const texts = results.map(({ type, resultPlacement, placement: own }, i) => {
    const stated = placements?.[i];
    // XLA marks a result that it may shard as it likes as replicated.
    const isFree = isEntry && isOpen(i) && stated?.text === "{replicated}";
    // Shardy's sharding of an op is not also one of the function.
    const isOfOp = stated?.dialect === "sdy" && stated.text === own?.text;
    const placement = resultPlacement ?? (isFree || isOfOp ? undefined : stated);
    return type + after(" ", dictionary({ ...ofEntry[i], ...valueSharding(placement) }));
  });
  const isBare = texts.length === 1 && texts[0] === results[0]?.type;
  return after(" -> ", texts.length === 0 || isBare ? texts.join("") : `(${texts.join(", ")})`);
}

/** The lines of a function. Those that it calls join the program's list. */
export function writeFunction(program: Program, callable: Callable): string {
  const { graph, symbol } = callable;
  const isEntry = graph === program.module.entry;
  const body = new Body(program, graph);
  const ofEntry = isEntry ? entryArgumentAttributes(program.module) : [];
  const parameters = graph.parameters.map((instr, i) => {
    try {
      return parameterOf(body, callable, instr, ofEntry[i]);
    } catch (error) {
      throw program.blame(instr, error);
    }
  });
  const result = body.run(
    graph,
    parameters.map(({ value }) => value),
  );
  const results = flatten(result);
  body.line(`return${withTypes(results)}`);
  const declarations = parameters.flatMap((parameter) => parameter.declarations).join(", ");
  const head = `  func.func ${isEntry ? "public" : "private"} ${symbol}(${declarations})${resultTypes(body, results)} {`;
  return `${head}\n${body.lines.join("\n")}\n  }`;
}
