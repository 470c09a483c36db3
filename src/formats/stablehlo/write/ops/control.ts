import { fail } from "../../../../ir/error.js";
import type { Instruction } from "../../../../ir/instruction.js";
import { at } from "../../../../ir/lists.js";
import type { controlOps } from "../../../../ir/ops/control.js";
import { arrayShape, leavesOf } from "../../../../ir/shape.js";
import { frontendOf } from "../annotations.js";
import type { Site, Writers } from "../site.js";
import { after, i32, isDictionary, quote } from "../syntax.js";
import { flatten, namesOf, nest, typesOf, withTypes, type Leaf, type Value } from "../values.js";
import { customCall } from "./custom-call.js";
import { manualComputation, shardyOp } from "./shardy.js";
import { filler } from "./values.js";

const PRED = arrayShape("pred");

/** Nothing if it is no composite, or one that StableHLO would refuse; a call keeps its frontend attributes. */
function composite({ attrs, frontendAttributes }: Instruction<"call">, site: Site, inputs: Leaf[]): Value | undefined {
  if (!attrs.is_composite) return undefined;
  const given = frontendOf(frontendAttributes);
  const {
    "composite.name": name = "",
    "composite.attributes": settings = "{}",
    "composite.version": version = "0",
  } = given;
  if (!/^[A-Za-z_][\w$]*(\.[\w$]+)+$/.test(name) || !isDictionary(settings) || !/^\d{1,9}$/.test(version))
    return undefined;
  const attributes = {
    composite_attributes: settings !== "{}" && settings,
    decomposition: site.body.program.symbolOf(attrs.to_apply, "call"),
    version: version !== "0" && i32(Number(version)),
  };
  const frontend = { "composite.name": undefined, "composite.attributes": undefined, "composite.version": undefined };
  return site.pretty(`stablehlo.composite ${quote(name)}${after(" ", namesOf(inputs))}`, {
    inputs,
    attributes,
    frontend,
  });
}

function call(instr: Instruction<"call">, site: Site): Value {
  const { body } = site;
  const { to_apply } = instr.attrs;
  const { parameters, result: shape } = to_apply.signature;
  const inputs = body.castAll(site.operands, parameters.flatMap(leavesOf));
  const special = composite(instr, site, inputs);
  if (special) return special;
  const head = `${body.callOp} ${body.program.symbolOf(to_apply, "call")}(${namesOf(inputs)})`;
  // XLA looks for the config of a call among its frontend attributes.
  const config = site.backendConfig;
  return site.pretty(head, { inputs, shape, frontend: config && { backend_config: config.content } });
}

function loop({ attrs: { condition, body: step }, shape }: Instruction<"while">, site: Site): Value {
  const { body } = site;
  const own = leavesOf(shape);
  // XLA cannot take a loop with no state that changes.
  const spare = own.length === 0 ? flatten(filler(body, PRED)) : [];
  const inputs = [...body.castAll(site.operands, own), ...spare];
  const shapes = own.length === 0 ? [PRED] : own;
  // XLA takes what a loop does not change out of its state, and then trips over a sharding that still lists it.
  const { prefix, results, attributes, placements } = site.open(shapes, { isPlacedApart: true });
  const args = body.arguments(shapes, undefined, "iterArg");
  const stateOf = (leaves: readonly Leaf[]): Value[] => [nest(shape, leaves.slice(0, own.length))];
  const bindings = args.map(({ name }, i) => `${name} = ${at(inputs, i).name}`).join(", ");
  body.line(`${prefix}stablehlo.while(${bindings}) : ${typesOf(inputs)}${after(" attributes", attributes)}`);
  body.line("cond {");
  site.fill(condition, stateOf(args), [PRED]);
  body.line("} do {");
  body.indented(() => {
    const placed = args.map((arg, i) => (placements ? body.place(arg, at(placements, i)) : arg));
    const next = body.castAll(body.inline(step, stateOf(placed)), own);
    const flipped = args
      .slice(own.length)
      .map(({ name, type }) => body.helper(PRED, () => `stablehlo.not ${name} : ${type}`));
    body.line(`stablehlo.return${withTypes([...next, ...flipped])}${body.location}`);
  });
  body.line(`}${body.location}`);
  return nest(shape, results.slice(0, own.length));
}

function conditional({ attrs, operands: [selector], shape }: Instruction<"conditional">, site: Site): Value {
  const gives = leavesOf(shape);
  const regions = attrs.branch_computations.map((callee, i) => ({
    callee,
    takes: [],
    gives,
    captures: [site.operand(i + 1)],
  }));
  const name = selector.type === "pred" ? "stablehlo.if" : "stablehlo.case";
  return site.generic(name, {}, { inputs: [site.input(0)] }, regions);
}

export const controlWriters: Writers<keyof typeof controlOps> = {
  call: (instr, site) => manualComputation(instr, site) ?? call(instr, site),
  fusion: ({ attrs: { calls } }, site) => site.inline(calls, site.operands.slice(0, calls.parameterCount)),
  while: loop,
  conditional,
  "custom-call": (instr, site) => shardyOp(instr, site) ?? customCall(instr, site),
  unknown: ({ attrs }) => fail(`StableHLO cannot hold it: ${attrs.opcode}, or one of its attributes, is unknown`),
};
