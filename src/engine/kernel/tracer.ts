import { fail } from "../../ir/error.js";
import type { ArrayNode, ScalarFunction } from "../graph/nodes.js";
import { remembered } from "../../ir/remembered.js";
import { Index, IndexOverflow, Loop, type Point, flatten } from "./affine.js";
import { Survey, type Term, Terms } from "./terms.js";

/** Follows formulas down to the arrays in memory, to find the term for an element. */
export class Tracer {
  private readonly traced = new Map<string, Term>();

  constructor(
    readonly terms: Terms,
    private readonly isFused: (node: ArrayNode) => boolean,
    /** Nodes whose one element in question is already known. */
    readonly given = new Map<ArrayNode, Term>(),
  ) {}

  read(node: ArrayNode, point: Point = node.dims.map(() => Index.ZERO)): Term {
    let key = String(node.id);
    for (const index of point) key += `,${index.key}`;
    return this.given.get(node) ?? remembered(this.traced, key, () => this.trace(node, point));
  }

  /** What is read outside an array is masked off. So where such a point would overflow an index, any other will do. */
  private trace(node: ArrayNode, point: Point): Term {
    const term = this.unlessOverflowing(node, point) ?? this.unlessOverflowing(node, this.clamped(point, node.dims));
    return term ?? fail(`the engine cannot index the elements of %${node.source.name} in 32 bits`);
  }

  private unlessOverflowing(node: ArrayNode, point: Point): Term | undefined {
    try {
      if (node.kind === "formula" && this.isFused(node)) return node.element(this, point);
      return this.terms.load(node, flatten(point, node.dims));
    } catch (error) {
      if (error instanceof IndexOverflow) return undefined;
      throw error;
    }
  }

  private clamped(point: Point, dims: readonly number[]): Point {
    const { terms } = this;
    return point.map((index, d) => {
      const last = dims[d]! - 1;
      return index.min >= 0 && index.max <= last ? index : terms.indexFrom(terms.fromIndex(index), last);
    });
  }

  call({ parameters, results }: ScalarFunction, args: readonly Term[]): Term[] {
    const inner = new Tracer(this.terms, () => true, new Map(parameters.map((parameter, i) => [parameter, args[i]!])));
    return results.map((result) => inner.read(result));
  }
}

/** What a kernel computes, and every index it writes at. */
export interface Traced {
  readonly terms: readonly Term[];
  readonly indices: readonly Index[];
}

export interface Domain<T> {
  readonly traced: T;
  readonly survey: Survey;
  /** The loops over the dimensions of a group, outermost first. */
  readonly loopsOf: (group: string) => Loop[];
}

const MOST_LOOPS = 30;
const MOST_SPLITS = 6;
const LARGEST_EXTENT = 2 ** 30;

/**
 * Traces a kernel over `dims`, and finds the loops that suit it: a dimension is split where that saves a division,
 * and neighbours in the same group are merged where every index allows it.
 */
export function traceDomain<T extends Traced>(
  dims: readonly number[],
  groups: readonly string[],
  isFused: (node: ArrayNode) => boolean,
  trace: (t: Tracer, point: Point) => T,
): Domain<T> {
  const extents = dims.map((size) => (size > 1 ? [size] : []));
  for (let splits = 0; ; splits++) {
    let count = 0;
    const loops = extents.map((parts) => parts.map((extent) => new Loop(count++, extent)));
    if (count > MOST_LOOPS) fail(`the engine cannot loop over ${count} dimensions at once`);
    const counters = loops.map((parts) => parts.map((loop) => Index.of(loop)));
    const point = counters.map((parts, d) => flatten(parts, extents[d]!));
    const traced = trace(new Tracer(new Terms(), isFused), point);
    const survey = new Survey(traced.terms, traced.indices);
    const split = splits < MOST_SPLITS && count < MOST_LOOPS ? findSplit(survey) : undefined;
    if (!split) {
      const byGroup = new Map<string, Loop[]>();
      for (const group of new Set(groups)) {
        byGroup.set(group, merge(loops.filter((_, d) => groups[d] === group).flat(), survey));
      }
      return { traced, survey, loopsOf: (group) => byGroup.get(group) ?? [] };
    }
    const [loop, inner] = split;
    const d = loops.findIndex((parts) => parts.includes(loop));
    extents[d]!.splice(loops[d]!.indexOf(loop), 1, loop.extent / inner, inner);
  }
}

function findSplit({ indices }: Survey): [loop: Loop, innerExtent: number] | undefined {
  for (const [atom] of indices.flatMap((index) => index.summands)) {
    if (atom.kind !== "quotient") continue;
    for (const [loop, factor] of atom.dividend.summands) {
      const inner = atom.divisor / Math.abs(factor);
      if (loop.kind !== "loop" || !Number.isInteger(inner)) continue;
      if (inner > 1 && inner < loop.extent && loop.extent % inner === 0) return [loop, inner];
    }
  }
  return undefined;
}

/** The inner of two merged loops takes both ranges, and the outer stays at zero. */
function merge(loops: readonly Loop[], { indices }: Survey): Loop[] {
  const kept: Loop[] = [];
  for (const outer of loops.toReversed()) {
    const [inner] = kept;
    const isSeamless =
      inner && indices.every((index) => index.factorOf(outer) === index.factorOf(inner) * inner.extent);
    if (isSeamless && inner.extent * outer.extent <= LARGEST_EXTENT) {
      inner.extent *= outer.extent;
      outer.extent = 1;
    } else {
      kept.unshift(outer);
    }
  }
  return kept;
}
