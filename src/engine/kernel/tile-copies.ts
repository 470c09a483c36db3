// Moves elements between arrays and tiles.
import { byteWidth } from "../../ir/element-type.js";
import { range } from "../../ir/lists.js";
import { type Address, storeAdjacent } from "../vector/access.js";
import { LANES, inGroups } from "../vector/vector.js";
import { type Block, type I32, type V128, i32, minU, plus, shuffle32, times, v128, wide } from "../wasm/index.js";
import { type Emitter, type Pack, type Span, boundsOfSpan } from "./emitter.js";
import { gathersAlong } from "./kernel.js";
import { Survey, type Term } from "./terms.js";
import { TILE_PITCH } from "./tile-product.js";
import { COPY_WIDTH, type Side } from "./tiles.js";

/** A part of scratch memory, and the loops that run down and across it. */
export interface Tile {
  readonly address: I32;
  readonly down: Side;
  readonly across: Side;
  /** The bytes of an element. */
  readonly width: number;
}

/** How far the counters are into a side. */
function positionIn(e: Emitter, { spans }: Side): I32 {
  return spans.reduce((outer, { loop, bounds }) => {
    const steps = bounds ? i32.sub(e.counter(loop), bounds[0]) : e.counter(loop);
    return i32.add(times(outer, loop.extent), steps);
  }, i32.const(0));
}

function addressIn(e: Emitter, { address, down, across, width }: Tile): I32 {
  const rowStart = i32.add(address, times(positionIn(e, down), TILE_PITCH));
  return e.block.let(i32.add(rowStart, times(positionIn(e, across), width)));
}

type Visit = (packs: readonly Pack[], place: (pack: Pack) => Address) => void;

function atPlaces(e: Emitter, tile: Tile, visit: Visit): (packs: readonly Pack[]) => void {
  return (packs) => {
    const base = addressIn(e, tile);
    visit(packs, (pack) => [base, pack.offset * tile.width]);
  };
}

/** Goes along each row of a tile, and gives each pack's place in it. */
export function visitRows(e: Emitter, tile: Tile, visit: Visit): void {
  const { down, across } = tile;
  const row = (): void => e.vectorize(across.spans.at(-1), COPY_WIDTH, atPlaces(e, tile, visit));
  e.loops([...down.spans, ...across.spans.slice(0, -1)], row);
}

/** Computes `factor` all over a tile, in the order that suits what it reads. */
export function fillTile(e: Emitter, tile: Tile, factor: Term): void {
  const { down, across } = tile;
  const store: Visit = (packs, place) => {
    for (const pack of packs) storeAdjacent(e.block, factor.type, place(pack), e.value(factor, pack), pack.count);
  };
  const column = across.spans.at(-1);
  const row = down.spans.at(-1);
  const { loads } = new Survey([factor]);
  if (!column || !row || gathersAlong(row.loop, loads) >= gathersAlong(column.loop, loads)) {
    return visitRows(e, tile, store);
  }
  const outer = across.spans.slice(0, -1);
  if (byteWidth(factor.type) === 4 && row.loop.extent >= LANES) {
    return e.loops([...outer, ...down.spans.slice(0, -1)], () => fillTransposing(e, tile, factor, row, column));
  }
  const downColumns = (packs: readonly Pack[]): void => e.loops(down.spans, () => atPlaces(e, tile, store)(packs));
  e.loops(outer, () => e.vectorize(column, COPY_WIDTH, downColumns));
}

/** Reads down four columns at a time. The last four may repeat a column, into what is filled later or never read. */
function fillTransposing(e: Emitter, tile: Tile, factor: Term, row: Span, column: Span): void {
  const [begin, end] = boundsOfSpan(column);
  e.block.for(begin, end, LANES, (block, first) => {
    const counters = range(LANES).map((i) => block.let(minU(plus(first, i), i32.const(column.loop.extent - 1))));
    const inColumn = <T>(counter: I32, make: () => T): T => e.enter(e.block, [[column.loop, counter]], make);
    const copy = (packs: readonly Pack[]): void => {
      const base = inColumn(first, () => addressIn(e, tile));
      const columns = counters.map((counter) => inColumn(counter, () => packs.map((pack) => e.value(factor, pack))));
      packs.forEach(({ offset, count }, p) => {
        const rows = transposed(
          e.block,
          columns.map((values) => values[p]!.parts[0]!),
        );
        inGroups(range(offset, offset + count)).forEach((lanes, group) => {
          lanes.forEach((lane, i) => e.block.do(v128.store(base, wide.group(rows[i]!, group), lane * TILE_PITCH)));
        });
      });
    };
    e.enter(block, [], () => e.vectorize(row, 1, copy));
  });
}

/** Of four vectors, within each group. */
function transposed(block: Block, [a, b, c, d]: readonly V128[]): V128[] {
  return [0, 2].flatMap((half) => {
    const pairs = [half, half + 1, half + 4, half + 5];
    const upper = block.let(shuffle32(a!, b!, pairs));
    const lower = block.let(shuffle32(c!, d!, pairs));
    return [0, 1].map((i) => block.let(shuffle32(upper, lower, [i, i + 2, i + 4, i + 6])));
  });
}
