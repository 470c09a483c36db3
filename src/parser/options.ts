// Attributes that are records of options, which no pass reads. Each is read into the text that XLA would print.
import { formatGeneral } from "../ir/print/numbers.js";
import { readSharding } from "../ir/sharding/read.js";
import { withoutMetadata } from "../ir/sharding/sharding.js";
import { Cursor } from "../ir/text/cursor.js";

/** `undefined` for the default. */
export function readResultAccuracy(cursor: Cursor): string | undefined {
  cursor.expect("{");
  const text = cursor.key(["mode", "tolerance"]) === "mode" ? readMode(cursor) : readTolerance(cursor);
  cursor.expect("}");
  return text;
}

const readMode = (cursor: Cursor): string | undefined =>
  cursor.word(["default", "highest"]) === "highest" ? "{mode=highest}" : undefined;

function readTolerance(cursor: Cursor): string {
  const given = new Map(cursor.list("{", "}", () => [cursor.key(["atol", "rtol", "ulps"]), cursor.float()] as const));
  const atol = formatGeneral(given.get("atol") ?? 0, 6);
  const rtol = formatGeneral(given.get("rtol") ?? 0, 6);
  const ulps = BigInt(Math.trunc(given.get("ulps") ?? 0));
  return `{tolerance={atol=${atol},rtol=${rtol},ulps=${ulps}}}`;
}

export function readDomain(cursor: Cursor): string {
  const start = cursor.position();
  const read = (key: string): string => (key === "kind" ? cursor.string() : withoutMetadata(readSharding(cursor)).text);
  const given = cursor.record(read, ["kind", "entry", "exit"]);
  const entry = given.get("entry");
  const exit = given.get("exit");
  if (given.get("kind") !== "sharding" || !entry || !exit) {
    return cursor.fail('expected {kind="sharding", entry={…}, exit={…}}', start);
  }
  return `{kind="sharding", entry=${entry}, exit=${exit}}`;
}

/** `undefined` if neither operand is sparse. */
export function readSparsity(cursor: Cursor): string | undefined {
  const readValue = (): string => cursor.take(/\d+(?:x\d+)?/y) ?? cursor.expected("a number");
  const readSide = (): string => {
    const given = cursor.record(readValue, ["sparsity", "dimension", "stride", "idx"]);
    const fields = new Map([["sparsity", "0x0"], ["dimension", "0"], ["stride", "0"], ...given]);
    return `{${[...fields].map((field) => field.join("=")).join(" ")}}`;
  };
  const sides = [...cursor.record(readSide, ["lhs", "rhs"])].map((side) => side.join("=")).sort();
  return sides.length === 0 ? undefined : `{${sides.join(" ")}}`;
}
