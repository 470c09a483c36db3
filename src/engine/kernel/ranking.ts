// Stable sorting of each row. The result is the order itself; gathering the operands by it is a formula.
import { range } from "../../ir/lists.js";
import type { Ranking, ScalarFunction } from "../graph/nodes.js";
import type { Site } from "../vector/vector.js";
import {
  type Assembler,
  type Block,
  type Func,
  type I32,
  type I64,
  call,
  i32,
  i32x4,
  i64,
  memory as bulk,
  minU,
  plus,
  select,
  times,
} from "../wasm/index.js";
import { Index, Loop } from "./affine.js";
import { Emitter, type Memory, ONE_ELEMENT, countersAt } from "./emitter.js";
import type { Kernel } from "./kernel.js";
import { Terms } from "./terms.js";
import { Tracer } from "./tracer.js";

/** Up to this many results a row, insertion beats counting. */
const MOST_INSERTED = 40;
const DIGITS = 4;
const HISTOGRAM_BYTES = 256 * 4;
/** Elements to a call of a radix loop: V8 swaps in optimized code only between calls. */
const BATCH = 16384;

const ZERO = i32.const(0);
const element = (array: I32, position: I32, bytes: number): I32 => i32.add(array, times(position, bytes));

/** A key above its position, so that entries are distinct and their order is the stable one. */
const entryOf = (keys: I32, position: I32): I64 =>
  i64.or(i64.shl(i64.extendI32U(i32.load(element(keys, position, 4))), i64.const(32n)), i64.extendI32U(position));

export function rankingKernel(ranking: Ranking): Kernel {
  const { length, comparator, operands } = ranking;
  const result = ranking.results[0]!;
  const rows = operands[0]!.node.size / length;
  const count = result.size / rows;
  const byKeys = count <= MOST_INSERTED ? "insertion" : "radix";
  const method = comparator ? "merge" : byKeys;
  return {
    name: `${method} sort`,
    reads: operands.map(({ node }) => ({ buffer: node })),
    writes: [{ buffer: result }],
    rows,
    rowMultiple: 1,
    rowLoops: [],
    work: rows * length * (comparator ? 30 * Math.log2(length + 1) : 60),
    scratchBytes: { merge: 8 * length, insertion: 8 * count, radix: 16 * length + DIGITS * HISTOGRAM_BYTES }[method],
    emit({ assembler, block }, memory, { begin, end, scratch }) {
      block.for(begin, end, 1, (body, row) => {
        const keys = body.let(element(memory.pointer(operands[0]!.node), row, 4 * length));
        let sorted = scratch;
        if (comparator) sorted = mergeSort({ assembler, block: body }, memory, ranking, comparator, row, scratch);
        else if (method === "insertion") insertLeast(body, keys, length, count, scratch);
        else radixSort({ assembler, block: body }, keys, length, scratch);
        const output = body.let(element(memory.pointer(result), row, 4 * count));
        body.for(ZERO, i32.const(count), 1, (step, i) => {
          step.do(i32.store(element(output, i, 4), i32.load(element(sorted, i, comparator ? 4 : 8))));
        });
      });
    },
  };
}

/** Keeps the least `count` entries in order. Most elements of a long row fail the first comparison. */
function insertLeast(block: Block, keys: I32, length: number, count: number, entries: I32): void {
  block.do(bulk.fill(entries, i32.const(0xff), i32.const(8 * count)));
  block.for(ZERO, i32.const(length), 1, (step, position) => {
    const entry = step.let(entryOf(keys, position));
    const slot = step.let(element(entries, minU(position, i32.const(count - 1)), 8));
    step.if(i64.ltU(entry, i64.load(slot)), (insert) => {
      const previous = i64.load(plus(slot, -8));
      insert.while([i32.ne(slot, entries), i64.ltU(entry, previous)], (shift) => {
        shift.do(i64.store(slot, previous));
        shift.set(slot, plus(slot, -8));
      });
      insert.do(i64.store(slot, entry));
    });
  });
}

/** `(from, end, histogram, shift)` visits each entry, and can find the counter of its digit, or of a later one. */
function overDigits(
  assembler: Assembler,
  visit: (block: Block, entry: I64, counterOf: (later: number) => I32) => void,
): Func {
  return assembler.function((body) => {
    const [from, end, histogram] = range(3).map(() => body.parameter("i32"));
    const shift = body.parameter("i64");
    body.for(from!, end!, 8, (step, address) => {
      const entry = step.let(i64.load(address));
      const digits = step.let(i32.wrapI64(i64.shrU(entry, shift)));
      visit(step, entry, (later) => {
        const digit = i32.and(i32.shrU(digits, i32.const(8 * later)), i32.const(255));
        return step.let(element(plus(histogram!, later * HISTOGRAM_BYTES), digit, 4));
      });
    });
  });
}

/** One pass counts all digits. Then come passes of a byte each, which leave the entries where they began. */
function radixSort({ assembler, block }: Site, keys: I32, length: number, entries: I32): void {
  const tally = overDigits(assembler, (step, _, counterOf) => {
    for (const counter of range(DIGITS).map(counterOf)) step.do(i32.store(counter, plus(i32.load(counter), 8)));
  });
  const deal = overDigits(assembler, (step, entry, counterOf) => {
    const counter = counterOf(0);
    const slot = step.let(i32.load(counter));
    step.do(i64.store(slot, entry));
    step.do(i32.store(counter, plus(slot, 8)));
  });
  const spare = plus(entries, 8 * length);
  block.for(ZERO, i32.const(length), 1, (step, position) =>
    step.do(i64.store(element(entries, position, 8), entryOf(keys, position))),
  );
  block.do(bulk.fill(plus(entries, 16 * length), ZERO, i32.const(DIGITS * HISTOGRAM_BYTES)));
  for (const pass of range(DIGITS)) {
    const from = pass % 2 === 0 ? entries : spare;
    const to = pass % 2 === 0 ? spare : entries;
    const end = plus(from, 8 * length);
    const histogram = plus(entries, 16 * length + pass * HISTOGRAM_BYTES);
    const inBatches = (func: Func): void =>
      block.for(ZERO, i32.const(8 * length), 8 * BATCH, (step, offset) => {
        const start = step.let(i32.add(from, offset));
        step.do(call(func, start, minU(plus(start, 8 * BATCH), end), histogram, i64.const(BigInt(32 + 8 * pass))));
      });
    if (pass === 0) inBatches(tally);
    const next = block.let(to);
    block.for(histogram, plus(histogram, HISTOGRAM_BYTES), 4, (step, counter) => {
      const bytes = step.let(i32.load(counter));
      step.do(i32.store(counter, next));
      step.set(next, i32.add(next, bytes));
    });
    inBatches(deal);
  }
}

/** Merges ever longer runs of positions, and returns where they end up. */
function mergeSort(
  site: Site,
  memory: Memory,
  { operands, length }: Ranking,
  comparator: ScalarFunction,
  row: I32,
  scratch: I32,
): I32 {
  const { block } = site;
  const loops = [operands[0]!.node.size / length, length, length].map((extent, i) => new Loop(i, extent));
  const [rowIndex, ...positions] = loops.map((loop) => Index.of(loop));
  const terms = new Terms();
  const args = operands.flatMap(({ node }) =>
    positions.map((position) => terms.load(node, rowIndex!.times(length).plus(position))),
  );
  const [precedes] = new Tracer(terms, () => false).call(comparator, args);
  const e = new Emitter(site, memory, loops);

  const size = i32.const(4 * length);
  const from = block.let(scratch);
  const to = block.let(i32.add(scratch, size));
  const run = block.let(i32.const(4));
  block.for(ZERO, i32.const(length), 1, (step, position) => step.do(i32.store(element(from, position, 4), position)));
  block.while([i32.ltU(run, size)], (pass) => {
    const out = pass.let(ZERO);
    pass.doWhile((pair) => {
      const left = pair.let(out);
      const middle = pair.let(minU(i32.add(left, run), size));
      const right = pair.let(middle);
      const end = pair.let(minU(i32.add(middle, run), size));
      pair.while([i32.ltU(left, middle), i32.ltU(right, end)], (step) => {
        const a = step.let(i32.load(i32.add(from, left)));
        const b = step.let(i32.load(i32.add(from, right)));
        e.enter(step, countersAt(loops, [row, b, a]), () => {
          const takesRight = step.let(i32x4.extractLane(e.value(precedes!, ONE_ELEMENT).parts[0]!, 0));
          step.do(i32.store(i32.add(to, out), select(takesRight, b, a)));
          step.set(right, select(takesRight, plus(right, 4), right));
          step.set(left, select(takesRight, left, plus(left, 4)));
          step.set(out, plus(out, 4));
        });
      });
      const rest = pair.let(select(i32.ltU(left, middle), left, right));
      pair.do(bulk.copy(i32.add(to, out), i32.add(from, rest), i32.sub(end, out)));
      pair.set(out, end);
      return i32.ltU(out, size);
    });
    const emptied = pass.let(from);
    pass.set(from, to);
    pass.set(to, emptied);
    pass.set(run, i32.add(run, run));
  });
  return from;
}
