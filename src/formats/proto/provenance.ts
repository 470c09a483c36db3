// `statistics` and `origin`, which the IR holds as the text that XLA would print.
import { readOrigin as readOriginText, readStatistics as readStatisticsText } from "../../ir/annotations/provenance.js";
import { ensure, fail } from "../../ir/error.js";
import { LIMITS } from "../../ir/limits.js";
import { groupBy, range, sameList } from "../../ir/lists.js";
import { ShapeTree, type ShapeIndex } from "../../ir/shape-tree.js";
import type { Shape } from "../../ir/shape.js";
import { nameEnd, readWhole, type Cursor } from "../../ir/text/cursor.js";
import { escapeString } from "../../ir/text/strings.js";
import type { Proto } from "./schema.js";
import { readSpelled } from "./spelled.js";
import { textOfEscaped } from "./strings.js";

export function readStatistics({ stat_index_to_visualize = 0, statistics }: Proto<"Statistics">): string | undefined {
  if (!statistics) return undefined;
  const entries = statistics.map(({ stat_name: name = "", stat_val = 0 }) => {
    ensure(nameEnd(name, 0) === name.length, () => `${JSON.stringify(name)} cannot name a statistic`);
    return `${name}=${stat_val}`;
  });
  return readSpelled(
    "statistics",
    `{visualizing_index=${stat_index_to_visualize},${entries.join()}}`,
    readStatisticsText,
  );
}

export function writeStatistics(text: string): Proto<"Statistics"> {
  const [first, ...statistics] = readWhole(text, (cursor) =>
    cursor.list("{", "}", () => ({ stat_name: cursor.key(), stat_val: cursor.float() })),
  );
  ensure(
    first?.stat_name === "visualizing_index" && Number.isSafeInteger(first.stat_val),
    () => "in a protobuf, statistics start with a whole visualizing_index",
  );
  return { stat_index_to_visualize: first.stat_val, statistics };
}

/** `{"name" {1}}` */
export function printOriginalArray({
  instruction_name: name,
  shape_index: index,
}: Proto<"OriginalArray"> = {}): string {
  return name ? `{"${escapeString(name)}"${index ? ` {${index.join()}}` : ""}}` : "{}";
}

export function parseOriginalArray(cursor: Cursor): Proto<"OriginalArray"> | undefined {
  cursor.expect("{");
  if (cursor.eat("}")) return undefined;
  const instruction_name = textOfEscaped(cursor.string());
  const shape_index = cursor.sees("{") ? cursor.integers() : undefined;
  cursor.expect("}");
  return { instruction_name, shape_index };
}

/** For an origin that is not nested as its instruction's shape is, which the verifier will say. */
function printByIndices(elements: readonly Proto<"OriginalElement">[], depth: number): string {
  ensure(depth <= LIMITS.nesting, () => `tuples nest deeper than the limit of ${LIMITS.nesting}`);
  const parts = groupBy(elements, ({ shape_index }) => shape_index?.[depth]);
  if (parts.has(undefined) && elements.length === 1) return printOriginalArray(elements[0]?.original_array);
  const printPart = (i: number): string =>
    printByIndices(parts.get(i) ?? fail("the elements of its original_value do not make a tuple"), depth + 1);
  return `(${range(parts.size).map(printPart).join(", ")})`;
}

/** Only leaves are listed, so it takes the instruction's shape to tell where its empty tuples are. */
export function readOrigin({ elements = [], is_synthetic_call }: Proto<"OriginalValue">, shape: Shape): string {
  if (is_synthetic_call) return "{[synthetic_call]}";
  const places = ShapeTree.of(shape, (_, index) => index).leaves;
  const fits =
    places.length === elements.length && elements.every((leaf, i) => sameList(leaf.shape_index ?? [], places[i]!));
  const arrays = elements.map(({ original_array }) => printOriginalArray(original_array));
  const text = fits
    ? new ShapeTree(shape, arrays).close((parts) => `(${parts.join(", ")})`)
    : printByIndices(elements, 0);
  return readSpelled("origin", `{${text}}`, readOriginText);
}

export const writeOrigin = (text: string): Proto<"OriginalValue"> =>
  readWhole(text, (cursor) => {
    const elements: Proto<"OriginalElement">[] = [];
    const readPart = (shape_index: ShapeIndex): void => {
      let count = 0;
      if (cursor.sees("(")) cursor.list("(", ")", () => readPart([...shape_index, count++]));
      else elements.push({ shape_index, original_array: parseOriginalArray(cursor) });
    };
    cursor.expect("{");
    const is_synthetic_call = cursor.eat("[synthetic_call]");
    if (!is_synthetic_call) readPart([]);
    ensure(cursor.eat("}"), () => "a protobuf cannot hold the callers in its origin");
    return { elements, is_synthetic_call };
  });
