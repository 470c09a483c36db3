// Each rule leaves a move in a narrower type than it had, so a move is rewritten only a few times.
import {
  anyOp,
  applyRules,
  asArray,
  definePass,
  evaluateConstant,
  isSharded,
  literalIn,
  op,
  opcodesWith,
  operandsOf,
  product,
  rule,
  sameLiteral,
  sum,
  typeInfo,
  withType,
  type Builder,
  type ElementType,
  type Instruction,
  type Replacement,
} from "../../toolkit/index.js";
import { onRegular } from "../simplify/algsimp/match.js";
import { isBareConvert, isPacked } from "./match.js";

const anyMove = anyOp(...opcodesWith("picks-from-first"), "concatenate", "pad");
const ownMove = anyMove.where((move) => move.hasOneUse && !isSharded(move));

const rules = onRegular([
  rule("sink-widening-convert", anyMove, ({ root }, b) => sink(root, b)),
  rule("hoist-narrowing-convert", op("convert", ownMove.as("move")), ({ root, move }, b) => hoist(move, root.type, b)),
]);

export const convertMover = definePass({
  name: "convert-mover",
  summary: "Move data in the narrower type: widen after a reshape, a slice or their kin, and narrow before it.",
  rules,
  run: (module) => applyRules(module, rules),
});

/** The operands whose elements it moves. Any others are indices, and come last. */
const sourcesOf = (move: Instruction): readonly Instruction[] =>
  move.hasTrait("picks-from-first") ? operandsOf(move).slice(0, 1) : operandsOf(move);

const countOf = (values: readonly Instruction[]): number => sum(values.map(({ dims }) => product(dims)));

const movesFaster = (type: ElementType, than: ElementType): boolean =>
  typeInfo[type].bits < typeInfo[than].bits && !isPacked(type);

function movedIn(type: ElementType, move: Instruction, sources: readonly Instruction[]): Instruction {
  const operands = operandsOf(move).map((operand, i) => sources[i] ?? operand);
  const narrow = move.parent.clone(move, { operands, shape: withType(asArray(move.shape), type) });
  move.parent.inheritName(narrow, move);
  return narrow;
}

/** move(widen x, constant) = widen move(x, narrow constant) */
function sink(move: Instruction, b: Builder): Replacement {
  const sources = sourcesOf(move);
  const converts = sources.filter(isBareConvert);
  const type = converts[0]?.operands[0].type;
  if (!type || !movesFaster(type, move.type)) return;
  if (!converts.every((convert) => convert.hasOneUse && convert.operands[0].type === type)) return;
  // Up to its own size, a border costs less to convert than the narrow copy saves.
  const growth = move.hasTrait("picks-from-first") ? 1 : 2;
  if (product(move.dims) > growth * countOf(converts)) return;
  if (!sources.every((source) => isBareConvert(source) || (literalIn(source) && !isSharded(source)))) return;

  const narrow = sources.map((source) => (isBareConvert(source) ? source.operands[0] : narrowed(source, type, b)));
  return narrow.every((source) => source !== undefined) && b.convert(movedIn(type, move, narrow), move.type);
}

/** The constant in `type`, if widening it gives every bit back. */
function narrowed(constant: Instruction, type: ElementType, b: Builder): Instruction | undefined {
  const original = literalIn(constant);
  const value = evaluateConstant(b.convert(constant, type));
  if (!original || !value) return;
  const narrow = b.constant(value);
  const widened = evaluateConstant(b.convert(narrow, constant.type));
  return widened && sameLiteral(widened, original) ? narrow : undefined;
}

/** narrow move(x, y) = move(narrow x, narrow y), where that converts no more elements. */
function hoist(move: Instruction, type: ElementType, b: Builder): Replacement {
  if (!movesFaster(type, move.type)) return;
  const sources = sourcesOf(move);
  const distinct = [...new Set(sources)];
  if (countOf(distinct.filter(({ dims }) => dims.length > 0)) > product(move.dims)) return;
  const converts = new Map(distinct.map((source) => [source, b.convert(source, type)]));
  const narrow = sources.map((source) => converts.get(source) ?? source);
  return movedIn(type, move, narrow);
}
