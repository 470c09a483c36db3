// Turns terms into code. Each value is computed once, in the outermost loop that fixes it.
import { byteWidth, type ElementType } from "../../ir/element-type.js";
import { product, range } from "../../ir/lists.js";
import type { ArrayNode } from "../graph/nodes.js";
import { remembered } from "../../ir/remembered.js";
import { applyOperation } from "../vector/operations.js";
import { lanesOf } from "../target.js";
import { type Address, loadAdjacent, loadEach, loadOne, storeAdjacent, storeEach } from "../vector/access.js";
import { LANES, type Site, type Vector, constantParts, fromLanes, inGroups, laneConstants } from "../vector/vector.js";
import {
  type Block,
  type I32,
  type Local,
  type V128,
  i32,
  i32x4,
  minU,
  plus,
  select,
  splat32,
  times,
  wide,
} from "../wasm/index.js";
import { type Atom, type Index, type Loop } from "./affine.js";
import { type Stretch, decided, stretchesOf } from "./stretches.js";
import type { Load, Term, Within } from "./terms.js";

/** Up to a vector's worth of neighbouring steps of the vector loop, `offset` past its counter. */
export interface Pack {
  readonly offset: number;
  readonly count: number;
}

/** A kernel may read this many bytes before or after an array, where it then masks off what it read. */
export const REACH = 2 ** 17;

export const ONE_ELEMENT: Pack = { offset: 0, count: 1 };

/** A loop, or the part of it between two bounds. */
export interface Span {
  readonly loop: Loop;
  readonly bounds?: readonly [begin: I32, end: I32] | undefined;
}

export interface Memory {
  pointer(buffer: ArrayNode): I32;
  /** Locals that mirror a buffer of one element. */
  registers?(buffer: ArrayNode): readonly Local<"v128">[] | undefined;
}

type Counters = readonly (readonly [Loop, I32])[];

export type InEachRow = <T>(action: (row: number) => T) => T[];

export const countersAt = (loops: readonly Loop[], values: readonly I32[]): Counters =>
  loops.map((loop, i) => [loop, values[i]!]);

interface Frame {
  readonly block: Block;
  /** The loops whose counters are fixed in it. */
  readonly loops: number;
  readonly vectors: Map<string, Vector>;
  readonly scalars: Map<string, I32>;
}

export const whole = (loops: readonly Loop[]): Span[] => loops.map((loop) => ({ loop }));
export const boundsOfSpan = ({ loop, bounds }: Span): readonly [begin: I32, end: I32] =>
  bounds ?? [i32.const(0), i32.const(loop.extent)];
const maskOf = (loops: readonly Loop[]): number => loops.reduce((mask, loop) => mask | loop.loops, 0);
const newFrame = (block: Block, loops: number): Frame => ({ block, loops, vectors: new Map(), scalars: new Map() });

export class Emitter {
  private readonly frames: Frame[];
  private readonly counters = new Map<Loop, I32>();
  private vectorLoop: Loop | undefined;
  private stretch: Stretch | undefined;
  /** Within `enterEach`: which of the rows is at hand, and the loops that tell them apart. */
  private stream = { number: 0, loops: 0 };

  /** Any loop but `loops` stays at zero. */
  constructor(
    private readonly start: Site,
    private readonly memory: Memory,
    loops: readonly Loop[],
    /** Those that are worth deciding ahead, for stretches of the vector loop. */
    private readonly conditions: readonly Within[] = [],
  ) {
    this.frames = [newFrame(start.block, ~maskOf(loops) & 0x7fffffff)];
  }

  get block(): Block {
    return this.frames.at(-1)!.block;
  }
  get lanes(): number {
    return lanesOf(this.block);
  }
  get site(): Site {
    return { assembler: this.start.assembler, block: this.block };
  }
  counter(loop: Loop): I32 {
    return this.counters.get(loop) ?? i32.const(0);
  }

  /** Runs `body` in a nested block, with some loops' counters at the given values. */
  enter<T>(block: Block, counters: Counters, body: () => T): T {
    for (const [loop, counter] of counters) this.counters.set(loop, counter);
    this.frames.push(newFrame(block, this.frames.at(-1)!.loops | maskOf(counters.map(([loop]) => loop))));
    const result = body();
    this.frames.pop();
    return result;
  }

  /** As `enter`, for several rows side by side. `body` gets the means to do something in each of them. */
  enterEach(block: Block, rows: readonly Counters[], body: (inEach: InEachRow) => void): void {
    const inEach: InEachRow = (action) =>
      rows.map((row, number) => {
        for (const [loop, counter] of row) this.counters.set(loop, counter);
        this.stream = { number, loops: maskOf(row.map(([loop]) => loop)) };
        return action(number);
      });
    this.enter(block, rows[0]!, () => body(inEach));
    this.stream = { number: 0, loops: 0 };
  }

  loops([span, ...inner]: readonly Span[], body: () => void): void {
    if (!span) return body();
    const [begin, end] = boundsOfSpan(span);
    this.block.for(begin, end, 1, (block, counter) =>
      this.enter(block, [[span.loop, counter]], () => this.loops(inner, body)),
    );
  }

  /** One loop over a range of the steps that a nest of loops takes. */
  flatLoop(loops: readonly Loop[], begin: I32, end: I32, body: () => void): void {
    if (loops.length === 0) return body();
    this.block.for(begin, end, 1, (block, step) => {
      const extents = loops.map((loop) => loop.extent);
      this.enter(block, countersAt(loops, digitsOf(block, step, extents)), body);
    });
  }

  /** Takes `width` packs at a step. Bounds must be multiples of that many elements, or the loop's end. */
  vectorize(span: Span | undefined, width: number, body: (packs: readonly Pack[]) => void): void {
    if (!span) return body([ONE_ELEMENT]);
    const { loop, bounds } = span;
    const { lanes } = this;
    const step = width * lanes;
    const rest = loop.extent % step;
    const edge = i32.const(loop.extent - rest);
    const run = (block: Block, counter: I32, elements: number): void => {
      const packs = range(Math.ceil(elements / lanes)).map((i) => ({
        offset: i * lanes,
        count: Math.min(lanes, elements - i * lanes),
      }));
      this.enter(block, [[loop, counter]], () => body(packs));
    };
    const stepWithin = (block: Block, counter: I32, [stretch, ...others]: readonly Stretch[]): void => {
      this.stretch = stretch;
      if (!stretch) return run(block, counter, step);
      const isWithin = i32.ltU(plus(counter, -stretch.begin), i32.const(stretch.end - stretch.begin));
      block.if(
        isWithin,
        (inside) => run(inside, counter, step),
        (outside) => stepWithin(outside, counter, others),
      );
    };
    const steps = (block: Block, begin: I32, end: I32): void =>
      block.for(begin, end, step, (inner, counter) =>
        stepWithin(inner, counter, stretchesOf(loop, step, this.conditions)),
      );
    this.vectorLoop = loop;
    if (loop.extent <= step) {
      run(this.block, i32.const(0), loop.extent);
    } else if (!bounds) {
      steps(this.block, i32.const(0), edge);
      if (rest > 0) run(this.block, edge, rest);
    } else if (rest === 0) {
      steps(this.block, ...bounds);
    } else {
      const [begin, end] = bounds;
      this.block.if(i32.ltU(begin, edge), (block) => steps(block, begin, block.let(minU(end, edge))));
      this.block.if(i32.gtU(end, edge), (block) => run(block, edge, rest));
    }
    this.vectorLoop = undefined;
  }

  define(variable: Term, pack: Pack, parts: readonly V128[]): void {
    this.frames.at(-1)!.vectors.set(this.keyOf(variable, pack), { parts, isUniform: !this.vectorLoop });
  }

  value(term: Term, pack: Pack): Vector {
    const { block, vectors } = this.frames[this.depthOf(term.loops)]!;
    return remembered(vectors, this.keyOf(term, pack), () => this.compute(block, term, pack));
  }

  store(buffer: ArrayNode, index: Index, pack: Pack, value: Vector, block = this.block): void {
    this.memory.registers?.(buffer)?.forEach((register, i) => block.set(register, value.parts[i]!));
    const address = (lane: number): Address => this.address(buffer, index, pack, lane);
    if (pack.count === 1 || this.strideOf(index) === 1) {
      storeAdjacent(block, buffer.type, address(0), value, pack.count);
    } else storeEach(block, buffer.type, range(pack.count).map(address), value);
  }

  /** Where the counters point, outside any vector loop. */
  addressOf({ buffer, index }: Load): I32 {
    return plus(...this.address(buffer, index, ONE_ELEMENT, 0));
  }

  private compute(block: Block, term: Term, pack: Pack): Vector {
    const isUniform = !this.varies(term.loops);
    switch (term.kind) {
      case "constant":
        return { parts: constantParts(term.type, term.constant.bits), isUniform, constant: term.constant.value };
      case "apply": {
        const simpler = this.stretch && decided(term, this.stretch);
        if (simpler) return this.value(simpler, pack);
        const args = term.args.map((arg) => this.value(arg, pack));
        return applyOperation({ assembler: this.start.assembler, block }, term.operation, args);
      }
      case "load":
        return { parts: this.load(block, term.type, term.buffer, term.index, pack), isUniform };
      case "index":
        return { parts: [block.let(this.inLanes(term.index, pack))], isUniform };
      case "within": {
        // A signed comparison is the quickest, and moving the range to the bottom makes one enough.
        const lanes = this.inLanes(term.index, pack, -(2 ** 31));
        return { parts: [block.let(i32x4.ltS(lanes, splat32(term.size - 2 ** 31)))], isUniform };
      }
      case "variable":
        throw new Error("a variable was read before it was defined");
    }
  }

  private load(block: Block, type: ElementType, buffer: ArrayNode, index: Index, pack: Pack): readonly V128[] {
    const registers = this.memory.registers?.(buffer);
    if (registers) return registers.map((register) => block.let(register));
    const address = (lane: number): Address => this.address(buffer, index, pack, lane);
    const stride = this.strideOf(index);
    if (stride === 0) return loadOne(block, type, address(0));
    if (stride === 1) return loadAdjacent(block, type, address(0), pack.count);
    return loadEach(block, type, range(pack.count).map(address));
  }

  /** The index plus `bias` in each lane. */
  private inLanes(index: Index, pack: Pack, bias = 0): V128 {
    const stride = this.strideOf(index);
    if (stride === undefined) {
      const at = (lane: number): I32 => plus(this.scalar(index, 1, pack, lane), bias);
      return wide.join(inGroups(range(pack.count).map(at)).map((group) => fromLanes(group, i32x4)));
    }
    if (stride === 0) return i32x4.splat(plus(this.scalar(index, 1, pack, 0), bias));
    // V8 shares the moving part among packs and conditions, and takes the rest out of the loop.
    const loop = this.vectorLoop!;
    const rest = i32x4.splat(this.scalar(index.without(loop), 1, pack, 0));
    const steps = laneConstants(this.block, (lane) => (pack.offset + lane) * stride + bias);
    return i32x4.add(i32x4.splat(times(this.counter(loop), stride)), i32x4.add(rest, steps));
  }

  private address(buffer: ArrayNode, index: Index, pack: Pack, lane: number): Address {
    const width = byteWidth(buffer.type);
    const { lanes } = this;
    if (Math.max(-index.min, index.max - buffer.size + lanes) * width > REACH) {
      // The element is masked off if it is outside, but the lanes after it may still be wanted.
      const at = this.scalar(index, 1, pack, lane);
      const isNear = i32.ltU(plus(at, lanes - 1), i32.const(buffer.size + lanes - 1));
      return [i32.add(this.memory.pointer(buffer), times(select(isNear, at, i32.const(0)), width)), 0];
    }
    const stride = this.strideOf(index);
    if (stride === undefined || stride < 0) return [this.scalar(index, width, pack, lane, buffer), 0];
    return [this.scalar(index, width, ONE_ELEMENT, 0, buffer), stride * width * (pack.offset + lane)];
  }

  /** `scale` times the index at one lane, from the start of `buffer` if there is one. Partial sums leave the loops. */
  private scalar(index: Index, scale: number, pack: Pack, lane: number, buffer?: ArrayNode): I32 {
    const start = index.constant * scale;
    let sum = buffer ? plus(this.memory.pointer(buffer), start) : i32.const(start);
    let key = `${buffer?.id} ${start}`;
    const summands = index.summands.filter(([atom]) => atom.kind !== "loop" || atom.extent > 1);
    summands.sort(([a], [b]) => this.depthOf(a.loops) - this.depthOf(b.loops));
    for (const [atom, factor] of summands) {
      const { block, scalars } = this.frames[this.depthOf(atom.loops)]!;
      const step = factor * scale;
      key += `+${step}${atom.key}${this.placeKey(atom.loops, pack.offset + lane)}`;
      const before = sum;
      sum = remembered(scalars, key, () => block.let(i32.add(before, times(this.atom(atom, pack, lane), step))));
    }
    return sum;
  }

  private atom(atom: Atom, pack: Pack, lane: number): I32 {
    if (atom.kind === "loop") return plus(this.counter(atom), atom === this.vectorLoop ? pack.offset + lane : 0);
    if (atom.kind === "quotient") return i32.divU(this.scalar(atom.dividend, 1, pack, lane), i32.const(atom.divisor));
    const own = this.varies(atom.loops) ? lane : 0;
    const group = wide.group(this.value(atom.term, pack).parts[0]!, Math.floor(own / LANES));
    return i32x4.extractLane(group, own % LANES);
  }

  private depthOf(loops: number): number {
    const depth = this.frames.findIndex((frame) => (loops & ~frame.loops) === 0);
    return depth < 0 ? this.frames.length - 1 : depth;
  }
  private varies(loops: number): boolean {
    return (loops & (this.vectorLoop?.loops ?? 0)) !== 0;
  }
  private strideOf(index: Index): number | undefined {
    return this.vectorLoop ? index.strideAlong(this.vectorLoop) : 0;
  }
  private keyOf(term: Term, pack: Pack): string {
    return term.id + this.placeKey(term.loops, pack.offset);
  }
  /** What tells apart the values that one frame holds of something that depends on `loops`. */
  private placeKey(loops: number, offset: number): string {
    return (this.varies(loops) ? `@${offset}` : "") + (loops & this.stream.loops ? `#${this.stream.number}` : "");
  }
}

/** `value` in a mixed radix, the most significant digit first. */
export function digitsOf(block: Block, value: I32, radices: readonly number[]): I32[] {
  return radices.map((radix, i) => {
    const below = product(radices.slice(i + 1));
    const high = below === 1 ? value : i32.divU(value, i32.const(below));
    return block.let(i === 0 ? high : i32.remU(high, i32.const(radix)));
  });
}
