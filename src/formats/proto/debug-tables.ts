// The header's `origin_recovery_table` and `debug_attributes`, which the IR holds as the text that XLA would print.
import { fail } from "../../ir/error.js";
import { readWhole } from "../../ir/text/cursor.js";
import { unescapeString } from "../../ir/text/strings.js";
import { ENUMS } from "./fields.js";
import { parseOriginalArray, printOriginalArray } from "./provenance.js";
import type { Proto } from "./schema.js";

/** `printInner` gives a recovery module as HLO text. */
export function printRecoveryTable(
  entries: readonly Proto<"Recovery">[],
  printInner: (module: Proto<"Module">) => string,
): string {
  const quote = (text: string): string => text.replace(/["\\]/g, "\\$&").replace(/^(?=.)/gm, "    ");
  const rows = entries.map(({ old_original_array, new_original_array, recovery_module }) => {
    const recovery = recovery_module ? `,\n  "\n${quote(printInner(recovery_module))}\n  "` : "";
    return `  ${printOriginalArray(old_original_array)} : ${printOriginalArray(new_original_array)}${recovery}\n`;
  });
  return `{\n${rows.join("")}}`;
}

export const parseRecoveryTable = (
  text: string,
  parseInner: (text: string) => Proto<"Module">,
): Proto<"RecoveryTable"> =>
  readWhole(text, (cursor) => {
    const entries: Proto<"Recovery">[] = [];
    cursor.expect("{");
    while (!cursor.eat("}")) {
      const old_original_array = parseOriginalArray(cursor);
      cursor.expect(":");
      const new_original_array = parseOriginalArray(cursor);
      const recovery_module = cursor.eat(",") ? parseInner(unescapeString(cursor.string())) : undefined;
      entries.push({ old_original_array, new_original_array, recovery_module });
    }
    return { entries };
  });

function printDebugAttributes({
  log_mode = "NONE",
  callback_id,
  partitioned,
  op_id,
}: Proto<"DebugAttributes">): string {
  const fields = [
    log_mode !== "NONE" && `log_mode=${log_mode.toLowerCase()}`,
    callback_id && `callback_id=${callback_id}`,
    partitioned && "partitioned=true",
    op_id && `op_id=${op_id}`,
  ];
  return `{${fields.filter(Boolean).join()}}`;
}

export function printDebugTable(entries: readonly Proto<"DebugEntry">[]): string {
  const rows = entries.map(
    ({ original_array, debug_attributes = [] }) =>
      `  ${printOriginalArray(original_array)}:(${debug_attributes.map(printDebugAttributes).join()})`,
  );
  return `{\n${rows.join(",\n")}\n}`;
}

export const parseDebugTable = (text: string): Proto<"DebugEntry">[] =>
  readWhole(text, (cursor) => {
    const readValue = (key: string): number | string =>
      key.endsWith("_id") ? cursor.integer() : cursor.name().toUpperCase();
    const readAttributes = (): Proto<"DebugAttributes"> => {
      const given = cursor.record(readValue, ["log_mode", "callback_id", "partitioned", "op_id"]);
      const mode = given.get("log_mode") ?? "NONE";
      return {
        log_mode: ENUMS.LogMode.find((name) => name === mode) ?? fail(`a protobuf has no log_mode ${mode}`),
        callback_id: BigInt(given.get("callback_id") ?? 0),
        partitioned: given.get("partitioned") === "TRUE",
        op_id: BigInt(given.get("op_id") ?? 0),
      };
    };
    return cursor.list("{", "}", () => {
      const original_array = parseOriginalArray(cursor);
      cursor.expect(":");
      return { original_array, debug_attributes: cursor.list("(", ")", readAttributes) };
    });
  });
