// What the main command writes, on the command line and in a RUN line alike.
import type { Format } from "../../formats/format.js";
import { ensure } from "../../ir/error.js";

/** The text of an `HloModuleProto` as that of an `HloProto`, which is what XLA's `--emit-proto` prints. */
export const asHloProto = (text: string): string => `hlo_module {\n${text.replace(/^(?=.)/gm, "  ")}}\n`;

export function ensureHoldsSeveral(format: Format, count: number): void {
  ensure(
    count === 1 || format === "hlo" || format === "stablehlo",
    () => `there are ${count} modules, and a protobuf holds one`,
    "several-modules",
  );
}

/** MLIR's tools take several modules only with marks between them. */
export const joinModules = (texts: readonly string[], format: Format): string =>
  texts.join(format === "stablehlo" ? "\n// -----\n\n" : "\n");
