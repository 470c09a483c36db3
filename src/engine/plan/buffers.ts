// Gives every stored array a place. An array takes over the place of one that dies as it is made, where that is
// safe; a loop's results are made where its state is; and what a stage alone uses shrinks to a few rows per thread.
import { byteWidth } from "../../ir/element-type.js";
import type { Graph, ArrayNode, Region } from "../graph/nodes.js";
import type { Touch } from "../kernel/kernel.js";
import { remembered } from "../../ir/remembered.js";
import { Lifetimes, type Period } from "./lifetimes.js";
import type { Stage, Step } from "./stages.js";

const CACHE_LINE = 64;

/** A stretch of memory, which several arrays may have in turn. */
export class Place {
  address = 0;
  /** Set if each thread has a part of its own, of this many bytes. */
  bytesPerThread: number | undefined;
  /** The last time at which the array now in it is read. */
  busyUntil = 0;
  private absorber: Place | undefined;

  constructor(
    /** What it was made for. */
    readonly node: ArrayNode,
    public bytes: number,
    readonly start: number,
    public end: number,
  ) {}

  /** Itself, or the place that it became. */
  get actual(): Place {
    return this.absorber?.actual ?? this;
  }

  become(other: Place): void {
    this.absorber = other;
  }

  splitAmong(threads: number, bytes: number): this {
    this.bytesPerThread = threads > 1 ? Math.ceil(bytes / CACHE_LINE) * CACHE_LINE : bytes;
    this.bytes = this.bytesPerThread * threads;
    return this;
  }
}

/** A copy of `node`. */
export interface Move {
  readonly node: ArrayNode;
  readonly from: Place;
  readonly to: Place;
}

export const bytesIn = ({ type, size }: ArrayNode): number => size * byteWidth(type);

/** The buffers that are read at one index only, with its key. */
function soleIndices(reads: readonly Touch[]): Map<ArrayNode, string | undefined> {
  const keys = new Map(reads.map(({ buffer, index }) => [buffer, index?.key]));
  for (const { buffer, index } of reads) {
    if (!index || keys.get(buffer) !== index.key) keys.delete(buffer);
  }
  return keys;
}

export class BufferPlan {
  readonly movesBefore = new Map<Step, Move[]>();
  readonly movesAfter = new Map<Region, Move[]>();
  readonly scratch = new Map<Stage, Place>();
  /** Parameters and literals, which are never overwritten. */
  readonly permanent = new Map<ArrayNode, Place>();
  readonly results: readonly Place[];
  private readonly all: Place[] = [];
  private readonly homes = new Map<ArrayNode, { readonly place: Place; readonly region: Region }>();
  /** While a loop is being planned: the array that each part of its state is to hold next. */
  private readonly successors = new Map<Place, ArrayNode>();
  private readonly stages: Stage[] = [];
  private readonly lifetimes: Lifetimes;

  constructor(
    graph: Graph,
    steps: readonly Step[],
    private readonly threads: number,
  ) {
    this.lifetimes = new Lifetimes(graph, steps);
    this.visitRegion(graph.main, steps);
    // The caller may keep or change a result, so it never shares with an argument or a literal.
    const moves: Move[] = [];
    this.results = graph.main.results.map((node) =>
      this.homes.has(node) ? this.placeOf(node) : this.copy(node, { start: 0, end: Infinity }, moves),
    );
    this.movesAfter.set(graph.main, moves);
    for (const stage of this.stages) this.shrinkLocals(stage);
  }

  get places(): Place[] {
    return this.all.filter((place) => place.actual === place);
  }

  /** A parameter or a literal gets its place when first asked for, so one that nothing reads takes no memory. */
  placeOf(node: ArrayNode): Place {
    const home = this.homes.get(node);
    if (home) return home.place.actual;
    if (node.kind !== "stored") throw new Error(`no kernel stores ${node.source.name}`);
    return remembered(this.permanent, node, () => this.create(node, { start: 0, end: Infinity })).actual;
  }

  private create(node: ArrayNode, { start, end }: Period, bytes = bytesIn(node)): Place {
    const place = new Place(node, bytes, start, end);
    this.all.push(place);
    return place;
  }

  private settle(node: ArrayNode, place: Place, region: Region): void {
    this.homes.set(node, { place, region });
    place.busyUntil = this.lifetimes.lastRead(node);
    place.end = Math.max(place.end, place.busyUntil);
  }

  private copy(node: ArrayNode, period: Period, moves: Move[]): Place {
    const to = this.create(node, period);
    moves.push({ node, from: this.placeOf(node), to });
    return to;
  }

  private diesAt(node: ArrayNode, time: number, region: Region): boolean {
    return this.homes.get(node)?.region === region && this.lifetimes.lastRead(node) === time;
  }

  /** Places that hold `nodes` and may be overwritten: their own if they die here, and otherwise copies. */
  private writable(
    nodes: readonly ArrayNode[],
    step: Step,
    time: number,
    region: Region,
    stillRead: readonly ArrayNode[] = [],
  ): Place[] {
    const moves: Move[] = [];
    const taken = new Set(stillRead);
    const period = this.lifetimes.periods.get(step)!;
    this.movesBefore.set(step, moves);
    return nodes.map((node) => {
      const place =
        this.diesAt(node, time, region) && !taken.has(node) ? this.placeOf(node) : this.copy(node, period, moves);
      taken.add(node);
      place.end = Math.max(place.end, period.end);
      return place;
    });
  }

  private visitRegion(region: Region, steps: readonly Step[]): void {
    for (const step of steps) {
      const period = this.lifetimes.periods.get(step)!;
      if (step.kind === "stage") this.visitStage(step, period, region);
      else if (step.kind === "while") this.visitLoop(step, period, region);
      else this.visitStatement(step, period, region);
    }
  }

  private visitStatement(
    step: Extract<Step, { kind: "conditional" | "fallback" }>,
    period: Period,
    region: Region,
  ): void {
    const { operands, results } = step.statement;
    for (const { node } of operands) this.placeOf(node);
    const places = results.map((result) => this.create(result, period));
    if (step.kind === "conditional") {
      step.statement.branches.forEach((branch, i) => {
        this.visitRegion(branch, step.branches[i]!);
        this.deliver(branch, places, period);
      });
    }
    results.forEach((result, i) => this.settle(result, places[i]!, region));
  }

  private visitLoop(step: Extract<Step, { kind: "while" }>, period: Period, region: Region): void {
    const { initials, state, condition, body, results } = step.statement;
    const places = this.writable(initials, step, period.start, region);
    const outer = places.map((place) => this.successors.get(place));
    places.forEach((place, i) => {
      this.settle(state[i]!, place, body);
      this.successors.set(place, body.results[i]!);
    });
    this.visitRegion(condition, step.condition);
    this.placeOf(condition.results[0]!);
    this.visitRegion(body, step.body);
    this.deliver(body, places, period);
    places.forEach((place, i) => {
      this.settle(results[i]!, place, region);
      if (outer[i]) this.successors.set(place, outer[i]);
      else this.successors.delete(place);
    });
  }

  /** Gets a region's results to `places`: by making them there if nothing is in the way, or else by copying. */
  private deliver(region: Region, places: readonly Place[], period: Period): void {
    const destinations = new Set(places);
    const savings: Move[] = [];
    const moves: Move[] = [];
    region.results.forEach((node, i) => {
      const from = this.placeOf(node);
      const to = places[i]!;
      if (from === to) return;
      // Another move may overwrite a destination before this one has read it.
      if (destinations.has(from)) moves.push({ node, from: this.copy(node, period, savings), to });
      else if (from.start > period.start && from.start > to.busyUntil) from.become(to);
      else moves.push({ node, from, to });
    });
    this.movesAfter.set(region, [...savings, ...moves]);
  }

  private visitStage(stage: Stage, period: Period, region: Region): void {
    this.stages.push(stage);
    for (const member of stage.members) {
      const { kernel, fusion } = member;
      const time = this.lifetimes.times.get(member)!;
      const inputs = [...new Set(kernel.reads.map(({ buffer }) => buffer))];
      const targets =
        fusion.root.kind === "update" ? this.writable(fusion.root.targets, stage, time, region, inputs) : [];
      // Tasks run in any order, so whatever one kernel of a stage touches is in use all through the stage.
      for (const place of inputs.map((input) => this.placeOf(input))) place.end = Math.max(place.end, period.end);
      const dying = soleIndices(kernel.reads);
      for (const input of inputs) {
        if (!this.diesAt(input, time, region) || (stage.members.length > 1 && !stage.keepsToRows(input))) {
          dying.delete(input);
        }
      }
      kernel.writes.forEach((write, i) => {
        const place = targets[i] ?? this.overwritable(write, dying) ?? this.create(write.buffer, period);
        this.settle(write.buffer, place, region);
      });
    }
    const { kernel } = stage.members[0]!;
    if (kernel.scratchBytes === 0) return;
    const scratch = this.create(kernel.writes[0]!.buffer, period);
    this.scratch.set(stage, scratch.splitAmong(stage.tasks > 1 ? this.threads : 1, kernel.scratchBytes));
  }

  /** The place of a dying input that the kernel reads only at the element it is writing. */
  private overwritable({ buffer, index }: Touch, dying: Map<ArrayNode, string | undefined>): Place | undefined {
    const candidates = [...dying.keys()].filter((input) => {
      const isAlike = input.size === buffer.size && bytesIn(input) === bytesIn(buffer);
      const successor = this.successors.get(this.placeOf(input)) ?? buffer;
      return isAlike && successor === buffer && dying.get(input) === index?.key;
    });
    const chosen = candidates.find((input) => this.successors.has(this.placeOf(input))) ?? candidates[0];
    if (!chosen) return undefined;
    dying.delete(chosen);
    return this.placeOf(chosen);
  }

  private shrinkLocals(stage: Stage): void {
    const { start, end } = this.lifetimes.periods.get(stage)!;
    const written = stage.members.flatMap(({ kernel }) => kernel.writes.map(({ buffer }) => buffer));
    if (stage.tasks <= this.threads) return;
    for (const place of new Set(written.map((node) => this.placeOf(node)))) {
      const keepsToRows = written.every((node) => this.placeOf(node) !== place || stage.keepsToRows(node));
      if (keepsToRows && place.start === start && place.end === end) {
        place.splitAmong(this.threads, (place.bytes / stage.rows) * stage.rowsPerTask);
      }
    }
  }
}
