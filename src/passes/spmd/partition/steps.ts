// Rewrites a computation for one device. Its callees have been rewritten already.
import {
  at,
  byteSize,
  HloError,
  identicalShape,
  isDynamic,
  leavesOf,
  operandsOf,
  printShape,
  sameList,
  ShapeTree,
  tupleShape,
  type Axes,
  type Changes,
  type Computation,
  type Instruction,
  type Shape,
} from "../../../toolkit/index.js";
import { isMarker, splittableFactors } from "../factors.js";
import { edgeAt, isEdge, withCut } from "../manual.js";
import { isUnsplit, sameSplit, unsplit, without } from "../splits.js";
import type { Annotations, Statements } from "../statements.js";
import { giveOut, takeIn } from "./boundary.js";
import { joinedShard } from "./concatenate.js";
import { Device, type Cluster } from "./device.js";
import { plain, runOnce } from "./effects.js";
import { localShape, partitionOp, termwise, type Redo, type Replicated } from "./ops.js";
import { Piece, type Place } from "./piece.js";
import { recipeOf } from "./recipes.js";
import { Rewrite } from "./rewrite.js";

/** Replicating an array of this size is worth a warning. */
const LARGE_BYTES = 16 * 2 ** 20;

export interface Partitioning {
  readonly annotations: Annotations;
  readonly cluster: Cluster;
  /** Where each rewritten computation takes the leaves of its parameters. */
  readonly intakes: Map<Computation, readonly (readonly Place[])[]>;
  /** Whether arrays are kept whole between the arguments and the results. */
  readonly replicates: boolean;
  readonly warn: (message: string) => void;
}

interface Value {
  readonly pieces: ShapeTree<Piece>;
  /** The instruction that gives it all, if one does, and where that has each leaf. */
  readonly intact?: { readonly instr: Instruction; readonly places: readonly Place[] };
}

const splitsOf = (places: readonly Place[]): Place["split"][] => places.map(({ split }) => split);
const wholePlaces = (shape: Shape, manual: Axes = []): Place[] =>
  leavesOf(shape).map((leaf) => ({ split: unsplit(leaf), manual, unreduced: [] }));
const samePlace = (a: Place, b: Place): boolean => sameSplit(a.split, b.split) && sameList(a.unreduced, b.unreduced);
const shardAt = (piece: Piece, { split, unreduced }: Place): Instruction => piece.shard(split, unreduced);
const takesShards = ({ opcode }: Instruction): boolean =>
  opcode === "call" || opcode === "while" || opcode === "conditional";

export class StepPartitioner {
  readonly #values = new Map<Instruction, Value>();
  readonly #warnings: { readonly made: Instruction; readonly message: string }[] = [];
  readonly #device: Device;
  readonly #rewrite: Rewrite;

  constructor(
    readonly partitioning: Partitioning,
    readonly graph: Computation,
  ) {
    this.#device = new Device(graph, partitioning.cluster);
    this.#rewrite = new Rewrite(graph);
  }

  run(): void {
    const { graph } = this;
    const [site] = graph === this.partitioning.cluster.module.entry ? [] : graph.callers();
    const intakes = graph.parameters.map((parameter) => {
      if (site && !takesShards(site)) return wholePlaces(parameter.shape);
      return this.#placesOf(site?.opcode === "while" ? site : parameter);
    });
    this.partitioning.intakes.set(graph, intakes);
    this.#rewrite.each((instr) => {
      const value =
        instr.opcode === "parameter"
          ? this.#parameter(instr, at(intakes, instr.attrs.number), !site)
          : this.#step(instr);
      this.#values.set(instr, value);
      if (instr.hasControlEdges)
        this.#rewrite.standIn(instr, () =>
          this.#assemble(
            value,
            value.pieces.leaves.map(({ place }) => place),
          ),
        );
    });
    this.#rewrite.finish(site ? this.#returned(site) : this.#result());
    // What was made in vain, as a slice that a concatenate looks through, is gone by now.
    for (const { made, message } of this.#warnings) if (this.graph.has(made)) this.partitioning.warn(message);
  }

  #statementsOf(instr: Instruction): Statements {
    return this.partitioning.annotations.decisionsOf(instr);
  }

  /** What the module's axes cannot spell is replicated. */
  #placesOf(instr: Instruction): Place[] {
    const statements = this.#statementsOf(instr);
    return leavesOf(instr.shape).map((leaf, i) => {
      const statement = statements[i];
      const isSpelt = statement?.system === this.#device.system && !isDynamic(leaf);
      const manual = isSpelt ? statement.manual : [];
      if (!isSpelt || this.partitioning.replicates) return { split: unsplit(leaf), manual, unreduced: [] };
      return { split: statement.split, manual, unreduced: statement.unreduced };
    });
  }

  #held(whole: Shape, place: Place, shard: Instruction): Piece {
    return new Piece(this.#device, whole, place).holding(shard, place.split, place.unreduced);
  }

  #opened(instr: Instruction, whole: Shape, places: readonly Place[]): Value {
    const { leaves } = this.#device.b.leavesOf(instr);
    const pieces = leavesOf(whole).map((leaf, i) => this.#held(leaf, at(places, i), at(leaves, i)));
    return { pieces: new ShapeTree(whole, pieces), intact: { instr, places } };
  }

  #assemble({ pieces, intact }: Value, places: readonly Place[]): Instruction {
    if (intact?.places.every((place, i) => samePlace(place, at(places, i)))) return intact.instr;
    return new ShapeTree(
      pieces.shape,
      pieces.leaves.map((piece, i) => shardAt(piece, at(places, i))),
    ).close(this.#device.b.tuple);
  }

  #parameter(parameter: Instruction, places: readonly Place[], isArgument: boolean): Value {
    const device = this.#device;
    const { shape } = parameter;
    const redo = (local: Shape): Instruction => plain(this.#rewrite.redo(parameter, { shape: local }));
    if (!isArgument) return this.#opened(redo(localShape(device, shape, splitsOf(places))), shape, places);
    const statements = this.#outerStatements(parameter);
    const wholes = leavesOf(shape);
    const shapes = wholes.map((leaf, i) =>
      statements[i] ? localShape(device.under(statements[i].system), leaf, [statements[i].split]) : leaf,
    );
    const { leaves } = device.b.leavesOf(redo(new ShapeTree(shape, shapes).close((elements) => tupleShape(elements))));
    return {
      pieces: new ShapeTree(
        shape,
        leaves.map((leaf, i) => takeIn(device, leaf, at(wholes, i), statements[i], at(places, i))),
      ),
    };
  }

  #outerStatements(instr: Instruction): Statements {
    const statements = this.#statementsOf(instr);
    if (leavesOf(instr.shape).some((leaf, i) => isDynamic(leaf) && !isUnsplit(statements[i]?.split ?? [])))
      throw this.#refusal(instr, "an argument or a result of dynamic size cannot be split");
    return statements;
  }

  #refusal(instr: Instruction, message: string): Error {
    return this.partitioning.cluster.module.errorAt(instr, new HloError(message, { kind: "unsupported" }));
  }

  #returned(site: Instruction): Instruction {
    const { root } = this.graph;
    const isCondition = site.opcode === "while" && site.attrs.condition === this.graph;
    return this.#assemble(
      this.#values.get(root)!,
      takesShards(site) && !isCondition ? this.#placesOf(site) : wholePlaces(root.shape),
    );
  }

  #result(): Instruction {
    const { root } = this.graph;
    const statements = this.#outerStatements(root);
    const shards = this.#values.get(root)!.pieces.leaves.map((piece, i) => giveOut(piece, statements[i]));
    return new ShapeTree(root.shape, shards).close(this.#device.b.tuple);
  }

  #step(instr: Instruction): Value {
    const { module } = this.partitioning.cluster;
    const operands = operandsOf(instr).map((operand) => this.#values.get(operand)!);
    if (instr.opcode === "tuple") return { pieces: ShapeTree.tuple(operands.map(({ pieces }) => pieces)) };
    if (instr.opcode === "get-tuple-element") return { pieces: at(operands, 0).pieces.at(instr.attrs.index) };
    const inputs = operands.flatMap(({ pieces }) => pieces.leaves);
    if (isEdge(module, instr)) return this.#edge(instr, inputs);
    const stated = this.#placesOf(instr);
    const manual =
      [...stated, ...inputs.map(({ place }) => place)].find((place) => place.manual.length > 0)?.manual ?? [];
    const places = stated.map((place) => ({ ...place, manual }));
    const redo: Redo = (changes: Changes) => plain(this.#rewrite.redo(instr, changes));
    const valueOf = (pieces: readonly Piece[]): Value => ({ pieces: new ShapeTree(instr.shape, pieces) });
    if (isMarker(module, instr) || instr.opcode === "domain")
      return valueOf(places.map((place, i) => this.#held(at(inputs, i).whole, place, shardAt(at(inputs, i), place))));
    if (takesShards(instr) || (instr.hasTrait("identity") && instr.shape.type === "tuple")) {
      const intakes = this.#intakesOf(instr, places);
      const shards = operands.map((operand, i) =>
        this.#assemble(operand, intakes[i] ?? wholePlaces(operand.pieces.shape)),
      );
      return this.#opened(
        redo({ operands: shards, shape: localShape(this.#device, instr.shape, splitsOf(places)) }),
        instr.shape,
        places,
      );
    }
    const happensOnce =
      manual.length < this.#device.system.all.length && instr.hasSideEffect && !instr.hasTrait("collective");
    const factors = happensOnce ? undefined : splittableFactors(module, instr);
    if (!factors || readsLayout(instr)) return this.#onWholeArrays(instr, operands, { manual, happensOnce, redo });
    const op = { instr, factors, inputs, places };
    const terms = termwise(this.#device, op, redo);
    if (terms) return valueOf([terms]);
    const joined =
      instr.opcode === "concatenate" && joinedShard(this.#device, instr, at(places, 0), (each) => this.#pieceOf(each));
    if (joined) return valueOf([new Piece(this.#device, instr.shape, at(places, 0)).holding(joined)]);
    const recipe = recipeOf(this.#device, op, redo);
    if (recipe) return valueOf([new Piece(this.#device, instr.shape, at(places, 0), recipe)]);
    const { results, ...replicated } = partitionOp(this.#device, op, redo);
    this.#warnOf(instr, replicated);
    return valueOf(results);
  }

  #pieceOf(array: Instruction): Piece {
    return at(this.#values.get(array)!.pieces.leaves, 0);
  }

  #intakesOf(instr: Instruction, places: readonly Place[]): readonly (readonly Place[] | undefined)[] {
    if (instr.opcode !== "call" && instr.opcode !== "conditional") return [places];
    const intakes = instr.callees.flatMap((callee) => this.partitioning.intakes.get(callee)!);
    return instr.opcode === "call" ? intakes : [undefined, ...intakes];
  }

  #onWholeArrays(
    instr: Instruction,
    operands: readonly Value[],
    { manual, happensOnce, redo }: { manual: Axes; happensOnce: boolean; redo: Redo },
  ): Value {
    const device = this.#device;
    const wholes = operandsOf(instr).map(({ shape }, i) => {
      const whole = this.#assemble(at(operands, i), wholePlaces(shape));
      return readsLayout(instr) && !identicalShape(whole.shape, shape)
        ? device.b.emit("copy", [whole], {}, shape)
        : whole;
    });
    if (happensOnce && (instr.async || manual.length > 0))
      throw this.#refusal(
        instr,
        "its side effect cannot be kept to one device; put it in a shard_map over the whole mesh",
      );
    // Another device would draw other numbers.
    const draws = instr.opcode === "rng" || instr.opcode === "rng-get-and-update-state";
    const id = draws
      ? 0
      : (this.#statementsOf(instr).find((statement) => statement?.device !== undefined)?.device ?? 0);
    const made = happensOnce ? runOnce(device, instr, wholes, id) : redo({ operands: wholes });
    const { pieces, intact } = this.#opened(made, instr.shape, wholePlaces(instr.shape, manual));
    const places = this.#placesOf(instr);
    const placed = pieces.leaves.map((piece, i) =>
      new Piece(device, piece.whole, { ...at(places, i), manual }).holding(piece.shard(), piece.place.split),
    );
    const isSplit = ({ place }: Piece): boolean => !isUnsplit(place.split);
    const gathered = operands.flatMap((operand) => operand.pieces.leaves).filter(isSplit);
    this.#warnOf(instr, { made, gathered, uncut: placed.filter(isSplit) });
    return { pieces: new ShapeTree(instr.shape, placed), intact };
  }

  /** A shard is the same on both sides: the manual axes only join its split, or leave it. */
  #edge(instr: Instruction, inputs: readonly Piece[]): Value {
    const device = this.#device;
    const { enters, manual, outside, cuts } = edgeAt(this.partitioning.annotations, instr, (each) =>
      this.#statementsOf(each),
    );
    const places = this.#placesOf(instr);
    const pieces = leavesOf(instr.shape).map((leaf, i) => {
      const [input, place, cut] = [at(inputs, i), at(places, i), at(cuts, i)];
      const part = enters ? leaf : input.whole;
      // Padding inside would lie between the parts outside.
      const inside = (enters ? place : input.place).split.map((axes, d) =>
        at(part.dims, d) % device.system.sizeOf(axes) === 0 ? axes : [],
      );
      const unreduced = outside[i]?.unreduced.filter((axis) => manual.includes(axis)) ?? [];
      const around = input.place.manual;
      if (enters)
        return new Piece(device, leaf, { ...place, manual: [...around, ...manual] }).holding(
          input.shard(withCut(cut, inside), unreduced),
          inside,
        );
      const piece = new Piece(device, leaf, { ...place, manual: without(around, manual) });
      return piece.holding(input.shard(inside), withCut(cut, inside), unreduced);
    });
    return { pieces: new ShapeTree(instr.shape, pieces) };
  }

  #warnOf({ name, opcode }: Instruction, { made, gathered, uncut }: Replicated): void {
    const large = (pieces: readonly Piece[]): string[] =>
      pieces
        .filter(({ recipe, whole }) => !recipe && byteSize(whole) >= LARGE_BYTES)
        .map(({ whole }) => printShape(whole));
    const operands = large(gathered).map((shape) => `its operand ${shape} is, so devices gather that`);
    const results = large(uncut).map((shape) => `its result ${shape} is, so devices compute all of that`);
    for (const array of operands.length > 0 ? operands : results)
      this.#warnings.push({ made, message: `%${name}: this ${opcode} cannot be cut as ${array}` });
  }
}

const readsLayout = ({ opcode }: Instruction): boolean => opcode === "bitcast";
