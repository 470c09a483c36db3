import {
  applyRules,
  at,
  Builder,
  builderOf,
  definePass,
  editComputations,
  groupBy,
  invert,
  operandsOf,
  rule,
  sameList,
  type Computation,
  type Instruction,
} from "../../toolkit/index.js";
import { transposeOf } from "./algsimp/build.js";
import { elementwiseOn, isPlain, isRegular, onRegular } from "./algsimp/match.js";
import { reshapeMerges } from "./algsimp/reshapes.js";
import { isConstant, isUniform, resized } from "./algsimp/uniform.js";

type Rearrangement = Instruction<"reshape" | "transpose">;

const isReshape = (instr: Instruction): instr is Instruction<"reshape"> => instr.opcode === "reshape" && isPlain(instr);
/** That of a constant is about to be folded, and moving it would undo the step that made it. */
const isRearrangement = (instr: Instruction): instr is Rearrangement =>
  (instr.opcode === "reshape" || instr.opcode === "transpose") && isPlain(instr) && !isConstant(instr.operands[0]);

function isLike(model: Rearrangement, other: Instruction): other is Rearrangement {
  if (!isRearrangement(other) || !sameList(other.operands[0].dims, model.operands[0].dims)) return false;
  if (model.opcode === "reshape" || other.opcode === "reshape") return model.opcode === other.opcode;
  return sameList(model.attrs.dimensions, other.attrs.dimensions);
}

const isOnlyFor = (value: Instruction, owner: Instruction): boolean =>
  !value.isRoot && !value.someUser((user) => user !== owner);

/** It can be had in any dimensions with no instruction more, once its present form is no longer needed. */
const isShapeless = (value: Instruction): boolean =>
  isConstant(value) ? value.opcode === "constant" || isUniform(value) : value.dims.length > 0 && isUniform(value);

/** A scalar predicate or bound applies whatever the dimensions. */
const isScalarFor = (operand: Instruction, user: Instruction): boolean => operand.dims.length < user.dims.length;

/** f(move x, move y) = move f(x, y), where that adds no instruction. */
function sink({ root }: { root: Instruction }, b: Builder): Instruction | undefined {
  const model = operandsOf(root).find((operand) => isRearrangement(operand) && !isScalarFor(operand, root));
  if (!model || !isRearrangement(model)) return undefined;
  let freed = 0;
  for (const operand of new Set(operandsOf(root))) {
    if (isScalarFor(operand, root)) continue;
    const isOwn = isOnlyFor(operand, root);
    if (isLike(model, operand)) {
      if (isOwn) freed++;
      continue;
    }
    if (!isShapeless(operand)) return undefined;
    if (isOwn) continue;
    // A shared one stays, beside its copy in the other dimensions.
    if (!isUniform(operand)) return undefined;
    freed--;
  }
  if (freed < 1) return undefined;

  const { dims } = model.operands[0];
  const operands = operandsOf(root).map((operand) => {
    if (isScalarFor(operand, root)) return operand;
    if (isLike(model, operand)) return operand.operands[0];
    if (isUniform(operand)) return resized(b, operand, dims);
    return model.opcode === "reshape"
      ? b.reshape(operand, dims)
      : transposeOf(b, operand, invert(model.attrs.dimensions));
  });
  const result = b.like(root, operands, dims);
  return model.opcode === "reshape" ? b.reshape(result, root.dims) : transposeOf(b, result, model.attrs.dimensions);
}

const isMovable = (instr: Instruction): boolean => instr.hasTrait("elementwise") && !instr.sharding && isPlain(instr);

/** The groups of elementwise instructions that hang together, next to what has changed `since`, or at first to a reshape. */
function regionsOf(graph: Computation, since: number): Instruction[][] {
  const changed = graph.touchedSince(since).filter((instr) => since > 0 || instr.opcode === "reshape");
  const isTaken = new Uint8Array(changed.length > 0 ? graph.idLimit : 0);
  const regions: Instruction[][] = [];
  const pending: Instruction[] = [];
  function enqueue(instr: Instruction): void {
    if (!isTaken[instr.id]) pending.push(instr);
  }
  function grow(seed: Instruction): void {
    if (isTaken[seed.id] || !isMovable(seed)) return;
    const region = [];
    pending.push(seed);
    for (let next = pending.pop(); next; next = pending.pop()) {
      if (isTaken[next.id] || next.dims.length !== seed.dims.length || !isMovable(next)) continue;
      isTaken[next.id] = 1;
      region.push(next);
      operandsOf(next).forEach(enqueue);
      next.forEachUser(enqueue);
    }
    regions.push(region);
  }
  for (const instr of changed) {
    grow(instr.opcode === "reshape" ? instr.operands[0] : instr);
    instr.forEachUser(grow);
  }
  return regions;
}

/** The dimensions in which a region needs the fewest reshapes around it, if they beat those that it has. */
function bestDimensions(region: readonly Instruction[]): readonly number[] | undefined {
  const members = new Set(region);
  const votes: (readonly number[])[] = [];
  const isOutsider = (user: Instruction): boolean => !members.has(user);
  const needsReshape = (user: Instruction): boolean => isOutsider(user) && !isReshape(user);
  function voteIfReshape(user: Instruction): void {
    if (isReshape(user)) votes.push(user.dims);
  }
  // What any other dimensions would add; each vote saves one of these, or a reshape that is there now.
  let cost = 0;
  const inputs = new Set<Instruction>();
  for (const member of region) {
    for (const operand of operandsOf(member)) {
      if (isOutsider(operand) && !isScalarFor(operand, member)) inputs.add(operand);
    }
    if (member.isRoot || member.someUser(needsReshape)) cost++;
    member.forEachUser(voteIfReshape);
  }
  for (const input of inputs) {
    if (isReshape(input)) votes.push(input.operands[0].dims);
    if (!(isReshape(input) || isShapeless(input)) || input.isRoot || input.someUser(isOutsider)) cost++;
  }
  return votes.length > cost ? commonest(votes, at(region, 0).dims, cost) : undefined;
}

/** The dimensions other than `present` with the most votes, if they have more than `least`. */
function commonest(
  votes: readonly (readonly number[])[],
  present: readonly number[],
  least: number,
): readonly number[] | undefined {
  let best: readonly number[] | undefined;
  for (const alike of groupBy(votes, (dims) => dims.join()).values()) {
    if (alike.length <= least || sameList(at(alike, 0), present)) continue;
    best = alike[0];
    least = alike.length;
  }
  return best;
}

function recast(region: readonly Instruction[], dims: readonly number[]): void {
  const recasts = new Map<Instruction, Instruction>();
  for (const member of region) {
    const graph = member.parent;
    if (!graph.has(member)) continue;
    const exits = member.users().filter(isReshape);
    const b = builderOf(graph);
    graph.replace(member, () => {
      const operands = operandsOf(member).map((operand) => {
        if (isScalarFor(operand, member)) return operand;
        const known = recasts.get(operand);
        if (known && graph.has(known)) return known;
        const source = isReshape(operand) ? operand.operands[0] : operand;
        const value = isUniform(source) ? resized(b, source, dims) : b.reshape(source, dims);
        recasts.set(operand, value);
        return value;
      });
      return b.reshape(b.like(member, operands, dims), member.dims);
    });
    // The next region is judged by the reshapes that are really left.
    for (const exit of exits) {
      for (const merge of merges) if (graph.has(exit)) merge.apply(exit);
    }
  }
}

function recastRegions(graph: Computation, since: number): void {
  let places: Int32Array | undefined;
  for (const region of regionsOf(graph, since)) {
    const dims = region.every((member) => graph.has(member)) ? bestDimensions(region) : undefined;
    if (!dims) continue;
    places ??= placesIn(graph);
    recast(inOrderOf(places, region), dims);
  }
}

const inOrderOf = (places: Int32Array, region: readonly Instruction[]): Instruction[] =>
  region.toSorted((a, b) => at(places, a.id) - at(places, b.id));

/** By id, where each instruction stands in an order that has operands first. */
function placesIn(graph: Computation): Int32Array {
  const places = new Int32Array(graph.idLimit);
  graph.schedule().forEach(({ id }, place) => (places[id] = place));
  return places;
}

const RECAST_ROUNDS = 4;
const merges = onRegular(reshapeMerges);
const rules = [...merges, rule("sink-rearrangement", elementwiseOn(isRearrangement), sink).limitedTo(isRegular)];

export const reshapeMover = definePass({
  name: "reshape-mover",
  summary: "Move reshapes and transposes past elementwise instructions, so that they meet and merge.",
  rules,
  run: (module, settings) => editComputations(module, moveReshapes, { memo: settings }),
});

function moveReshapes(graph: Computation, since: number): void {
  applyRules(graph, rules, { since });
  // Recasting one region may make it pay for a neighbour that was passed over.
  let seen = since;
  for (let round = 0; round < RECAST_ROUNDS; round++) {
    const { version } = graph;
    recastRegions(graph, seen);
    if (graph.version === version) break;
    seen = version;
    applyRules(graph, rules, { since: seen });
  }
}
